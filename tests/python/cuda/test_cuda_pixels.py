"""Transforms, pipes, ops and the loader give the CPU's bits on a GPU."""

import random

import numpy as np
import pytest
import torch
import torchvision
from cuda_support import assert_same_bits, launches_of, on_gpu
from support import APIS, MEAN, STD, noise
from transform_table import CLASSES, FUNCTIONS, INPUTS

import pyflame_vision as pv
from pyflame_vision import Tensor, ValidationError, cuda, datasets, models, ops, tv_tensors
from pyflame_vision.transforms import v2

pytestmark = pytest.mark.usefixtures("gpu")
CASES = CLASSES | FUNCTIONS
FINISH = [v2.ToImage(), v2.ToDtype(pv.float32, scale=True), v2.Normalize(MEAN, STD)]


def seeded(seed, function, *inputs):
    random.seed(seed)
    torch.manual_seed(seed)
    return function(*inputs)


def images_of_many_sizes(count):
    return [noise(30 + 3 * i, 50 - 2 * i, 3, seed=i).numpy() for i in range(count)]


@pytest.mark.parametrize(("name", "api"), [(n, api) for n in CASES for api in CASES[n].apis])
def test_every_transform(name, api):
    case = CASES[name]
    transform = case.make(APIS[api][0])
    for kind in ("uint8", "gray uint8", "float32", "uint8 batch"):
        make, traits = INPUTS[kind]
        if not (traits | {f"{api} {trait}" for trait in traits}).isdisjoint(case.without):
            continue
        image = Tensor(make())
        want, got = (seeded(1, transform, each) for each in (image, on_gpu(image)))
        if isinstance(want, Tensor | tuple):
            assert_same_bits(got, want)
        else:
            np.testing.assert_array_equal(got, want)


def test_a_batch_of_many_sizes_and_draws_is_one_launch():
    images = images_of_many_sizes(8)
    steps = [v2.RandomResizedCrop(24), v2.Pad(2), v2.RandomHorizontalFlip()]
    chain = v2.Compose([*steps, v2.ColorJitter(0.4, 0, 0.4, 0.1), *FINISH[1:]])

    def piped(batch):
        return seeded(0, pv.pipe(batch).apply, chain).to_planar()

    pipe = piped([on_gpu(image) for image in images])
    got, launches = launches_of(pipe.run)
    assert launches == 1
    assert_same_bits(got, piped(images).run())
    assert pipe.source() == piped(images).source(target="cuda")
    assert pipe.source().count("// launch") == 1
    assert sum(source in pipe.source() for source in cuda.kernel_sources().values()) == 1


def test_randaugment_compiles_nothing_once_it_is_warm():
    images = [on_gpu(image[:16, :16].copy()) for image in images_of_many_sizes(16)]
    augment = v2.RandAugment()
    seeded(0, lambda: pv.pipe(images).apply(augment).run())
    warm = cuda.statistics()
    results = {pv.pipe(images).apply(augment).run().cpu().tobytes() for _ in range(100)}
    assert len(results) == 100
    assert cuda.statistics()[:2] == warm[:2]


def test_boxes_masks_and_labels_come_back_beside_the_image():
    boxes = tv_tensors.BoundingBoxes([[2.0, 3, 20, 25]], format="XYXY", canvas_size=(30, 40))
    sample = [tv_tensors.Image(Tensor(noise(3, 30, 40))), boxes]
    sample.append(tv_tensors.Mask(Tensor(noise(30, 40))))
    sanitize = v2.SanitizeBoundingBoxes(labels_getter=None)
    chain = v2.Compose([v2.RandomRotation(30), v2.Resize((20, 20)), sanitize])
    got = seeded(0, chain, [each.to("cuda") for each in sample])
    assert_same_bits(got, seeded(0, chain, sample))
    assert list(map(type, got)) == list(map(type, sample))
    assert got[1].canvas_size == (20, 20)

    batch = [Tensor(noise(4, 3, 8, 8) / 255), Tensor(np.arange(4))]
    for mix in (v2.MixUp(num_classes=4), v2.CutMix(num_classes=4)):
        assert_same_bits(seeded(0, mix, *map(on_gpu, batch)), seeded(0, mix, *batch))


def test_arguments_may_be_on_the_gpu_too():
    image, value = Tensor(noise(3, 9, 7) / 255), Tensor(noise(3, 2, 2) / 255)
    for call in (
        lambda x, v: v2.functional.erase(x, 1, 2, 2, 2, v),
        lambda x, v: v2.functional.normalize(x, v[:, 0, 0], [2.0]),
        lambda x, v: tv_tensors.Image(x, dtype="float64"),
        lambda x, v: v2.UniformTemporalSubsample(2)(tv_tensors.Video(x[:, None])),
    ):
        assert_same_bits(call(on_gpu(image), on_gpu(value)), call(image, value))


def test_patches(image_folder):
    batch = Tensor(noise(6, 3, 8, 12))
    got, launches = launches_of(lambda: ops.im2patch(on_gpu(batch), 4))
    assert launches == 2
    assert_same_bits(got, ops.im2patch(batch, 4))
    dataset = datasets.ImageFolder(
        image_folder, v2.Compose([v2.Resize((8, 8)), *FINISH, v2.Patchify(4)])
    )
    assert_same_bits(*(list(datasets.DataLoader(dataset, 9, device=d)) for d in ("cuda", "cpu")))


def test_many_channels_of_half_precision():
    features, grid = noise(1, 70, 5, 6, dtype=torch.float16), noise(1, 3, 3, 2, dtype=torch.float16)
    got = ops.grid_sample(on_gpu(features), on_gpu(grid))
    assert_same_bits(got, ops.grid_sample(features, grid))


@pytest.mark.parametrize("channels", [5, 13, 70])
def test_many_channels(channels):
    image, fill = Tensor(noise(2, channels, 9, 11) / 255), [c / 100 for c in range(channels)]
    steps = [v2.Pad(2, fill), v2.Normalize(fill, [2.0]), v2.RandomRotation(30, fill=fill)]
    chain = v2.Compose([*steps, v2.RandomChannelPermutation(), v2.Resize(5), v2.RandomErasing(1)])
    assert_same_bits(seeded(0, chain, on_gpu(image)), seeded(0, chain, image))


def test_a_picture_comes_to_the_cpu():
    image = noise(3, 9, 7)
    assert v2.ToPILImage()(on_gpu(image)).tobytes() == v2.ToPILImage()(image).tobytes()


def _boxes(count):
    corners = noise(count, 2, dtype=torch.float32) * 30 - 4
    return torch.cat([corners, corners + noise(count, 2, dtype=torch.float32, seed=1) * 20], 1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_ops(dtype):
    boxes, scores = _boxes(50).to(dtype), noise(50, dtype=dtype)
    features, grid = noise(2, 5, 20, 24, dtype=dtype), noise(2, 9, 7, 2, dtype=dtype) * 3 - 1.5
    rois = torch.cat([(torch.arange(50) % 2)[:, None].to(dtype), boxes], 1)
    calls = [
        (ops.nms, [boxes, scores], [0.4]),
        (ops.batched_nms, [boxes, scores, torch.arange(50) % 3], [0.4]),
        (ops.soft_nms, [boxes, scores], []),
        (ops.box_iou, [boxes, boxes], []),
        (ops.masks_to_boxes, [features[0] > 0.99], []),
        (ops.roi_pool, [features, rois], [3, 0.7]),
        (ops.im2patch, [features], [4]),
        *(
            (ops.grid_sample, [features, grid], [mode, padding, corners])
            for mode in ("bilinear", "nearest", "bicubic")
            for padding in ("zeros", "border", "reflection")
            for corners in (False, True)
        ),
    ]
    for op, tensors, settings in calls:
        got = op(*map(on_gpu, tensors), *settings)
        assert_same_bits(got, op(*map(Tensor, tensors), *settings))

    # The CPU sums a bin's samples in another order, so the oracle is torchvision, as it is there.
    for settings in [(3, 0.7, 2, False), ((2, 5), 1.0, -1, True)]:
        got = ops.roi_align(on_gpu(features), on_gpu(rois), *settings).cpu().numpy()
        want = torchvision.ops.roi_align(features, rois, *settings)
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-5)


def test_ops_refuse_mixed_devices():
    boxes, features = _boxes(3), noise(1, 1, 4, 4, dtype=torch.float32)
    with pytest.raises(ValidationError, match="cuda:0 and on cpu"):
        ops.nms(on_gpu(boxes), boxes[:, 0], 0.5)
    with pytest.raises(ValidationError, match="cuda:0 and on cpu"):
        ops.grid_sample(on_gpu(features), features.reshape(1, 2, 4, 2))


def test_a_model_refuses_a_tensor_on_a_gpu():
    with pytest.raises(ValidationError, match="cuda:0"):
        models.resnet18().eval()(on_gpu(np.zeros((1, 3, 32, 32), np.float32)))


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("python_step", [[], [v2.Lambda(lambda image: image)]])
def test_the_loader(image_folder, workers, python_step):
    steps = [v2.RandomResizedCrop(16), v2.RandomHorizontalFlip(), v2.RandAugment(), *FINISH]
    dataset = datasets.ImageFolder(image_folder, v2.Compose(steps + python_step))

    def epoch(device):
        options = {"shuffle": True, "seed": 3, "num_workers": workers, "device": device}
        return list(datasets.DataLoader(dataset, 10, **options))

    got, launches = launches_of(lambda: epoch("cuda"))
    assert_same_bits(got, epoch("cpu"))
    assert (launches == 0) == bool(python_step)


@pytest.mark.filterwarnings("ignore::pyflame_vision.datasets.SkippedSampleWarning")
def test_the_loader_skips_bad_files_on_a_gpu(image_folder, tmp_path):
    (tmp_path / "data/class").mkdir(parents=True)
    whole = (image_folder / "coffee/0RGB.jpg").read_bytes()
    for number, content in enumerate([whole, b"no image", whole[: len(whole) // 2], whole]):
        (tmp_path / f"data/class/{number}.jpg").write_bytes(content)
    chain = v2.Compose([v2.Resize((12, 12)), v2.RandomHorizontalFlip(), *FINISH])
    dataset = datasets.ImageFolder(tmp_path / "data", chain)
    got, want = (
        list(datasets.DataLoader(dataset, 4, seed=0, on_error="skip", device=device))
        for device in ("cuda", "cpu")
    )
    assert len(got[0][0]) == 2
    assert_same_bits(got, want)
