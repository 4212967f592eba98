import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from ops_support import both_precisions, every_target, rand, scattered
from support import run_python
from torchvision import ops as oracle

import pyflame_vision
from pyflame_vision import ValidationError, ops


def clustered(count, dtype):
    objects = scattered(20, 600, 150, dtype=dtype)
    return objects[torch.arange(count) % 20] + rand(count, 4, seed=1, dtype=dtype) * 25


def with_outliers(count, dtype):
    boxes = scattered(count, dtype=dtype)
    boxes[::97] += 1e6
    boxes[::89, 2:] += 1e4
    return boxes


LAYOUTS = {
    "scattered": lambda count, dtype: scattered(count, 300, dtype=dtype),
    "clustered": clustered,
    "whole numbers": lambda count, dtype: scattered(count, 60, 6, dtype=dtype).round(),
    "some inverted": lambda count, dtype: (
        scattered(count, dtype=dtype) - torch.tensor([0, 0, 9, 9])
    ),
    "all scales": lambda n, dtype: scattered(n, dtype=dtype) * 10 ** (rand(n, 1, seed=2) * 6 - 3),
    "outliers": with_outliers,
    "far away": lambda count, dtype: scattered(count, dtype=dtype) + 1e7,
    "underflowing": lambda count, dtype: scattered(count, dtype=dtype) * 1e-23,
    "overflowing": lambda count, dtype: scattered(count, dtype=dtype) * 1e18,
    "in a row": lambda n, dtype: (
        scattered(n, 3000, dtype=dtype) * torch.tensor([1, 0, 1, 0]) + torch.tensor([0, 0, 0, 1])
    ),
}


@every_target
@both_precisions
@pytest.mark.parametrize("layout", LAYOUTS)
def test_kept_indices_are_torchvisions(layout, dtype):
    for count in (0, 1, 7, 17, 255, 1500):
        boxes = LAYOUTS[layout](count, dtype)
        scores = (rand(count, seed=3, dtype=dtype) * 200).round() - 100  # With many ties.
        for threshold in (-0.1, 0, 0.05, 0.2, 1 / 3, 0.5, 0.9, 1):
            want = oracle.nms(boxes, scores, threshold)
            assert ops.nms(boxes, scores, threshold).equal(want), (count, threshold)


@given(st.integers(0, 600), st.integers(1, 40), st.sampled_from([torch.int64, torch.float32]))
def test_batched_is_nms_within_each_class(count, classes, dtype):
    boxes, scores = scattered(count, seed=count), (rand(count) * 99).round()
    idxs = ((rand(count, seed=1) * classes).floor() - 3).to(dtype)
    kept = [
        i
        for c in idxs.unique()
        for i in torch.where(idxs == c)[0][
            oracle.nms(boxes[idxs == c], scores[idxs == c], 0.3)
        ].tolist()
    ]
    want = sorted(kept, key=lambda index: (-scores[index], index))
    assert ops.batched_nms(boxes, scores, idxs, 0.3).tolist() == want


def test_threads_change_nothing():
    inputs = scattered(9000), rand(9000), (rand(9000, seed=1) * 9).long() << 55
    results = []
    for threads in (1, 4):
        pyflame_vision.set_num_threads(threads)
        results.append(ops.batched_nms(*inputs, 0.5))
    assert results[0].equal(results[1])
    assert len(results[0]) > len(ops.nms(*inputs[:2], 0.5))


def test_classes_never_meet():
    boxes = np.array([[0, 0, 10, 10], [-11, -11, -1, -1]], np.float32)
    assert ops.batched_nms(boxes, np.array([0.9, 0.8]), np.arange(2), 0.5).tolist() == [0, 1]


def test_the_lowest_index_wins_a_tie():
    boxes = np.tile([0, 0, 4, 4], (300, 1))
    assert ops.nms(boxes, np.array([-1.0, -0.0] + [0.0] * 298), 0.5).tolist() == [1]
    assert ops.nms(boxes[:3], np.array([-np.inf, np.inf, np.inf]), 1).tolist() == [1, 2, 0]


def papers_soft_nms(boxes, scores, method, sigma, iou_threshold, score_threshold):
    ious, picked = oracle.box_iou(boxes.double(), boxes.double()).tolist(), []
    left = {i: score for i, score in enumerate(scores.tolist()) if score >= score_threshold}
    while left:
        best = max(left, key=left.get)
        picked.append((best, left.pop(best)))
        for i, iou in ((i, ious[best][i]) for i in list(left)):
            if method == "gaussian":
                left[i] *= math.exp(-(iou**2) / sigma)
            elif iou >= iou_threshold:
                left[i] *= 1 - iou
            if left[i] < score_threshold:
                del left[i]
    return picked


@every_target
@both_precisions
@pytest.mark.parametrize("method", ["linear", "gaussian"])
@pytest.mark.parametrize("count", [0, 1, 9, 300])
def test_soft_nms_is_the_papers(count, method, dtype):
    boxes, scores = scattered(count, 60, dtype=dtype), rand(count, seed=5, dtype=dtype)
    want = papers_soft_nms(boxes, scores, method, 0.4, 0.25, 0.05)
    kept, lowered = ops.SoftNMS(0.4, 0.25, 0.05, method)(boxes, scores)
    assert kept.tolist() == [index for index, _ in want]
    assert lowered.dtype == dtype
    assert lowered.tolist() == pytest.approx([score for _, score in want], abs=1e-6)
    assert count < 300 or 64 < len(kept) < count


def test_soft_nms_on_the_threshold_and_on_ties():
    boxes = np.array([[0, 0, 2, 1], [0, 0, 1, 1], [0, 0, 2, 1]], np.float32)
    kept, scores = ops.soft_nms(
        boxes, np.ones(3), iou_threshold=0.5, score_threshold=0, method="linear"
    )
    assert (kept.tolist(), scores.tolist()) == ([0, 1, 2], [1, 0.5, 0])


BOXES, SCORES = scattered(3), rand(3)


def changed(tensor, index, value):
    return tensor.index_put(tuple(map(torch.tensor, index)), torch.tensor(value))


@pytest.mark.parametrize(
    "op", [ops.NMS(), ops.SoftNMS(), lambda b, s: ops.BatchedNMS()(b, s, SCORES)]
)
@pytest.mark.parametrize(
    ("boxes", "scores", "message"),
    [
        (BOXES, changed(SCORES, [1], math.nan), "score at index 1 is NaN"),
        (changed(BOXES, [2, 0], math.nan), SCORES, r"box 2 is \(nan, "),
        (changed(BOXES, [0, 3], math.inf), SCORES, r"box 0 is .*inf\)"),
        (BOXES[:, :3], SCORES, r"must be \[N, 4\]"),
        (BOXES, SCORES[:2], "3 boxes, but scores"),
        (BOXES[:1].expand(100_001, 4), SCORES, "max_nms_boxes"),
    ],
)
def test_bad_input(op, boxes, scores, message):
    with pytest.raises(ValidationError, match=message):
        op(boxes, scores)


@pytest.mark.parametrize(
    "options", [{"sigma": 0}, {"method": "hard"}, {"score_threshold": math.nan}]
)
def test_bad_settings(options):
    with pytest.raises(ValidationError, match=next(iter(options))):
        ops.SoftNMS(**options)


def test_detection_boxes():
    a, b = ops.DetectionBox(0, 0, 4, 2, 0.5, 1), ops.DetectionBox(1, 0, 4, 2, 0.9, 2)
    assert (a.area(), a.iou(b)) == (8, 0.75)
    assert (ops.NMS()([a, b]).tolist(), ops.BatchedNMS()([a, b]).tolist()) == ([1], [1, 0])
    assert ops.SoftNMS(method="linear")([a, b])[1].tolist() == [0.9, 0.125]
    assert ops.SoftNMS().get_output_shape((7, 4), (7,)) == (7,)


def test_a_hundred_thousand_boxes_take_linear_memory():
    code = """
        import resource, numpy as np
        from pyflame_vision import ops
        rng = np.random.default_rng(0)
        corners = rng.uniform(0, 3000, (100_000, 2))
        boxes, scores = np.hstack([corners, corners + 20]).astype("f"), rng.random(100_000, "f")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        kept = ops.nms(boxes, scores, 0.5)
        print(len(kept), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    kept, kilobytes = map(int, run_python(code).split())
    assert 50_000 < kept < 100_000
    assert kilobytes < 20_000  # A bit for each pair would be 1.2 GB.


@pytest.mark.parametrize("kind", [ops.NMS, ops.BatchedNMS, ops.SoftNMS])
def test_the_classes_check_their_arguments(kind):
    with pytest.raises(ValidationError, match="iou_threshold is NaN"):
        kind(iou_threshold=math.nan)
    with pytest.raises(TypeError, match=r"arrays of boxes.* scores"):
        kind()(scattered(3))
    assert kind().get_output_shape([ops.DetectionBox(0, 0, 1, 1)] * 3) == (3,)
    assert kind().get_output_shape([]) == (0,)
