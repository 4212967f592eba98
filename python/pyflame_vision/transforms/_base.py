"""What every transform class shares: fusion on the exact class, calling and pickling."""

import inspect
import operator
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, Self

from .. import _core, _torch, _worker_info
from .._errors import ValidationError
from .._random import Generator, checked_source, drawing_from
from ._kernels import KERNELS
from ._per_sample import apply_per_sample
from ._run import Laziness, run
from ._watch import Watch

_PICKLE_VERSION = 1
_OVERRIDABLE = ("__call__", "forward", "get_params", "make_params", "transform")
_IMAGE_KEYWORDS = ("img", "pic", "tensor", "image")


class _ThreadState(threading.local):
    rehearsing = False


_thread = _ThreadState()


@contextmanager
def rehearsal() -> Iterator[None]:
    """Steps built here leave no trace: they touch no user's generator, and log no draws."""
    previous, _thread.rehearsing = _thread.rehearsing, True
    try:
        with drawing_from(Generator(0)):
            yield
    finally:
        _thread.rehearsing = previous


class WholeCall(NamedTuple):
    """All that calling a transform does is `run(steps, sample, laziness)`."""

    steps: list[_core.Transform]
    laziness: Laziness


class _Built(NamedTuple):
    """What a transform gave while its snapshots held."""

    owner: int
    snapshots: list[object]
    step: _core.Transform | None = None
    call: WholeCall | None = None


_NOTHING = _Built(0, [])


class _Kept:
    """A box, so that renewing its contents does not count as a change to the transform."""

    built = _NOTHING


class TransformBase(_torch.Module):
    """A transform whose exact class is ours can stand as a native step, and so can fuse.

    A subclass, a patched object or one with hooks runs through `forward`, so that every override
    is honoured. A step is kept only while nothing that it was built from has changed.
    """

    _api: ClassVar[_core.Api] = _core.Api.V1
    _is_ours: ClassVar[bool] = False
    _logs_draws: ClassVar[bool] = False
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

    def _logged(self, step: _core.Transform) -> _core.Transform:
        if self._logs_draws and not _thread.rehearsing:
            step.set_log(self._draw_log())
        return step

    def _draw_log(self) -> _core.DrawLog:
        log: _core.DrawLog = self.__dict__.get("_log") or self.__dict__.setdefault(
            "_log", _core.DrawLog()
        )
        return log

    def _note(self, name: str, values: Sequence[float]) -> None:
        """Log a draw that was made outside a native step."""
        self._draw_log().write({name: values})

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
        if not named and (call := _kept(self).call):
            sample = inputs[0] if len(inputs) == 1 else one_sample(self, inputs)
            return run(call.steps, sample, call.laziness)
        return self._call_anew(inputs, named)

    def _call_anew(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """A call that cannot use kept steps."""
        if named and (self._is_ours or self._leaves_to_us(named)):
            return self._call_with(*inputs, **named)
        step = None if named else self._step_when_called()
        if step is not None:
            return run([step], one_sample(self, inputs))
        return self._call_forward(*inputs, **named)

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

    def _step_when_called(self) -> _core.Transform | None:
        return None if self._writes_in_place() else fused_step(self)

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
            step = fused_step(self)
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


def fused_step(transform: object) -> _core.Transform | None:
    """Any callable as a native step, if running that step is all that calling it would do."""
    if not isinstance(transform, TransformBase):
        return None
    return _kept(transform).step or _new_step(transform)


def _kept(transform: TransformBase) -> _Built:
    if KERNELS or _thread.rehearsing or not type(transform)._is_ours:
        return _NOTHING
    kept: _Kept | None = transform.__dict__.get("_kept")
    if kept is None:  # A transform that is used only once is not worth watching.
        transform.__dict__["_kept"] = _Kept()
        return _NOTHING
    built = kept.built
    if built.owner == id(transform) and _core.snapshots_hold(built.snapshots):
        return built
    # The snapshots come first, so that they also catch another thread's edit during the build.
    watch = Watch(transform)
    built = _Built(id(transform), watch.snapshots)
    if watch.sees_all and (step := _new_step(transform)):
        built = built._replace(step=step, call=transform._whole_call(step))
    kept.built = built
    return built


def _new_step(transform: TransformBase) -> _core.Transform | None:
    if not transform._is_unchanged():
        return None
    if transform._generator is None or _thread.rehearsing:
        step = transform._step()
    else:
        with drawing_from(transform._own_generator()):
            step = transform._step()
        if step is not None:
            step.set_generator(transform._generator)
    return None if step is None else transform._logged(step)


def one_sample(transform: TransformBase, inputs: tuple[Any, ...]) -> Any:
    if len(inputs) == 1:
        return inputs[0]
    if not inputs or transform._api is _core.Api.V1:
        raise TypeError(f"[{type(transform).__name__}] it takes one image, got {len(inputs)}")
    return inputs


def publish(namespace: dict[str, Any]) -> None:
    """Name a package's classes after it, so that pickles do not depend on our file layout."""
    for name in namespace["__all__"]:
        value = namespace[name]
        if getattr(value, "__module__", "").startswith(f"{namespace['__name__']}._"):
            value.__module__ = namespace["__name__"]
