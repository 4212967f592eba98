"""Kernels for users' own typed tensors."""

import gc
import inspect
import sys

import pytest
import torch
from detection_support import CANVAS, make_boxes, their_types, their_v2
from support import noise, seeded

from pyflame_vision import ValidationError, transforms, tv_tensors, with_layout
from pyflame_vision.transforms import v2
from pyflame_vision.transforms.v2 import functional as F


def spy_on(functional, names):
    """A value whose kernels list their calls."""
    cls, calls = type("Spy", (their_types.TVTensor,), {}), []
    for name in names:

        @functional.register_kernel(name, cls)
        def kernel(inpt, *args, _name=name, **named):
            bound = inspect.signature(getattr(functional, _name)).bind(inpt, *args, **named)
            calls.append((_name, dict(list(bound.arguments.items())[1:])))
            return inpt

    return torch.zeros(1).as_subclass(cls), calls


@pytest.mark.parametrize(
    "make",
    [
        lambda T: T.Resize(9),
        lambda T: T.CenterCrop(9),
        lambda T: T.RandomCrop(9, padding=2),
        lambda T: T.RandomResizedCrop(9),
        lambda T: T.RandomIoUCrop(sampler_options=[0.0]),
        lambda T: T.RandomShortestSize(9, 20),
        lambda T: T.Compose(
            [T.RandomZoomOut({"others": 3}, p=1), T.Compose([T.RandomVerticalFlip(1)])]
        ),
        lambda T: T.RandomApply([T.RandomRotation(30)], p=1),
        lambda T: T.ColorJitter(brightness=0.3, hue=0.1),
        lambda T: T.ToDtype({"others": torch.int32}),
        lambda T: T.Pad(2, fill=3),
        lambda T: T.RandomAffine(10, (0.1, 0.1), shear=3),
        lambda T: T.RandomPerspective(p=1),
        lambda T: T.ScaleJitter((20, 30)),
        lambda T: T.GaussianBlur(3),
        lambda T: T.RandomSolarize(7, p=1),
        lambda T: T.RandomGrayscale(1),
    ],
)
def test_classes_call_kernels_as_torchvisions_do(make):
    names = ["resize", "center_crop", "crop", "pad", "resized_crop", "vertical_flip", "to_dtype"]
    names += ["rotate", "adjust_brightness", "adjust_hue", "affine", "perspective"]
    names += ["gaussian_blur", "solarize", "rgb_to_grayscale"]
    logs = []
    for T in (v2, their_v2):
        spy, calls = spy_on(T.functional, names)
        seeded(0, make(T), their_types.Image(noise(3, *CANVAS)), make_boxes(their_types), spy)
        logs.append(calls)
    assert logs[1]
    assert logs[0] == logs[1]


def test_functionals_pass_their_arguments_by_name():
    spy, calls = spy_on(F, ["crop", "normalize"])
    assert F.crop(spy, 1, 2, 3, width=4) is spy
    assert F.normalize(spy, [1], [2], True) is spy
    assert calls == [
        ("crop", {"top": 1, "left": 2, "height": 3, "width": 4}),
        ("normalize", {"mean": [1], "std": [2], "inplace": True}),
    ]
    assert v2.Resize(5)(noise(3, 9, 9), spy)[1] is spy
    with pytest.raises(TypeError, match="got Spy"):
        F.resize(spy, 5)


def test_subclasses_of_our_types_inherit_and_override():
    class Flow(tv_tensors.Image):
        pass

    class SparseFlow(Flow):
        pass

    @F.register_kernel(F.hflip, Flow)
    def mirror(flow):
        return tv_tensors.wrap(-F.hflip(flow[:]), like=flow)

    flow = SparseFlow([[[1.0, 2.0, 3.0]]])
    result = v2.Compose([v2.RandomHorizontalFlip(1), v2.Pad((1, 0, 0, 0))])(flow)
    assert type(result) is SparseFlow
    assert result.tolist() == [[[0, -3, -2, -1]]]


def test_a_kernel_is_found_whoever_brings_the_value_and_whenever_it_was_registered():
    spy, calls = spy_on(F, ["five_crop"])
    flip = v2.RandomHorizontalFlip(1)
    for _ in range(3):
        assert flip(noise(3, 4, 4), spy)[1] is spy
    F.register_kernel("hflip", type(spy))(lambda value: "flipped")
    assert flip(noise(3, 4, 4), spy)[1] == "flipped"
    assert transforms.Compose([flip])(spy) == "flipped"
    assert v2.Compose([v2.Pad(1), lambda image: spy, flip])(noise(3, 4, 4)) == "flipped"
    assert F.five_crop(inpt=spy, size=2) is spy
    assert calls == [("five_crop", {"size": 2})]


def functions_entered(call):
    for _ in range(3):
        call()
    entered = []
    gc.disable()  # A collection would run the finalizers of other tests' objects.
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code))
    try:
        call()
    finally:
        sys.setprofile(None)
        gc.enable()
    return entered


def test_kernels_and_labels_elsewhere_leave_a_call_on_its_path():
    image, chain = noise(3, 9, 9), v2.Compose([v2.Resize(8), v2.CenterCrop(6)])
    array, typed = image.permute(1, 2, 0).numpy(), tv_tensors.Image(image)
    calls = [
        lambda: chain(image),
        lambda: chain(array),
        lambda: chain(typed, 3),
        lambda: F.resize(image, 7),
    ]
    before = list(map(functions_entered, calls))
    spy_on(F, ["resize"])
    labelled = with_layout(array.copy(), "HWC")
    assert list(map(functions_entered, calls)) == before
    del labelled


def test_bad_registrations_are_named():
    spy, _ = spy_on(F, ["crop"])
    for arguments, text in [
        (("blur", type(spy)), "not one of v2.functional"),
        ((len, type(spy)), "not one of v2.functional"),
        (("to_pil_image", type(spy)), "calls no kernels"),
        (("crop", int), "not a subclass of TVTensor"),
        (("crop", tv_tensors.Mask), "built in"),
        (("crop", type(spy)), "already has one"),
    ]:
        with pytest.raises(ValidationError, match=text):
            F.register_kernel(*arguments)
