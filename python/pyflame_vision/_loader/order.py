"""The tasks of one epoch, how far the consumer has come, and how to get there again."""

import array
import collections
import copy
import itertools
import zlib
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

from .._random import drawing_from
from .._support.errors import ValidationError
from .batches.fetch import Task
from .batches.generator_states import (
    State,
    generator_in,
    global_states,
    set_global_states,
    set_state,
    state_of,
)
from .batches.keys import BatchKey
from .samplers import can_seek, seek


class Samplers:
    """A loader's sampler and those within it, with what they keep from one epoch to the next."""

    def __init__(self, loader: Any) -> None:
        outermost, generator = loader._index_sampler, loader.generator
        self._all: list[Any] = []
        while outermost is not None and not any(outermost is seen for seen in self._all):
            self._all.append(outermost)
            outermost = getattr(outermost, "sampler", None)
        owned = [generator, *(getattr(sampler, "generator", None) for sampler in self._all)]
        self._generators = [each for each in owned if state_of(each) is not None]
        self._with_epoch = [
            each
            for each in self._all
            if hasattr(each, "set_epoch") and isinstance(getattr(each, "epoch", None), Integral)
        ]
        self._stateful = [each for each in self._all if hasattr(each, "load_state_dict")]

    def rank(self) -> tuple[int, int]:
        """This rank and the number of ranks, where a sampler shares the epoch out."""
        for sampler in self._all:
            rank, count = getattr(sampler, "rank", None), getattr(sampler, "num_replicas", None)
            if (
                isinstance(rank, Integral)
                and isinstance(count, Integral)
                and 0 <= int(rank) < int(count)
            ):
                return int(rank), int(count)
        return 0, 1

    def pads(self) -> bool:
        """False if a sampler gives the ranks unequal shares on purpose."""
        return all(getattr(sampler, "pad", True) is not False for sampler in self._all)

    def state(self) -> State:
        return {
            "generators": [state_of(generator) for generator in self._generators],
            "epochs": [int(sampler.epoch) for sampler in self._with_epoch],
            "own": [_own_state(sampler) for sampler in self._stateful],
        }

    def set_state(self, state: State) -> None:
        held = {"generators": self._generators, "epochs": self._with_epoch, "own": self._stateful}
        if any(len(state[name]) != len(here) for name, here in held.items()):
            raise ValidationError(
                "[DataLoader] the state was saved by a loader with another sampler or generator"
            )
        for generator, saved in zip(self._generators, state["generators"], strict=True):
            set_state(generator, saved)
        self.set_epochs(state["epochs"])
        for sampler, saved in zip(self._stateful, state["own"], strict=True):
            if saved is not None:
                sampler.load_state_dict(copy.deepcopy(saved))

    def set_epochs(self, epochs: list[int]) -> None:
        for sampler, epoch in zip(self._with_epoch, epochs, strict=True):
            sampler.set_epoch(epoch)


def _own_state(sampler: Any) -> Any:
    """None if it has none to give. torch never asks, so its `state_dict` may want arguments, or
    an epoch under way. A resumed epoch's checksum then tells whether the state was needed."""
    try:
        return copy.deepcopy(sampler.state_dict())
    except (AttributeError, NotImplementedError, TypeError):
        return None


class Progress(NamedTuple):
    batches: int = 0
    checksum: int = 0
    """Of those batches' indices, or of the last one's where a resumed epoch can jump there."""


class Order:
    """A sampler's order may be endless, so it is not stored. What it drew from is, and a resumed
    epoch runs it again up to the same place."""

    def __init__(
        self,
        indices: Iterable[Any],
        size: int | None,
        samplers: Samplers,
        key: BatchKey,
        source: Any,
    ) -> None:
        """Each of `indices` stands for `size` samples, or is a list if that is None."""
        self.key = key
        self.gives_lists = size is None
        self.consumed = self._before = Progress()
        self.finished = False
        self.globals_at_start: State | None = None
        """Of an epoch that was resumed."""
        self._indices, self._size = indices, size
        self._samplers = samplers
        self._source = source
        self._is_cumulative = not can_seek(indices)
        self._at_start: State | None = None
        self._drawn = self._tasks(0)
        self._ahead: collections.deque[tuple[Task, Progress]] = collections.deque()
        self._passed: list[Task] = []

    def _tasks(self, first: int) -> Iterator[tuple[Task, Progress]]:
        order, samples = seek(self._indices, first) if first else (self._indices, 0)
        key, checksum, size = self.key.advanced(samples), 0, self._size
        for number, indices in enumerate(order, first):
            if size is None:  # A sampler may refill its list while the task still waits.
                indices = copy.copy(indices) if hasattr(indices, "__len__") else list(indices)
            fingerprint = _fingerprint(indices if size is None else [indices])
            checksum = zlib.crc32(fingerprint, checksum if self._is_cumulative else 0)
            yield Task(indices, key, number), Progress(number + 1, checksum)
            key = key.advanced(len(indices) if size is None else size)

    def next_task(self) -> tuple[Task, Progress] | None:
        """A task, and what to `advance` to once its batch has been handed over."""
        return self._ahead.popleft() if self._look_ahead(1) else None

    def advance(self, progress: Progress) -> None:
        self._before, self.consumed = self.consumed, progress

    def tasks_nearby(self) -> Iterator[Task]:
        """The one that a resumed epoch last passed, and those to come. None is used up."""
        yield from self._passed
        for count in itertools.count(1):
            if not self._look_ahead(count):
                return
            yield self._ahead[count - 1][0]

    def _look_ahead(self, count: int) -> bool:
        if self._at_start is None:
            self._at_start = {
                "source": state_of(self._source),
                "samplers": self._samplers.state(),
                "globals": global_states(),
            }
        if len(self._ahead) < count:
            with drawing_from(self._source):
                self._ahead.extend(itertools.islice(self._drawn, count - len(self._ahead)))
        return len(self._ahead) >= count

    def state(self) -> State:
        if self._at_start is None:
            self._look_ahead(1)
        return {
            "seed": self.key.seed,
            "epoch": self.key.epoch,
            "rank": self.key.position,
            "at_start": copy.deepcopy(self._at_start),
            "cumulative": self._is_cumulative,
            "before": self._before._asdict(),
            **self.consumed._asdict(),
        }

    def resume(self, state: State) -> None:
        self._at_start = at_start = state["at_start"]
        if at_start["source"] is not None:
            self._source = generator_in(at_start["source"])
        self._is_cumulative, self.globals_at_start = state["cumulative"], at_start["globals"]
        epochs, before = self._samplers.state()["epochs"], global_states()
        try:
            self._samplers.set_state(at_start["samplers"])
            set_global_states(at_start["globals"])
            after_first = self.pass_over(state["batches"])
            # A sampler that draws from a global generator as it goes must go on from here.
            now = global_states()
            before = {name: kept for name, kept in before.items() if now[name] == after_first[name]}
        finally:
            set_global_states(before)
            self._samplers.set_epochs(epochs)

        # One rank's state serves all, but its checksum is its own, and so may its length be.
        is_own = state["rank"] == self.key.position
        if is_own and self.consumed != (state["batches"], state["checksum"]):
            raise ValidationError(
                f"[DataLoader] the sampler did not repeat the {state['batches']} batches that came "
                "before the state was saved. Build it as it was built then; if it has a state of "
                "its own, give it state_dict and load_state_dict; if it shuffles again within an "
                "epoch, give the loader a seed"
            )

    def pass_over(self, batches: int) -> State:
        """Gives the global generators as they were after the sampler's first draws."""
        if batches > 2 and not self._is_cumulative and can_seek(self._indices):
            self._drawn = self._tasks(batches - 2)
        self._look_ahead(1)
        after_first = global_states()
        while self.consumed.batches < batches and (drawn := self.next_task()):
            self._passed = [drawn[0]]
            self.advance(drawn[1])
        self._look_ahead(1)
        return after_first


def _fingerprint(indices: Any) -> bytes:
    try:
        return array.array("q", indices).tobytes()
    except (TypeError, OverflowError):  # The repr of other keys may hold an address.
        return repr([key if isinstance(key, str) else None for key in indices]).encode()
