"""One table: every transform, on every type of input, against torchvision."""

import importlib
import inspect
import pickle
import random
import re

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from support import APIS, assert_close, values
from transform_table import CHAIN, CLASSES, FUNCTIONS, INPUTS, NEAREST_WARP

import pyflame_vision

CASES = CLASSES | FUNCTIONS


def by_api(cases):
    return pytest.mark.parametrize(
        ("name", "api"), [(n, api) for n in cases for api in cases[n].apis]
    )


def seeded(seed, transform, image):
    random.seed(seed)
    torch.manual_seed(seed)
    return transform(image), torch.get_rng_state()


def assert_within(got, want, tolerance):
    if isinstance(want, tuple):
        for pair in zip(got, want, strict=True):
            assert_within(*pair, tolerance)
        return
    level = 1 / 255 if isinstance(want, torch.Tensor) and want.is_floating_point() else 1
    if tolerance not in (NEAREST_WARP, CHAIN):
        return assert_close(got, want, (tolerance[0] * level, tolerance[1] * level))
    assert_close(got, want, (np.inf, np.inf))
    error = np.abs(values(got) - values(want)) / level
    assert (error > 0).mean() <= 0.003 if tolerance == NEAREST_WARP else (error > 2).mean() <= 0.03


def inputs_for(case, api):
    for name, (make, traits) in INPUTS.items():
        traits = traits | {f"{api} {trait}" for trait in traits}
        if traits.isdisjoint(case.without) and (name, api) != ("Image", "v1"):
            yield name, make()


@by_api(CASES)
def test_results_and_draws_are_torchvisions(name, api):
    case = CASES[name]
    ours, theirs = (case.make(module) for module in APIS[api])
    for kind, image in inputs_for(case, api):
        before = values(image)
        for seed in range(case.seeds if name in CLASSES else 1):
            (got, our_state), (want, their_state) = (seeded(seed, t, image) for t in (ours, theirs))
            try:
                assert torch.equal(our_state, their_state), "the generators' states differ"
                assert_within(got, want, case.tolerance)
            except AssertionError as error:
                error.add_note(f"on {kind}, seed {seed}")
                raise
        assert np.array_equal(values(image), before)


@by_api(CLASSES)
def test_printing_and_pickling(name, api):
    ours, theirs = (CLASSES[name].make(module) for module in APIS[api])
    assert repr(ours) == repr(theirs)
    _, image = next(inputs_for(CLASSES[name], api))
    want = seeded(1, ours, image)[0]
    assert_within(seeded(1, pickle.loads(pickle.dumps(ours)), image)[0], want, (0, 0))


@by_api(CLASSES)
def test_a_subclass_goes_step_by_step_to_the_same_result(name, api):
    fused, stepwise = (CLASSES[name].make(APIS[api][0]) for _ in range(2))
    stepwise.__class__ = type("Subclass", (type(fused),), {})
    for _, image in inputs_for(CLASSES[name], api):
        for seed in range(3):
            (got, state), (want, wanted_state) = (seeded(seed, t, image) for t in (stepwise, fused))
            assert_within(got, want, (0, 0))
            assert torch.equal(state, wanted_state)


@pytest.mark.parametrize("name", [name for name in CASES if "uint8" not in CASES[name].without])
def test_arrays_get_what_tensors_get(name):
    transform = CASES[name].make(APIS["v2"][0])
    tensor = INPUTS["uint8"][0]()
    got, want = (
        seeded(0, transform, tensor.permute(1, 2, 0).numpy())[0],
        seeded(0, transform, tensor)[0],
    )
    for array, result in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
        assert_close(array, result.permute(1, 2, 0).numpy())


def test_hue_on_pictures_is_within_a_level_on_every_colour():
    levels = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)
    image = Image.fromarray(levels[..., :3].copy())
    got, want = (np.asarray(T.functional.adjust_hue(image, 0.2)) for T in APIS["v1"])
    assert (np.maximum(got, want) - np.minimum(got, want)).max() <= 1


PACKAGES = (
    "transforms",
    "transforms.functional",
    "transforms.v2",
    "transforms.v2.functional",
    "tv_tensors",
    "utils",
)


def public_names_of_torchvision():
    for package in PACKAGES:
        for name, value in vars(importlib.import_module(f"torchvision.{package}")).items():
            is_theirs = getattr(value, "__module__", "").startswith("torchvision.")
            if is_theirs and callable(value) and not name.startswith("_"):
                yield f"{package}.{name}"


def test_the_surface_is_complete_with_torchvisions_signatures():
    def described(root, name):
        for part in name.split("."):
            root = getattr(root, part)
        if isinstance(root, type) and hasattr(root, "__members__"):
            return [(member.name, member.value) for member in root]
        if name == "tv_tensors.TVTensor":
            return []
        parameters = inspect.signature(
            root.__new__ if name.startswith("tv_tensors.") and isinstance(root, type) else root
        ).parameters.values()
        return [
            (p.name, re.sub(r"^torch\.|\.0$", "", str(p.default)))
            for p in parameters
            if p.name not in ("generator", "pillow_exact", "merge_resamples", "cls")
        ]

    names = list(public_names_of_torchvision())
    assert len(names) > 300
    assert [n for n in names if described(pyflame_vision, n) != described(torchvision, n)] == []
