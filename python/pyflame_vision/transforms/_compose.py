"""Running a list of transforms: neighbours fuse, and an unknown callable cuts the run in two."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import _core
from .._lazy import LazyImage, lazy
from .._random import Generator
from ._base import TransformBase, fused_step, one_sample
from ._run import Laziness, kind_of, native_image, run


class ComposeBase(TransformBase):
    transforms: Sequence[Callable[..., Any]]

    def _flattened(self) -> Iterator[Callable[..., Any]]:
        for transform in self.transforms:
            if isinstance(transform, ComposeBase) and transform._is_unchanged():
                yield from transform._flattened()
            else:
                yield transform

    def _step(self) -> _core.Transform | None:
        steps = [step for step in map(fused_step, self.transforms) if step is not None]
        return _core.Compose(self._api, steps) if len(steps) == len(self.transforms) else None

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        return self._call_forward(*inputs, **named)

    def forward(self, *inputs: Any) -> Any:
        sample = one_sample(self, inputs)
        stays_lazy = isinstance(sample, LazyImage) and sample._stays_lazy
        for_callable = Laziness.EVALUATE_FOR_V1 if self._api is _core.Api.V1 else Laziness.EVALUATE
        steps: list[_core.Transform] = []
        for transform in self._flattened():
            step = fused_step(transform)
            if step is not None:
                steps.append(step)
                continue
            sample = run(steps, sample, for_callable)
            sample = transform(*sample) if len(inputs) > 1 else transform(sample)
            steps = []
        if stays_lazy and kind_of(sample) is not None:
            sample = lazy(sample)
        return run(steps, sample, Laziness.EVALUATE_FILES)

    def explain(self, image: Any) -> str:
        """Print, and return, the plan for `image`, up to the first callable that cannot fuse.

        Random steps show one example draw; no generator of yours is advanced.
        """
        planned = native_image("explain", image)
        note = ""
        for transform in self._flattened():
            step = fused_step(transform)
            if step is None:
                note = f"\nthen     {transform!r} runs alone; what follows is planned on its result"
                break
            planned = _core.apply_steps([step], [planned], Generator(0))[0] or planned
        text = planned.explain() + note
        print(text)
        return _Printed(text)


class _Printed(str):
    """Text that an interactive prompt need not echo a second time."""

    __slots__ = ()

    def __repr__(self) -> str:
        return ""


def checked_list(op: str, transforms: Any) -> Any:
    if not (hasattr(transforms, "__len__") and hasattr(transforms, "__iter__")):
        raise TypeError(f"[{op}] transforms must be a sequence of callables, got {transforms!r}")
    for transform in transforms:
        if not callable(transform):
            raise TypeError(f"[{op}] {transform!r} is not callable")
    return transforms
