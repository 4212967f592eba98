"""What v1's and v2's random containers share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ... import _core
from ..._random import current_source
from .._engine.compose import RandomContainer, Transforms, checked_list
from .._engine.last_draw import last_value, last_values
from . import arguments as parse


class RandomApplyBase(RandomContainer):
    last_applied = last_value(bool, "Whether it was applied")

    def __init__(self, transforms: Transforms, p: float = 0.5) -> None:
        super().__init__()
        self.transforms = checked_list("RandomApply", transforms)
        self.p = p
        self._with([])

    def _with(self, steps: list[_core.Transform]) -> _core.Transform:
        return _core.RandomApply(self._api, steps, parse.number("RandomApply", "p", self.p))

    def _step(self) -> _core.Transform | None:
        steps = self._inner_steps()
        return None if steps is None else self._with(steps)

    def _chosen(self) -> Iterable[Callable[..., Any]]:
        applies = _core.draw_chance(current_source(), self.p)
        self._note("applied", [applies])
        return self.transforms if applies else ()


class RandomChoiceBase(RandomContainer):
    last_choice = last_value(int, "The index of the chosen transform")
    p: Sequence[float] | None

    def __init__(self, transforms: Transforms, p: Sequence[float] | None = None) -> None:
        super().__init__()
        self.transforms = checked_list("RandomChoice", transforms)
        self.p = p
        self._with([_core.Compose(self._api, [])] * len(transforms))

    def _weights(self) -> list[float]:
        return (
            [1.0] * len(self.transforms)
            if self.p is None
            else parse.floats("RandomChoice", "p", self.p)
        )

    def _with(self, steps: list[_core.Transform]) -> _core.Transform:
        return _core.RandomChoice(self._api, steps, self._weights())

    def _step(self) -> _core.Transform | None:
        steps = self._inner_steps()
        return None if steps is None else self._with(steps)

    def _drawn(self) -> list[int]:
        return [_core.draw_weighted_index(current_source(), self._weights())]

    def _chosen(self) -> Iterable[Callable[..., Any]]:
        (choice,) = self._drawn()
        self._note("choice", [choice])
        return [self.transforms[choice]]


class RandomOrderBase(RandomContainer):
    last_order = last_values(int, "The order of the steps")

    def __init__(self, transforms: Transforms) -> None:
        super().__init__()
        self.transforms = checked_list("RandomOrder", transforms)

    def _step(self) -> _core.Transform | None:
        steps = self._inner_steps()
        return None if steps is None else _core.RandomOrder(self._api, steps)

    def _drawn(self) -> list[int]:
        order = _core.draw_permutation(current_source(), len(self.transforms))
        return list(order.numpy().tolist())

    def _chosen(self) -> Iterable[Callable[..., Any]]:
        order = self._drawn()
        self._note("order", order)
        return [self.transforms[index] for index in order]
