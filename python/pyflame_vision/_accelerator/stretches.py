"""A stretch of known steps, from its first call until it is trusted to run as one pass."""

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

from .._frameworks import torch as _torch
from . import session, strides, versions
from .comparing import Facts, facts_of, first_difference, noise_like
from .ledger import TAKEN
from .runs import Drawn, Run, fusible_length
from .subjects import Subject, subject_of
from .takeover import CHECKED
from .twins import twin_of
from .watching import Watch

Original: TypeAlias = Callable[[Sequence[Any], Any], Any]
"""How torchvision runs these steps on a sample."""
NO_RUN = "no run of known steps to a tensor starts here"
_NOISE_TRIALS = 4
_MOST_PATIENCE = 32


def _run_of(steps: Sequence[Any], subject: Subject) -> Run | None:
    twins = [twin_of(step) for step in steps]
    length = fusible_length(twins, subject.form, subject.structure is not None)
    return Run(steps[:length], [twin for twin in twins[:length] if twin]) if length else None


def _always_applied(step: Any) -> Any:
    if hasattr(step, "p"):
        step.p = 1.0
    for inner in getattr(step, "transforms", ()):
        _always_applied(inner)
    return step


def _with_state(result: Any, generator: Any) -> Facts:
    state = generator.get_state()
    return [("the states of torch's generator", state.numpy().tobytes()), *facts_of(result)]


def _compared(
    run: Run, subject: Subject, original: Original
) -> tuple[Any, Drawn | None, strides.Order | str]:
    """torchvision's result, our graph, and the result's layout or how ours differs."""
    generator = run.generator
    start = generator.get_state()
    private = _torch.module.Generator().set_state(start)
    sample = subject.sample
    expected = original(run.theirs, sample)
    theirs = _with_state(expected, generator)
    try:
        drawn = run.draw(subject, private)
    except (TypeError, ValueError):
        return expected, None, ""
    image = (
        expected
        if subject.structure is None
        else subject.structure.flatten_up_to(expected)[subject.place]
    )
    order = strides.order_of(image)
    if order is None:
        return expected, drawn, "torchvision's result has gaps or repeats"
    difference = first_difference(_with_state(run.finish(subject, drawn, order), private), theirs)
    if difference:
        now = generator.get_state()
        generator.set_state(start)
        is_repeated = _with_state(original(run.theirs, sample), generator) == theirs
        generator.set_state(now)
        if not is_repeated:  # Another thread has drawn in between, so nothing is proved.
            return expected, None, ""
    return expected, drawn, difference or order


class Stretch:
    builds = 0
    """Each makes the next wait longer, since steps made for a few calls never repay theirs."""

    def __init__(self, steps: Sequence[Any]) -> None:
        self._steps = steps
        self._calls_waited = 0
        self._watch: Watch | None = None
        self._run: Run | None = None
        self._name = self.objection = ""
        self._orders: dict[Hashable, strides.Order] = {}
        self._calls = 0

    def run_for(self, subject: Subject, original: Original) -> Run | None:
        """None at first, and after an edit."""
        if self._watch is not None and not self._watch.holds():
            self._watch = self._run = None
        if self._watch is None:
            self._calls_waited += 1
            if self._calls_waited <= min(1 + Stretch.builds, _MOST_PATIENCE):
                self.objection = "one of its first calls"
                return None
            self._calls_waited = 0
            Stretch.builds += 1
            self._build(subject, original)
        return self._run

    def _build(self, subject: Subject, original: Original) -> None:
        run = _run_of(self._steps, subject)
        watch = Watch(run.theirs if run else self._steps)
        self.objection = watch.objection if run else NO_RUN
        if run and not self.objection and not versions.is_torchvision_tested():
            self.objection = session.unaided(self._differs_on_noise, run, subject, original)
        self._name = " + ".join(type(step).__name__ for step in run.theirs) if run else ""
        self._watch, self._run, self._orders = watch, None if self.objection else run, {}

    @staticmethod
    def _differs_on_noise(run: Run, subject: Subject, original: Original) -> str:
        """With every step forced, since one real sample may pass by the one that differs."""
        noisy = subject_of(subject.replaced(noise_like(subject.image)), True)
        forced = _run_of([_always_applied(step) for step in copy.deepcopy(run.theirs)], subject)
        if isinstance(noisy, str) or forced is None:
            return "it could not be compared on this version"
        with _torch.module.random.fork_rng(devices=[], enabled=run.is_random):
            for _ in range(_NOISE_TRIALS):
                try:
                    _, drawn, verdict = _compared(forced, noisy, original)
                except Exception:
                    return "it could not be compared on this version"
                if drawn and isinstance(verdict, str):
                    return f"this version or processor gives another result ({verdict})"
        return ""

    def call(self, run: Run, subject: Subject, original: Original) -> tuple[Any, bool]:
        """The result, and whether we could draw it."""
        generator = run.generator
        start = generator.get_state()
        try:
            drawn = run.draw(subject, generator)
        except (TypeError, ValueError):
            generator.set_state(start)
            sample = subject.sample
            return session.fallen_through(
                self._name, "an unusual sample", original, run.theirs, sample
            ), False
        self._calls += 1
        order = self._orders.get(drawn.case)
        if order is None or (session.verifies and session.is_sampled(self._calls)):
            generator.set_state(start)
            return session.fallen_through(
                self._name, CHECKED, session.unaided, self._tried, run, subject, original
            ), True
        session.follow_torch_workers()
        if session.ledger is None:
            return run.finish(subject, drawn, order), True
        return session.ledger.timed(self._name, TAKEN, run.finish, subject, drawn, order), True

    def _tried(self, run: Run, subject: Subject, original: Original) -> Any:
        expected, drawn, verdict = _compared(run, subject, original)
        if drawn is None:
            return expected
        if not isinstance(verdict, str) and self._orders.setdefault(drawn.case, verdict) != verdict:
            verdict = "the strides of the result differ"
        if isinstance(verdict, str):
            session.stop_if_verifying(self._name, verdict)
            self._run, self.objection = None, f"the fused run gives another result ({verdict})"
        return expected
