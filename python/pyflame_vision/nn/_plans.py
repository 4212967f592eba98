"""Tracing a module's method once for each shape of input, and running the plan."""

import numbers
import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _core
from .._arrays.layouts import require_layout
from .._arrays.plain import in_framework_of, is_array
from .._frameworks import torch as _torch
from .._support.tree import leaves_of, with_leaves
from ._in_torch import PartOfTorch, refusing_gradients
from ._parameter import Parameter
from ._reads import Reads
from ._symbolic import Call, Symbolic, TensorSpec, filled, shared_input, specs_in, traced, tracing
from ._watch import Watch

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
    read: list[Any]
    is_random: bool


def frozen(tree: Any) -> Any:
    """With new specs, which an operation in place on the given ones cannot change."""
    leaves = (TensorSpec._over(x._value) if isinstance(x, Symbolic) else x for x in leaves_of(tree))
    return with_leaves(tree, leaves)


def trace(module: Any, method: Callable[..., Any], arguments: Any) -> Traced:
    """`arguments` is (args, kwargs), with a TensorSpec for each input."""
    inputs = list({id(spec): spec._value for spec in specs_in(arguments)}.values())
    reads = Reads()
    given = (leaf for leaf in leaves_of(arguments) if not isinstance(leaf, TensorSpec))
    for value in (*module._foreign_modules(), *given):
        reads.note(value)
    previous, tracing.note_read = tracing.note_read, reads.note_attribute
    try:
        with traced() as calls:
            output = frozen(method(module, *arguments[0], **arguments[1]))
    finally:
        tracing.note_read = previous
    is_random = reads.drew()
    for leaf in leaves_of(output):
        if not (isinstance(leaf, _OUTPUT_TYPES) or is_array(leaf)):
            raise TypeError(
                f"[{type(module).__name__}] forward may return tensors, numbers and strings, alone "
                f"or in tuples, lists and dicts, got a {type(leaf).__name__}"
            )
    hooked = [call for call in calls if call.module._forward_hooks]
    wanted = specs_in([output, [call[1:] for call in hooked]])
    plan = _core.make_plan(inputs, [spec._value for spec in wanted], module._plans.arenas)
    own = {id(part) for part in module.modules() if isinstance(part, PartOfTorch)}
    read = [value for key, value in reads.values.items() if key not in own]
    return Traced(plan, output, hooked, read, is_random)


class Plans:
    """Those of one module."""

    def __init__(self) -> None:
        self.arenas = _core.Arenas()
        self.parent_is_training = False
        self._state: tuple[Watch | None, dict[Any, Traced]] = None, {}

    def call(self, module: Any, method: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if _torch.module is not None and _torch.module.compiler.is_dynamo_compiling():
            return _torch.module.compiler.disable(Plans.call)(self, module, method, args, kwargs)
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
        inputs = [shared_input(type(module).__name__, array) for array in arrays.values()]
        marks = {key: _Input(i, inputs[i].shape) for i, key in enumerate(arrays)}
        arguments = with_leaves((args, kwargs), (marks.get(id(leaf), leaf) for leaf in leaves))
        found = self._find(module, method, arguments)

        like = next(iter(arrays.values()))
        results = (in_framework_of(like, tensor) for tensor in found.plan.run(inputs))
        if self._is_being_trained() and _torch.is_tensor(like):
            results = (refusing_gradients(type(module).__name__, result) for result in results)
        output = filled(found.output, results)
        for call in found.calls:
            call.module._run_hooks(*filled(call[1:], results))
        return output

    def _is_being_trained(self) -> bool:
        """If a torch parent was told to train, or something such as an optimiser holds what that
        lists as our parameters; unless they are frozen."""
        watch, _ = self._state
        if watch is None or not (self.parent_is_training or watch.mirrored):
            return False
        is_held = (weight._stand_in() is not None for weight in watch.mirrored)
        return (
            (self.parent_is_training or any(is_held))
            and _torch.module.is_grad_enabled()
            and any(
                not x._is_frozen if isinstance(x, Parameter) else x.requires_grad
                for x in watch.parameters
            )
        )

    def _find(self, module: Any, method: Callable[..., Any], arguments: Any) -> Traced:
        key = method, _key_of(arguments)
        watch, plans = self._state
        found = plans.get(key)
        if found and not found.is_random and watch is not None and watch.still_is(module):
            return found
        with _planning:
            watch, plans = self._state
            if watch is None or not watch.still_is(module):
                plans = {}
            # A random plan serves once. It is kept so that the next shares its packed weights.
            if key not in plans or plans[key].is_random:
                specs = {x: TensorSpec(x.shape) for x in leaves_of(arguments) if type(x) is _Input}
                given = (specs[x] if type(x) is _Input else x for x in leaves_of(arguments))
                latest = dict([each for each in plans.items() if each[0] != key][1 - _MOST_PLANS :])
                plans = {**latest, key: trace(module, method, with_leaves(arguments, given))}
                read = (value for each in plans.values() for value in each.read)
                self._state = Watch(module, read), plans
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
