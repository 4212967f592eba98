"""What follows from a native step's draws, and the bases of the transforms."""

import numpy as np
import pytest
import torch
from detection_support import CANVAS, make_boxes, subclassed, their_types, their_v2
from support import APIS, noise, seeded

from pyflame_vision import Generator, ValidationError
from pyflame_vision import transforms as T
from pyflame_vision.transforms import v2

RANDOM = {
    "RandomCrop": lambda M: M.RandomCrop((55, 40), padding=(1, 2), pad_if_needed=True),
    "RandomResizedCrop": lambda M: M.RandomResizedCrop(9),
    "RandomRotation": lambda M: M.RandomRotation(30),
    "RandomAffine": lambda M: M.RandomAffine(9, (0.1, 0.2), (0.5, 2), (1, 2, 3, 4)),
    "RandomPerspective": lambda M: M.RandomPerspective(p=1),
    "ElasticTransform": lambda M: M.ElasticTransform(sigma=1.0),
    "ColorJitter": lambda M: M.ColorJitter(0.4, None, 0.3, 0.1),
    "RandomPhotometricDistort": lambda M: M.RandomPhotometricDistort(p=0.7),
    "RandomChannelPermutation": lambda M: M.RandomChannelPermutation(),
    "GaussianBlur": lambda M: M.GaussianBlur(3),
    "RandomErasing": lambda M: M.RandomErasing(1, value="random"),
    "RandomErasing, too large": lambda M: M.RandomErasing(1, (1, 1), (1, 1)),
    "JPEG": lambda M: M.JPEG((10, 90)),
    "ScaleJitter": lambda M: M.ScaleJitter((70, 40)),
    "RandomShortestSize": lambda M: M.RandomShortestSize([20, 33], 70),
    "RandomResize": lambda M: M.RandomResize(20, 70),
    "RandomZoomOut": lambda M: M.RandomZoomOut(p=1),
    "RandomIoUCrop": lambda M: M.RandomIoUCrop(),
}
MIXES = {"MixUp": lambda M: M.MixUp(), "CutMix": lambda M: M.CutMix()}


def sample():
    return [their_types.Image(noise(3, *CANVAS)), make_boxes(their_types)]


def assert_same_params(got, want):
    assert type(got) is type(want)
    if isinstance(want, dict):
        assert got.keys() == want.keys()
        got, want = [got[key] for key in want], list(want.values())
    if isinstance(want, list | tuple):
        for pair in zip(got, want, strict=True):
            assert_same_params(*pair)
    elif isinstance(want, torch.Tensor):
        torch.testing.assert_close(got, want)
    elif want is not None:
        assert got == pytest.approx(want, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("name", RANDOM | MIXES)
def test_make_params_gives_torchvisions_keys_types_and_values(name):
    for seed in range(4):
        (got, state), (want, their_state) = (
            seeded(seed, (RANDOM | MIXES)[name](M).make_params, sample()) for M in (v2, their_v2)
        )
        assert_same_params(got, want)
        assert torch.equal(state, their_state)


@pytest.mark.parametrize("name", RANDOM)
def test_a_subclass_gives_the_pixels_and_the_last_draws_of_the_fused_step(name):
    fused = RANDOM[name](v2)
    unfused = subclassed(fused)
    for seed in range(4):
        want, got = (seeded(seed, each, sample())[0] for each in (fused, unfused))
        assert all(map(torch.equal, got, want))
        assert unfused.last_draws == fused.last_draws


def test_params_may_be_any_librarys_numbers_and_bad_ones_are_named():
    image, crop = noise(3, 9, 9), v2.RandomResizedCrop((3, 4))
    params = {"top": torch.tensor(1), "left": np.int64(2), "height": 3.0, "width": 4, "own": "key"}
    assert torch.equal(crop.transform(image, params), image[:, 1:4, 2:6])
    with pytest.raises(TypeError, match=r"params\['top'\] is 1.5"):
        crop.transform(image, params | {"top": 1.5})
    with pytest.raises(ValidationError, match="-3"):
        crop.transform(image, params | {"height": -3})
    with pytest.raises(KeyError, match="top"):
        crop.transform(image, {})
    jitter = v2.ColorJitter(0.1)
    with pytest.raises(ValidationError, match="fn_idx holds 7"):
        jitter.transform(image, jitter.make_params([]) | {"fn_idx": [7]})
    moved = {"angle": 0, "translate": [1.5, 2], "scale": 1, "shear": (0, 0)}
    got = v2.RandomAffine(0, interpolation="bilinear").transform(image, moved)
    assert torch.equal(got, v2.functional.affine(image, **moved, interpolation="bilinear", fill=0))


def test_a_subclass_keeps_a_users_interpolation():
    fused = v2.RandomResizedCrop(5, interpolation=T.InterpolationKernel(lambda x: 2 - x, 2))
    image = noise(3, 30, 30)
    assert torch.equal(seeded(0, subclassed(fused), image)[0], seeded(0, fused, image)[0])


@pytest.mark.parametrize("api", APIS)
def test_the_bases_sort_the_transforms(api):
    M = APIS[api][0]
    classes = {n: getattr(M, n) for n in M.__all__ if hasattr(getattr(M, n), "forward")}
    assert all(issubclass(cls, T.Transform) for cls in classes.values())
    drawing = {name for name, cls in classes.items() if issubclass(cls, T.RandomTransform)}
    assert drawing >= {name for name in classes if name.startswith("Rand")} | {"ColorJitter"}
    assert not drawing & {"Resize", "Compose", "Normalize"}
    assert M.Resize(10).get_output_size((20, 40)) == (10, 20)
    assert isinstance(M.RandomCrop(3), T.SizeTransform)


def test_a_random_transform_of_ones_own_follows_its_seed():
    class Dim(T.RandomTransform):
        def forward(self, image):
            return image * self.draw_uniform(0, 0.5)

    want = torch.empty(1).uniform_(0, 0.5, generator=torch.Generator().manual_seed(3))
    assert torch.equal(T.Compose([Dim().set_seed(3)])(torch.ones(1, 1, 1))[0, 0], want)
    assert torch.equal(Dim()(torch.ones(1), generator=Generator(3)), want)
