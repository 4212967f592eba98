"""The kernel for the main job. tests/cuda holds it to the reference on random chains."""

import numpy as np
import pytest
import torch
from cuda_support import assert_same_bits, launches_of, needs_stand_in, on_gpu
from support import MEAN, STD, noise, photo

import pyflame_vision as pv
from pyflame_vision import cuda, datasets, transforms
from pyflame_vision.transforms import v2

pytestmark = pytest.mark.usefixtures("gpu")
FINISH = [v2.ToDtype(pv.float32, scale=True), v2.Normalize(MEAN, STD)]
TRAINING = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), *FINISH]


def piped(images, steps, layout="HWC", seed=0, **options):
    torch.manual_seed(seed)
    return pv.pipe(images, layout).apply(v2.Compose(steps, **options)).to_planar()


def kernels_of(pipe):
    text = pipe.source()
    return [name for name, source in cuda.kernel_sources().items() if source in text]


@pytest.mark.parametrize("size", [(500, 375), (1920, 1080)])
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize("pillow_exact", [False, True])
def test_the_main_job_on_photographs(size, layout, pillow_exact):
    images = [np.array(photo(name).resize(size)) for name in ("astronaut", "coffee", "chelsea")]
    images = images if layout == "HWC" else [image.transpose(2, 0, 1).copy() for image in images]
    pipe = piped(list(map(on_gpu, images)), TRAINING, layout, pillow_exact=pillow_exact)
    name = "band, RGB" if layout == "HWC" else "band, planar"
    assert kernels_of(pipe) == [name + ", Pillow's weights" * pillow_exact]
    got, launches = launches_of(pipe.run)
    assert launches == 1
    assert_same_bits(got, piped(images, TRAINING, layout, pillow_exact=pillow_exact).run())


def test_a_flip_may_come_before_the_crop():
    images = [np.array(photo("coffee"))] * 8
    steps = [v2.RandomHorizontalFlip(), v2.RandomVerticalFlip(), *TRAINING]
    pipe = piped(list(map(on_gpu, images)), steps)
    assert kernels_of(pipe) == ["band, RGB"]
    assert_same_bits(pipe.run(), piped(images, steps).run())


def test_each_image_may_have_its_own_table_or_another_kernel():
    images = [noise(40 + i, 50, 3, seed=i).numpy() for i in range(12)]
    steps = [v2.Resize((40, 50)), v2.ColorJitter(0.5), v2.RandomGrayscale(0.3), *FINISH]
    pipe = piped(list(map(on_gpu, images)), steps)
    assert kernels_of(pipe) == ["image", "band, RGB"]
    assert_same_bits(pipe.run(), piped(images, steps).run())


def test_a_reduction_too_steep_for_shared_memory_goes_to_the_interpreter():
    image, steps = noise(700, 900, 3).numpy(), [v2.Resize((5, 6))]
    assert kernels_of(piped(on_gpu(image), steps)) == ["image, lean"]
    assert_same_bits(piped(on_gpu(image), steps).run(), piped(image, steps).run())


def test_the_loader_in_pillows_arithmetic(image_folder):
    steps = [transforms.RandomResizedCrop(48), transforms.RandomHorizontalFlip()]
    dataset = datasets.ImageFolder(
        image_folder, transforms.Compose([*steps, transforms.ToTensor()])
    )
    got, want = (
        list(datasets.DataLoader(dataset, 6, seed=1, num_workers=2, device=device))
        for device in ("cuda", "cpu")
    )
    assert_same_bits(got, want)


@needs_stand_in
def test_every_barrier_is_needed(slow_gpu):
    image, steps = noise(3, 150, 90).numpy(), [v2.Resize((60, 40))]
    pipe, want = piped(on_gpu(image), steps, "CHW"), piped(image, steps, "CHW").run()
    lines = cuda.kernel_sources()["band, planar"].splitlines()
    barriers = [number for number, line in enumerate(lines, 1) if "__sync" in line]
    assert len(barriers) == 4
    for line in (*barriers, 0):
        slow_gpu.stand_in_skip_barrier(line)
        assert np.array_equal(pipe.run().cpu().numpy(), want) == (line == 0), lines[line - 1]


@needs_stand_in
def test_tables_go_up_once_and_other_streams_wait_for_them(slow_gpu):
    images = noise(32, 97, 131, 3).numpy()
    steps = [v2.RandomResizedCrop(37), v2.RandomInvert(), *FINISH]
    first, second = (piped(on_gpu(images), steps) for _ in range(2))
    first.run(stream=11)
    slow_gpu.take_count("bytes uploaded")
    assert_same_bits(second.run(stream=12), piped(images, steps).run())
    assert slow_gpu.take_count("bytes uploaded") <= len(images) * 200 + 2 * 3 * 1024
