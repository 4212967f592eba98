"""What a pipe starts from."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

from .. import _core
from .._arrays.dtypes import DTypeLike
from .._arrays.layouts import MOST_CHANNELS, Layout, layout_of
from .._arrays.sharing import share
from .._core import Kind
from .._frameworks import pyflame as _pyflame
from .._samples import values as _values
from .._samples.lazy import LazyImage
from .._support.errors import ValidationError
from .._tensor import Tensor


def source_image(op: str, data: Any, layout: Layout | None) -> _core.Image:
    """One image or a stack of them, read as HWC unless it is known or said to be CHW."""
    if layout not in (None, "HWC", "CHW"):
        raise ValidationError(f"[{op}] layout {layout!r} is not 'HWC' or 'CHW'")
    if isinstance(data, LazyImage):
        return data._image
    kind = _values.kind_of_type(type(data))
    if kind is Kind.PICTURE:
        return _values.to_native(data, kind)
    if kind is Kind.MASK:
        raise TypeError(f"[{op}] a Mask holds labels, which a pipe would blend; use transforms.v2")
    pixels = _shared_pixels(op, data)
    layout = layout or ("CHW" if kind in (Kind.IMAGE, Kind.VIDEO) else layout_of(data))
    shape = pixels.shape
    if not 2 <= len(shape) <= 4:
        raise ValidationError(f"[{op}] shape {shape} is not [H, W], [H, W, C] or [N, H, W, C]")
    if layout is None and len(shape) > 2 and shape[-1] > MOST_CHANNELS:
        raise ValidationError(
            f"[{op}] read as [..., H, W, C], shape {shape} has {shape[-1]} channels; pass "
            "layout='CHW' if its channels come first, or layout='HWC' if it has that many"
        )
    return _core.Image(pixels, Kind.TENSOR if layout == "CHW" else Kind.ARRAY)


def _shared_pixels(op: str, data: Any) -> _core.Tensor:
    protocols = ("__dlpack__", "__array__", "__cuda_array_interface__")
    has_protocol = any(hasattr(data, name) for name in protocols)
    if not (has_protocol or type(data) is memoryview or _pyflame.is_tensor(data)):
        raise TypeError(
            f"[{op}] it takes an array, a tensor, a PIL image or an opened file, "
            f"got {type(data).__name__}"
        )
    return share(data)


def _channels_last(image: _core.Image) -> _core.Tensor:
    """A view, unless there are pixels to compute."""
    checked = _core.Pipe(image)
    view = (image if len(image.shape) == 2 else image.as_kind(Kind.ARRAY)).view()
    return checked.run() if view is None else view


class Image(Tensor):
    """One image as [H, W, C] or [H, W], over the memory that it was made from.

    `layout="CHW"` reads an array whose channels come first. More than four channels need a layout.
    """

    __module__ = "pyflame_vision"
    __slots__ = ()

    def __init__(self, data: Any, layout: Layout | None = None) -> None:
        image = source_image("Image", data, layout)
        if len(image.shape) > 3:
            raise ValidationError(f"[Image] shape {image.shape} is a batch; use ImageBatch")
        self._native = _channels_last(image)
        self._layout = "HWC" if self.ndim == 3 else None

    @property
    def height(self) -> int:
        """The number of rows."""
        return self.shape[0]

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.shape[1]

    @property
    def channels(self) -> int:
        """The length of the last axis, or 1 for [H, W]."""
        return self.shape[2] if self.ndim == 3 else 1


class ImageBatch(Sequence[Image]):
    """Images of one dtype and channel count, and of any sizes. Nothing is copied.

    It takes a list of images, or one [N, H, W, C] or [N, H, W] array.
    """

    __module__ = "pyflame_vision"

    def __init__(self, images: Any, layout: Layout | None = None) -> None:
        if not isinstance(images, Sequence) or isinstance(images, str | bytes | memoryview):
            images, layout = _unstacked(images, layout), "HWC"
        self._images = [Image(image, layout) for image in images]
        self._pipe()  # Refuses images that cannot share a batch.

    def _pipe(self) -> _core.Pipe:
        return _core.Pipe([_core.Image(image._native, Kind.ARRAY) for image in self._images])

    def _shared_side(self, name: str) -> int:
        sides = sorted({int(getattr(image, name)) for image in self._images})
        if len(sides) > 1:
            raise ValidationError(f"[ImageBatch] the images differ in {name}: {sides}")
        return sides[0]

    @property
    def height(self) -> int:
        """Raises if the images differ in it."""
        return self._shared_side("height")

    @property
    def width(self) -> int:
        """Raises if the images differ in it."""
        return self._shared_side("width")

    @property
    def channels(self) -> int:
        """The channel count of every image."""
        return self._images[0].channels

    @property
    def dtype(self) -> DTypeLike:
        """The dtype of every image."""
        return self._images[0].dtype

    @property
    def device(self) -> str:
        """Where the images are: "cpu", or a name such as "cuda:0"."""
        return self._images[0].device

    def __len__(self) -> int:
        return len(self._images)

    def __iter__(self) -> Iterator[Image]:
        return iter(self._images)

    @overload
    def __getitem__(self, index: int) -> Image: ...
    @overload
    def __getitem__(self, index: slice) -> "ImageBatch": ...
    def __getitem__(self, index: int | slice) -> "Image | ImageBatch":
        return ImageBatch(self._images[index]) if isinstance(index, slice) else self._images[index]

    def __repr__(self) -> str:
        return f"ImageBatch({len(self)} images, channels={self.channels}, dtype={self.dtype})"


def _unstacked(stack: Any, layout: Layout | None) -> list[Tensor]:
    if getattr(stack, "ndim", None) == 3 and layout_of(stack) is None and _is_bare(stack):
        pixels = _shared_pixels("ImageBatch", stack)
    else:
        image = source_image("ImageBatch", stack, layout)
        if len(image.shape) != 4:
            raise ValidationError(f"[ImageBatch] shape {image.shape} is one image, not a batch")
        pixels = _channels_last(image)
    return [Tensor._over(pixels.select(0, index)) for index in range(pixels.shape[0])]


def _is_bare(array: Any) -> bool:
    kind = _values.kind_of_type(type(array))
    return not isinstance(array, LazyImage) and kind in (None, Kind.TENSOR, Kind.ARRAY)
