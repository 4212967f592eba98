"""Finding the labels in a sample."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from ..._samples.leaves import BARE_KINDS, kind_of
from ..._support.errors import ValidationError

LabelsGetter: TypeAlias = Callable[[Any], Any] | str | None


def _usual_labels(op: str, sample: Any) -> Any:
    target = sample[1] if isinstance(sample, tuple | list) and len(sample) > 1 else sample
    if kind_of(target) in BARE_KINDS:
        return target
    names = [key for key in target if isinstance(key, str)] if isinstance(target, Mapping) else []
    exact = [name for name in names if name.lower() == "labels"]
    for name in exact or names:
        if "label" in name.lower():
            return target[name]
    raise ValidationError(
        f"[{op}] found no labels: neither is the second item a tensor, nor has a dict a key with "
        "'label' in it. Pass a function as labels_getter, or None if there are no labels"
    )


def checked_labels_getter(op: str, getter: LabelsGetter) -> LabelsGetter:
    if not (callable(getter) or getter in ("default", None)):
        raise ValidationError(
            f"[{op}] labels_getter must be 'default', a function or None, got {getter!r}"
        )
    return getter


def find_labels(op: str, getter: LabelsGetter, sample: Any) -> Any:
    if getter is None:
        return None
    return getter(sample) if callable(getter) else _usual_labels(op, sample)
