"""Whether threads may load a dataset, and the copy of it that they then get."""

import copy
from typing import Any

from .._random import Generator, drawing_from
from ..transforms._engine.base import TransformBase
from .batches.native import native_job
from .batches.routing import datasets_within, sources_of


def is_native(dataset: Any) -> bool:
    """Whether the native job loads all of its images."""
    with drawing_from(Generator(0)):  # So that v1's containers are native steps.
        try:
            return all(native_job(source) is not None for source in sources_of(dataset))
        except (TypeError, ValueError):  # Loading a sample will say what is wrong.
            return False


def has_target_transform(dataset: Any) -> bool:
    return any(source.target_transform is not None for source in sources_of(dataset))


def has_own_generator(dataset: Any) -> bool:
    """Threads would draw from such a generator in another order each time."""
    waiting, seen = [source.transform for source in sources_of(dataset)], set()
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, TransformBase):
            if value._generator is not None:
                return True
            waiting += vars(value).values()
        elif isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list | tuple) or hasattr(type(value), "_modules"):
            waiting += value
    return False


def snapshot(dataset: Any) -> Any:
    """A native dataset as it is now. As with a forked worker, what the program changes during an
    epoch, such as the transform for a validation pass, does not reach the samples under way."""
    copies = {id(each): object.__new__(type(each)) for each in datasets_within(dataset)}

    def copied(name: str, value: Any) -> Any:
        if id(value) not in copies:
            if name == "transform":
                copies[id(value)] = copy.deepcopy(value)
            elif name == "datasets":
                copies[id(value)] = [copies.get(id(part), part) for part in value]
            elif type(value) is list:
                copies[id(value)] = value.copy()
        return copies.get(id(value), value)

    for each in datasets_within(dataset):
        state = {name: copied(name, value) for name, value in vars(each).items()}
        vars(copies[id(each)]).update(state)
    return copies[id(dataset)]
