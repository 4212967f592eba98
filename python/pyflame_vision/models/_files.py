"""State dicts from files, URLs and Hugging Face, and back to files."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from .. import _core
from .._arrays.plain import detached, is_array
from .._arrays.results import new_tensor
from .._arrays.sharing import share
from .._hub.repository import INDEX_ENDING, Folder, Repository, is_repository
from .._support.limits import check_limit
from .._support.typing import AnyTensor, PathLike
from ._url_cache import cached_download

NativeState: TypeAlias = list[tuple[str, _core.Tensor]]


def load_weights(
    source: PathLike, *, progress: bool = True, check_hash: bool = True, convert_keys: bool = True
) -> dict[str, AnyTensor]:
    """The tensors of a safetensors or torch file, a URL, a folder or a Hugging Face repository.

    No code from the file runs. With `convert_keys`, the layouts of DataParallel, AveragedModel,
    timm and transformers become torchvision's. `set_tensor_type` chooses the tensors' type.
    """
    state, _ = read_state(source, progress, check_hash, convert_keys)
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


def read_state(
    source: PathLike, progress: bool, check_hash: bool = True, convert_keys: bool = True
) -> tuple[NativeState, str]:
    """The tensors, which are downloaded if they are not cached, and the path they came from."""
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            "[load_weights] it takes a path, a URL or a Hugging Face name, got "
            f"{type(source).__name__}"
        )
    path = os.fsdecode(source)
    repository: Repository | None = None
    if is_repository(source):
        repository = Repository.named(source)
        name, path = repository.weights_file(progress)
    elif isinstance(source, str) and source.startswith(("https://", "http://", "file://")):
        path = cached_download(source, progress, check_hash)
    elif path.endswith(INDEX_ENDING):
        folder, name = os.path.split(path)
        repository = Folder(folder)
    if repository is not None and name.endswith(INDEX_ENDING):
        state = _read_shards(repository, name, progress)
        return _core.with_torchvision_keys(state) if convert_keys else state, path
    return _core.read_converted_weights(path) if convert_keys else _core.read_weights(path), path


def _read_shards(repository: Repository, index: str, progress: bool) -> NativeState:
    places = repository.json(index, progress).get("weight_map")
    listed: dict[str, set[str]] = {}
    with repository.understanding(index):
        if not (isinstance(places, dict) and places):
            raise ValueError("it has no weight_map")
        for key, shard in places.items():
            if not isinstance(shard, str) or {"", ".", ".."} & set(shard.split("/")):
                raise ValueError(f"it puts {key!r} in {shard!r}, which is no file beside it")
            listed.setdefault(shard, set()).add(key)
    state: NativeState = []
    paths = {shard: repository.file(shard, progress) for shard in sorted(listed)}
    total = sum(map(os.path.getsize, paths.values()))
    check_limit("max_tensor_bytes", "load_weights", f"the shards of {repository.url}", total)
    for shard, path in paths.items():
        tensors = _core.read_weights(path)
        with repository.understanding(index):
            if differing := listed[shard] ^ {key for key, _ in tensors}:
                raise ValueError(f"it and {shard} disagree about {min(differing)!r}")
        state += tensors
    return state
