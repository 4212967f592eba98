"""Running a list of transforms: neighbours fuse, and an unknown callable cuts the run in two."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self, TypeAlias

from ... import _core
from ..._random import current_source
from ..._samples.lazy import LazyImage, lazy
from ..._samples.leaves import kind_of, native_image
from .base import RandomTransform, TransformBase, fused_step, one_sample
from .kept import WholeCall, rehearsal
from .kernels import MAY_HOLD_KERNELS, has_kernels
from .run import Laziness, run
from .torchvision_steps import call_step

Transforms: TypeAlias = Sequence[Callable[..., Any]]


class Container(TransformBase):
    """A transform that holds others, and runs some of them in some order."""

    transforms: Transforms
    _calls_kernels = True

    def _chosen(self) -> Iterable[Callable[..., Any]]:
        """What this call runs. Only asked when the container cannot be one native step."""
        return self.transforms

    def _inner_steps(self) -> list[_core.Transform] | None:
        steps = [step for step in map(fused_step, self.transforms) if step is not None]
        return steps if len(steps) == len(self.transforms) else None

    def _as_run(self, steps: list[_core.Transform]) -> list[_core.Transform]:
        return steps

    def _new_call(self) -> None:
        return None  # `forward` fuses what it can, and knows what to do with lazy images.

    def _draws_apart(self) -> bool:
        """Whether `_chosen` may be asked before the earlier steps have drawn."""
        return False

    def _opened(self, transforms: Iterable[Any]) -> Iterator[Any]:
        """The transforms, with those of the containers that add nothing in their place."""
        for transform in transforms:
            if isinstance(transform, Container) and transform._opens_up():
                yield from self._opened(transform._chosen())
            else:
                yield transform

    def _flattened(self, transforms: Iterable[Any]) -> Iterator[Any]:
        """Native steps, and the callables that cannot be one."""
        return (fused_step(transform) or transform for transform in self._opened(transforms))

    def _opens_up(self) -> bool:
        return self._is_unchanged() and self._generator is None and self._draws_apart()

    def forward(self, *inputs: Any) -> Any:
        """Runs the transforms. Neighbours that can fuse run as one pass."""
        sample = one_sample(self, inputs)
        stays_lazy = isinstance(sample, LazyImage) and sample._stays_lazy
        for_callable = Laziness.EVALUATE_FOR_V1 if self._api is _core.Api.V1 else Laziness.EVALUATE
        steps: list[_core.Transform] = []
        for transform in self._opened(self._chosen()):
            step = fused_step(transform)
            # Only a callable can bring a kernel, so a run that has begun goes on.
            if step and (steps or not (MAY_HOLD_KERNELS[type(sample)] and has_kernels(sample))):
                steps.append(step)
                continue
            sample = run(self._as_run(steps), sample, for_callable)
            sample = call_step(transform, sample, len(inputs) > 1)
            steps = []
        if stays_lazy and kind_of(sample) is not None:
            sample = lazy(sample)
        return run(self._as_run(steps), sample, Laziness.EVALUATE_FILES)


class RandomContainer(Container, RandomTransform):
    def forward(self, *inputs: Any) -> Any:
        """Draws which transforms run, and runs them."""
        step = None if has_kernels(inputs) else self._step()
        if step is None:
            return super().forward(*inputs)
        return run([self._logged(step)], one_sample(self, inputs))


class ComposeBase(Container):
    pillow_exact = False
    merge_resamples = False

    def __init__(
        self,
        transforms: Transforms,
        *,
        generator: Any = None,
        pillow_exact: bool = False,
        merge_resamples: bool = False,
    ) -> None:
        """`pillow_exact` resizes uint8 tensors and arrays as Pillow does pictures.

        `merge_resamples` joins neighbouring resizes, and neighbouring affine warps, into one. That
        drops the rounding between them, so the pixels change.
        """
        super().__init__()
        self.transforms = checked_list("Compose", transforms)
        if generator is not None:
            self.set_generator(generator)
        if pillow_exact or merge_resamples:
            self.pillow_exact, self.merge_resamples = bool(pillow_exact), bool(merge_resamples)
        self._check()

    def _check(self) -> None:
        pass  # Each transform has checked itself.

    def _has_options(self) -> bool:
        return self.pillow_exact or self.merge_resamples

    def _draws_apart(self) -> bool:
        return not self._has_options()

    def _as_run(self, steps: list[_core.Transform]) -> list[_core.Transform]:
        if not (steps and self._has_options()):
            return steps
        return [_core.WithOptions(self._api, steps, self.pillow_exact, self.merge_resamples, 0, [])]

    def _step(self) -> _core.Transform | None:
        steps = self._inner_steps()
        return None if steps is None else _core.Compose(self._api, self._as_run(steps))

    def _whole_call(self, step: _core.Transform) -> WholeCall | None:
        # Not `step`: inside it, v2's steps would get only what a v1 Compose takes.
        steps = list(self._flattened(self.transforms))
        return WholeCall(self._as_run(steps), Laziness.EVALUATE_FILES)

    def to_json(self) -> str:
        """The steps and their arguments, which `from_json` and C++ load to the same effect."""
        from .. import _json

        with rehearsal():
            return _json.to_json(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """What `to_json` stored."""
        from .. import _json

        return _json.from_json(cls, text)

    def explain(self, image: Any) -> str:
        """Print, and return, the plan for `image`, up to the first callable that cannot fuse.

        Random steps show one example draw; no generator of yours is advanced.
        """
        planned = native_image("explain", image)
        steps, note = [], ""
        with rehearsal():
            for item in self._flattened(self.transforms):
                if not isinstance(item, _core.Transform):
                    note = f"\nthen     {item!r} runs alone; what follows is planned on its result"
                    break
                steps.append(item)
            (result,) = _core.apply_steps(self._as_run(steps), [planned], current_source())
        text = (result or planned).explain() + note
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
