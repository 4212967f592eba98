"""`ImageProcessor`."""

import copy
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Self

from .. import _core
from .._arrays.dtypes import DTypeLike, native_dtype
from .._arrays.results import new_tensor
from .._arrays.sharing import to_torch
from .._hub.repository import Repository
from .._hub.settings import Settings
from .._samples.recipes import applied
from .._support.errors import DecodeError, ValidationError
from .._support.exhaustion import is_out_of_resources
from .._support.imports import after_import
from .._support.limits import check_limit
from .._support.typing import PathLike
from ..io._decode import checked_background
from ..io._formats import allowed_formats
from ._batch import ProcessedBatch
from ._config import Description, describe, stored_config
from ._images import Reading, UnreadPicture, each_image, is_decoded, opened
from ._layouts import Pixels

_OP = "ImageProcessor"
_API = _core.Api.V2
_FLOATS = (_core.DType.float32, _core.DType.float16, _core.DType.bfloat16)
_FROM_FLOAT_LEVELS = _core.Normalize(_API, [0.0], [255.0])
_PICKLE_VERSION = 1


class _Slot:
    """Holds the place of transformers' base class, which its `Processor`s insist on."""


class _InTransformers(_Slot): ...


def _adopt(module: Any) -> None:
    _InTransformers.__bases__ = (module.ImageProcessingMixin,)


def _described(config: Mapping[str, Any]) -> Description:
    try:
        return describe(Settings(config), Settings({}))
    except (ValueError, TypeError) as error:
        raise ValidationError(f"[{_OP}] {error}") from None


def _for_image(index: int, error: Exception) -> Exception:
    """The same kind of error, which says which image it is about."""
    if is_out_of_resources(error):
        raise error
    text = f"[{_OP}] image {index} of the batch: {error}"
    if isinstance(error, OSError) and error.errno is not None:
        named: Exception = OSError(error.errno, f"image {index}: {error.strerror}", error.filename)
    elif isinstance(error, TypeError):
        named = TypeError(text)
    else:  # Pillow's errors for a bad file are of many types.
        is_value = isinstance(error, ValidationError) and not isinstance(error, DecodeError)
        named = ValidationError(text) if is_value else DecodeError(text)
    vars(named)["index"] = index
    return named


def _converter(return_tensors: Any, dtype: _core.DType) -> Callable[[_core.Tensor], Any]:
    name = getattr(return_tensors, "value", return_tensors)
    if name == "np" and dtype is _core.DType.bfloat16:
        raise ValidationError(f'[{_OP}] NumPy has no bfloat16; use return_tensors="pt"')
    converters: dict[Any, Any] = {None: new_tensor, "pt": to_torch, "np": _core.Tensor.numpy}
    if name not in converters:
        raise ValidationError(f"[{_OP}] return_tensors is {name!r}; it must be 'pt', 'np' or None")
    return converters[name]  # type: ignore[no-any-return]


class ImageProcessor(_InTransformers):
    """What one of transformers' image processors gives, from bytes, paths or images.

    `config` is the content of a preprocessor_config.json, and `settings` override it. They are
    attributes too. Transparent pixels are laid on `background`; None drops alpha instead. Files
    are turned upright unless `apply_exif_orientation` is False, and `formats` limits their types.
    """

    def __init__(
        self,
        config: Mapping[str, Any],
        *,
        dtype: DTypeLike = "float32",
        background: Iterable[int] | None = (255, 255, 255),
        apply_exif_orientation: bool = True,
        formats: Iterable[str] | None = None,
        **settings: Any,
    ) -> None:
        self._reading = Reading(
            None if background is None else checked_background(_OP, background),
            bool(apply_exif_orientation),
            None if formats is None else tuple(allowed_formats(_OP, formats)),
        )
        self._dtype = self._float_type(dtype)
        self._config: dict[str, Any] = {}
        self._update({**config, **settings})

    @classmethod
    def from_pretrained(cls, name: PathLike, *, progress: bool = True, **options: Any) -> Self:
        """From a Hugging Face repository, as in "owner/name@revision", or from a folder."""
        repository = Repository.named(name)
        file, config = stored_config(repository, progress)
        with repository.understanding(file):
            settings = Settings(config)
            is_named = "image_processor_type" in settings or "feature_extractor_type" in settings
            model = {} if is_named else repository.json("config.json", progress)
            family = describe(settings, Settings(model)).family
        return cls({**config, "image_processor_type": f"{family}ImageProcessor"}, **options)

    @staticmethod
    def _float_type(dtype: DTypeLike) -> _core.DType:
        if (native := native_dtype(dtype)) not in _FLOATS:
            raise ValidationError(
                f"[{_OP}] dtype is {native.name}; it must be float32, float16 or bfloat16"
            )
        return native

    def _merged(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        try:
            # Tuples, enums and transformers' sizes become what a file would hold.
            changes: dict[str, Any] = json.loads(json.dumps(settings, default=dict))
        except (TypeError, ValueError):
            raise ValidationError(f"[{_OP}] {settings!r} holds more than JSON can") from None
        # Qwen2-VL's older names for the size win over it, so they must not outlive it.
        outdated = ("min_pixels", "max_pixels") if "size" in changes else ()
        return {k: v for k, v in self._config.items() if k not in outdated} | changes

    def _update(self, settings: Mapping[str, Any]) -> None:
        config = self._merged(settings)
        self._description, self._config = _described(config), config
        self._shown = self._description.shown()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._config | self._shown:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self._shown[name] if name in self._shown else copy.deepcopy(self._config[name])

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            self._update(self._edits() | {name: value})

    def _edits(self) -> dict[str, Any]:
        """Of the lists and dicts that were handed out, as in `processor.size["height"] = 64`."""
        fresh = self._description.shown()
        return {name: value for name, value in self._shown.items() if value != fresh[name]}

    def to_dict(self) -> dict[str, Any]:
        """The config, which transformers reads too."""
        return self._merged(self._edits())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.to_dict()})"

    def __getstate__(self) -> dict[str, Any]:
        options = self._reading._asdict() | {"dtype": self._dtype.name}
        return {"version": _PICKLE_VERSION, "config": self.to_dict(), "options": options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] != _PICKLE_VERSION:
            raise ValidationError(
                f"[{_OP}] the pickle has version {state['version']!r}; "
                f"this release reads version {_PICKLE_VERSION}"
            )
        ImageProcessor.__init__(self, state["config"], **state["options"])

    def fetch_images(self, images: Any) -> Any:
        """transformers' `Processor`s call this first. Files are opened, but not decoded."""
        indices = iter(range(sum(1 for _ in each_image(images))))

        def fetched(source: Any) -> Any:
            if isinstance(source, list | tuple):
                return list(map(fetched, source))
            *_, index = (next(indices) for _ in each_image(source))
            try:
                return (
                    source if is_decoded(source) else UnreadPicture(opened(source, self._reading))
                )
            except Exception as error:
                raise _for_image(index, error) from error

        return fetched(images)

    def __call__(
        self,
        images: Any,
        *,
        return_tensors: Any = None,
        dtype: DTypeLike = None,
        on_error: Literal["raise", "skip"] = "raise",
        input_data_format: Any = None,
        **settings: Any,
    ) -> ProcessedBatch:
        """Bytes, paths, open files, PIL images, arrays or tensors, alone or in a list.

        `return_tensors` is "pt" or "np". The error for a bad image has its `index`; with
        `on_error="skip"` the batch goes on without it, and lists it in `errors`.
        """
        if on_error not in ("raise", "skip"):
            raise ValidationError(f"[{_OP}] on_error is {on_error!r}; it must be 'raise' or 'skip'")
        layout = getattr(input_data_format, "value", input_data_format)
        if layout not in (None, "channels_first", "channels_last"):
            raise ValidationError(f"[{_OP}] input_data_format {layout!r} is not known")
        changes = self._edits() | {k: v for k, v in settings.items() if v is not None}
        description = _described(self._merged(changes)) if changes else self._description
        native = self._dtype if dtype is None else self._float_type(dtype)
        convert = _converter(return_tensors, native)
        sources = list(each_image(images))
        check_limit("max_batch_size", _OP, "the number of images", len(sources))
        errors: dict[int, Exception] = {}

        def fail(index: int, error: Exception) -> None:
            errors[index] = _for_image(index, error)
            if on_error == "raise":
                raise errors[index] from error

        ready: dict[int, tuple[_core.Image, tuple[int, int]]] = {}
        for index, source in enumerate(sources):
            try:
                image = opened(source, self._reading, layout)
                ready[index] = (image, description.layout.target(image.size))
            except Exception as error:
                fail(index, error)
        # A file may prove bad only as it is decoded. The batch is then laid out again without it.
        while True:
            kept = list(ready)
            arrays, failures = _computed(description, list(ready.values()), native)
            if not failures:
                arrays = {name: convert(array) for name, array in arrays.items()}
                return ProcessedBatch(arrays, kept, dict(sorted(errors.items())))
            for place, failure in failures.items():
                fail(kept[place], failure)
                del ready[kept[place]]

    preprocess = __call__


def _computed(
    description: Description, ready: list[tuple[_core.Image, tuple[int, int]]], dtype: _core.DType
) -> tuple[dict[str, _core.Tensor], dict[int, Any]]:
    images = [image for image, _ in ready]
    pixels = Pixels(description.interpolation, description.to_values(dtype), dtype)
    sizes: list[Any] = [image.size for image in images]
    arrays, branches = description.layout.place(sizes, [target for _, target in ready], pixels)
    # The values expect floats of 0 to 1 where bytes would be 0 to 255. A resize is linear.
    images = [
        applied(_FROM_FLOAT_LEVELS, x) if x.dtype is _core.DType.float32 else x for x in images
    ]
    return arrays, _core.follow_branches(images, branches)


after_import("transformers.image_processing_base", _adopt)
