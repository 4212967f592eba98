"""Whole samples through the geometric and detection transforms."""

import inspect
import pickle

import numpy as np
import pytest
import torch
from detection_support import (
    CANVAS,
    ROTATED,
    TRIGONOMETRY,
    assert_follows,
    assert_same,
    every_layout,
    make_boxes,
    make_points,
    make_sample,
    subclassed,
    their_types,
    their_v2,
)
from support import noise, picture, seeded

from pyflame_vision import ValidationError, tv_tensors
from pyflame_vision.transforms import v2
from pyflame_vision.transforms._engine.base import fused_step

GEOMETRY = {
    "flip": lambda T: T.RandomHorizontalFlip(0.7),
    "upend": lambda T: T.RandomVerticalFlip(0.7),
    "resize": lambda T: T.Resize(29, max_size=35),
    "stretch": lambda T: T.Resize((80, 33), "nearest-exact"),
    "centre": lambda T: T.CenterCrop((30, 41)),
    "centre_padded": lambda T: T.CenterCrop((50, 67)),
    "pad": lambda T: T.Pad((3, -5, 0, 9)),
    "crop": lambda T: T.RandomCrop((55, 40), padding=2, pad_if_needed=True),
    "crop_nothing": lambda T: T.RandomCrop(CANVAS),
    "resized_crop": lambda T: T.RandomResizedCrop((32, 40), interpolation="nearest-exact"),
}
DETECTION = {
    "ClampBoundingBoxes": lambda T: T.ClampBoundingBoxes("hard"),
    "ClampKeyPoints": lambda T: T.ClampKeyPoints(),
    "ConvertBoundingBoxFormat": lambda T: T.ConvertBoundingBoxFormat("XYWH"),
    "RandomIoUCrop": lambda T: T.RandomIoUCrop(),
    "RandomResize": lambda T: T.RandomResize(20, 70),
    "RandomShortestSize": lambda T: T.RandomShortestSize([20, 33, 61], 70),
    "RandomZoomOut": lambda T: T.RandomZoomOut(9, (1.0, 2.3), p=0.8),
    "SanitizeBoundingBoxes": lambda T: T.SanitizeBoundingBoxes(min_size=5),
    "SanitizeKeyPoints": lambda T: T.SanitizeKeyPoints("default"),
    "ScaleJitter": lambda T: T.ScaleJitter((70, 40), (0.3, 1.7)),
    "SetClampingMode": lambda T: T.SetClampingMode(None),
    "ToPureTensor": lambda T: T.ToPureTensor(),
}


@every_layout
@pytest.mark.parametrize("name", GEOMETRY)
def test_boxes_and_points_move_as_in_torchvision(name, format, dtype):
    error = TRIGONOMETRY if format in ROTATED else 1e-5 * (format != "XYXY")
    assert_follows(
        GEOMETRY[name],
        lambda types: [make_boxes(types, format, dtype), make_points(types, dtype)],
        error,
        seeds=[0],
    )


@pytest.mark.parametrize("count", [0, 5])
@pytest.mark.parametrize("name", [*GEOMETRY, *DETECTION])
def test_whole_samples(name, count):
    make = {**GEOMETRY, **DETECTION}[name]
    assert_follows(make, lambda types: make_sample(types, count=count), seeds=range(2))


@pytest.mark.parametrize(("format", "dtype"), [("XYXY", torch.float32), ("CXCYWH", torch.int64)])
@pytest.mark.parametrize(
    "name", [name for name in DETECTION if name.startswith(("Random", "Scale"))]
)
def test_draws(name, format, dtype):
    def sample_of(types):
        return picture(*CANVAS), make_boxes(types, format, dtype)

    assert_follows(DETECTION[name], sample_of, seeds=range(10))
    for seed in range(10):
        got, want = (
            seeded(seed, DETECTION[name](T).make_params, list(sample_of(their_types)))[0]
            for T in (v2, their_v2)
        )
        assert_same(got, want)


@pytest.mark.parametrize("name", DETECTION)
def test_signature_repr_and_pickle(name):
    ours, theirs = (DETECTION[name](T) for T in (v2, their_v2))
    assert repr(pickle.loads(pickle.dumps(ours))) == repr(theirs)
    assert type(ours).__module__ == "pyflame_vision.transforms.v2"
    assert (fused_step(ours) is None) == name.startswith("Sanitize")
    got, want = (
        [
            (p.name, p.default)
            for p in inspect.signature(type(t)).parameters.values()
            if p.name != "generator"
        ]
        for t in (ours, theirs)
    )
    assert got == want


@pytest.mark.parametrize(
    ("name", "key"),
    [("ScaleJitter", "size"), ("RandomResize", "size"), ("RandomShortestSize", "size")],
)
def test_last_draws(name, key):
    transform, image = DETECTION[name](v2), noise(3, *CANVAS)
    seeded(0, transform, image)
    want = seeded(0, transform.make_params, [image])[0][key]
    assert getattr(transform, f"last_{key}") == tuple(want)


def test_they_survive_json():
    names = [name for name in DETECTION if not name.startswith("Sanitize")]
    steps = v2.Compose([v2.Letterbox(50), *(DETECTION[name](v2) for name in names)])
    loaded, sample = v2.Compose.from_json(steps.to_json()), make_sample(tv_tensors)
    assert_same(seeded(1, loaded, sample)[0], seeded(1, steps, sample)[0])


def test_the_ssd_recipe():
    def recipe(T):
        return T.Compose(
            [
                T.RandomZoomOut({their_types.Mask: 255, "others": 117}, (1, 2)),
                T.RandomIoUCrop(),
                T.RandomHorizontalFlip(),
                T.SanitizeBoundingBoxes(),
                T.ConvertBoundingBoxFormat("CXCYWH"),
                T.ToDtype(torch.float32, scale=True),
                T.ToPureTensor(),
            ]
        )

    assert_follows(recipe, make_sample, 1e-5, seeds=range(6))


def test_functions_take_lone_boxes_and_points():
    calls = [
        lambda F, x: F.resized_crop(x, 3, -4, 30, 50, [21, 64]),
        lambda F, x: F.vflip(F.pad(x, [1, 2])),
        lambda F, x: F.to_dtype(x, torch.int32, scale=True),
        lambda F, x: F.get_size(x),
    ]
    for value in (make_boxes(their_types), make_points(their_types)):
        for call in calls:
            assert_same(call(v2.functional, value), call(their_v2.functional, value))


def test_to_dtype_reaches_them_only_through_a_dict():
    _, target = sample = make_sample(tv_tensors)
    assert v2.ToDtype(torch.float64)(sample)[1]["boxes"] is target["boxes"]
    dtypes = {tv_tensors.BoundingBoxes: torch.int16, tv_tensors.KeyPoints: torch.float16}
    _, result = v2.ToDtype({**dtypes, "others": None}, scale=True)(sample)
    assert_same(result["boxes"], target["boxes"].to(torch.int16))
    assert_same(result["points"], target["points"].to(torch.float16))
    with pytest.raises(ValidationError, match="no dtype is given for a BoundingBoxes"):
        v2.ToDtype({tv_tensors.Image: torch.float32})(target["boxes"])


def test_colour_steps_and_later_geometry_leave_them_alone():
    boxes = make_boxes(tv_tensors)
    image = noise(3, *CANVAS, dtype=torch.float32)
    assert v2.Normalize([0.5], [0.5], inplace=True)(image, boxes)[1] is boxes
    steps = v2.Compose([v2.ToPureTensor(), v2.RandomHorizontalFlip(1)])
    assert_same(steps(tv_tensors.Image(image), boxes), (image.flip(-1), boxes + 0))


def test_sanitize_takes_several_labels_and_spares_a_scene_mask():
    boxes = make_boxes(tv_tensors, count=CANVAS[0])
    keep = v2.functional.sanitize_bounding_boxes(boxes)[1]
    scene = tv_tensors.Mask(noise(*CANVAS))
    sample = {"b": boxes, "a": np.arange(len(keep)), "c": torch.arange(len(keep)), "m": scene}
    result = v2.SanitizeBoundingBoxes(labels_getter=lambda s: (s["a"], s["c"]))(sample)
    assert result["a"].tolist() == result["c"].tolist() == keep.nonzero().flatten().tolist()
    assert result["m"] is scene


@pytest.mark.parametrize(
    ("options", "rect"),
    [
        ({"size": 124}, (15, 0, 94, 124)),
        ({"size": (47, 99)}, (0, 18, 47, 62)),
        ({"size": 31, "center": False}, (0, 0, 24, 31)),
        ({"size": 100, "scale_up": False}, (26, 19, 47, 62)),
    ],
)
def test_letterbox_is_a_resize_and_a_pad(options, rect):
    top, left, height, width = rect
    letterbox = v2.Letterbox(**options)
    sides = [left, top, letterbox.size[1] - left - width, letterbox.size[0] - top - height]
    pad = their_v2.Pad(sides, {their_types.Mask: 0, "others": 114})
    want = pad(their_v2.Resize((height, width))(make_sample(their_types)))
    for transform in (letterbox, subclassed(letterbox)):
        assert_same(transform(make_sample(tv_tensors)), want)


def crop_without_boxes():
    return v2.RandomIoUCrop(sampler_options=[0.5])(make_sample(tv_tensors, count=0))


def with_boxes(transform, *others):
    return transform(make_boxes(tv_tensors), *others)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: v2.RandomZoomOut(side_range=(0.5, 2)), "side_range is"),
        (lambda: v2.RandomZoomOut(side_range=(1e5, 1e6), p=1)(noise(3, 9, 9)), "limits"),
        (lambda: v2.ScaleJitter((0, 5)), "target_size must be positive"),
        (lambda: v2.ScaleJitter((5, 5), (1, float("nan"))), "scale_range is"),
        (lambda: v2.RandomShortestSize([]), "min_size is empty"),
        (lambda: v2.RandomResize(8, 8), "must be greater"),
        (lambda: v2.Letterbox(0), r"\[Letterbox\]"),
        (lambda: v2.RandomIoUCrop(sampler_options=[]), "is empty"),
        (lambda: v2.RandomIoUCrop(min_scale=2), "min_scale <= max_scale"),
        (crop_without_boxes, "no crop met sampler_options"),
        (lambda: v2.RandomIoUCrop()(make_sample(tv_tensors, "XYWHR")), "upright boxes"),
        (lambda: v2.SetClampingMode("auto"), "clamping_mode 'auto'"),
        (lambda: v2.SanitizeBoundingBoxes(min_size=0), "min_size must be"),
        (lambda: v2.SanitizeBoundingBoxes(labels_getter="labels"), "labels_getter must be"),
        (lambda: with_boxes(v2.SanitizeBoundingBoxes()), "found no labels"),
        (lambda: with_boxes(v2.SanitizeBoundingBoxes(), torch.ones(3)), "do not match the 12"),
        (lambda: with_boxes(v2.SanitizeKeyPoints()), "holds no KeyPoints"),
        (lambda: with_boxes(v2.RandomCrop(4), noise(3, 9, 9)), "different sizes, 9x9 and 47x62"),
    ],
)
def test_bad_values_are_named(call, text):
    with pytest.raises(ValidationError, match=text):
        call()


def test_iou_crop_needs_an_image_and_boxes():
    for transform in (v2.RandomIoUCrop(), subclassed(v2.RandomIoUCrop())):
        for sample in (noise(3, 9, 9), make_boxes(tv_tensors)):
            with pytest.raises(TypeError, match="an image and BoundingBoxes"):
                transform(sample)
