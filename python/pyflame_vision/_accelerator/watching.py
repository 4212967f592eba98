"""Whether torchvision's steps are still as it made them, and as they were when we read them."""

import enum
import sys
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import PIL.Image

from .. import _core
from .._frameworks import torch as _torch
from .swapping import is_original

_PLAIN = (type(None), int, float, str, enum.Enum)
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_DERIVED = ("_log_ratio", "_labels_getter")
_FUNCTIONALS = (
    "torchvision.transforms.functional",
    "torchvision.transforms._functional_pil",
    "torchvision.transforms._functional_tensor",
    "torchvision.transforms.v2.functional",
)
_PILLOW_METHODS = ("convert", "copy", "crop", "paste", "resize", "tobytes", "transpose")
_A_PICTURE = PIL.Image.Image()


def _is_foreign(value: object) -> bool:
    value = getattr(value, "__func__", value)
    if not callable(value) or isinstance(value, type) or is_original(value, "torchvision"):
        return False
    return type(value).__module__ != "typing" and getattr(value, "__module__", "") != "typing"


def _is_patched(cls: type) -> bool:
    theirs = (base for base in cls.__mro__ if base.__module__.startswith("torchvision."))
    is_called_by_torch = not issubclass(cls, _torch.module.nn.Module) or is_original(
        cls.__call__, "torch"
    )
    return not is_called_by_torch or any(
        _is_foreign(v) for base in theirs for v in vars(base).values()
    )


def _functionals_are_patched(names: dict[str, Any]) -> bool:
    return any(
        _is_foreign(value) and name not in ("conv2d", "grid_sample", "interpolate", "torch_pad")
        for name, value in names.items()
        if not name.startswith("_")
    )


class Watch:
    """Snapshots of steps, their classes, and the functions that they would call."""

    def __init__(self, steps: Iterable[object]) -> None:
        self._snapshots: list[object] = []
        self.objection = self._surroundings()
        """Why the steps might not do what their twins do; empty if they will."""
        for step in steps:
            self.objection = self._step(step) or self.objection

    def holds(self) -> bool:
        return _core.snapshots_hold(self._snapshots)

    def _note(self, subject: Any) -> Any:
        getattr(subject, "__doc__", None)  # A look-up gives a changed class its new version.
        self._snapshots.append(_core.snapshot(subject))
        return subject

    def _surroundings(self) -> str:
        every_module = vars(sys.modules["torch.nn.modules.module"])
        hooks = [self._note(every_module[f"_global{name}"]) for name in _HOOKS]
        functionals = [self._note(vars(sys.modules[n])) for n in _FUNCTIONALS if n in sys.modules]
        self._note(_A_PICTURE)
        if any(hooks):
            return "a hook is set on every module"
        if any(map(_functionals_are_patched, functionals)):
            return "one of torchvision's functionals is patched"
        if not all(is_original(getattr(PIL.Image.Image, n), "PIL") for n in _PILLOW_METHODS):
            return "one of Pillow's methods is patched"
        return ""

    def _step(self, step: object) -> str:
        state = self._note(vars(self._note(step)))
        hooks = [self._note(state[name]) for name in _HOOKS if name in state]
        if any(hooks):
            return "a step has a hook"
        if _is_patched(type(step)):
            return "a step's class is patched"
        own = (
            value
            for name, value in state.items()
            if name not in _DERIVED and (name not in _torch.module_state or name == "_modules")
        )
        return next(filter(None, map(self._value, own)), "")

    def _value(self, value: Any) -> str:
        if isinstance(value, (*_PLAIN, _torch.module.dtype)):
            return ""
        if type(value) in (list, dict, OrderedDict):  # Older torch keeps children in the last.
            value = self._note(value)
        elif type(value) is _torch.module.nn.ModuleList:
            value = self._note(vars(self._note(value))["_modules"])
        elif type(value).__module__.startswith("torchvision.transforms."):
            return self._step(value)
        elif type(value) is not tuple:
            return f"a step holds a {type(value).__name__}, which can change unseen"
        items = value.values() if isinstance(value, dict) else value
        return next(filter(None, map(self._value, items)), "")
