"""Living with torch without importing it.

torch and the frameworks check types: `nn.Sequential` takes only Modules, and Lightning shares out
only a DataLoader. Our classes derive from the stand-ins below. Once torch is imported, before or
after this package, each stand-in is rebased onto torch's class, and so every existing class and
object becomes one of torch's. Pickles hold none of torch's state, so they load with or without it.
"""

import abc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .._support.imports import after_import

module: Any = None
"""torch, once its import has finished."""

tensor_class: type | None = None
module_state: frozenset[str] = frozenset()
_waiting: list[Callable[[Any], object]] = []


if TYPE_CHECKING:  # So that a checker takes our classes wherever torch wants its own.

    class _Slot(Any): ...  # type: ignore[misc]

else:

    class _Slot:
        """Holds the place of a torch class; a direct child of `object` cannot be rebased."""


class Module(_Slot):
    """A `torch.nn.Module` whenever torch is imported."""

    def __init__(self) -> None:
        self._ensure_module_state()

    def _ensure_module_state(self) -> None:
        if module is not None and "_modules" not in self.__dict__:
            own = dict(self.__dict__)
            module.nn.Module.__init__(self)
            self.__dict__.update(own)

    def _has_hooks(self) -> bool:
        state = self.__dict__
        return bool(state.get("_forward_hooks") or state.get("_forward_pre_hooks"))

    def __getattr__(self, name: str) -> Any:
        if module is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if name in module_state:  # The object is older than torch's import, or skipped __init__.
            self._ensure_module_state()
            return self.__dict__[name]
        return module.nn.Module.__getattr__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._ensure_module_state()
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.__dict__.items()
            if name not in module_state or (not value if name == "training" else value)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._ensure_module_state()


class _GenericSlot(Generic[TypeVar("_T")]):  # type: ignore[misc]
    """The same, with the memory layout of a class that derives from Generic."""


# Each of these is its namesake in `torch.utils.data` whenever torch is imported.
class Dataset(_GenericSlot): ...


class DataLoader(_GenericSlot): ...


class Sampler(_GenericSlot): ...


class BatchSampler(_GenericSlot): ...


class DistributedSampler(_GenericSlot): ...


class RandomSampler(_GenericSlot): ...


class SequentialSampler(_GenericSlot): ...


class SubsetRandomSampler(_GenericSlot): ...


class WeightedRandomSampler(_GenericSlot): ...


class IterableDataset(abc.ABC):  # noqa: B024
    """A `torch.utils.data.IterableDataset` whenever torch is imported."""


def _adopt(torch: Any) -> None:
    global module, module_state, tensor_class
    if not hasattr(getattr(torch, "nn", None), "Module") or not isinstance(torch.nn.Module, type):
        return  # A mock, as documentation builders make.
    Module.__bases__ = (torch.nn.Module,)
    for stand_in in _GenericSlot.__subclasses__():
        stand_in.__bases__ = (getattr(torch.utils.data, stand_in.__name__),)
    torch.utils.data.IterableDataset.register(IterableDataset)
    module_state = frozenset(vars(torch.nn.Module()))
    module = torch
    tensor_class = torch.Tensor
    while _waiting:
        _waiting.pop(0)(torch)


def when_imported(callback: Callable[[Any], object]) -> None:
    """Call it with torch: now, or when torch's import ends."""
    if module is None:
        _waiting.append(callback)
    else:
        callback(module)


def is_tensor(value: object) -> bool:
    return module is not None and isinstance(value, module.Tensor)


after_import("torch", _adopt)
