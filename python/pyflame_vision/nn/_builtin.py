"""Modules that the C++ library defines. Their parts live here, as attributes that users may change;
what they compute from those is defined there, once."""

import numbers
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from .. import _core
from .._support.errors import ValidationError
from ._module import Module
from ._parameter import Parameter
from ._symbolic import TensorSpec, value_of

_Class = TypeVar("_Class", bound="type[Builtin]")
_CLASSES: dict[str, "type[Builtin]"] = {}


class Builtin(Module):
    _kind: ClassVar[str]
    _setting_names: tuple[str, ...] = ()

    def _adopt(self, native: _core.Module) -> None:
        """Take over the parts of a module that was just built."""
        settings = {k: tuple(v) if isinstance(v, list) else v for k, v in native.settings}
        self.__dict__.update(settings, _setting_names=tuple(settings))
        for name, value, is_buffer in native.parameters:
            registry = vars(self)["_buffers" if is_buffer else "_parameters"]
            registry[name] = None if value is None else Parameter._over(value)
        for name, child in native.children:
            self.add_module(name, mirrored(child))

    def _as_native(self) -> _core.Module:
        settings = [(name, _setting(self, name)) for name in self._setting_names]
        native = _core.bare_module(self._kind, settings)
        for name, parameter in (vars(self)["_parameters"] | vars(self)["_buffers"]).items():
            if parameter is not None:
                native.add_parameter(name, parameter._value)
        for name, child in self.named_children():
            native.add_child(name, lent(child))
        return native

    def _traced_output(self, input: Any) -> Any:
        result = TensorSpec._over(self._as_native().forward(value_of(input)))
        in_place = vars(self).get("inplace") and isinstance(input, TensorSpec)
        return input._becomes(result) if in_place else result

    def forward(self, input: Any) -> Any:
        """Computes from the current settings, weights and parts."""
        return self._plans.call(self, type(self)._traced_output, (input,), {})

    def extra_repr(self) -> str:
        """A layer's settings, for `repr`."""
        shown = [f"{name}={getattr(self, name)!r}" for name in self._setting_names]
        if "bias" in vars(self)["_parameters"]:
            shown.append(f"bias={self.bias is not None}")
        return "" if self._modules else ", ".join(shown)


def defined_natively(cls: _Class) -> _Class:
    """Makes the class stand for the native kind of its name."""
    cls._kind = cls.__name__
    _CLASSES[cls.__name__] = cls
    return cls


def mirrored(native: _core.Module) -> Any:
    if native.foreign is not None:
        return native.foreign
    module = Builtin.__new__(_CLASSES[native.kind])
    module._adopt(native)
    return module


def lent(module: Any) -> _core.Module:
    """Any module, for native code to hold and to call."""

    def forward(value: _core.Value) -> _core.Value:
        spec = TensorSpec._over(value)
        return value_of(getattr(module, "_as_child", module)(spec))

    return _core.foreign_module(module, forward)


def native_factory(make: Callable[[int], Any] | None) -> Callable[[int], _core.Module] | None:
    return None if make is None else lambda channels: lent(make(channels))


def require_default(op: str, name: str, value: Any, *allowed: Any) -> None:
    """For one of torch's arguments that has only one meaning here."""
    if not any(value is each or str(value).removeprefix("torch.") == each for each in allowed):
        raise ValidationError(
            f"[{op}] {name}={value!r} is not supported; it must be {allowed[0]!r}"
        )


def _setting(module: Builtin, name: str) -> Any:
    value = getattr(module, name)
    if isinstance(value, tuple | list):
        return [-1 if item is None else int(item) for item in value]
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if not (value is None or isinstance(value, bool | str)):
        raise TypeError(f"[{type(module).__name__}] {name} cannot be {value!r}")
    return value
