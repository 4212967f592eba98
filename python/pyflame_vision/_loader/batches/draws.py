"""What a user's code draws from, while a loader runs it.

torch's generator is loaded with each sample's stream. So our transforms draw there what the native
job would, and whatever the user's code does to that generator counts.
"""

import enum
import functools
import pickle
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from ... import _core
from ..._frameworks import torch as _torch
from ..._random import Generator, current_sample, loading, set_source
from .keys import BatchKey


class Seeding(enum.Enum):
    """When NumPy and `random` are seeded. Together they take about 20 µs."""

    NEVER = enum.auto()
    EACH_BATCH = enum.auto()
    EACH_SAMPLE = enum.auto()


class Place(enum.Enum):
    """Who else uses the global generators."""

    OWN_PROCESS = enum.auto()
    """Nobody."""
    CONSUMER = enum.auto()
    """The program, between batches. It gets them back as they were."""
    AMONG_THREADS = enum.auto()
    """Other threads, at the same time. They are left alone, and only our transforms get streams."""


# One thread at a time may borrow the program's generators.
_borrowing = threading.RLock()
# As they are before `follow_seeding`.
_seed_python, _seed_numpy = random.seed, np.random.seed


class Draws:
    """For one thread."""

    def __init__(self, place: Place, seeding: Seeding = Seeding.NEVER) -> None:
        self._place, self._seeding = place, seeding
        self._running_on: set[str] = set()
        """The generators that are not seeded for each sample or batch, but go on as they are."""
        self._users: set[str] = set()
        """Those of them that a `worker_init_fn` seeded."""
        self._held: tuple[str, ...] = ()
        self._between_batches: dict[str, Any] = {}
        self._programs: dict[str, Any] = {}
        self._keeps_off_torch = False
        self._torch_seed = self._expected_seed = 0
        self._source: Generator | None = None
        self._python_state: Any = None
        self._choices: dict[Any, list[int]] = {}

    @contextmanager
    def batch(self, key: BatchKey) -> Iterator[None]:
        with ExitStack() as stack:
            self._hold_generators(stack, key)
            stack.enter_context(loading(self))
            if "torch" in self._held:
                self._torch_seed = self._expected_seed = _torch.module.initial_seed()
                stack.callback(self._notice_reseeding)
            if self._keeps_off_torch:
                set_source(self._source)
            self._choices.clear()
            if self._seeding is Seeding.EACH_BATCH:
                self._seed_others(key.global_seed(0))
            elif self._seeding is Seeding.NEVER and "torch" in self._held:
                self._python_state = random.getstate()
            yield

    def _hold_generators(self, stack: ExitStack, key: BatchKey) -> None:
        has_torch = _torch.module is not None
        self._held, self._keeps_off_torch = (), not has_torch
        if self._place is Place.CONSUMER:
            if self._seeding is Seeding.NEVER and not on_main_thread():
                return  # The main thread may be drawing too. torch's loader would share as well.
            if _borrowing.acquire(blocking=False):
                stack.callback(_borrowing.release)
                self._held = self._generators(has_torch)
                stack.enter_context(self._borrowed(key))
                return
        if self._place is Place.OWN_PROCESS:
            self._held = self._generators(has_torch)
        else:
            self._keeps_off_torch = True

    def _generators(self, has_torch: bool) -> tuple[str, ...]:
        others = () if self._seeding is Seeding.NEVER else ("numpy", "random")
        return (*others, "torch") if has_torch else others

    @contextmanager
    def _borrowed(self, key: BatchKey) -> Iterator[None]:
        gpus = _gpu_generators()
        try:
            for name in self._held:
                kept = self._between_batches.get(name) if name in self._running_on else None
                if name == "torch" and kept is None:
                    self._programs[name] = _load_torch(key.stream(0), _torch.module.initial_seed())
                else:
                    self._programs[name] = _exchange(name, kept)
            yield
        finally:
            programs, self._programs = self._programs, {}
            for name, state in programs.items():
                self._between_batches[name] = _exchange(name, state)
            for generator, seed, state in gpus:
                if generator.initial_seed() != seed:  # torch.manual_seed seeds these too.
                    generator.set_state(state)

    def start(self, key: BatchKey, offset: int, stream: _core.SampleStream | None = None) -> None:
        """What runs next is for this sample."""
        if self._seeding is Seeding.EACH_SAMPLE:
            self._seed_others(key.global_seed(offset))
        if self._keeps_off_torch:
            set_source(stream or key.stream(offset))
        elif "torch" not in self._held:
            set_source(None)
        elif not self._notice_reseeding():
            _load_torch(stream or key.stream(offset), self._torch_seed)
            self._expected_seed = self._torch_seed

    def _notice_reseeding(self) -> bool:
        """A dataset that seeds torch may count on what follows, in later samples too."""
        if _torch.module.default_generator.initial_seed() != self._expected_seed:
            self._running_on.add("torch")
        return "torch" in self._running_on

    def _seed_others(self, seed: int) -> None:
        if "random" in self._held and "random" not in self._running_on:
            _seed_python(seed)
            self._python_state = seed
        if "numpy" in self._held and "numpy" not in self._running_on:
            _seed_numpy(seed % 2**32)

    def left_to_the_program(self) -> set[str]:
        return {"random", "numpy", "torch"} - set(self._held)

    def start_stream(self, first_seed: int, worker: int) -> None:
        """An iterable dataset is seeded once for its epoch, as torch seeds a worker."""
        seed_as_worker(first_seed, worker, set(self._held) - self._users)
        self._running_on.update(self._held)
        if self._keeps_off_torch:
            self._source = Generator(first_seed + worker)
            set_source(self._source)

    @contextmanager
    def keeping_seeds(self) -> Iterator[None]:
        """Around a `worker_init_fn` in a process. What it seeds then runs on."""
        before = _fingerprints()
        yield
        self._users = {name for name, state in _fingerprints().items() if state != before.get(name)}
        self._running_on |= self._users

    def follow_seeding(self) -> None:
        """In a process of its own. A dataset may seed NumPy or `random` once, to repeat its draws
        or to keep ranks apart. Unlike torch's generator, these do not tell that they were."""

        def follow(name: str, module: Any) -> None:
            plain = module.seed

            @functools.wraps(plain)
            def seed(*arguments: Any, **named: Any) -> None:
                self._running_on.add(name)
                plain(*arguments, **named)

            module.seed = seed

        if self._seeding is Seeding.EACH_BATCH:
            follow("random", random)
            follow("numpy", np.random)

    def seed(self, seed: int) -> Generator:
        generator = Generator(seed)
        if "torch" in self._held:
            self._notice_reseeding()
            self._expected_seed = _torch.module.default_generator.manual_seed(seed).initial_seed()
            self._python_state = random.getstate()
        else:
            set_source(generator)
        return generator

    def choose(
        self, from_python: Callable[[], list[int]], from_torch: Callable[[], list[int]]
    ) -> list[int]:
        """From torch's generator, unless the user's code has seeded or rewound Python's."""
        if isinstance(self._python_state, int):
            self._python_state = random.Random(self._python_state).getstate()
        before, picks = random.getstate(), from_python()
        occasion = before, random.getstate(), len(picks)
        if before != self._python_state and occasion not in self._choices:
            return picks
        self._python_state = occasion[1]
        return self._choices.setdefault(occasion, from_torch())


@contextmanager
def outside_the_sample() -> Iterator[None]:
    """The program's own generators, for a signal handler that runs in the middle of a sample."""
    sample = current_sample()
    programs = sample._programs if isinstance(sample, Draws) else {}
    samples = {name: _exchange(name, state) for name, state in programs.items()}
    try:
        with loading(None):
            yield
    finally:
        for name, state in samples.items():
            programs[name] = _exchange(name, state)


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def seed_as_worker(first_seed: int, worker: int, names: set[str]) -> None:
    """The states that a worker of torch's loader starts with."""
    if "random" in names:
        random.seed(first_seed + worker)
    if "torch" in names and _torch.module is not None:
        _torch.module.default_generator.manual_seed((first_seed + worker) % 2**64)
    if "numpy" in names:
        entropy = [worker, first_seed % 2**32, first_seed >> 32, 0]
        np.random.seed(np.random.SeedSequence(entropy).generate_state(4))


def _load_torch(stream: _core.SampleStream, seed: int) -> bytes:
    return _core.load_stream(_torch.module.default_generator, stream, seed)


def _exchange(name: str, state: Any) -> Any:
    """Set a global generator's state, unless that is None, and give the one that it had."""
    if name == "torch":
        return _core.exchange_state(_torch.module.default_generator, state)
    before: Any = random.getstate() if name == "random" else np.random.get_state(legacy=False)
    if state is not None:
        (random.setstate if name == "random" else np.random.set_state)(state)
    return before


def _fingerprints() -> dict[str, Any]:
    states: dict[str, Any] = {
        "random": random.getstate(),
        "numpy": pickle.dumps(_exchange("numpy", None)),
    }
    if _torch.module is not None:
        states["torch"] = _torch.module.get_rng_state().numpy().tobytes()
    return states


def _gpu_generators() -> list[tuple[Any, int, Any]]:
    if _torch.module is None or not _torch.module.cuda.is_initialized():
        return []
    generators = _torch.module.cuda.default_generators
    return [(each, each.initial_seed(), each.get_state()) for each in generators]
