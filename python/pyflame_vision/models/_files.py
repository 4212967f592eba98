"""State dicts from files, URLs and Hugging Face, and back to files."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from .. import _core
from .._arrays import detached, is_array
from .._results import new_tensor
from .._sharing import share
from .._typing import AnyTensor
from ._hub import Repository, is_hub_name
from ._url_cache import cached_download

PathLike: TypeAlias = str | os.PathLike[str]
NativeState: TypeAlias = list[tuple[str, _core.Tensor]]


def load_weights(
    source: PathLike, *, progress: bool = True, check_hash: bool = True, convert_keys: bool = True
) -> dict[str, AnyTensor]:
    """The tensors of a safetensors or torch file, given by path, URL or Hugging Face name.

    No code from the file runs. With `convert_keys`, the layouts of DataParallel, timm and
    transformers become torchvision's. `set_tensor_type` chooses the type of the tensors.
    """
    path = local_file(source, progress, check_hash)
    state = _core.read_converted_weights(path) if convert_keys else _core.read_weights(path)
    result = {}
    while state:  # torch gets copies, so each original goes as soon as it can.
        key, tensor = state.pop()
        result[key] = new_tensor(tensor)
    return dict(reversed(result.items()))


def save_weights(state_dict: Mapping[str, Any], path: PathLike) -> None:
    """Write safetensors. Even in a power cut, the path gets the whole file or keeps its own."""
    _core.write_weights(native_state("save_weights", state_dict), os.fsdecode(path))


def native_state(op: str, state_dict: Mapping[str, Any]) -> NativeState:
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"[{op}] it takes a state dict, got {type(state_dict).__name__}")
    for key, value in state_dict.items():
        if not (isinstance(key, str) and is_array(value)):
            raise TypeError(
                f"[{op}] a state dict maps strings to tensors, but {key!r} maps to "
                f"{type(value).__name__}"
            )
    return [(key, share(detached(value))) for key, value in state_dict.items()]


def local_file(source: PathLike, progress: bool, check_hash: bool = True) -> str:
    """The path of the weights, which are downloaded if they are not cached."""
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            "[load_weights] it takes a path, a URL or a Hugging Face name, got "
            f"{type(source).__name__}"
        )
    if isinstance(source, str) and is_hub_name(source):
        return Repository.named(source).weights_file(progress)
    if isinstance(source, str) and source.startswith(("https://", "http://", "file://")):
        return cached_download(source, progress, check_hash)
    return os.fsdecode(source)
