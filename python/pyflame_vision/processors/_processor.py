"""`ImageProcessor`."""

import copy
import functools
import itertools
import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from .. import _core
from .._arrays.dtypes import DTypeLike, native_dtype
from .._arrays.results import new_tensor
from .._arrays.sharing import to_torch
from .._hub.repository import DOWNLOAD_OPTIONS, Repository
from .._hub.settings import Settings
from .._support.errors import ValidationError
from .._support.imports import after_import
from .._support.limits import check_limit
from .._support.typing import PathLike
from ..io._decode import checked_background
from ..io._encode import write_file
from ..io._formats import allowed_formats
from ._batch import ProcessedBatch
from ._config import Description, describe, stored_config
from ._images import Reading, UnreadPicture, each_image, is_decoded, is_list, opened
from ._layouts import Patched
from ._run import for_image, processed

_OP = "ImageProcessor"
_FLOATS = (_core.DType.float32, _core.DType.float16, _core.DType.bfloat16)
_PICKLE_VERSION = 1
_OPTIONS = ("dtype", *Reading._fields)
_OWN_STATE = ("_reading", "_dtype", "_config", "_description", "_shown")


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
        self._set_options(dtype, background, apply_exif_orientation, formats)
        self._config: dict[str, Any] = {}
        self._update({**config, **settings})

    def _set_options(
        self, dtype: DTypeLike, background: Any, apply_exif_orientation: bool, formats: Any
    ) -> None:
        self._dtype, self._reading = (
            self._float_type(dtype),
            Reading(
                None if background is None else checked_background(_OP, background),
                bool(apply_exif_orientation),
                None if formats is None else tuple(allowed_formats(_OP, formats)),
            ),
        )

    def _options(self) -> dict[str, Any]:
        return self._reading._asdict() | {"dtype": self._dtype.name}

    @classmethod
    def from_pretrained(cls, name: PathLike, *, progress: bool = True, **options: Any) -> Self:
        """From a Hugging Face repository, as in "owner/name@revision", or from a folder.

        It takes transformers' `revision`, `subfolder`, `cache_dir`, `token`, `local_files_only`
        and `force_download`. Other `options` go to the constructor.
        """
        download = {key: options.pop(key) for key in DOWNLOAD_OPTIONS if key in options}
        options.pop("trust_remote_code", None)  # None is ever run.
        if not options.pop("use_fast", True) or options.pop("backend", None) == "pil":
            raise ValidationError(
                f"[{_OP}] it gives the values of transformers' default processors, so it cannot "
                'follow use_fast=False or backend="pil"'
            )
        repository = Repository.named(name, **download)
        file, config = stored_config(repository, progress)
        with repository.understanding(file):
            settings = Settings(config)
            is_named = "image_processor_type" in settings or "feature_extractor_type" in settings
            model = {} if is_named else repository.json("config.json", progress)
            family = describe(settings, Settings(model)).family
        return cls({**config, "image_processor_type": f"{family}ImageProcessor"}, **options)

    @classmethod
    def from_dict(cls, config: Mapping[str, Any], **options: Any) -> Self:
        """The constructor, under transformers' name."""
        return cls(config, **options)

    @classmethod
    def from_json_file(cls, path: PathLike) -> Self:
        """From a preprocessor_config.json of any name."""
        folder, name = os.path.split(os.path.abspath(path))
        return cls(Repository.named(folder).json(name, False))

    def save_pretrained(self, save_directory: PathLike, **to_hub: Any) -> list[str]:
        """Writes `to_dict()` there, and returns the file. transformers does a `push_to_hub`."""
        if to_hub.get("push_to_hub"):
            from transformers import ImageProcessingMixin as Base

            return list(Base.save_pretrained(self, os.fspath(save_directory), **to_hub))
        os.makedirs(save_directory, exist_ok=True)
        path = os.path.join(os.fsdecode(save_directory), "preprocessor_config.json")
        write_file(path, f"{json.dumps(self.to_dict(), indent=2, sort_keys=True)}\n".encode())
        return [path]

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
        if name in _OPTIONS:
            return self._options()[name]
        if name.startswith("post_process"):  # They work on a model's output, not on pixels.
            return getattr(self._in_transformers(), name)
        if name.startswith("_") or name not in self._config | self._shown:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self._shown[name] if name in self._shown else copy.deepcopy(self._config[name])

    def __setattr__(self, name: str, value: Any) -> None:
        settings = self._description.names if hasattr(self, "_description") else ()
        if name in _OPTIONS:
            self._set_options(**self._options() | {name: value})
        elif name.startswith("_") or (type(self) is not ImageProcessor and name not in settings):
            super().__setattr__(name, value)
        else:
            self._update(self._edits() | {name: value})

    def _in_transformers(self) -> Any:
        import transformers

        kind = getattr(transformers, f"{self._description.family}ImageProcessor")
        return kind.from_dict(self.to_dict())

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
        added = {name: value for name, value in vars(self).items() if name not in _OWN_STATE}
        state = {"version": _PICKLE_VERSION, "config": self.to_dict(), "options": self._options()}
        return state | ({"of_subclass": added} if added else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] != _PICKLE_VERSION:
            raise ValidationError(
                f"[{_OP}] the pickle has version {state['version']!r}; "
                f"this release reads version {_PICKLE_VERSION}"
            )
        ImageProcessor.__init__(self, state["config"], **state["options"])
        vars(self).update(state.get("of_subclass", {}))

    def _for_call(self, settings: Mapping[str, Any]) -> Description:
        if fixed := settings.keys() & set(Reading._fields):
            raise ValidationError(f"[{_OP}] set {min(fixed)} on the processor, not for one call")
        changes = self._edits() | {k: v for k, v in settings.items() if v is not None}
        return _described(self._merged(changes)) if changes else self._description

    def _merge_and_standardize_kwargs(self, **settings: Any) -> dict[str, Any]:
        """transformers' `Processor`s count an image's tokens from these, for vLLM."""
        return self._for_call(settings).shown()

    def get_number_of_image_patches(
        self, height: int, width: int, images_kwargs: Mapping[str, Any] | None = None
    ) -> int:
        """The rows that Qwen2-VL's gives for an image of this size, under those settings."""
        layout = self._for_call(images_kwargs or {}).layout
        if not isinstance(layout, Patched):
            raise ValidationError(f"[{_OP}] that of {self._description.family} cuts no patches")
        return math.prod(layout.target((height, width))) // layout.patch**2

    def fetch_images(self, images: Any) -> Any:
        """transformers' `Processor`s call this first. Files are opened, but not decoded."""
        indices = itertools.count()

        def fetched(source: Any) -> Any:
            if is_list(source):
                return list(map(fetched, source))
            places = [next(indices) for _ in each_image(source)]
            try:
                return (
                    source if is_decoded(source) else UnreadPicture(opened(source, self._reading))
                )
            except Exception as error:
                raise for_image(places[0], error) from error

        return fetched(images)

    def preprocess(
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
        description = self._for_call(settings)
        native = self._dtype if dtype is None else self._float_type(dtype)
        convert = _converter(return_tensors, native)
        sources = list(each_image(images))
        check_limit("max_batch_size", _OP, "the number of images", len(sources))
        batch = processed(sources, description, self._reading, layout, native, on_error)
        batch.update({name: convert(array) for name, array in batch.items()})
        return batch

    if TYPE_CHECKING:
        __call__ = preprocess
    else:

        @functools.wraps(preprocess, ("__doc__",))
        def __call__(self, *images: Any, **options: Any) -> ProcessedBatch:
            return self.preprocess(*images, **options)  # A subclass may override it.


after_import("transformers.image_processing_base", _adopt)
