"""Compiling, saving and running wafer programs."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .. import _core, ops
from .._arrays.dtypes import DTypeLike, native_dtype
from .._arrays.layouts import is_guessed_channels_first
from .._arrays.plain import in_framework_of
from .._random import current_source
from .._samples import values as _values
from .._samples.lazy import LazyImage
from .._samples.leaves import native_image
from .._support.errors import ValidationError
from ..ops._base import choice, shape_of
from ..transforms._json import whole_step
from ..transforms._steps import arguments as parse
from ._report import Report, report_of

Arch = Literal["wse2", "wse3"]

_OP = "cerebras"
_MEMORY = 34 * 1024
_EXECUTORS = dict(_core.WaferExecutor.__members__)
_WaferOp = ops.GridSample | ops.RoIAlign | ops.NMS
_log = logging.getLogger("pyflame_vision.cerebras")


class Run(NamedTuple):
    """What ran a call, its layout, and what the interpreter counted (None under the SDK)."""

    executor: str
    report: Report
    operations_per_pe: int | None
    wavelets_per_link: int | None
    scalar_operations_per_pe: int | None = None
    vector_operations_per_pe: int | None = None
    vector_starts_per_pe: int | None = None


Run.__module__ = "pyflame_vision.cerebras"


class Program:
    """What `compile` gives. Sizes, draws and the order of steps are data, not code."""

    __module__ = "pyflame_vision.cerebras"

    def __init__(self, native: _core.WaferProgram, work: _core.Transform | _WaferOp) -> None:
        self._native = native
        self._work = work
        self._last_run: Run | None = None

    @property
    def report(self) -> Report:
        """The layout for the shape that it was compiled for, and one draw."""
        return report_of(self._native.report)

    @property
    def sources(self) -> dict[str, str]:
        """The text of layout.csl, pe.csl, compile.sh and run.py."""
        return self._native.sources()

    @property
    def last_run(self) -> Run | None:
        """The latest call of `run`: whether the SDK or the interpreter ran it, and its layout."""
        return self._last_run

    def save(self, folder: str | os.PathLike[str], *inputs: Any, seed: int = 0) -> None:
        """Write the sources, `manifest.json` and a job, so that the folder runs without us.

        A pipeline's job has the tables of the draw that `seed` gives. An op has a job only if its
        two `inputs` are given here, and they are stored in it.
        """
        path = os.fsdecode(folder)
        if not inputs:
            self._native.save(path, _seed(seed))
        elif isinstance(self._work, _core.Transform):
            raise TypeError(f"[{_OP}] a pipeline is saved without its input; run.py takes that")
        else:
            self._native.save_call(path, *_native_pair(self._work, inputs))

    def run(
        self,
        *inputs: Any,
        executor: Literal["auto", "interpreter", "sdk"] = "auto",
        schedule: int = 0,
        starve: bool = False,
    ) -> Any:
        """What the pipeline or op gives for these inputs, with its draws, computed by the PEs.

        "auto" uses the SDK if `cslc` is on the path, and else our interpreter; it logs which, and
        `last_run` holds it. `schedule` seeds the order in which the interpreter runs tasks, and
        with `starve` some wait as long as they can.
        """
        chosen = choice(_OP, "executor", executor, _EXECUTORS)
        how = _core.WaferRunOptions(chosen, _seed(schedule), bool(starve))
        if isinstance(self._work, _core.Transform):
            result, value = self._run_pipeline(self._work, inputs, how)
        else:
            result = self._native.run_call(*_native_pair(self._work, inputs), how)
            value = in_framework_of(inputs[0], result.values)
        name = result.executor.name
        if self._last_run is None and name == "interpreter" and executor == "auto":
            _log.warning("cslc is not on the PATH, so the wafer program ran in the interpreter")
        else:
            _log.info("the wafer program ran in the %s", name)
        counts = map((result.counters or {}).get, Run._fields[2:])
        self._last_run = Run(name, report_of(result.report), *counts)
        return value

    def _run_pipeline(
        self, step: _core.Transform, inputs: tuple[Any, ...], how: _core.WaferRunOptions
    ) -> tuple[_core.WaferResult, Any]:
        if len(inputs) != 1:
            raise TypeError(f"[{_OP}] a pipeline takes one image or batch, got {len(inputs)}")
        (given,) = inputs
        image = native_image(_OP, given)
        drawn = _core.apply_steps([step], [image], current_source())[0] or image
        like: Any = given._like if isinstance(given, LazyImage) else given
        is_converted = image.kind is _core.Kind.ARRAY and drawn.kind is not image.kind
        if is_converted and is_guessed_channels_first(like):
            raise ValidationError(
                f"[{_OP}] an array of shape {given.shape} is [C, H, W] to most steps, but "
                "[H, W, C] to ToTensor and its kin; say which with pyflame_vision.with_layout"
            )
        result = self._native.run_drawn(image, drawn, how)
        pixels = result.values
        if _values.as_stored(drawn, like) is not drawn and len(pixels.shape) == len(image.shape):
            pixels = pixels.move_axis(-1, -3).clone()
        return result, _values.present(pixels, drawn.kind, drawn.mode, like)

    def __repr__(self) -> str:
        report = self.report
        return f"Program(arch={report.arch!r}, grid={report.grid}, rectangle={report.rectangle})"

    def __reduce__(self) -> Any:
        raise TypeError(f"[{_OP}] a Program cannot be pickled; pickle its pipeline, or save it")


def _seed(value: Any) -> int:
    seed = parse.integer(_OP, "a seed", value)
    if seed < 0:
        raise ValidationError(f"[{_OP}] a seed cannot be negative, got {seed}")
    return seed


def _native_pair(op: _WaferOp, inputs: tuple[Any, ...]) -> tuple[_core.Tensor, _core.Tensor]:
    if len(inputs) != 2:
        raise TypeError(f"[{_OP}] {type(op).__name__} takes two inputs, got {len(inputs)}")
    return op._native_inputs(*inputs)


def _options(
    arch: Any,
    memory: Any,
    grid: Any = None,
    fabric: Any = None,
    exchange: Any = True,
    picture: Any = None,
) -> _core.WaferOptions:
    def sides(value: Any) -> tuple[int, int] | None:
        return None if value is None else parse.size_pair(_OP, value)

    return _core.WaferOptions(
        str(arch),
        sides(grid),
        sides(fabric),
        parse.integer(_OP, "memory", memory),
        bool(exchange),
        None if picture is None else bool(picture),
    )


def compile(
    pipeline: Any,
    input_shape: Sequence[int],
    arch: Arch = "wse3",
    *,
    dtype: DTypeLike = "uint8",
    grid: tuple[int, int] | None = None,
    fabric: tuple[int, int] | None = None,
    memory: int = _MEMORY,
    halo_exchange: bool = True,
    picture: bool | None = None,
) -> Program:
    """A wafer program for a transform, or for an `ops.GridSample`, `ops.RoIAlign` or `ops.NMS`.

    `input_shape` is [..., C, H, W], or that of an op's first input. `grid` is the (rows, columns)
    of PEs that share one image: by default one for each tile, and fewer take turns. A batch gets as
    many copies of the grid as `fabric` holds. Each PE has `memory` bytes of data, or as many as
    its code is estimated to leave, if that is fewer. Without `halo_exchange`, the host sends
    overlapping tiles. With `picture`, a saved job follows Pillow's rules instead of those for
    tensors, as it does anyway if the pipeline takes no tensor.
    """
    options = _options(arch, memory, grid, fabric, halo_exchange, picture)
    shape = shape_of(_OP, input_shape)
    if isinstance(pipeline, _WaferOp):
        return Program(_core.compile_op_for_wafer(pipeline._rule(), shape, options), pipeline)
    if not callable(pipeline) or str(pipeline.__module__).startswith(ops.__name__):
        raise TypeError(
            f"[{_OP}] it takes a transform, or an ops.GridSample, ops.RoIAlign or ops.NMS; "
            f"got {getattr(pipeline, '__name__', type(pipeline).__name__)}"
        )
    step = whole_step(_OP, "a wafer cannot run", pipeline)
    return Program(_core.compile_for_wafer(step, shape, options, native_dtype(dtype)), step)


def optimal_layout(
    height: int,
    width: int,
    channels: int = 3,
    *,
    halo: int = 0,
    arch: Arch = "wse3",
    memory: int = _MEMORY,
) -> Report:
    """The fewest PEs that hold an image at once, where its filters reach `halo` pixels each way."""
    size = parse.size_pair(_OP, (height, width))
    counts = parse.integer(_OP, "channels", channels), parse.integer(_OP, "halo", halo)
    return report_of(_core.optimal_layout(size, *counts, _options(arch, memory)))


def sdk_path() -> Path | None:
    """Where `cslc` is, if it is on the path."""
    path = _core.cslc_path()
    return None if path is None else Path(path)


def compilations() -> int:
    """How often this process has compiled a program, with `cslc` or for the interpreter."""
    return _core.wafer_compilations()
