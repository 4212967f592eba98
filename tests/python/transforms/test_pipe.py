"""`pipe`, its sources and `F`, against torchvision and NumPy."""

import gc
import pickle

import numpy as np
import pytest
import torch
import torchvision.transforms.v2.functional as TF
from hypothesis import given
from hypothesis import strategies as st
from support import MEAN, STD, encoded, noise, picture, run_python

import pyflame_vision as pfv
import pyflame_vision.transforms as T1
import pyflame_vision.transforms.v2 as T
from pyflame_vision import F, Image, ImageBatch, Tensor, ValidationError, pipe
from pyflame_vision.io import decode_image, open_image

FRAMEWORKS = {"torch": lambda x: x, "numpy": lambda x: x.numpy(), "ours": Tensor}
each_framework = pytest.mark.parametrize("wrap", FRAMEWORKS.values(), ids=FRAMEWORKS)


def planar(image):
    return image.movedim(-1, -3).contiguous()


def assert_same(got, want):
    np.testing.assert_array_equal(np.asarray(got), np.asarray(want), strict=True)


@each_framework
def test_a_batch_becomes_a_network_input(wrap):
    frames = noise(4, 40, 50, 3)
    want = TF.normalize(TF.resize(planar(frames), (24, 32)).float(), MEAN, STD)
    for source in (wrap(frames), [wrap(frame) for frame in frames]):
        got = pipe(source).resize((24, 32)).normalize(MEAN, STD).to_planar("CHW").run()
        assert type(got) is type(wrap(frames))
        assert_same(got, want)
        got = pipe(ImageBatch(source)).resize((24, 32)).normalize(MEAN, STD).to_planar().run()
        assert got.torch().equal(want)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_of_different_sizes(threads):
    pfv.set_num_threads(threads)
    frames = [noise(20 + 7 * i, 60 - 5 * i, 3, seed=i) for i in range(7)]
    want = torch.stack([TF.resize(planar(frame), (16, 18)) for frame in frames])
    assert_same(pipe(ImageBatch(frames)).resize((16, 18)).to_planar().run(), want)
    with pytest.raises(ValidationError, match=r"image 1 ends as \[27, 55, 3\].*one size"):
        pipe(frames).run()


def test_many_regions():
    image = noise(40, 50, 3)
    regions = [(0, 0, 10, 12), (5, 7, 30, 20), (-3, 44, 9, 9)]
    want = torch.stack([TF.resized_crop(planar(image), *region, (8, 8)) for region in regions])
    for given_as in (regions, np.array(regions), torch.tensor(regions)):
        assert_same(pipe(image).crop(given_as).resize((8, 8)).to_planar().run(), want)
    assert pipe(image).crop(regions[:1]).shape == (1, 10, 12, 3)
    assert pipe(image).crop(regions[0]).shape == (10, 12, 3)


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric", "constant"])
def test_borders(mode):
    image = noise(9, 8, 3).numpy()
    options = {"constant_values": 7} if mode == "constant" else {}
    want = np.pad(image, ((2, 4), (1, 3), (0, 0)), mode, **options)
    assert_same(F.border(image, (1, 2, 3, 4), mode, fill=7), want)
    assert_same(pipe(image).border(mode, fill=7).crop(-2, -1, 6, 12).run(), want[:6])


STEPS = {
    "crop": (lambda p: p.crop(1, 2, 9, 8), lambda x: TF.crop(x, 1, 2, 9, 8)),
    "resize": (
        lambda p: p.resize((13, 11), "nearest"),
        lambda x: TF.resize(x, (13, 11), TF.InterpolationMode.NEAREST),
    ),
    "border": (lambda p: p.border(2, "edge"), lambda x: TF.pad(x, 2, padding_mode="edge")),
    "mul": (lambda p: p.mul(1.5), lambda x: x.float() * 1.5),
    "add": (lambda p: p.add((1, 2, 3)), lambda x: x.float() + torch.arange(1, 4).view(3, 1, 1)),
    "sub": (lambda p: p.sub(100), lambda x: x.float() - 100),
    "div": (lambda p: p.div(3), lambda x: x.float() / 3),
    "normalize": (lambda p: p.normalize(MEAN, STD), lambda x: TF.normalize(x.float(), MEAN, STD)),
    "cast": (lambda p: p.cast("int32"), lambda x: x.int()),
    "saturate": (
        lambda p: p.saturate_cast("uint8x3"),
        lambda x: x.double().round().clamp(0, 255).byte(),
    ),
    "flip": (lambda p: p.apply(T1.RandomVerticalFlip(1)), TF.vertical_flip),
    "planar": (lambda p: p.to_planar(), lambda x: x),
}


@given(st.lists(st.sampled_from(sorted(STEPS)), max_size=7))
def test_steps_in_any_order(names):
    image = noise(12, 14, 3)
    chain, want = pipe(image), planar(image)
    for name in names:
        chain, want = STEPS[name][0](chain), STEPS[name][1](want)
    assert_same(chain.run(), want if "planar" in names else want.permute(1, 2, 0))


def test_functions_are_pipes_of_one_step():
    image = noise(12, 14, 3).numpy()
    calls = {
        "crop": (1, 2, 3, 4),
        "resize": (6, "bicubic", False),
        "normalize": (MEAN, STD),
        "cvt_color": ("RGB2GRAY",),
        "to_planar": (),
        **dict.fromkeys(("mul", "add", "sub", "div"), (3,)),
        **dict.fromkeys(("cast", "saturate_cast"), ("int8",)),
    }
    for name, arguments in calls.items():
        want = getattr(pipe(image), name)(*arguments).run()
        assert_same(getattr(F, name)(image, *arguments), want)


def test_colour_conversions():
    rgba = noise(6, 7, 4).numpy()
    rgb = rgba[..., :3]
    assert_same(F.cvt_color(rgb, "BGR2RGB"), rgb[..., ::-1])
    assert_same(F.cvt_color(rgb, pfv.ColorSpace.RGB, pfv.ColorSpace.BGR), rgb[..., ::-1])
    assert_same(F.cvt_color(rgba, "rgba2rgb"), rgb)
    assert_same(F.cvt_color(rgba, "COLOR_RGBA2BGRA"), rgba[..., [2, 1, 0, 3]])
    assert_same(F.cvt_color(rgb, "BGR2RGBA"), np.dstack([rgb[..., ::-1], rgb[..., 0] | 255]))
    grey = TF.rgb_to_grayscale(planar(torch.from_numpy(rgb))).permute(1, 2, 0)
    assert_same(F.cvt_color(rgba[..., [2, 1, 0, 3]], "BGRA2GRAY"), grey)
    assert_same(F.cvt_color(rgb[..., 0], "GRAY2RGB"), rgb[..., [0, 0, 0]])
    for code in ("RGB", "RGB2LAB", "RGBA2RGB", "GRAY2RGB"):
        with pytest.raises(ValidationError, match=r"\[cvt_color\]"):
            F.cvt_color(rgb, code)


def test_two_dimensional_sources_keep_their_axes():
    row = noise(1, 9).numpy()
    assert_same(pipe(row).run(), row)
    assert_same(F.to_planar(row), row[None])
    stack = noise(5, 6, 7)
    assert_same(pipe(ImageBatch(stack)).run(), stack)


def test_pictures_and_files():
    image = picture(20, 30)
    want = F.resize(np.asarray(image), (8, 9))
    data = encoded(image, "PNG")
    assert_same(pipe(image).resize((8, 9)).run(), want)
    assert_same(pipe([open_image(data), image]).resize((8, 9)).run(), np.stack([want, want]))
    assert_same(Image(open_image(data)), image)
    assert "decode rows 2:6" in pipe(open_image(data)).crop(2, 0, 4, 4).source()


def test_a_lazy_batch():
    stack = noise(2, 3, 6, 7)
    flipped = T.RandomHorizontalFlip(1)(pfv.lazy(stack))
    assert_same(pipe(flipped).add(1).to_planar().run(), stack.flip(-1) + 1.0)


def test_a_pipe_is_reusable_and_unchanged_by_longer_ones():
    buffer = np.zeros((4, 5, 3), np.uint8)
    start = pipe(buffer).add(1)
    longer = start.mul(2)
    buffer += 3
    assert (start.run() == 4).all()
    assert (longer.run(stream=0) == 8).all()


def test_random_steps_draw_for_each_image():
    image = noise(30, 30, 3)
    crop = T.RandomCrop(5)
    torch.manual_seed(3)
    want = torch.stack([crop(planar(image)) for _ in range(4)])
    assert_same(pipe([image] * 4).apply(crop, pfv.Generator(3)).to_planar().run(), want)
    assert_same(pipe(image).apply(T1.ToTensor()).run(), planar(image) / 255)


def test_source_shows_each_distinct_plan():
    plan = pipe([noise(9, 9, 3)] * 2 + [noise(7, 9, 3)]).resize((4, 4)).mul(2).source()
    assert [line for line in plan.splitlines() if line.startswith("images")] == [
        "images   0:2",
        "images   2:3",
    ]
    assert "3x4x4 float32" in plan


@each_framework
def test_out_is_filled(wrap):
    frames = noise(2, 5, 6, 3)
    chain = pipe(frames).mul(2)
    memory = torch.zeros(2, 3, 5, 12)
    out = wrap(memory[..., ::2].permute(0, 2, 3, 1))
    assert chain.run(out=out) is out
    assert_same(out, frames * 2.0)
    assert not memory[..., 1::2].any()
    flat = torch.zeros(180)
    assert tuple(chain.run(out=wrap(flat)).shape) == (2, 5, 6, 3)
    assert_same(flat, frames.flatten() * 2.0)


def test_out_may_be_the_source():
    frames = noise(3, 5, 6, 3).numpy()
    want = frames[::-1, :, ::-1].copy()
    pipe(list(frames[::-1])).apply(T.RandomHorizontalFlip(1)).run(out=frames)
    assert_same(frames, want)


def test_out_may_be_the_source_of_a_barrier():
    frames = noise(3, 16, 16, 3).numpy()
    step = pfv._core.JPEG(pfv._core.Api.V2, (50, 50), False)
    chain = pipe(list(frames[::-1])).apply(step)
    want = chain.run()
    assert_same(chain.run(out=frames), want)


def test_a_wrong_out_is_untouched():
    chain = pipe([noise(4, 5, 3)] * 2).mul(2)
    shape = chain.shape
    frozen = np.zeros(shape, np.float32)
    frozen.flags.writeable = False
    overlapping = np.lib.stride_tricks.as_strided(np.zeros(120, np.float32), shape, (4, 60, 12, 4))
    for out in (
        np.zeros((2, 4, 5, 2), np.float32),
        np.zeros((2, 3, 4, 5), np.float32),
        np.zeros(119, np.float32),
        np.zeros(shape, np.int32),
        np.zeros(shape, ">f4"),
        torch.zeros(4, 5, 3).expand(shape),
        frozen,
        overlapping,
    ):
        with pytest.raises(ValidationError, match=r"\[out\]"):
            chain.run(out=out)
        assert not out.any()
    with pytest.raises(TypeError, match="got list"):
        chain.run(out=np.zeros(shape).tolist())


IMAGE = noise(8, 9, 3)
REFUSED = {
    "needs one source image": lambda: pipe([IMAGE]).crop([(0, 0, 2, 2)]),
    "batch is empty": lambda: pipe(IMAGE).crop([]),
    "top, left, height, width": lambda: pipe(IMAGE).crop(1, 2, 3),
    "mean has 2 values": lambda: pipe(IMAGE).normalize((0, 0), 1),
    "has 2 values": lambda: pipe(IMAGE).mul((1, 2)),
    "divide by zero": lambda: pipe(IMAGE).div(0),
    "not finite": lambda: pipe(IMAGE).add(np.nan),
    "does not fit an image of 3": lambda: pipe(IMAGE).cast("uint8x4"),
    "no stream": lambda: pipe(IMAGE).run(stream=7),
    "is not 'CHW'": lambda: pipe(IMAGE).to_planar("WHC"),
    "runs Python code": lambda: pipe(IMAGE).apply(T.Lambda(abs)),
    "image 1 has 3 channels of float32": lambda: ImageBatch([IMAGE, IMAGE.float()]),
    "image 1 has 1 channels": lambda: pipe([IMAGE, IMAGE[..., :1]]),
    "is a batch itself": lambda: pipe([IMAGE[None]]),
    "use ImageBatch": lambda: Image(IMAGE[None]),
    "differ in height": lambda: ImageBatch([IMAGE, IMAGE[1:]]).height,
    "has 9 channels": lambda: Image(planar(IMAGE)),
    "palette": lambda: pipe(picture(4, 4, "P")),
    "holds labels": lambda: pipe(pfv.tv_tensors.Mask(IMAGE)),
    "got str": lambda: pipe("cat.jpg"),
    "channel count from 1 to 4": lambda: Tensor.empty((2, 2), "uint8x5"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_mistakes_are_refused_at_once(message):
    with pytest.raises((ValidationError, TypeError), match=message):
        REFUSED[message]()


def test_images_and_batches_share_memory():
    stack = noise(3, 8, 9, 2)
    batch = ImageBatch(stack)
    assert (len(batch), batch.height, batch.width, batch.channels) == (3, 8, 9, 2)
    assert [image.torch().data_ptr() for image in batch] == [plane.data_ptr() for plane in stack]
    assert_same(ImageBatch(planar(stack), layout="CHW")[1:][0], stack[1])
    assert Image(noise(4, 5, 9), layout="HWC").channels == 9
    assert_same(pickle.loads(pickle.dumps(batch))[2], stack[2])


def test_tensor_additions():
    tensor = Tensor.empty((4, 6), "uint8x3")
    assert (tensor.shape, tensor.dtype) == ((4, 6, 3), np.uint8)
    assert tensor.torch() is tensor.torch()
    assert tensor.reshape(24, 3).torch().data_ptr() == tensor.torch().data_ptr()


def test_exported_memory_outlives_the_result_and_the_pipe_its_source():
    chain = pipe(Tensor(np.full((64, 64, 3), 5, np.uint8))).mul(2)
    result = chain.run()
    views = [result.torch(), result.reshape(-1).numpy(), torch.from_dlpack(result)]
    del result
    while views:
        gc.collect()
        assert (chain.add(1).run() == 11).all()  # It would reuse a block that was freed.
        assert (views.pop() == 10).all()


@pytest.mark.parametrize("wrap", [FRAMEWORKS["torch"], Tensor], ids=["torch", "ours"])
def test_transforms_refuse_a_result_with_its_channels_last(wrap):
    result = pipe(wrap(noise(2, 8, 9, 3))).run()
    flip = T.RandomHorizontalFlip(1)
    for known in (result, result[0], Tensor(result).clone(), Tensor(result).torch(), Image(IMAGE)):
        for reader in (flip, pfv.utils.make_grid, lambda x: pfv.ops.im2patch(x, 1)):
            with pytest.raises(ValidationError, match=r"channels last.*to_planar"):
                reader(known)
    assert_same(flip(result.permute(0, 3, 1, 2)), planar(noise(2, 8, 9, 3)).flip(-1))


def test_transforms_read_a_planar_numpy_result_as_planar():
    assert_same(T.CenterCrop(4)(F.to_planar(IMAGE.numpy())), T.CenterCrop(4)(planar(IMAGE)).numpy())


@pytest.mark.parametrize("tensor_type", ["torch", "pyflame_vision"])
def test_a_pipe_knows_channels_that_come_first(tensor_type):
    pfv.set_tensor_type(tensor_type)
    image = picture(5, 3)  # As CHW, its shape could pass for HWC.
    decoded = decode_image(encoded(image, "PNG"))
    typed = pfv.tv_tensors.Image(image)
    for known in (decoded, typed, T.PILToTensor()(image), F.to_planar(np.asarray(image))):
        assert_same(pipe(known).run(), image)


def test_without_torch_and_only_on_demand():
    run_python("""
        import sys, numpy as np, pyflame_vision as pfv, pyflame_vision.transforms
        assert "pyflame_vision._pipe" not in sys.modules
        from pyflame_vision import F, pipe
        assert F.resize(pfv.Tensor(np.ones((4, 4, 3), "uint8")), 2).shape == (2, 2, 3)
        assert pfv.pipe is pipe and "torch" not in sys.modules
    """)
