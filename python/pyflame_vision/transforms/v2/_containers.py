"""Transforms that run other callables."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._errors import ValidationError
from .._compose import ComposeBase, checked_list
from ._transform import Transform


class Compose(ComposeBase, Transform):
    """Apply transforms in order. Ours fuse into one pass; any other callable runs between them."""

    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        super().__init__()
        self.transforms = checked_list("Compose", transforms)
        if not len(transforms):
            raise ValidationError("[Compose] the list of transforms is empty")

    def extra_repr(self) -> str:
        return "\n".join(f"    {transform}" for transform in self.transforms)


class Lambda(Transform):
    """Apply a function to each part of the sample that is of one of `types` (default: all)."""

    _transformed_types = (object,)

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        super().__init__()
        if not callable(lambd):
            raise TypeError(f"[Lambda] {lambd!r} is not callable")
        self.lambd = lambd
        self.types = types or (object,)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self.lambd(inpt) if isinstance(inpt, self.types) else inpt

    def extra_repr(self) -> str:
        types = f"types={[kind.__name__ for kind in self.types]}"
        name = getattr(self.lambd, "__name__", None)
        return f"{name}, {types}" if name else types
