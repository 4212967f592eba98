"""torchvision's `Compose` and its preset for classifiers, with their runs of known steps fused."""

import copy
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from .._frameworks.compiling import keep_uncompiled
from ..transforms._engine.by_type import ByType
from . import session
from .stretches import NO_RUN, Original, Stretch
from .subjects import Form, Subject, subject_of
from .twins import is_known, makes_a_tensor

_MOST_STRETCHES = 256
_FREE_MISSES, _THEN_ONE_IN = 40, 61
_IS_KNOWN, _MAKES_A_TENSOR = ByType(is_known), ByType(makes_a_tensor)

# By the ids of their steps, which they keep alive. Nothing is stored on a program's own objects,
# so its pickles and copies never hold anything of ours.
_stretches: dict[Hashable, Stretch] = {}


# Calls in a row that fused nothing, by the types of the steps. Looking for a run costs a third of a
# call on a small image, so after some misses only a few calls look.
_misses: dict[tuple[type, ...], int] = {}


def forget_stretches() -> None:
    _stretches.clear()
    _misses.clear()
    Stretch.builds = 0


def _remembered(key: Hashable, make: Callable[[], Stretch]) -> Stretch:
    stretch = _stretches.get(key)
    if stretch is None:
        if len(_stretches) >= _MOST_STRETCHES:
            _stretches.clear()
        stretch = _stretches[key] = make()
    return stretch


def _in_turn(steps: Sequence[Any], sample: Any) -> Any:
    for step in steps:
        sample = step(sample)
    return sample


def _spread_in_turn(steps: Sequence[Any], sample: Any) -> Any:
    for step in steps:
        sample = step(*sample)
    return sample


def _composed(steps: Sequence[Any], sample: Any, may_nest: bool, original: Original) -> Any:
    at = end = starts_before = 0
    while at < len(steps):
        end = max(at, end)
        while end < len(steps) and _IS_KNOWN[type(steps[end])]:
            starts_before = end + 1 if _MAKES_A_TENSOR[type(steps[end])] else starts_before
            end += 1
        if at >= starts_before or end - at < 2:
            reason = "it is not a step that we fuse" if at == end else NO_RUN
        elif isinstance(subject := subject_of(sample, may_nest), str):
            reason = subject
        else:
            stretch = _stretch_of(steps[at:end], subject)
            run = stretch.run_for(subject, original)
            if run and (subject.can_move or not run.moves):
                sample, is_fused = stretch.call(run, subject, original)
                if is_fused:
                    _misses.pop(tuple(map(type, steps)), None)
                at += len(run.theirs)
                continue
            reason = stretch.objection or "the sample has masks, key points or unusual boxes"
            if run and subject.form is not Form.PICTURE:  # Too little is left to repay more looks.
                starts_before = at
        step = steps[at]
        if session.ledger is None:
            sample = step(*sample) if original is _spread_in_turn else step(sample)
        else:
            name = getattr(step, "__qualname__", type(step).__name__)
            sample = session.ledger.timed(name, reason, original, [step], sample)
        at += 1
    return sample


def _stretch_of(steps: Sequence[Any], subject: Subject) -> Stretch:
    key = (subject.form, subject.structure is None, *map(id, steps))
    return _stretches.get(key) or _remembered(key, lambda: Stretch(steps))


class Containers:
    """Handlers for one of torchvision's classes each."""

    def __init__(self, owner: type, original: Callable[..., Any]) -> None:
        self._owner, self._original = owner, original

    def _is_of_interest(self, compose: Any) -> bool:
        steps: Any = getattr(compose, "transforms", None)
        if type(compose) is not self._owner or type(steps) not in (list, tuple):
            return False
        kinds = tuple(map(type, steps))
        _misses[kinds] = misses = _misses.get(kinds, 0) + 1
        if misses > _FREE_MISSES and misses % _THEN_ONE_IN and session.ledger is None:
            return False
        if len(_misses) > _MOST_STRETCHES:
            _misses.clear()
        return bool(steps) and not session.thread.stands_aside

    def compose_v1(self, compose: Any, img: Any) -> Any:
        if not self._is_of_interest(compose):
            return self._original(compose, img)
        return _composed(compose.transforms, img, False, _in_turn)

    def compose_v2(self, compose: Any, *inputs: Any) -> Any:
        if not inputs or not self._is_of_interest(compose):
            return self._original(compose, *inputs)
        if len(inputs) == 1:
            return _composed(compose.transforms, inputs[0], True, _in_turn)
        return _composed(compose.transforms, inputs, True, _spread_in_turn)

    def preset(self, preset: Any, img: Any) -> Any:
        if type(preset) is not self._owner or session.thread.stands_aside:
            return self._original(preset, img)
        subject = subject_of(img, may_nest=False)
        if isinstance(subject, str):
            reason = subject
        else:
            settings = _settings_of(preset)
            key = (subject.form, repr(settings))
            stretch = _remembered(key, lambda: Stretch(_preset_steps(subject, *settings)))

            def original(_: Sequence[Any], sample: Any) -> Any:
                return self._original(preset, sample)

            run = stretch.run_for(subject, original)
            if run and type(run.theirs[-1]).__name__ == "Normalize":
                return stretch.call(run, subject, original)[0]
            reason = stretch.objection or "unusual settings"
        return session.fallen_through(self._owner.__name__, reason, self._original, preset, img)


def _settings_of(preset: Any) -> tuple[Any, ...]:
    names = ("resize_size", "interpolation", "antialias", "crop_size", "mean", "std")
    return tuple(getattr(preset, name) for name in names)


def _preset_steps(subject: Subject, *settings: Any) -> list[Any]:
    resize_size, interpolation, antialias, crop_size, mean, std = copy.deepcopy(settings)
    v1 = sys.modules["torchvision.transforms.transforms"]
    return [
        v1.Resize(resize_size, interpolation, None, antialias),
        v1.CenterCrop(crop_size),
        *([v1.PILToTensor()] if subject.form is Form.PICTURE else []),
        v1.ConvertImageDtype(sys.modules["torch"].float32),
        v1.Normalize(mean, std),
    ]


keep_uncompiled([Containers])
