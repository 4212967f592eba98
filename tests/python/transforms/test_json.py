"""A Compose as JSON: the same pixels and draws after loading, and clear errors for bad text."""

import copy
import json
import math
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import APIS, MEAN, ROOT, STD, assert_close, both_apis, noise, picture, seeded

import pyflame_vision.transforms.v2 as T
from pyflame_vision import ValidationError, _core, tv_tensors
from pyflame_vision._arrays.sharing import share
from pyflame_vision.datasets import DataLoader, ImageFolder
from pyflame_vision.transforms._engine.base import fused_step
from pyflame_vision.transforms._json import StoredStep, from_json, to_json

STORED = (ROOT / "tests/data/transform_v1.json").read_text()


def training(module):
    return module.Compose(
        [
            module.Resize(40, "bicubic", max_size=70),
            module.RandomCrop(36, (1, 2, 3, 4), fill=(9, 8, 7)),
            module.Compose([module.RandomResizedCrop((24, 20)), module.RandomHorizontalFlip(0.3)]),
            module.ToTensor(),
            module.Normalize(MEAN, STD),
        ]
    )


def assert_alike(got, want, image):
    for seed in range(4):
        (ours, our_state), (theirs, their_state) = (seeded(seed, t, image) for t in (got, want))
        assert_close(ours, theirs)
        assert our_state.equal(their_state)


@both_apis
def test_a_loaded_compose_is_the_same(api):
    module = APIS[api][0]
    original = training(module)
    text = to_json(original)
    loaded = from_json(module.Compose, text)
    assert type(loaded) is module.Compose
    for again in (loaded, pickle.loads(pickle.dumps(loaded)), copy.deepcopy(loaded)):
        assert_alike(again, original, picture(50, 80))
        assert to_json(again) == text
    assert 'Resize(size=[40], interpolation="bicubic", max_size=70' in repr(loaded)


def test_steps_keep_their_api_in_either_class():
    original = APIS["v1"][0].Compose([APIS["v1"][0].RandomCrop((9, 5))])
    assert_alike(from_json(T.Compose, to_json(original).encode()), original, noise(3, 9, 30))


def test_version_1_still_loads():
    assert json.loads(STORED)["version"] == 1
    assert_alike(from_json(T.Compose, STORED), training(T), picture(50, 80))


def test_it_fuses_in_the_loader(image_folder):
    loaded = from_json(T.Compose, STORED)
    assert fused_step(loaded) is not None

    def first_batch(transform):
        torch.manual_seed(0)
        return next(iter(DataLoader(ImageFolder(image_folder, transform), batch_size=4)))[0]

    assert first_batch(loaded).equal(first_batch(training(T)))


def test_arguments_by_type():
    original = T.Compose(
        [
            T.RandomCrop(12, 3, fill={tv_tensors.Mask: 255, "others": 1}),
            T.ToDtype({tv_tensors.Image: torch.bfloat16, "others": None}, scale=True),
        ]
    )
    sample = tv_tensors.Image(noise(3, 6, 6)), tv_tensors.Mask(noise(6, 6))
    for got, want in zip(
        from_json(T.Compose, to_json(original))(sample), original(sample), strict=True
    ):
        assert_close(got, want)


@given(st.floats())
def test_every_double_is_exact(value):
    text = to_json(T.Compose([T.RandomCrop(3, 1, fill=value)]))
    json.loads(text, parse_constant=pytest.fail)
    loaded = from_json(T.Compose, text)
    corner = loaded(torch.zeros(1, 1, 1, dtype=torch.float64))[0, 0, 0].item()
    assert math.isnan(corner) if math.isnan(value) else corner.hex() == value.hex()


def whitening():
    matrix, mean = noise(4, 4, dtype=torch.float32).T, noise(4, dtype=torch.float32)
    step = _core.LinearTransformation(_core.Api.V2, share(matrix), share(mean))
    return T.Compose([StoredStep(step)])


def test_tensors_are_exact():
    loaded = from_json(T.Compose, to_json(whitening()))
    assert_alike(loaded, whitening(), noise(1, 2, 2, dtype=torch.float32))
    assert "matrix=Tensor([4, 4], float32)" in repr(loaded)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [2**31 - 1] * 8}, "do not hold a tensor"),
        ({"shape": [100_000, 100_000]}, "do not hold a tensor"),
        ({"shape": [-4]}, "out of range"),
        ({"shape": [1] * 9}, "at most 8 axes"),
        ({"dtype": "complex64"}, "unknown value"),
        ({"base64": "?" * 24}, "not base64"),
        ({"dtype": "int32"}, "must be float32"),
    ],
)
def test_bad_tensors(change, message):
    document = json.loads(to_json(whitening()))
    document["transform"]["args"]["transforms"][0]["args"]["mean"].update(change)
    with pytest.raises(ValidationError, match=message):
        from_json(T.Compose, json.dumps(document))


def test_strings_are_escaped():
    mode = 'a"\\\n\x00é'
    text = to_json(from_json(T.Compose, to_json(T.Compose([T.ToPILImage(mode)]))))
    assert json.loads(text)["transform"]["args"]["transforms"][0]["args"] == {"mode": mode}


def test_python_code_is_refused_by_name():
    def sharpen(image):
        return image

    class MyResize(T.Resize):
        pass

    for part, name in ((sharpen, "sharpen"), (MyResize(3), "MyResize"), (T.Lambda(abs), "Lambda")):
        with pytest.raises(TypeError, match=f"{name} runs Python code"):
            to_json(T.Compose([T.Resize(3), T.Compose([part])]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2; this release reads version 1"),
        ('"version": 1, ', "", '"version" is missing'),
        ('"version": 1', '"version": 1, "version": 1', '"version" twice'),
        ("pyflame_vision.transform", "other", 'format: expected .* got "other"'),
        ('"Resize"', '"Shrink"', r'transforms\[0\]: unknown step "Shrink"'),
        ('"max_size"', '"maximum"', 'unknown field "maximum"; expected one of size, '),
        ('"bicubic"', '"cubic"', 'interpolation: unknown value "cubic"'),
        ('"bicubic"', '""', 'unknown value ""'),
        ('"api": "v2"', '"api": 2', "api: expected a string, got 2"),
        ("[40]", "40", "size: expected an array, got 40"),
        ("[40]", "[40.5]", r"size\[0\]: expected a whole number, got 40.5"),
        ("[40]", "[4294967336]", "4294967336 is out of range"),
        ("[40]", "[18446744073709551615]", "out of range"),
        ("[40]", "[-40]", r"transforms\[0\]: \[Resize\] size must be positive"),
        ('"p": 0.3', '"p": "nan"', "between 0 and 1"),
        ('"p": 0.3', '"p": 1e999', "not JSON: number overflow"),
        ('"p": 0.3', '"p": {}', "expected a number, got an object"),
        ("[0.08, 1.0]", "[0.08]", "expected 2 values, got 1"),
        ('"height": 36, ', "", '"height" is missing'),
        ("true", "1", "expected true or false"),
        ("[40]", "[40", "not JSON: parse error at line 3"),
        ("[40]", '"\ud800"', "not JSON"),
        ("}}\n", "}}\0 more", "NUL"),
        pytest.param("[40]", "[" * 100_000, "nested more than", id="deep"),
    ],
)
def test_bad_text(old, new, message):
    assert old in STORED
    with pytest.raises(ValidationError, match=rf"\[from_json\].*{message}"):
        from_json(T.Compose, STORED.replace(old, new, 1))


def test_nesting_is_bounded_both_ways():
    deep = T.Resize(3)
    for _ in range(63):
        deep = T.Compose([deep])
    document = json.loads(to_json(deep))
    assert from_json(T.Compose, json.dumps(document))(noise(1, 6, 6)).shape == (1, 3, 3)
    with pytest.raises(ValidationError, match="nested more than 64"):
        to_json(T.Compose([deep]))
    steps = {"transforms": [document["transform"]]}
    document["transform"] = {"step": "Compose", "api": "v2", "args": steps}
    with pytest.raises(ValidationError, match="nested more than 64"):
        from_json(T.Compose, json.dumps(document))
