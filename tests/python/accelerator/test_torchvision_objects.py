"""torchvision's own transforms under the accelerator: same bits, strides, draws and errors."""

import contextlib
import copy
import io
import pickle
import random
from unittest import mock

import pytest
import torch
import torchvision
import torchvision.transforms as v1
from accelerator_support import MEAN, PHOTO, STD, accelerated, assert_same, attempt, jpeg
from PIL import Image
from support import encoded, noise
from torchvision import tv_tensors
from torchvision.io import decode_image, decode_jpeg
from torchvision.transforms import functional as F1
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F2

import pyflame_vision
from pyflame_vision._accelerator import composing, runs, stretches
from pyflame_vision._samples import pillow

JPEG = jpeg()
MODES = v1.InterpolationMode
pytestmark = pytest.mark.filterwarnings(
    "ignore:The transform `ToTensor", "ignore:.*torch.jit", "ignore::torch.jit.TracerWarning"
)


def opened():
    return Image.open(io.BytesIO(JPEG))


def as_tensor(data):
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def any_move(T, rng):
    size = rng.choice([64, 150, (150, 190), (90, 190), (rng.randint(1, 160), rng.randint(1, 200))])
    mode = rng.choice([MODES.BILINEAR] * 3 + [MODES.BICUBIC] * 2 + list(MODES))
    padding = rng.choice([3, (2, 5), (1, 2, 3, 4), -2])
    edges = {
        "fill": rng.choice([0, 7, (1, 2, 3)]),
        "padding_mode": rng.choice(["constant", "constant", "edge", "reflect", "symmetric"]),
    }
    return rng.choice(
        [
            lambda: T.Resize(size, mode),
            lambda: T.Resize(70, mode, max_size=80),
            lambda: T.RandomResizedCrop(size, (rng.choice([0.08, 0.9]), 1), interpolation=mode),
            lambda: T.RandomResizedCrop(size, (0.7, 1)),
            lambda: T.CenterCrop(size),
            lambda: T.RandomCrop(size),
            lambda: T.RandomCrop(size, padding, rng.random() < 0.5, **edges),
            lambda: T.Pad(padding, **edges),
            T.RandomHorizontalFlip,
            T.RandomVerticalFlip,
        ]
    )()


def any_colour(T, rng):
    return rng.choice(
        [
            lambda: T.ColorJitter(0.8, 0.8, 0.8, 0.2),
            lambda: T.RandomApply([T.ColorJitter(0.4, hue=0.1), T.RandomHorizontalFlip()], 0.6),
            lambda: T.RandomGrayscale(0.5),
            lambda: T.Grayscale(rng.choice([1, 3])),
            lambda: T.RandomAdjustSharpness(rng.choice([0.4, 2])),
            lambda: T.RandomRotation(20, MODES.BILINEAR),
            T.TrivialAugmentWide,
            lambda: T.Lambda(lambda image: image),
        ]
    )()


def any_ending(T, rng, is_picture):
    to_float = T.ConvertImageDtype(torch.float32)
    if T is v2:
        to_float = rng.choice([to_float, T.ToDtype(torch.float32, rng.random() < 0.8)])
    mean, std = rng.choice([(MEAN, STD), (MEAN, STD), ([0.5], [0.25])])
    ending = [to_float, T.Normalize(mean, std, rng.random() < 0.3)]
    if is_picture:
        to_bytes = rng.choice([T.PILToTensor, getattr(T, "ToImage", T.PILToTensor)])()
        moves = [any_move(T, rng) for _ in range(rng.choice([0, 0, 1, 2]))]
        ending = rng.choice([[T.ToTensor(), ending[1]], [to_bytes, *moves, *ending]])
    return ending[: rng.choice([1, 9, 9, 9])]


INPUTS = {
    "file": opened,
    "gray": lambda: opened().convert("L"),
    "loaded": PHOTO.copy,
    "interleaved": lambda: decode_image(as_tensor(JPEG)),
    "planar": lambda: noise(3, 150, 190),
    "typed": lambda: tv_tensors.Image(decode_image(as_tensor(JPEG))),
}


@pytest.mark.parametrize("given", INPUTS)
@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
def test_any_compose_gives_torchvisions_results(T, given):
    is_picture = given in ("file", "gray", "loaded")

    def program():
        rng, results = random.Random(given), []
        for _ in range(24):
            makers = [any_move] * 3 + [any_colour] * (2 if is_picture else 1)
            steps = [rng.choice(makers)(T, rng) for _ in range(rng.randint(0, 3))]
            chain = T.Compose([*steps, *any_ending(T, rng, is_picture)])
            results += [attempt(chain, INPUTS[given]()) for _ in range(7)]
        return results

    assert assert_same(program).fused > 20


@pytest.mark.parametrize("given", ["file", "typed"])
@pytest.mark.parametrize("has_mask", [False, True])
def test_boxes_masks_and_labels_come_out_as_from_torchvision(given, has_mask):
    def sample(rng):
        corners = noise(5, 2, 2, dtype=torch.float32, seed=rng.randrange(99)).sort(1)[0] * 170 - 9
        boxes = tv_tensors.BoundingBoxes(
            corners.flatten(1),
            format="XYXY",
            canvas_size=(150, 190),
            clamping_mode=rng.choice(["soft", "hard", None]),
        )
        boxes = F2.convert_bounding_box_format(
            boxes, new_format=rng.choice(["XYXY", "XYWH", "CXCYWH"])
        )
        target = {"boxes": boxes, "labels": torch.arange(5), "name": "photo"}
        if has_mask:
            target["masks"] = tv_tensors.Mask(noise(5, 150, 190))
        return INPUTS[given](), target

    def program():
        rng, results = random.Random(0), []
        for _ in range(16):
            steps = [any_move(v2, rng) for _ in range(rng.randint(1, 3))]
            steps.insert(rng.choice([0, 9]), v2.ToImage())
            steps += [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
            steps.insert(rng.choice([1, -2, 9]), v2.SanitizeBoundingBoxes())
            chain = v2.Compose(steps)
            results += [attempt(chain, *sample(rng)) for _ in range(6)]
            results += [attempt(chain, list(sample(rng))) for _ in range(2)]
        return results

    assert assert_same(program).fused > 20


LAYOUTS = {
    "planar": lambda x: x[0],
    "interleaved": lambda x: x.contiguous(memory_format=torch.channels_last)[0],
    "cropped": lambda x: x.contiguous(memory_format=torch.channels_last)[0, :, 3:, 5:],
    "rows": lambda x: x.contiguous(memory_format=torch.channels_last)[0, :, 3:],
    "batch": lambda x: x,
    "channels_last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "single": lambda x: x.contiguous(memory_format=torch.channels_last)[0][None],
    "gray": lambda x: x[0, :1],
    "transposed": lambda x: x[0].transpose(1, 2),
    "typed": lambda x: tv_tensors.Image(x[0]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_functionals_give_torchvisions_results_for_any_layout(layout):
    def program():
        results = []
        for F, dtype, seed in [
            (F, d, s) for F in (F1, F2) for d in (torch.uint8, torch.float32) for s in (0, 1)
        ]:
            calls = [
                lambda x, F=F: F.resize(x, [70, 90]),
                lambda x, F=F: F.resize(x, [200], MODES.BICUBIC),
                lambda x, F=F: F.resize(x, [x.shape[-2], 50]),
                lambda x, F=F: F.resize(x, list(x.shape[-2:])) is x,
                lambda x, F=F: F.resize(x, [70, 90], antialias=False),
                lambda x, F=F: F.normalize(x, [0.5], [0.3]),
                lambda x, F=F: F.normalize(x, torch.tensor(MEAN), torch.tensor(STD)),
                lambda x, F=F: (F.normalize(x, MEAN, STD, inplace=True), x),
                lambda x, F=F: F.normalize(x, MEAN, [1, 0, 1]),
                lambda x, F=F: [F.adjust_brightness(x, 1.3), F.adjust_contrast(x, 0.7)],
                lambda x, F=F: [F.adjust_saturation(x, 1.6), F.adjust_hue(x, -0.1)],
                lambda x, F=F: F.adjust_sharpness(x, 1.7),
            ]
            for call in calls:
                results.append(
                    attempt(call, LAYOUTS[layout](noise(3, 3, 130, 140, dtype=dtype, seed=seed)))
                )
        return results

    taken = assert_same(program).taken
    assert taken["resize_image"] and (layout == "typed" or taken["resize"])
    assert taken["normalize_image"] or layout in ("planar", "batch", "gray", "typed")


def test_an_array_becomes_torchvisions_tensor():
    pixels = noise(260, 150, 4).numpy()
    rgb = pixels[..., :3]
    arrays = [rgb.copy(), rgb, rgb[::2, 3:], rgb.copy("F"), noise(3, 130, 140).numpy().T]
    others = [rgb[..., ::-1], rgb[:1], rgb[..., :1], rgb[..., 0], rgb / 255, pixels]
    calls = assert_same(lambda: [attempt(F1.to_tensor, array) for array in arrays + others])
    assert calls.taken["to_tensor"] == len(arrays)


def test_adjustments_of_pictures_keep_or_drop_metadata_as_pillow_does():
    def program():
        picture = Image.open(io.BytesIO(jpeg(comment=b"note")))
        changes = (F1.adjust_brightness, F1.adjust_contrast, F1.adjust_saturation)
        changes += (F1.adjust_hue, F1.adjust_sharpness)
        return [attempt(f, picture, by) for f in changes for by in (0, 0.3, 1, 1.7, -0.2)]

    assert assert_same(program).taken["adjust_hue"]


@pytest.mark.parametrize("given", INPUTS)
def test_the_preset_of_a_classifier_is_fused(given):
    preset = torchvision.models.ResNet50_Weights.DEFAULT.transforms(resize_size=100, crop_size=90)
    calls = assert_same(lambda: [attempt(preset, INPUTS[given]()) for _ in range(4)])
    assert calls.fused or given in ("gray", "typed")


def test_decoding_gives_torchvisions_pixels_and_errors(tmp_path):
    files = [JPEG, jpeg("L"), jpeg("CMYK"), jpeg(progressive=True), encoded(PHOTO, "PNG")]
    files += [JPEG[:-900], JPEG[:-900] + b"\xff\xd9", b"text"]
    (tmp_path / "a.jpg").write_bytes(JPEG)

    def program():
        modes = ["rgb", "GRAY", torchvision.io.ImageReadMode.UNCHANGED, "RGB_ALPHA", "wrong"]
        decoders = (decode_image, decode_jpeg)
        results = [attempt(f, as_tensor(d), m) for f in decoders for d in files for m in modes]
        return results + [attempt(decode_image, tmp_path / name) for name in ("a.jpg", "none")]

    taken = assert_same(program).taken
    assert taken["decode_image"] and taken["decode_jpeg"]


def test_nms_keeps_the_same_boxes():
    def program():
        results = []
        for seed in range(30):
            boxes = noise(300, 4, dtype=torch.float32, seed=seed) * 40
            scores = noise(300, dtype=torch.float32, seed=seed + 99)
            if seed % 2:  # Equal scores, and overlaps that equal the threshold.
                boxes, scores = (boxes / 8).round(), scores.round(decimals=1)
            boxes[:, 2:] += boxes[:, :2] + (seed != 3)
            scores[0] = float("nan") if seed == 4 else 0
            results += [torchvision.ops.nms(boxes, scores, at) for at in (0.0, 0.2, 1 / 3, 0.5)]
        return results

    assert assert_same(program).taken["nms"] > 50


def usual(T=v1):
    return T.Compose([T.RandomResizedCrop(80), T.ToTensor(), T.Normalize(list(MEAN), list(STD))])


class Darker(v1.Normalize):
    def forward(self, tensor):
        return super().forward(tensor) - 1


EDITS = {
    "attribute": lambda chain, _: setattr(chain.transforms[0], "size", (30, 40)),
    "item": lambda chain, _: chain.transforms[2].mean.__setitem__(0, 9.0),
    "list": lambda chain, _: chain.transforms.insert(1, v1.RandomVerticalFlip(1)),
    "subclass": lambda chain, _: chain.transforms.__setitem__(2, Darker(MEAN, STD)),
    "hook": lambda chain, _: chain.transforms[2].register_forward_hook(lambda *a: a[2] + 1),
    "instance": lambda chain, _: setattr(chain.transforms[2], "forward", torch.neg),
    "class": lambda _, patch: patch.setattr(v1.Normalize, "forward", lambda _, x: -x),
    "draws": lambda _, patch: patch.setattr(
        v1.RandomResizedCrop, "get_params", lambda *_: (0, 0, 9, 9)
    ),
    "functional": lambda _, patch: patch.setattr(F1, "normalize", lambda x, *_: -x),
    "pillow": lambda _, patch: patch.setattr(Image.Image, "crop", lambda self, box: self),
    "bad value": lambda chain, _: setattr(chain.transforms[2], "std", [0, 0, 0]),
    "dtype": lambda *_: torch.set_default_dtype(torch.float64),
}


@pytest.mark.parametrize("calls_before", [0, 4])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_or_a_patch_is_followed(edit, calls_before):
    def program():
        chain = usual()
        results = [chain(opened()) for _ in range(calls_before)]
        with pytest.MonkeyPatch.context() as patch:
            EDITS[edit](chain, patch)
            results += [attempt(chain, opened()) for _ in range(6)]
        torch.set_default_dtype(torch.float32)
        return results

    assert assert_same(program).fused >= calls_before - 2


@contextlib.contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


SETTINGS = {
    "inference": torch.inference_mode,
    "autocast": lambda: torch.autocast("cpu"),
    "float64": lambda: default_dtype(torch.float64),
    "return type": lambda: tv_tensors.set_return_type("TVTensor"),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_setting_of_torch_is_followed_after_a_call_is_trusted(setting):
    chain = v2.Compose([v2.RandomResizedCrop(80), v2.ColorJitter(0.4), v2.ToImage()])

    def calls():
        made = [chain(opened()) for _ in range(3)] + [F2.adjust_sharpness(noise(3, 99, 99), 1.5)]
        return made, [tensor.is_inference() for tensor in made]

    def program():
        before = calls()
        with SETTINGS[setting]():
            return before, calls()

    assert assert_same(program).fused


def test_a_run_without_draws_never_winds_back_those_of_another_thread(monkeypatch):
    drawn, draw = [], runs.Run.draw

    def interrupted(*arguments):
        drawn.append(torch.rand(()).item())
        return draw(*arguments)

    monkeypatch.setattr(runs.Run, "draw", interrupted)
    chain = v1.Compose([v1.Resize(80), v1.ToTensor()])
    torch.manual_seed(0)
    with accelerated(verify=True):
        for _ in range(4):
            chain(PHOTO)
    torch.manual_seed(0)
    assert drawn and drawn == [torch.rand(()).item() for _ in drawn]


@pytest.fixture
def spy(monkeypatch):
    def on(owner, name):
        watched = mock.create_autospec(getattr(owner, name), side_effect=getattr(owner, name))
        monkeypatch.setattr(owner, name, watched)
        return watched

    return on


@pytest.mark.parametrize("calls", [1, 2, 5])
def test_chains_made_for_a_few_calls_are_soon_left_alone(calls, spy):
    looks, builds = spy(composing, "subject_of"), spy(stretches, "_run_of")
    fused, small = spy(runs.Run, "finish"), PHOTO.resize((9, 9))
    with pyflame_vision.accelerate():
        for chain in [usual() for _ in range(400 // calls)]:
            for _ in range(calls):
                chain(small)
        assert looks.call_count < 150 and builds.call_count < 8
        for _ in range(400):
            chain(small)
        fused.reset_mock()
        chain(small)
    assert fused.call_count == 1


@pytest.mark.parametrize("size", [(2100, 2100), (200, 200)], ids=["several blocks", "read-only"])
def test_a_picture_that_pillow_cannot_lend_is_not_copied_for_a_corner(size, spy):
    is_large = size[0] > 200
    picture = PHOTO.resize(size, 0) if is_large else Image.fromarray(noise(*size).numpy())
    copies, chain = spy(pillow, "share_numpy"), usual()

    def program():
        corner = picture.transform((9, 9), Image.AFFINE, (1, 0.1, 0, 0, 1, 0), Image.BILINEAR)
        return corner, [attempt(chain, picture) for _ in range(3)]

    assert_same(program)
    assert all(call.args[0].shape[:2] != size for call in copies.call_args_list)


def test_a_bad_file_leaves_the_generator_where_torchvision_does():
    chain = usual()
    files = [JPEG] * 3 + [JPEG[:-900], encoded(PHOTO, "PNG")[:-900]] * 2 + [JPEG]
    assert_same(lambda: [attempt(chain, Image.open(io.BytesIO(data))) for data in files])


def test_pickles_and_copies_hold_nothing_of_ours():
    chains = [usual(v1), usual(v2), F1.to_tensor, F2.resize_image, Image.Image.resize]
    before = pickle.dumps(chains)
    with accelerated() as calls:
        for chain in chains[:2] * 4:
            chain(opened())
        assert pickle.dumps(chains) == pickle.dumps(copy.copy(chains)) == before
    assert calls.fused


def test_results_own_their_memory():
    with accelerated():
        result = [usual()(opened()) for _ in range(3)][-1]
    assert result.resize_(4, 3, 80, 80).share_memory_().is_shared()


def test_gradients_and_tracers_see_torchvision():
    steps = torch.nn.Sequential(v1.Resize([70, 70]), v1.Normalize(MEAN, STD))
    image, other = (noise(3, 130, 140, dtype=torch.float32, seed=seed) for seed in (0, 1))

    def program():
        leaf = image.clone().requires_grad_()
        steps(leaf).sum().backward()
        torch.compiler.reset()
        compiled = torch.compile(
            lambda x: F2.normalize(F2.resize(x, [99]), MEAN, STD), fullgraph=True, backend="eager"
        )
        with torch.device("meta"):
            elsewhere = attempt(steps, image)
        return [
            leaf.grad,
            torch.jit.script(steps)(image),
            torch.jit.script(F2.resize_image)(image, [9]),
            torch.jit.trace(steps, image)(other),
            compiled(image),
            attempt(torch.vmap(lambda x: F2.normalize(x, MEAN, STD)), image[None]),
            torch.func.jvp(steps, (image,), (other,)),
            elsewhere,
            attempt(torch.fx.symbolic_trace, lambda x: F1.to_tensor(x)),
            attempt(lambda: steps(image.to("meta")).shape),
        ]

    program()  # torch warns of some things only once.
    assert_same(program)
