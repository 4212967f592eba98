"""With torch's own CUDA tensors and streams, which need a real GPU."""

import pytest
import torch
import torchvision
from cuda_support import IS_REAL
from support import MEAN, STD, noise

import pyflame_vision as pv
from pyflame_vision import datasets, ops
from pyflame_vision.transforms import v2

pytestmark = pytest.mark.skipif(
    not (IS_REAL and torch.cuda.is_available()), reason="it needs a GPU: make test-gpu"
)
CHAIN = v2.Compose(
    [v2.Resize((40, 40)), v2.ToImage(), v2.ToDtype(pv.float32, scale=True), v2.Normalize(MEAN, STD)]
)


def stall():
    torch.cuda._sleep(200_000_000)


def test_torch_in_gives_torch_out():
    images = noise(4, 3, 60, 80)
    for run in (CHAIN, v2.functional.horizontal_flip, lambda x: pv.pipe(x, "CHW").mul(2).run()):
        result = run(images.cuda())
        assert result.is_cuda
        assert torch.equal(result.cpu(), run(images))


def test_memory_is_shared_both_ways():
    theirs = torch.arange(12.0, device="cuda")
    ours = pv.Tensor(theirs).reshape(3, 4)
    for view in (ours.torch(), torch.from_dlpack(ours), torch.as_tensor(ours, device="cuda")):
        assert (view.data_ptr(), view.shape) == (theirs.data_ptr(), (3, 4))


@pytest.mark.parametrize("named", [False, True])
def test_work_is_ordered_with_torchs_current_stream(named):
    image = noise(50, 60, 3)
    source, filled = torch.zeros_like(image, device="cuda"), image.cuda()
    pv.F.mul(source, 2)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        stall()
        source.copy_(filled)
        result = pv.pipe(source).mul(2).run(stream=torch.cuda.Stream() if named else None)
        assert not torch.cuda.current_stream().query(), "the call waited for the GPU"
        assert torch.equal((result + 1).cpu(), image * 2.0 + 1)


def test_a_dropped_input_is_not_reused_too_early():
    image, side = noise(500, 600, 3), torch.cuda.Stream()
    with torch.cuda.stream(side):
        stall()
    result = pv.pipe(pv.Tensor(image.cuda())).mul(2).run(stream=side)
    torch.zeros_like(image, device="cuda")
    assert torch.equal(result.cpu().torch(), image * 2.0)


def test_a_result_may_be_dropped_while_a_graph_is_captured():
    counter, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    results = [CHAIN(noise(4, 3, 60, 80).cuda()) for _ in range(3)]
    with torch.cuda.graph(graph):
        results.clear()
        pv.cuda.synchronize()
        counter += 1
    graph.replay()
    assert counter.item() == 1


def test_ops():
    corners = noise(200, 2, dtype=torch.float32) * 40
    boxes, scores = torch.cat([corners, corners + 9], 1), noise(200, dtype=torch.float32)
    kept = ops.nms(boxes.cuda(), scores.cuda(), 0.5)
    assert kept.is_cuda
    assert torch.equal(kept.cpu(), torchvision.ops.nms(boxes, scores, 0.5))
    features = noise(1, 8, 50, 50, dtype=torch.float32)
    pooled = ops.roi_align(features.cuda(), [boxes.cuda()], 7)
    want = torchvision.ops.roi_align(features, [boxes], 7)
    torch.testing.assert_close(pooled.cpu(), want, rtol=0, atol=1e-5)


def test_the_loader(image_folder):
    dataset = datasets.ImageFolder(image_folder, CHAIN)
    loaders = (datasets.DataLoader(dataset, 5, num_workers=2, device=d) for d in ("cuda", "cpu"))
    with torch.cuda.stream(torch.cuda.Stream()):
        for got, want in zip(*loaders, strict=True):
            for tensor, expected in zip(got, want, strict=True):
                assert tensor.is_cuda
                assert torch.equal(tensor.cpu(), expected)
