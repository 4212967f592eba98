"""The typed tensors as torch's classes, and among torchvision's transforms."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torchvision import tv_tensors as their_types
from torchvision.transforms import v2 as theirs

import pyflame_vision as pv
import pyflame_vision.transforms as T
from pyflame_vision import tv_tensors
from pyflame_vision.transforms import v2

DATA = Path(__file__).parents[2] / "data"


class Depth(tv_tensors.Image):
    pass


def sample_of(types, convert=lambda tensor: tensor):
    generator = torch.Generator().manual_seed(0)
    pixels = torch.randint(256, (3, 30, 40), dtype=torch.uint8, generator=generator)
    on = {"canvas_size": (30, 40)}
    return types.Image(convert(pixels)), {
        "boxes": types.BoundingBoxes(
            convert(torch.tensor([[2.0, 3, 25, 22]])), format="XYXY", **on
        ),
        "turned": types.BoundingBoxes(
            convert(torch.tensor([[20.0, 15, 8, 4, 30]])), format="CXCYWHR", **on
        ),
        "points": types.KeyPoints(convert(torch.tensor([[5.0, 6]])), **on),
        "masks": types.Mask(convert(pixels[:1] % 3)),
    }


def test_a_class_is_torchs_and_that_of_its_instances():
    image, target = sample_of(tv_tensors)
    names = ("Image", "BoundingBoxes", "BoundingBoxes", "KeyPoints", "Mask")
    for value, name in zip((image, *target.values()), names, strict=True):
        cls = getattr(tv_tensors, name)
        assert issubclass(cls, torch.Tensor)
        for same in (value, value.clone(), copy.deepcopy(value), pickle.loads(pickle.dumps(value))):
            assert type(same) is cls
            assert vars(same) == vars(value)
    assert isinstance(their_types.Mask(image), tv_tensors.Mask)
    assert not isinstance(image, tv_tensors.Mask)
    assert not tv_tensors.Image(
        torch.ones(2, 2, requires_grad=True), requires_grad=False
    ).requires_grad


def test_a_subclass_is_a_torch_tensor_and_keeps_its_type():
    pixels = torch.rand(1, 6, 8)
    for library in (v2, theirs):
        flipped = library.RandomHorizontalFlip(1)(Depth(pixels.numpy()))
        assert type(flipped) is Depth
        assert torch.equal(flipped, pixels.flip(-1))


def test_pickles_of_the_first_release_open():
    stored = pickle.loads((DATA / "typed_torch_tensors_v1.pickle").read_bytes())
    assert type(stored["boxes"]) is tv_tensors.BoundingBoxes
    assert (stored["boxes"].tolist(), stored["boxes"].canvas_size) == ([[1, 2, 3, 4]], (8, 9))
    assert type(stored["mask"]) is tv_tensors.Mask
    # There, an instance of a user's subclass was one of our Tensors.
    blank, _, state = pv.Tensor(np.ones((1, 2, 2), np.uint8)).__reduce__()
    depth = blank(Depth)
    depth.__setstate__((*state[:3], {"unit": "m", "_layout": None}))
    assert (type(depth), depth.dtype, vars(depth)) == (Depth, torch.uint8, {"unit": "m"})


LATE_TORCH = """
import pickle, sys
from pyflame_vision.transforms import v2
from pyflame_vision.tv_tensors import Image, Mask, TVTensor, wrap

class Depth(Image):
    def __new__(cls, data, unit):
        depth = super().__new__(cls, data)
        depth.unit = unit
        return depth

class Heading(TVTensor): ...

v2.functional.register_kernel("hflip", Heading)(lambda value: wrap(180 - value, like=value))
early, pad, kept = Mask([[1, 2]]), v2.Pad(1, fill={Mask: 7, "others": 0}), [Mask]
assert "torch" not in sys.modules
import torch

x = torch.rand(1, 4, 4)
assert type(Image(x)) is Image and isinstance(x.as_subclass(Image), Image)
depth = pickle.loads(pickle.dumps(Depth(x, "m")))
assert type(depth) is Depth and depth.unit == "m" and isinstance(depth, torch.Tensor)
assert v2.RandomHorizontalFlip(1)(Heading([30])).tolist() == [150]
assert isinstance(early, Mask) and pickle.loads(pickle.dumps(early)).tolist() == [[1, 2]]
assert pickle.loads(pickle.dumps(pad))(Mask(x))[0, 0, 0] == 7
assert type(kept[0](x)) is Mask

class Late(kept[0]): ...

assert issubclass(Late, torch.Tensor)
from torchvision.transforms import v2 as theirs

_, mask, old = v2.Compose([theirs.RandomHorizontalFlip(1)])(x, Late(x), early)
assert torch.equal(mask, x.flip(-1)) and old.tolist() == [[2, 1]]
"""


def test_torch_may_be_imported_after_the_classes_were_used():
    subprocess.run([sys.executable, "-c", LATE_TORCH], check=True, timeout=300)


THEIR_STEPS = [
    theirs.RandomHorizontalFlip(1),
    theirs.RandomResizedCrop(16),
    theirs.RandomAffine(30, shear=5),
    theirs.RandomRotation(40, expand=True),
    theirs.RandomPerspective(p=1),
    theirs.Pad(2, fill={their_types.Mask: 9, "others": 1}),
    theirs.ToDtype({their_types.Mask: torch.int64, "others": None}),
    theirs.Compose([theirs.ClampBoundingBoxes(), theirs.RandomVerticalFlip(1)]),
]


@pytest.mark.parametrize("step", THEIR_STEPS, ids=lambda step: type(step).__name__)
@pytest.mark.parametrize("convert", [torch.clone, pv.Tensor])
@pytest.mark.parametrize("container", [v2.Compose, v2.RandomOrder])
def test_torchvisions_step_moves_our_types_as_its_own(step, convert, container):
    torch.manual_seed(1)
    image, target = getattr(theirs, container.__name__)([step])(*sample_of(their_types))
    torch.manual_seed(1)
    given = sample_of(tv_tensors, convert)
    pixels, moved = container([step])(*given)
    assert np.array_equal(pixels, image)
    for name, wanted in target.items():
        assert type(moved[name]) is type(given[1][name])
        assert np.asarray(moved[name]).dtype == wanted.numpy().dtype
        assert np.array_equal(moved[name], wanted)
        assert vars(moved[name]) == vars(wanted)


def test_torchvisions_functions_move_our_types_anywhere():
    _, target = sample_of(tv_tensors)
    assert theirs.functional.hflip(target["boxes"]).tolist() == [[15, 3, 38, 22]]


@pytest.mark.parametrize(("shape", "axis"), [((30, 40, 3), 1), ((3, 30, 40), 2), ((30, 40), 1)])
def test_torchvisions_step_moves_a_numpy_image_with_its_boxes(shape, axis):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    chain = v2.Compose([theirs.RandomHorizontalFlip(1)])
    pixels, boxes = chain(image, sample_of(tv_tensors)[1]["boxes"])
    assert type(pixels) is np.ndarray
    assert np.array_equal(pixels, np.flip(image, axis))
    assert boxes.tolist() == [[15, 3, 38, 22]]


def test_convert_image_dtype_casts_annotations_without_scaling():
    image, target = theirs.ConvertImageDtype(torch.float64)(*sample_of(their_types))
    step = v2.Compose([v2.ConvertImageDtype(torch.float64)])
    for transform in (step, v2.Compose.from_json(step.to_json())):
        pixels, converted = transform(*sample_of(tv_tensors))
        torch.testing.assert_close(pixels, image)
        torch.testing.assert_close(converted, target, rtol=0, atol=0)


def test_v1_random_choice_hands_on_all_its_arguments():
    choice = T.RandomChoice([lambda a, b: a + b, lambda a, b: a * b], p=[0, 1])
    assert choice(3, 4) == choice.set_seed(0)(3, 4) == 12
    assert choice.last_choice == 1
