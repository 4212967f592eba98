"""Generators, and the choice of the one that a transform draws from."""

import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, Self

from . import _core
from ._frameworks import torch as _torch
from ._support.errors import ValidationError

_STATE_VERSION = 1


class Generator(_core.Generator):
    """An MT19937 that gives the draws of a `torch.Generator` with the same seed.

    Without a seed it starts from the system's entropy. Threads may share one.
    """

    __module__ = "pyflame_vision"

    def __init__(self, seed: int | None = None) -> None:
        super().__init__()
        if seed is not None:
            self.manual_seed(seed)

    def manual_seed(self, seed: int) -> Self:
        """Restart from `seed`."""
        self.seed_with(int(seed) % 2**64)
        return self

    def initial_seed(self) -> int:
        """The seed that it last started from."""
        return super().initial_seed()

    def get_state(self) -> dict[str, Any]:
        """The state as plain data, for `set_state`."""
        words, position, spare_normal = self.words()
        twister = {"words": words, "position": position, "spare_normal": spare_normal}
        return {"version": _STATE_VERSION, "seed": self.initial_seed(), **twister}

    def set_state(self, state: dict[str, Any]) -> None:
        """Go back to a state from `get_state`."""
        if state.get("version") != _STATE_VERSION:
            raise ValidationError(
                f"[Generator] the state has version {state.get('version')!r}; "
                f"this release reads version {_STATE_VERSION}"
            )
        self.seed_with(state["seed"])
        self.set_words(state["words"], state["position"], state["spare_normal"])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), self.get_state()

    __setstate__ = set_state


class Sample(Protocol):
    """A loader, while it runs a user's code for one sample."""

    def seed(self, seed: int) -> Generator:
        """Seed this sample's draws alone."""

    def choose(
        self, from_python: Callable[[], list[int]], from_torch: Callable[[], list[int]]
    ) -> list[int]:
        """For a transform whose namesake in torchvision draws from Python's `random`."""


class _ThreadState(threading.local):
    source: object = None
    sample: Sample | None = None
    torch_seed: int | None = None
    """Where threads share torch's generator: its seed when the sample began."""


_default = Generator()
_thread = _ThreadState()


def current_source() -> object:
    """The source that was set for this thread, else torch's generator, else ours."""
    source = _thread.source
    if source is None or (_thread.torch_seed is not None and _sample_reseeded_torch(source)):
        return _default if _torch.module is None else _torch.module.default_generator
    return source


def _sample_reseeded_torch(source: object) -> bool:
    """Datasets reseed to give an image and its mask the same draws, so that must be followed."""
    if type(source) is not _core.SampleStream or _torch.module.initial_seed() == _thread.torch_seed:
        return False
    warnings.warn(
        "torch was reseeded while a sample loaded, but loader threads share its generator, "
        "so draws meant to repeat may not. Pass the image and its mask to one v2 transform, "
        "call pyflame_vision.manual_seed instead, or use worker processes",
        stacklevel=2,
    )
    return True


def current_sample() -> Sample | None:
    return _thread.sample


@contextmanager
def loading(sample: Sample | None) -> Iterator[None]:
    previous = _thread.sample, _thread.source, _thread.torch_seed
    _thread.sample, _thread.source, _thread.torch_seed = sample, None, None
    try:
        yield
    finally:
        _thread.sample, _thread.source, _thread.torch_seed = previous


def set_source(source: object) -> None:
    """Within `loading`, which undoes it."""
    _thread.source = source
    if source is not None and _torch.module is not None:
        _thread.torch_seed = _torch.module.initial_seed()


@contextmanager
def drawing_from(source: object) -> Iterator[None]:
    previous, _thread.source = _thread.source, source
    try:
        yield
    finally:
        _thread.source = previous


def checked_source(generator: object) -> object:
    """`generator` if it is given, else the current source."""
    if generator is None:
        return current_source()
    if isinstance(generator, _core.Random) or (
        _torch.module is not None and isinstance(generator, _torch.module.Generator)
    ):
        return generator
    raise TypeError(
        f"generator must be a pyflame_vision.Generator or a torch.Generator, got {generator!r}"
    )


def manual_seed(seed: int) -> Generator:
    """Seed what transforms and loaders draw from: our generator, and torch's if it is imported.

    While our loader loads a sample, it seeds that sample's draws alone.
    """
    if _thread.source is None and _thread.sample is not None:
        return _thread.sample.seed(seed)
    if _thread.source is not None:
        _thread.source = generator = Generator(seed)
        return generator
    if _torch.module is not None:
        _torch.module.default_generator.manual_seed(seed)
    return _default.manual_seed(seed)


_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


def _reseed_child() -> None:
    # Otherwise every forked worker would repeat the same draws.
    stream = _core.SampleStream(_default.initial_seed(), _core.draw_seed(_default), _forks)
    _default.manual_seed(_core.draw_seed(stream))


os.register_at_fork(before=_count_fork, after_in_child=_reseed_child)
