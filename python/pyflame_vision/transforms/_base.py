"""What every transform class shares: fusion on the exact class, calling and pickling."""

from typing import Any, ClassVar

from .. import _core, _torch
from .._errors import ValidationError
from ._run import run

_PICKLE_VERSION = 1
_OVERRIDABLE = frozenset(("forward", "get_params", "make_params", "transform"))


class TransformBase(_torch.Module):
    """A transform whose exact class is ours can stand as a native step, and so can fuse.

    A subclass, a patched object or one with hooks runs through `forward`, so that every override
    is honoured. Steps are built anew for each call, so edits to attributes always count.
    """

    _api: ClassVar[_core.Api] = _core.Api.V1
    _is_ours: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._is_ours = cls.__module__.startswith("pyflame_vision.")

    def _step(self) -> _core.Transform | None:
        """The whole transform as one native step, draws included; None if it runs Python code."""
        return None

    def _check(self) -> None:
        """Refuse bad arguments now, not at the first image."""
        self._step()

    def _writes_in_place(self) -> bool:
        """Called alone, it overwrites its input. In a fused run there is no input to overwrite."""
        return False

    def _is_unchanged(self) -> bool:
        return self._is_ours and _OVERRIDABLE.isdisjoint(self.__dict__) and not self._has_hooks()

    def forward(self, *inputs: Any) -> Any:
        step = self._step()
        if step is None:
            raise NotImplementedError(f"{type(self).__name__} does not define forward()")
        return run([step], one_sample(self, inputs))

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        step = None if named or self._writes_in_place() else fused_step(self)
        if step is not None:
            return run([step], one_sample(self, inputs))
        return self._call_forward(*inputs, **named)

    def _call_forward(self, *inputs: Any, **named: Any) -> Any:
        if self._has_hooks():
            return _torch.module.nn.Module.__call__(self, *inputs, **named)
        return self.forward(*inputs, **named)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_pickle_version": _PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_pickle_version", _PICKLE_VERSION)
        if version != _PICKLE_VERSION:
            raise ValidationError(
                f"[{type(self).__name__}] the pickle has version {version!r}; "
                f"this release reads version {_PICKLE_VERSION}"
            )
        super().__setstate__(state)


def fused_step(transform: object) -> _core.Transform | None:
    """Any callable as a native step, if running that step is all that calling it would do."""
    if isinstance(transform, TransformBase) and transform._is_unchanged():
        return transform._step()
    return None


def one_sample(transform: TransformBase, inputs: tuple[Any, ...]) -> Any:
    if len(inputs) == 1:
        return inputs[0]
    if not inputs or transform._api is _core.Api.V1:
        raise TypeError(f"[{type(transform).__name__}] it takes one image, got {len(inputs)}")
    return inputs


def publish(namespace: dict[str, Any]) -> None:
    """Name a package's classes after it, so that pickles do not depend on our file layout."""
    for name in namespace["__all__"]:
        value = namespace[name]
        if getattr(value, "__module__", "").startswith(f"{namespace['__name__']}._"):
            value.__module__ = namespace["__name__"]
