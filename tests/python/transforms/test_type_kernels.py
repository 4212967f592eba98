"""The kernels for one type, such as `resize_image` and `crop_mask`, against torchvision's."""

import inspect
import pickle
import re

import numpy as np
import pytest
import torch
import torchvision.transforms.v2.functional as theirs
from torchvision import tv_tensors as their_types

from pyflame_vision import Tensor, ValidationError, tv_tensors
from pyflame_vision.transforms.v2 import functional as ours

KINDS = re.compile(r"(\w+)_(image|video|mask|bounding_boxes|keypoints)")
NOT_KERNELS = ("to", "to_pil", "clamp", "sanitize")
KERNELS = {
    name: found.groups()
    for name in vars(theirs)
    if (found := KINDS.fullmatch(name)) and found[1] not in NOT_KERNELS and name[0] != "_"
}
CANVAS = (23, 31)
SOURCE = torch.Generator().manual_seed(0)
REQUIRED = {
    **dict.fromkeys(("brightness_factor", "contrast_factor", "saturation_factor"), 1.3),
    **{"sharpness_factor": 1.7, "gamma": 0.8, "hue_factor": 0.2, "bits": 3, "threshold": 99},
    **{"permutation": [2, 0, 1], "quality": 60, "kernel_size": [3, 3], "num_samples": 2},
    **{"i": 2, "j": 3, "h": 5, "w": 7, "v": torch.tensor(9), "mean": [0.4], "std": [0.3]},
    **{"top": 3, "left": -2, "height": 14, "width": 19, "size": [12, 17], "output_size": [9, 12]},
    **{"angle": 21.0, "translate": [2.0, -1.0], "scale": 1.1, "shear": [4.0, 0.0]},
    "padding": [1, 2, 3, 4],
    "canvas_size": CANVAS,
    "startpoints": [[0, 0], [30, 0], [30, 22], [0, 22]],
    "endpoints": [[2, 1], [27, 3], [29, 20], [1, 19]],
    "displacement": torch.rand(1, *CANVAS, 2, generator=SOURCE) * 0.2 - 0.1,
}
OPTIONAL = {
    "interpolation": theirs.InterpolationMode.NEAREST_EXACT,
    **{"fill": [7.0], "center": [9.0, 8.0], "expand": True, "padding_mode": "edge", "gain": 0.7},
    **{"clamping_mode": None, "num_output_channels": 3, "vertical_flip": True, "scale": True},
    **{"inplace": True, "sigma": 0.3, "max_size": 13, "clip": False, "dtype": torch.int16},
    "coefficients": [1.1, 0.1, -2.0, 0.05, 0.9, 1.0, 0.001, 0.002],
}
# What must change with an optional argument.
COMPANIONS = {"max_size": {"size": [12]}, "coefficients": {"startpoints": None, "endpoints": None}}
# These round as migrating.md says: a level off, on a few values.
ROUNDED = ("affine", "elastic", "perspective", "rotate", "gaussian_blur", "gaussian_noise")


def boxes_in(format, batch):
    corners = torch.rand(*batch, 2, generator=SOURCE) * 12
    rows = torch.cat([corners, torch.rand(*batch, 2, generator=SOURCE) * 9 + 1], -1)
    start = their_types.BoundingBoxFormat.XYWH
    if their_types.is_rotated_bounding_format(format):
        rows = torch.cat([rows + 2, torch.full((*batch, 1), 20.0)], -1)
        start = their_types.BoundingBoxFormat.XYWHR
    return theirs.convert_bounding_box_format(rows, start, format)


def inputs_of(op, kind):
    """Plain tensors, each with the arguments that describe it."""
    SOURCE.manual_seed(1)
    if kind == "bounding_boxes":
        formats = their_types.BoundingBoxFormat
        yield from ((boxes_in(format, (5,)), {"format": format}) for format in formats)
        yield from ((boxes_in(formats.XYXY, n), {"format": formats.XYXY}) for n in ((2, 3), (0,)))
    elif kind == "keypoints":
        yield from ((torch.rand(*n, 2, generator=SOURCE) * 22, {}) for n in ((5,), (2, 3)))
    else:
        for batch in {"image": [(3,), (2, 3)], "video": [(4, 3)], "mask": [(), (5,)]}[kind]:
            levels = torch.randint(256, (*batch, *CANVAS), generator=SOURCE, dtype=torch.uint8)
            yield levels / 255 if op == "normalize" else levels, {}


def calls_of(name):
    """With the required arguments, then with each optional one in turn."""
    op, kind = KERNELS[name]
    first, *rest = inspect.signature(getattr(theirs, name)).parameters.values()
    required = {p.name: REQUIRED.get(p.name) for p in rest if p.default is p.empty}
    optional = [p.name for p in rest if p.name in OPTIONAL and p.name not in required]
    for value, metadata in inputs_of(op, kind):
        if op == "get_size" and kind == "bounding_boxes":
            if value.ndim == 2:
                yield (
                    first.name,
                    their_types.BoundingBoxes(value, canvas_size=CANVAS, **metadata),
                    {},
                )
        elif op == "get_size" and kind == "keypoints":
            yield first.name, their_types.KeyPoints(value, canvas_size=CANVAS), {}
        else:
            yield first.name, value, required | metadata
            for each in optional:
                change = {each: OPTIONAL[each], **COMPANIONS.get(each, {})}
                if (each, op) == ("fill", "pad"):
                    change[each] = 7
                if each == "interpolation" and op in ROUNDED:
                    change[each] = "bilinear" if op in ("affine", "rotate") else "nearest"
                if each != "padding_mode" or kind in ("image", "video", "mask"):
                    yield first.name, value, required | metadata | change


def assert_agree(got, want, op):
    assert type(got) is type(want)
    if isinstance(want, tuple):
        for pair in zip(got, want, strict=True):
            assert_agree(*pair, op)
    elif not isinstance(want, torch.Tensor):
        assert got == want
    elif want.is_floating_point():
        torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-5)
    else:
        torch.testing.assert_close(got, want, atol=int(op in ROUNDED), rtol=0)
        assert (got != want).float().mean() < 1e-3


def test_all_of_them_are_found():
    assert len(KERNELS) == 108


@pytest.mark.parametrize("name", KERNELS)
def test_results_match_torchvision(name):
    for first, value, arguments in calls_of(name):
        results = []
        for module in (ours, theirs):
            given = value.clone()
            torch.manual_seed(0)
            results.append((getattr(module, name)(**{first: given}, **arguments), given.data))
        got, want = results
        if "expand" in arguments and "canvas_size" in arguments:
            # torchvision's canvas can be a pixel off its own image.
            image = theirs.rotate(torch.zeros(1, *CANVAS), arguments["angle"], expand=True)
            want = (want[0][0], tuple(image.shape[1:])), want[1]
        assert_agree(got, want, KERNELS[name][0])


@pytest.mark.parametrize("name", KERNELS)
def test_they_pickle_by_name(name):
    kernel = getattr(ours, name)
    assert kernel.__name__ == name
    assert pickle.loads(pickle.dumps(kernel)) is kernel


def test_the_kernel_decides_what_a_typed_tensor_is():
    levels = torch.arange(48, dtype=torch.uint8).reshape(1, 6, 8) * 5
    blended = ours.resize_image(tv_tensors.Mask(levels), [3, 5])
    assert_agree(blended, theirs.resize_image(levels, [3, 5]), "resize")
    picked = ours.resize_mask(tv_tensors.Image(levels), [3, 5])
    assert_agree(picked, theirs.resize_mask(levels, [3, 5]), "resize")


def test_a_registered_kernel_may_call_one():
    class Depth(tv_tensors.TVTensor):
        pass

    @ours.register_kernel("horizontal_flip", Depth)
    def flip(value):
        return tv_tensors.wrap(ours.horizontal_flip_image(value), like=value)

    assert ours.horizontal_flip(Depth([[[1.0, 2.0]]])).tolist() == [[[2.0, 1.0]]]


@pytest.mark.parametrize("make", [np.asarray, Tensor])
def test_other_arrays_come_back_as_they_came(make):
    rows = make(np.float32([[1, 2, 5, 7]]))
    flipped = ours.horizontal_flip_bounding_boxes(rows, "XYXY", (8, 10))
    assert (type(flipped), flipped.tolist()) == (type(rows), [[5, 2, 9, 7]])
    mask = ours.horizontal_flip_mask(rows)
    assert (type(mask), mask.tolist()) == (type(rows), [[7, 5, 2, 1]])


def test_bad_coordinates_are_refused():
    with pytest.raises(TypeError, match="boxes must be a tensor or a NumPy array, got list"):
        ours.crop_bounding_boxes([1, 2, 3, 4], "XYXY", 0, 0, 2, 2)
    with pytest.raises(ValidationError, match=r"\[\.\.\., 2\]"):
        ours.crop_keypoints(torch.zeros(2, 3), 0, 0, 2, 2)
