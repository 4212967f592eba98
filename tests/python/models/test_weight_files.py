"""Reading and writing weights, against torch.save and the safetensors package."""

import argparse
import io
import json
import os
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch

from pyflame_vision import ValidationError, _core, limits, models, set_tensor_type

DTYPES = [
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
]
BASE = torch.arange(24.0).reshape(4, 6)
SMALL = {"a.weight": BASE, "a.steps": torch.tensor(7)}


def saved(value, format="zip", **options):
    if format == "safetensors":
        return safetensors.torch.save(value)
    buffer = io.BytesIO()
    torch.save(value, buffer, _use_new_zipfile_serialization=format == "zip", **options)
    return buffer.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        (tmp_path / "w.bin").write_bytes(content)
        return models.load_weights(tmp_path / "w.bin", **options)

    return load


def assert_same(got, want):
    torch.testing.assert_close(got, dict(want), rtol=0, atol=0)


every_format = pytest.mark.parametrize("format", ["zip", "stream", "safetensors"])
torch_formats = pytest.mark.parametrize("format", ["zip", "stream"])


@every_format
def test_every_dtype(load, format):
    state = {name: BASE.to(getattr(torch, name)) for name in DTYPES}
    state |= {"scalar": torch.tensor(3), "empty": torch.empty(0, 3)}
    if format != "stream":
        state["uint16"] = BASE.to(torch.uint16)
    assert_same(load(saved(state, format)), state)


@torch_formats
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_views_and_parameters(load, format, protocol):
    tagged = torch.nn.Parameter(BASE + 1)
    tagged.note = "an attribute"
    plain = BASE + 2
    plain.note = "an attribute"
    state = {"whole": BASE, "turned": BASE.T, "part": BASE[1:, 2::2], "wide": BASE[0].expand(3, 6)}
    state |= {"parameter": torch.nn.Parameter(BASE * 2), "tagged": tagged, "plain": plain}
    content = saved(state, format, pickle_protocol=protocol)
    got = load(content)
    assert list(got) == list(state)
    assert_same(got, state)
    set_tensor_type("pyflame_vision")
    ours = {key: tensor.numpy() for key, tensor in load(content).items()}
    assert np.shares_memory(ours["whole"], ours["part"])
    assert ours["whole"].ctypes.data % 64 == 0
    assert not ours["whole"].flags.writeable


class Runs:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@torch_formats
@pytest.mark.parametrize("key", ["state_dict", "model", "anything"])
def test_a_training_checkpoint_runs_no_code(load, format, key, tmp_path):
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4))
    checkpoint = {
        "optimizer": {"state": {0: {"momentum": BASE.double()}}, "lr": 0.1},
        "args": argparse.Namespace(tags={"a"}, seed=2**70, scores=np.ones(3)),
        "hook": Runs(tmp_path / "ran"),
        "best": torch.tensor(0.5),
        key: {f"module._orig_mod.{name}": value for name, value in model.state_dict().items()},
    }
    assert_same(load(saved(checkpoint, format)), model.state_dict())
    with pytest.raises(ValidationError, match=r"w\.bin.*mkdir"):
        load(saved(Runs(tmp_path / "ran"), format))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_zip64(load, method, monkeypatch):
    buffer = io.BytesIO()
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 4)
    with zipfile.ZipFile(io.BytesIO(saved(SMALL))) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name), method)
    assert b"PK\6\6" in buffer.getvalue()
    assert_same(load(buffer.getvalue()), SMALL)


def safetensors_of(header, data=b""):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def entry(shape, begin, end):
    return {"dtype": "F32", "shape": shape, "data_offsets": [begin, end]}


REFUSED = {
    "it is empty": b"",
    "neither safetensors nor": b"<html>Not found</html>",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "torch.nn.modules.linear.Linear": saved(torch.nn.Linear(2, 2)),
    "torch.nn.modules.activation.ReLU": saved({"model": torch.nn.ReLU(), "extra": SMALL}),
    "no state dict": saved(BASE),
    "several state dicts.*'student', 'teacher'": saved({"student": SMALL, "teacher": {**SMALL}}),
    "'a'.*sparse": saved({"a": BASE.to_sparse()}),
    "'a'.*Complex": saved({"a": BASE.to(torch.complex64)}),
    "'a'.*negated": saved({"a": BASE._neg_view()}),
    "'a.weight'.*checksum": saved(SMALL).replace(BASE.numpy().tobytes(), bytes(96)),
    "'a'.*reaches element": saved({"a": BASE}, "stream").replace(b"K\4K\6\x86", b"K\5K\6\x86"),
    "cut short.*'a'": safetensors_of({"a": entry([2**30], 0, 2**32)}),
    "'a'.*takes 8 bytes": safetensors_of({"a": entry([2], 0, 4)}, bytes(4)),
    "'b' starts at 0": safetensors_of({"a": entry([1], 0, 4), "b": entry([1], 0, 4)}, bytes(4)),
    "'a'.*max_tensor_bytes": safetensors_of({"a": entry([2**40, 2**40, 0], 0, 0)}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_file_and_the_cause(load, cause):
    with pytest.raises(ValidationError, match=rf"w\.bin: .*{cause}"):
        load(REFUSED[cause])


@every_format
def test_the_limit_covers_all_tensors_together(load, format):
    content = saved({"a": BASE, "b": BASE + 1, "c": BASE + 2, "d": torch.ones(240)}, format)
    limits.max_tensor_bytes = 1000
    with pytest.raises(ValidationError, match=r"w\.bin.*max_tensor_bytes"):
        load(content)


@every_format
def test_every_cut_is_refused_and_no_changed_byte_crashes(format):
    content = saved(SMALL, format)
    for length in range(len(content)):
        with pytest.raises(ValidationError, match=r"cut\.pth: "):
            _core.parse_weights(content[:length], "cut.pth")
    for place in range(len(content)):
        for byte in (0, 0x7F, 0xFF, content[place] ^ 1):
            changed = content[:place] + bytes([byte]) + content[place + 1 :]
            try:
                state = _core.parse_weights(changed, "changed.pth")
            except ValidationError as error:
                assert "changed.pth: " in str(error)
            else:
                assert all(tensor.clone().shape == tensor.shape for _, tensor in state)


def test_saving(tmp_path):
    state = {name: BASE.to(getattr(torch, name))[:3, :3].T for name in DTYPES}
    state |= {"é": torch.nn.Parameter(torch.tensor(1.0)), "empty": torch.empty(0)}
    path = tmp_path / "w.safetensors"
    models.save_weights(state, path)
    for bad, error in [({"a": 1}, TypeError), ({"__metadata__": BASE}, ValidationError)]:
        with pytest.raises(error, match=next(iter(bad))):
            models.save_weights(bad, path)
    assert_same(safetensors.torch.load_file(path), state)
    assert_same(models.load_weights(path), state)
    assert os.listdir(tmp_path) == [path.name]


def test_a_missing_file_is_not_taken_for_a_hub_name():
    with pytest.raises(FileNotFoundError, match=r"runs/best\.pth"):
        models.load_weights("runs/best.pth")
