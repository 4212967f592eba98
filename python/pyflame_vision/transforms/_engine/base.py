"""What every transform class shares: fusion on the exact class, calling and pickling."""

import inspect
import operator
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from ... import _core
from ..._frameworks import torch as _torch
from ..._frameworks import worker_info as _worker_info
from ..._random import Generator, checked_source, current_source, drawing_from
from ..._support.errors import ValidationError
from .kept import WholeCall, is_rehearsing, kept, rehearsal
from .kernels import MAY_HOLD_KERNELS, has_kernels
from .per_sample import apply_per_sample
from .run import Laziness, run

_PICKLE_VERSION = 1
_OVERRIDABLE = ("__call__", "forward", "get_params", "make_params", "transform")
_IMAGE_KEYWORDS = ("img", "pic", "tensor", "image")


class Transform(_torch.Module):
    """The base of every transform, in both APIs. A subclass of your own defines `forward`.

    A transform whose exact class is ours stands as a native step, and so fuses. A subclass, a
    patched object or one with hooks runs through `forward`, so that every override is honoured.
    """

    _api: ClassVar[_core.Api] = _core.Api.V1
    _is_ours: ClassVar[bool] = False
    _logs_draws: ClassVar[bool] = False
    _has_params: ClassVar[bool] = False
    """Whether the native step has `Draws` for `make_params` to give."""
    _calls_kernels: ClassVar[bool] = False
    """Whether `forward` reaches the kernels that users register."""
    _follows_from_attributes: ClassVar[bool] = True
    """False if `_step` depends on anything else, so that its result cannot be kept."""
    _methods_of: ClassVar[Any]
    _own_methods: ClassVar[Any]
    _generator: Any = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._is_ours = cls.__module__.startswith("pyflame_vision.")
        cls._methods_of = operator.attrgetter(*(n for n in _OVERRIDABLE if hasattr(cls, n)))
        cls._own_methods = (cls._methods_of(cls),)

    def _step(self) -> _core.Transform | None:
        """The whole transform as one native step, draws included; None if it runs Python code."""
        return None

    def _check(self) -> None:
        """Refuse bad arguments now, not at the first image."""
        self._step()

    def _writes_in_place(self) -> bool:
        """Called alone, it overwrites its input. In a fused run there is no input to overwrite."""
        return False

    def _is_unchanged(self) -> bool:
        cls = type(self)
        return (
            cls._is_ours
            and self.__dict__.keys().isdisjoint(_OVERRIDABLE)
            and cls._methods_of(cls) == cls._own_methods[0]
            and not self._has_hooks()
        )

    def _new_step(self) -> _core.Transform | None:
        """`_step` with its generator and its log, if running that is all that a call would do."""
        if not self._is_unchanged():
            return None
        if self._generator is None or is_rehearsing():
            step = self._step()
        else:
            with drawing_from(self._own_generator()):
                step = self._step()
            if step is not None:
                step.set_generator(self._generator)
        return None if step is None else self._logged(step)

    def _logged(self, step: _core.Transform) -> _core.Transform:
        if self._logs_draws and not is_rehearsing():
            step.set_log(self._draw_log())
        return step

    def _draw_log(self) -> _core.DrawLog:
        log: _core.DrawLog = self.__dict__.get("_log") or self.__dict__.setdefault(
            "_log", _core.DrawLog()
        )
        return log

    def _note(self, name: str, values: Sequence[float]) -> None:
        """Log a draw that was made outside a native step."""
        self._draw_log().write(name, values)

    def set_seed(self, seed: int) -> Self:
        """Give this transform a generator of its own, so that nothing else affects its draws."""
        return self.set_generator(Generator(seed))

    def set_generator(self, generator: Any) -> Self:
        """Draw from `generator`, ours or torch's. None goes back to the global one."""
        self._generator = None if generator is None else checked_source(generator)
        return self

    def get_output_shape(self, input_shape: Sequence[int]) -> tuple[int, ...]:
        """The [..., C, H, W] that this input shape gives; for a random size, one example."""
        with rehearsal():
            step = fused_step(self)
        if step is None:
            raise TypeError(
                f"[get_output_shape] {self!r} runs Python code, so its shape is unknown"
            )
        try:
            image = _core.placeholder(tuple(input_shape), _core.DType.uint8, _core.Kind.FILE)
            (result,) = _core.apply_steps([step], [image], Generator(0))
        except TypeError:
            image = _core.placeholder(tuple(input_shape), _core.DType.float32, _core.Kind.TENSOR)
            (result,) = _core.apply_steps([step], [image], Generator(0))
        result = result or image
        return (result.as_kind(_core.Kind.TENSOR) if len(result.shape) > 2 else result).shape

    def forward(self, *inputs: Any) -> Any:
        """What a call does. A subclass may override it, and then does not fuse."""
        step = self._step()
        if step is None:
            raise NotImplementedError(f"{type(self).__name__} does not define forward()")
        return run([self._logged(step)], one_sample(self, inputs))

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        """Transform an image or a sample.

        `generator=` names what this call draws from. `per_sample=True` gives each image of a batch
        its own draws.
        """
        if named:
            if self._is_ours or self._leaves_to_us(named):
                return self._call_with(*inputs, **named)
        elif call := kept(self).call or self._new_call():
            sample = inputs[0] if len(inputs) == 1 else one_sample(self, inputs)
            if not (MAY_HOLD_KERNELS[type(sample)] and self._needs_kernels(sample)):
                return run(call.steps, sample, call.laziness)
        return self._call_forward(*inputs, **named)

    def _needs_kernels(self, sample: Any) -> bool:
        """Native steps cannot call a user's kernel, so nothing fuses for a sample that has one."""
        return self._calls_kernels and has_kernels(sample)

    def _leaves_to_us(self, named: dict[str, Any]) -> bool:
        """Whether these are our keywords, and a subclass's `forward` has no use for them."""
        own = inspect.signature(self.forward).parameters
        return all(name in ("generator", "per_sample") and name not in own for name in named)

    def _own_generator(self) -> Any:
        """Worker processes each get a copy of it for every epoch, so there it is only the seed."""
        worker = _worker_info.of_process()
        if worker and self.__dict__.get("_worker_seed") != worker.seed:
            stream = _core.SampleStream(_core.draw_seed(self._generator), worker.seed, 0)
            self.__dict__.update(
                _worker_seed=worker.seed, _generator=Generator(_core.draw_seed(stream))
            )
        return self._generator

    def _new_call(self) -> WholeCall | None:
        step = self._new_step()
        return None if step is None else self._whole_call(step)

    def _whole_call(self, step: _core.Transform) -> WholeCall | None:
        """For a transform that is this one step."""
        return None if self._writes_in_place() else WholeCall([step], Laziness.KEEP)

    def _call_with(
        self, *inputs: Any, generator: Any = None, per_sample: bool = False, **named: Any
    ) -> Any:
        inputs += tuple(named.pop(name) for name in _IMAGE_KEYWORDS if name in named)
        if named:
            raise TypeError(f"[{type(self).__name__}] it takes no argument {next(iter(named))!r}")
        with drawing_from(checked_source(generator)):
            return self._each_sample(one_sample(self, inputs)) if per_sample else self(*inputs)

    def _each_sample(self, batch: Any) -> Any:
        with drawing_from(Generator(0)):  # So that v1's containers draw natively.
            step = None if self._needs_kernels(batch) else fused_step(self)
        return apply_per_sample(self, step, batch)

    def _call_forward(self, *inputs: Any, **named: Any) -> Any:
        call = _torch.module.nn.Module.__call__.__get__(self) if self._has_hooks() else self.forward
        if self._generator is None:
            return call(*inputs, **named)
        with drawing_from(self._own_generator()):
            return call(*inputs, **named)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _shown(self, *names: str, separator: str = ", ") -> str:
        """v1's usual repr: these attributes by name."""
        fields = separator.join(f"{name}={getattr(self, name)}" for name in names)
        return f"{type(self).__name__}({fields})"

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "_pickle_version": _PICKLE_VERSION}
        state.pop("_log", None)
        state.pop("_kept", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_pickle_version", _PICKLE_VERSION)
        if version != _PICKLE_VERSION:
            raise ValidationError(
                f"[{type(self).__name__}] the pickle has version {version!r}; "
                f"this release reads version {_PICKLE_VERSION}"
            )
        super().__setstate__(state)


TransformBase = Transform
"""Its name within the package, where `_core` and `v2` have a `Transform` too."""


class RandomTransform(Transform):
    """The base of the transforms that draw. `set_seed` and `generator=` say from what."""

    _logs_draws = True
    _has_params = True

    @property
    def last_draws(self) -> dict[str, list[float]]:
        """The numbers that the latest call drew, by name."""
        log = self.__dict__.get("_log")
        return {} if log is None else log.read()

    def draw_uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """For a subclass's `forward`: a number from the generator that this call draws from."""
        return _core.draw_uniform(current_source(), low, high)


class SizeTransform(Transform):
    """The base of the transforms that bring an image to their `size`."""

    size: Any

    def get_output_size(self, input_size: Sequence[int]) -> tuple[int, int]:
        """The (height, width) that an image of this (height, width) gets."""
        height, width = self.get_output_shape((3, *input_size))[-2:]
        return height, width


def fused_step(transform: object) -> _core.Transform | None:
    """Any callable as a native step, if running that step is all that calling it would do."""
    if not isinstance(transform, TransformBase):
        return None
    return kept(transform).step or transform._new_step()


def one_sample(transform: TransformBase, inputs: tuple[Any, ...]) -> Any:
    if len(inputs) == 1:
        return inputs[0]
    if not inputs or transform._api is _core.Api.V1:
        raise TypeError(f"[{type(transform).__name__}] it takes one image, got {len(inputs)}")
    return inputs
