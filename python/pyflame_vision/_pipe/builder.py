"""The signatures of the native pipe."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from .. import _core, cuda
from .._arrays import devices as _devices
from .._arrays import gpu_exchange as _gpu_exchange
from .._arrays.dtypes import DTypeLike, public_dtype, split_vector_dtype
from .._arrays.layouts import Layout, labelled
from .._arrays.results import new_tensor
from .._arrays.sharing import share
from .._frameworks import torch as _torch
from .._random import checked_source
from .._samples.lazy import LazyImage
from .._support.enums import ColorSpace
from .._support.errors import ValidationError
from .._support.typing import AnyArray
from .._tensor import Tensor
from ..transforms._engine.base import fused_step
from ..transforms._steps import arguments as parse
from ..transforms._steps.arguments import FillLike, InterpolationLike, SizeLike
from .images import ImageBatch, source_image

Values: TypeAlias = float | Sequence[float]

# OpenCV's names for the padding modes. Its "reflect" is our "symmetric", so that one is left out.
_BORDER_ALIASES = {"replicate": "edge", "reflect_101": "reflect"}


class Pipe:
    """What `pipe` gives. Each method checks its step and returns a new, longer pipe.

    Steps may come in any order. Nothing is computed until `run`, which reads the source's memory
    as it is then, so one pipe can serve a buffer that is refilled.
    """

    __module__ = "pyflame_vision"
    __slots__ = ("_like", "_native")

    def __init__(self, native: _core.Pipe, like: object) -> None:
        self._native = native
        self._like = like

    def _then(self, native: _core.Pipe) -> "Pipe":
        return Pipe(native, self._like)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that `run` gives."""
        return self._native.shape

    @property
    def dtype(self) -> DTypeLike:
        """The dtype that `run` gives."""
        return public_dtype(self._native.dtype)

    def crop(self, *region: Any) -> "Pipe":
        """Keep (top, left, height, width). A list of such regions turns one image into a batch.

        What lies outside the image is zero, unless `border` has said otherwise.
        """
        given = region[0] if len(region) == 1 else region
        given = given.tolist() if hasattr(given, "tolist") else given
        if isinstance(given, Sequence) and all(np.ndim(item) == 1 for item in given):
            return self._then(self._native.crop_each([_rect(item) for item in given]))
        return self._then(self._native.crop(_rect(given)))

    def resize(
        self, size: SizeLike, interpolation: InterpolationLike = "bilinear", antialias: bool = True
    ) -> "Pipe":
        """Resize to (height, width), or bring the shorter edge to one number."""
        sides = parse.integers("resize", "size", size)
        mode = parse.interpolation("resize", interpolation)
        return self._then(self._native.resize(sides, mode, bool(antialias)))

    def border(
        self, padding: SizeLike | str | None = None, mode: str = "constant", fill: FillLike = 0
    ) -> "Pipe":
        """Pad by one, two or four numbers, as `transforms.Pad` does.

        Without a padding, as in `border("edge")`, say what later crops find outside the image.
        """
        mode = padding if isinstance(padding, str) else mode
        how = parse.padding_mode("border", _BORDER_ALIASES.get(mode, mode))
        values = parse.fill("border", fill)
        if padding is None or isinstance(padding, str):
            return self._then(self._native.border_for_crops(how, values))
        return self._then(self._native.border(parse.padding("border", padding), how, values))

    def cvt_color(self, code: str | ColorSpace, to: str | ColorSpace | None = None) -> "Pipe":
        """Convert colours: `cvt_color("BGR2RGB")`, or `cvt_color(ColorSpace.BGR, ColorSpace.RGB)`.

        Either side is RGB, BGR, RGBA, BGRA, GRAY or HSV.
        """
        names = (str(getattr(side, "name", side)) for side in (code, to) if side is not None)
        return self._then(self._native.cvt_color("2".join(names).upper()))

    def normalize(self, mean: Values, std: Values) -> "Pipe":
        """(x - mean) / std. Integers become float32 first, and keep their scale."""
        means, stds = parse.floats("normalize", "mean", mean), parse.floats("normalize", "std", std)
        return self._then(self._native.normalize(means, stds))

    def mul(self, value: Values) -> "Pipe":
        """Multiply by one number, or one for each channel. Integers become float32 first."""
        return self._then(self._native.mul(parse.floats("mul", "value", value)))

    def add(self, value: Values) -> "Pipe":
        """Add one number, or one for each channel. Integers become float32 first."""
        return self._then(self._native.add(parse.floats("add", "value", value)))

    def sub(self, value: Values) -> "Pipe":
        """Subtract one number, or one for each channel. Integers become float32 first."""
        return self._then(self._native.sub(parse.floats("sub", "value", value)))

    def div(self, value: Values) -> "Pipe":
        """Divide by one number, or one for each channel. Integers become float32 first."""
        return self._then(self._native.div(parse.floats("div", "value", value)))

    def cast(self, dtype: DTypeLike) -> "Pipe":
        """Change the dtype. To an integer, values are truncated and wrap."""
        return self._then(self._native.cast(self._scalar_dtype("cast", dtype)))

    def saturate_cast(self, dtype: DTypeLike) -> "Pipe":
        """Change the dtype. To an integer, values are rounded to nearest and clamped."""
        return self._then(self._native.saturate_cast(self._scalar_dtype("saturate_cast", dtype)))

    def _scalar_dtype(self, op: str, dtype: DTypeLike) -> _core.DType:
        scalar, count = split_vector_dtype(dtype)
        if count and count[0] != (channels := self._native.first.channels):
            raise ValidationError(f"[{op}] {dtype!r} does not fit an image of {channels} channels")
        return scalar

    def apply(self, transform: Any, generator: object = None) -> "Pipe":
        """Add any of our transforms that fuses. A random one draws now, once for each image."""
        step = transform if isinstance(transform, _core.Transform) else fused_step(transform)
        if step is None:
            raise TypeError(
                f"[apply] {transform!r} runs Python code, so it cannot fuse; "
                "call it on the result of run()"
            )
        return self._then(self._native.apply(step, checked_source(generator)))

    def to_planar(self, layout: str = "CHW") -> "Pipe":
        """Give [C, H, W], or [N, C, H, W] for a batch."""
        if layout not in ("CHW", "NCHW"):
            raise ValidationError(f"[to_planar] layout {layout!r} is not 'CHW' or 'NCHW'")
        return self._then(self._native.to_planar())

    def run(self, out: Any = None, stream: object = None) -> AnyArray:
        """Compute the result, as the kind of array that the source was.

        `out` is filled and returned instead. It has the result's dtype, and its shape with any
        strides, or is flat and contiguous. On a GPU the work goes on `stream`, by default the
        current one; on the CPU there is only the default.
        """
        if stream is not None and self._on_gpu():
            with cuda.stream(stream):
                return self.run(out)
        if stream is not None and not (type(stream) is int and stream == 0):
            raise ValidationError(f"[run] the pipe runs on the CPU, which has no stream {stream!r}")
        if out is None:
            out = self._in_source_framework(self._native.run())
        else:
            out = _shaped(out, self.shape)
            self._native.run_into(share(out))
        return labelled(out, self._result_layout())

    def _on_gpu(self) -> bool:
        return self._native.first.device != _devices.CPU

    def _in_source_framework(self, pixels: _core.Tensor) -> Any:
        if isinstance(self._like, np.ndarray):
            return Tensor._over(pixels).numpy()
        return new_tensor(pixels, self._like)

    def _result_layout(self) -> Layout | None:
        image = self._native.first
        if len(image.shape) < 3:
            return None
        return "HWC" if image.kind in (_core.Kind.ARRAY, _core.Kind.PICTURE) else "CHW"

    def source(self, target: Literal["cpu", "cuda"] | None = None) -> str:
        """What `run` follows: on the CPU a plan, and on a GPU its launches and their kernels.

        `target="cuda"` gives the latter wherever the source is, and needs no GPU.
        """
        if target not in (None, "cpu", "cuda"):
            raise ValidationError(f"[source] target {target!r} is not 'cpu' or 'cuda'")
        if target == "cuda" or (target is None and self._on_gpu()):
            return self._native.cuda_source()
        return self._native.source()


def _rect(region: Any) -> tuple[int, int, int, int]:
    sides = parse.integers("crop", "a region's side", region)
    if len(sides) != 4:
        raise ValidationError(f"[crop] a region is (top, left, height, width), got {region!r}")
    return parse.rect("crop", *sides)


def _shaped(out: Any, shape: tuple[int, ...]) -> Any:
    """`out`, viewed in `shape` if it is flat. Refuses what sharing would have to copy."""
    if isinstance(out, np.ndarray):
        if not (out.dtype.isnative and out.flags.aligned):
            raise ValidationError("[out] out must be aligned and in native byte order")
    elif _torch.is_tensor(out):
        if out.is_neg():
            raise ValidationError("[out] out is a lazily negated view")
    elif not (isinstance(out, Tensor) or _gpu_exchange.is_on_gpu(out)):
        raise TypeError(f"[out] out must be a tensor or a NumPy array, got {type(out).__name__}")
    native = share(out)
    is_flat = native.shape == (math.prod(shape),) and native.is_contiguous()
    return (out if hasattr(out, "reshape") else Tensor(out)).reshape(shape) if is_flat else out


def pipe(source: Any, layout: Layout | None = None) -> Pipe:
    """Start a fused chain on an image, a list of images, an [N, H, W, C] array or an `ImageBatch`.

    Arrays and tensors are read as HWC, unless they are known to be CHW or `layout` says so.
    """
    if isinstance(source, ImageBatch):
        return Pipe(source._pipe(), source[0])
    if isinstance(source, list | tuple):
        native = _core.Pipe([source_image("pipe", image, layout) for image in source])
        source = source[0]
    else:
        native = _core.Pipe(source_image("pipe", source, layout))
    return Pipe(native, source._like if isinstance(source, LazyImage) else source)
