"""Transforms that run other callables."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from ... import _core
from ..._frameworks import torch as _torch
from ..._random import current_sample, current_source
from .._engine.base import TransformBase
from .._engine.compose import ComposeBase
from .._engine.torchvision_steps import call_step
from .._steps.containers import RandomApplyBase, RandomChoiceBase, RandomOrderBase


def _listed(transforms: Sequence[Any]) -> str:
    return "".join(f"\n    {transform}" for transform in transforms) + "\n"


def _follows_torchvision() -> bool:
    """torchvision's v1 chooses and shuffles with Python's `random`, not with torch's generator."""
    return _torch.module is not None and current_source() is _torch.module.default_generator


def _picks(from_python: Callable[[], list[int]], from_source: Callable[[], list[int]]) -> list[int]:
    if not _follows_torchvision():
        return from_source()
    sample = current_sample()
    return from_python() if sample is None else sample.choose(from_python, from_source)


class Compose(ComposeBase):
    """Apply transforms in order. Ours fuse into one pass; any other callable runs between them."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({_listed(self.transforms)})"


class RandomApply(RandomApplyBase):
    """Apply all of the transforms with probability `p`."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n    p={self.p}{_listed(self.transforms)})"


class RandomChoice(RandomChoiceBase):
    """Apply one of the transforms, with a probability in proportion to its weight in `p`."""

    _follows_from_attributes = False

    def _draws_apart(self) -> bool:
        return _follows_torchvision() and current_sample() is None

    def _step(self) -> _core.Transform | None:
        return None if _follows_torchvision() else super()._step()

    def _drawn(self) -> list[int]:
        places = range(len(self.transforms))
        return _picks(lambda: random.choices(places, weights=self.p), super()._drawn)

    def forward(self, *inputs: Any) -> Any:
        """Draws a transform, and calls it with all the arguments."""
        if len(inputs) == 1:
            return super().forward(*inputs)
        (chosen,) = self._chosen()
        return call_step(chosen, inputs, is_spread=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({_listed(self.transforms)})(p={self.p})"


class RandomOrder(RandomOrderBase):
    """Apply the transforms in a random order."""

    _follows_from_attributes = False

    def _draws_apart(self) -> bool:
        return _follows_torchvision() and current_sample() is None

    def _step(self) -> _core.Transform | None:
        return None if _follows_torchvision() else super()._step()

    def _drawn(self) -> list[int]:
        def shuffled() -> list[int]:
            order = list(range(len(self.transforms)))
            random.shuffle(order)
            return order

        return _picks(shuffled, super()._drawn)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({_listed(self.transforms)})"


class Lambda(TransformBase):
    """Apply a function. It gets real pixels, so it ends a fused run."""

    def __init__(self, lambd: Callable[[Any], Any]) -> None:
        super().__init__()
        if not callable(lambd):
            raise TypeError(f"[Lambda] {lambd!r} is not callable")
        self.lambd = lambd

    def forward(self, img: Any) -> Any:
        """Calls the function."""
        return self.lambd(img)
