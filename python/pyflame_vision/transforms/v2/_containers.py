"""Transforms that run other callables."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._support.errors import ValidationError
from .._engine.compose import ComposeBase, Transforms
from .._steps.containers import RandomApplyBase, RandomChoiceBase, RandomOrderBase
from ._transform import Transform


def _listed(transforms: Transforms) -> str:
    return "\n".join(f"    {transform}" for transform in transforms)


class Compose(ComposeBase, Transform):
    """Apply transforms in order. Ours fuse into one pass; any other callable runs between them."""

    def _check(self) -> None:
        if not len(self.transforms):
            raise ValidationError("[Compose] the list of transforms is empty")

    def extra_repr(self) -> str:
        """One line for each transform."""
        return _listed(self.transforms)


class RandomApply(RandomApplyBase, Transform):
    """Apply all of the transforms with probability `p`."""

    def extra_repr(self) -> str:
        """One line for each transform."""
        return _listed(self.transforms)


class RandomChoice(RandomChoiceBase, Transform):
    """Apply one of the transforms, with a probability in proportion to its weight in `p`."""

    def __init__(self, transforms: Transforms, p: Sequence[float] | None = None) -> None:
        super().__init__(transforms, p)
        weights = self._weights()
        self.p = [weight / sum(weights) for weight in weights]


class RandomOrder(RandomOrderBase, Transform):
    """Apply the transforms in a random order."""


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
        """Calls the function on a part of one of the given types."""
        return self.lambd(inpt) if isinstance(inpt, self.types) else inpt

    def extra_repr(self) -> str:
        """The function's name and the types."""
        types = f"types={[kind.__name__ for kind in self.types]}"
        name = getattr(self.lambd, "__name__", None)
        return f"{name}, {types}" if name else types
