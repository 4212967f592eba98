"""Tracing a module's method once for each shape of input, and running the plan."""

import numbers
import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _core, _torch
from .._arrays import in_framework_of, is_array
from .._layouts import require_layout
from .._sharing import share
from .._tree import leaves_of, with_leaves
from . import _changes
from ._symbolic import Call, Symbolic, TensorSpec, filled, specs_in, traced, tracing

_MOST_PLANS = 8
# Any other object might hold a TensorSpec, which could not be replaced by its result.
_OUTPUT_TYPES = TensorSpec, numbers.Number, str, bytes, type(None)
# Threads that all miss at once would each pack the weights.
_planning = threading.RLock()


def _renew_lock() -> None:
    global _planning
    _planning = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


class Traced(NamedTuple):
    plan: _core.Plan
    output: Any
    calls: list[Call]
    """Of the modules that have hooks."""


def frozen(tree: Any) -> Any:
    """With new specs, which an operation in place on the given ones cannot change."""
    leaves = (TensorSpec._over(x._value) if isinstance(x, Symbolic) else x for x in leaves_of(tree))
    return with_leaves(tree, leaves)


def trace(module: Any, method: Callable[..., Any], arguments: Any) -> Traced:
    """`arguments` is (args, kwargs), with a TensorSpec for each input."""
    inputs = list({id(spec): spec._value for spec in specs_in(arguments)}.values())
    with traced() as calls:
        output = frozen(method(module, *arguments[0], **arguments[1]))
    for leaf in leaves_of(output):
        if not (isinstance(leaf, _OUTPUT_TYPES) or is_array(leaf)):
            raise TypeError(
                f"[{type(module).__name__}] forward may return tensors, numbers and strings, alone "
                f"or in tuples, lists and dicts, got a {type(leaf).__name__}"
            )
    hooked = [call for call in calls if call.module._forward_hooks]
    wanted = specs_in([output, [call[1:] for call in hooked]])
    return Traced(_core.make_plan(inputs, [spec._value for spec in wanted]), output, hooked)


class _Snapshot:
    """What a module was when its plans were made."""

    def __init__(self, module: Any) -> None:
        self._checked_at = _changes.now
        self._changed_at = module._last_change()
        # torch's layers do not say when they change, so their numbers are compared.
        self._foreign = module._foreign_modules()
        self._parts = self._foreign_parts()
        self._copies = [(x, x.detach().clone()) for x in self._parts if _torch.is_tensor(x)]

    def _foreign_parts(self) -> list[Any]:
        """Their layers, tensors, settings and hooks."""
        parts = []
        for layer in (each for module in self._foreign for each in module.modules()):
            registries = layer._parameters, layer._buffers, layer._forward_pre_hooks
            for held in (vars(layer), *registries, layer._forward_hooks):
                parts += held.values()
            parts.append(layer)
        return parts

    def still_is(self, module: Any) -> bool:
        if self._checked_at != (now := _changes.now):
            if module._last_change() != self._changed_at:
                return False
            self._checked_at = now
        if not self._foreign:
            return True
        same_parts = list(map(id, self._foreign_parts())) == list(map(id, self._parts))
        return same_parts and all(tensor.equal(copy) for tensor, copy in self._copies)


class Plans:
    """Those of one module."""

    def __init__(self) -> None:
        self._state: tuple[_Snapshot | None, dict[Any, Traced]] = None, {}

    def call(self, module: Any, method: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if tracing.calls is not None:
            return method(module, *args, **kwargs)
        leaves = leaves_of((args, kwargs))
        if any(isinstance(leaf, TensorSpec) for leaf in leaves):
            with traced():
                return method(module, *args, **kwargs)

        arrays = {id(leaf): leaf for leaf in leaves if is_array(leaf)}
        if not arrays:
            given = ", ".join(type(leaf).__name__ for leaf in leaves) or "nothing"
            raise TypeError(
                f"[{type(module).__name__}] it takes a tensor, an array or a TensorSpec, got "
                f"{given}; for an image, apply weights.transforms() and add a batch axis"
            )
        for array in arrays.values():
            require_layout(type(module).__name__, array, "CHW")
        inputs = list(map(share, arrays.values()))
        marks = {key: _Input(i, inputs[i].shape) for i, key in enumerate(arrays)}
        arguments = with_leaves((args, kwargs), (marks.get(id(leaf), leaf) for leaf in leaves))
        found = self._find(module, method, arguments)

        like = next(iter(arrays.values()))
        results = (in_framework_of(like, tensor) for tensor in found.plan.run(inputs))
        output = filled(found.output, results)
        for call in found.calls:
            call.module._run_hooks(*filled(call[1:], results))
        return output

    def _find(self, module: Any, method: Callable[..., Any], arguments: Any) -> Traced:
        key = method, _key_of(arguments)
        snapshot, plans = self._state
        if snapshot is not None and snapshot.still_is(module) and (found := plans.get(key)):
            return found
        with _planning:
            snapshot, plans = self._state
            if snapshot is None or not snapshot.still_is(module):
                plans = {}
            if key not in plans:
                specs = {x: TensorSpec(x.shape) for x in leaves_of(arguments) if type(x) is _Input}
                given = (specs[x] if type(x) is _Input else x for x in leaves_of(arguments))
                latest = dict(list(plans.items())[1 - _MOST_PLANS :])
                plans = {**latest, key: trace(module, method, with_leaves(arguments, given))}
                self._state = _Snapshot(module), plans
            return plans[key]


class _Input:
    """Marks an array's place among the arguments. One array given twice is one input."""

    __slots__ = ("number", "shape")

    def __init__(self, number: int, shape: tuple[int, ...]) -> None:
        self.number, self.shape = number, shape


def _key_of(tree: Any) -> Any:
    if type(tree) is _Input:
        return _Input, tree.number, tree.shape
    if isinstance(tree, dict):
        return dict, *((name, _key_of(branch)) for name, branch in tree.items())
    if isinstance(tree, list | tuple):
        return type(tree), *map(_key_of, tree)
    return type(tree), tree
