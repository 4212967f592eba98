"""Walking a tree of modules, ours and torch's, for its state."""

import collections
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .. import _core
from .._arrays.plain import is_array
from .._arrays.sharing import to_torch
from .._support.errors import ValidationError
from ._parameter import Parameter, constant_of
from ._symbolic import copied


class StateDictError(ValidationError, RuntimeError):
    """Weights that do not fit. torch raises RuntimeError for these, so this is one too."""


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def walk(module: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    yield path, module
    for name, child in module._modules.items():
        if child is not None:
            yield from walk(child, _joined(path, name))


def tensors(
    root: Any, *registries: str, saved: bool = False, recurse: bool = True
) -> Iterator[tuple[str, Any]]:
    """If `saved`, only those of a state dict."""
    for path, module in walk(root) if recurse else [("", root)]:
        left_out = module._non_persistent_buffers_set if saved else ()
        for registry in registries:
            for name, tensor in vars(module)[registry].items():
                if tensor is not None and name not in left_out:
                    yield _joined(path, name), tensor


def members(
    root: Any, registry: str, prefix: str, recurse: bool, once: bool
) -> Iterator[tuple[str, Any]]:
    named = ((_joined(prefix, k), v) for k, v in tensors(root, registry, recurse=recurse))
    return once_each(named) if once else named


def once_each(named: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, item in named:
        if id(item) not in seen:
            seen.add(id(item))
            yield name, item


def state_dict(module: Any, prefix: str) -> "collections.OrderedDict[str, Any]":
    return collections.OrderedDict(
        (prefix + key, tensor._exported() if isinstance(tensor, Parameter) else tensor.detach())
        for key, tensor in tensors(module, "_parameters", "_buffers", saved=True)
    )


def _value_for(target: Any, data: Any) -> _core.Value:
    """torch's layers may hold bools, and ours may not."""
    is_torchs = not isinstance(target, Parameter) and not isinstance(data, Parameter)
    return copied(data) if is_torchs else constant_of(data)


def load_state_dict(module: Any, state: Mapping[str, Any], strict: bool) -> IncompatibleKeys:
    if not isinstance(state, Mapping):
        raise TypeError(
            f"[load_state_dict] it takes a dict, got {type(state).__name__}; "
            "models.load_weights(path) reads one"
        )
    own = dict(tensors(module, "_parameters", "_buffers", saved=True))
    for key in own.keys() & state.keys():
        if not (is_array(state[key]) or isinstance(state[key], Parameter)):
            raise TypeError(
                f"[load_state_dict] {key} is a {type(state[key]).__name__}, not a tensor"
            )
    expected = [(key, tuple(tensor.shape)) for key, tensor in own.items()]
    given = [(str(key), tuple(state[key].shape) if key in own else ()) for key in state]
    try:
        keys = IncompatibleKeys(*_core.check_state_dict(expected, given, bool(strict)))
    except ValidationError as error:
        raise StateDictError(*error.args) from None
    for key, value in [(key, _value_for(own[key], state[key])) for key in own if key in state]:
        if isinstance(own[key], Parameter):
            own[key]._set(value)
        else:
            own[key].data.copy_(to_torch(value.tensor()))
    return keys
