"""Transforms that run other callables."""

from collections.abc import Callable, Sequence
from typing import Any

from .._base import TransformBase
from .._compose import ComposeBase, checked_list


class Compose(ComposeBase):
    """Apply transforms in order. Ours fuse into one pass; any other callable runs between them."""

    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        super().__init__()
        self.transforms = checked_list("Compose", transforms)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({listed(self.transforms)})"


class Lambda(TransformBase):
    """Apply a function. It gets real pixels, so it ends a fused run."""

    def __init__(self, lambd: Callable[[Any], Any]) -> None:
        super().__init__()
        if not callable(lambd):
            raise TypeError(f"[Lambda] {lambd!r} is not callable")
        self.lambd = lambd

    def forward(self, img: Any) -> Any:
        return self.lambd(img)


def listed(transforms: Sequence[Any]) -> str:
    return "".join(f"\n    {transform}" for transform in transforms) + "\n"
