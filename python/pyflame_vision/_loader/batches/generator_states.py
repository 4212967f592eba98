"""The states of generators as plain data, and the generators that a whole process shares."""

import random
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from ..._frameworks import torch as _torch
from ..._random import Generator, current_source
from ..._support.errors import ValidationError

State: TypeAlias = dict[str, Any]


def state_of(generator: Any) -> State | None:
    """None unless it is our Generator or torch's."""
    if isinstance(generator, Generator):
        return generator.get_state()
    if _torch.module is not None and isinstance(generator, _torch.module.Generator):
        return {"torch": generator.get_state().numpy().tobytes().hex()}
    return None


def set_state(generator: Any, state: State) -> None:
    if ("torch" in state) == isinstance(generator, Generator):
        raise ValidationError(
            f"[DataLoader] the state was saved with {'torch' if 'torch' in state else 'our'} "
            f"generators, but this loader has a {type(generator).__module__}.Generator"
        )
    if "torch" in state:
        as_bytes = bytearray.fromhex(state["torch"])
        generator.set_state(_torch.module.frombuffer(as_bytes, dtype=_torch.module.uint8))
    else:
        generator.set_state(state)


def generator_in(state: State) -> Any:
    if "torch" in state and _torch.module is None:
        raise ValidationError("[DataLoader] the state holds a torch generator; import torch first")
    generator = _torch.module.Generator() if "torch" in state else Generator()
    set_state(generator, state)
    return generator


class StandIn:
    """Lets a resumed loader draw what it would have drawn from the global generator, without
    rewinding that for the rest of the program. It steps aside for a program that restores or
    reseeds the global generator itself."""

    def __init__(self, saved: State | None) -> None:
        self._generator = None if saved is None else generator_in(saved)
        self._global_seed = seed_of(current_source())
        self.source()  # A generator restored just now may have moved on by the next look.

    def state(self) -> State | None:
        return state_of(self.source())

    def source(self) -> Any:
        real = current_source()
        if self._generator is not None and (
            seed_of(real) != self._global_seed or state_of(real) == state_of(self._generator)
        ):
            self._generator = None
        return real if self._generator is None else self._generator


def seed_of(source: Any) -> int | None:
    return source.initial_seed() if hasattr(source, "initial_seed") else None


def global_states() -> State:
    version, words, spare = random.getstate()
    states: State = {"random": [version, list(words), spare]}
    legacy: Any = np.random.get_state(legacy=False)
    if legacy["bit_generator"] == "MT19937":
        legacy["state"]["key"] = legacy["state"]["key"].tolist()
        states["numpy"] = legacy
    if _torch.module is not None:
        states["torch"] = state_of(_torch.module.default_generator)
    return states


def set_global_states(states: State, only: Container[str] | None = None) -> None:
    states = {name: state for name, state in states.items() if only is None or name in only}
    if "random" in states:
        version, words, spare = states["random"]
        random.setstate((version, tuple(words), spare))
    if "numpy" in states:
        np.random.set_state(states["numpy"])
    if "torch" in states and _torch.module is not None:
        set_state(_torch.module.default_generator, states["torch"])


@contextmanager
def globals_kept(only: Container[str] | None = None) -> Iterator[None]:
    before = global_states()
    try:
        yield
    finally:
        set_global_states(before, only)
