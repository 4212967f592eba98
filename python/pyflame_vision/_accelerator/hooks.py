"""Where the accelerator enters Pillow and torchvision, and how it leaves them again."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import PIL.Image
import PIL.ImageFile

from .._samples import deferred
from .._samples.pillow import STORAGE
from .._support.imports import after_import
from . import pillow_ops, session
from .ledger import TAKEN
from .swapping import Swap, is_original
from .takeover import PathTakeover, PictureTakeover, Plan, Takeover

# A call on a small image takes microseconds, so these turn it away before any frame of ours.
_NOT_DEFERRED = "{0}.load.__class__ is not {slot}.Pending"
_AREA = "{0}._size[0] * {0}._size[1]"
_SMALL = f"{_AREA} < {deferred.FEWEST_PIXELS}"
_SMALL_TENSOR = "{{0}}.__class__ is {{slot}}.Tensor and {{0}}.numel() < {}"
_SMALL_ARRAY = "{{0}}.__class__.__name__ == 'ndarray' and {{0}}.size < {}"
_PILLOW_METHODS = {
    **dict.fromkeys(
        ("convert", "copy", "crop", "transpose"),
        f"{_NOT_DEFERRED} and ({{0}}.{STORAGE} is not None or {_SMALL})",
    ),
    **dict.fromkeys(("resize", "transform"), f"{_SMALL} and {_NOT_DEFERRED}"),
    "tobytes": f"{_AREA} < {pillow_ops.FEWEST_TO_PACK} and {_NOT_DEFERRED} and {{0}}.{STORAGE}",
}
_QUALITIES = ("brightness", "contrast", "saturation", "hue", "sharpness")
_TRANSFORMS = "torchvision.transforms"
_KERNELS = f"{_TRANSFORMS}.v2.functional"


class Hooks:
    def __init__(self) -> None:
        self._undoers: list[Callable[[], None]] = []
        self._is_on = True
        for name, unless in _PILLOW_METHODS.items():
            plan = getattr(pillow_ops, name)
            self._take("PIL.Image", f"Image.{name}", plan, PictureTakeover, unless)
        self._take_loading()
        self._when_imported("torchvision", self._take_torchvision)
        self._when_imported(f"{_TRANSFORMS}.v2", self._take_v2)

    def undo(self) -> None:
        self._is_on = False
        while self._undoers:
            self._undoers.pop()()
        deferred.settle_all()

    def _when_imported(self, module: str, take: Callable[[], None]) -> None:
        after_import(module, lambda _: take() if self._is_on else None)

    def _redirect(
        self,
        module: str,
        path: str,
        like: Callable[..., Any],
        handler_for: Callable[[Any], Any],
        unless: str = "",
    ) -> None:
        package = module.partition(".")[0]
        function: Any = sys.modules.get(module)
        for name in path.split("."):
            function = getattr(function, name, None)
        if is_original(function, package) and Swap.fits(function, like):
            swap = Swap(function)
            unless = "" if session.ledger else unless  # A report counts those calls too.
            swap.redirect(handler_for(swap.original), package == "torchvision", unless)
            self._undoers.append(swap.undo)
        else:
            session.fallen_through(f"{module}.{path}", "patched, or changed in this version", bool)

    def _take(
        self, module: str, path: str, plan: Plan, kind: type[Takeover] = Takeover, unless: str = ""
    ) -> None:
        name = f"{module}.{path}"
        self._redirect(module, path, plan, lambda theirs: kind(name, plan, theirs).call, unless)

    def _replace(self, owner: Any, name: str, ours: Any) -> None:
        theirs = vars(owner)[name]
        setattr(owner, name, ours)

        def undo() -> None:
            if vars(owner)[name] is ours:
                setattr(owner, name, theirs)

        self._undoers.append(undo)

    def _take_loading(self) -> None:
        """Not by a swap, whose extra call would show in a loop over `getpixel`."""
        theirs, loaded = PIL.ImageFile.ImageFile.load, PIL.Image.Image.load
        if not (is_original(theirs, "PIL") and is_original(loaded, "PIL")):
            return
        first_load = Takeover("PIL.ImageFile.ImageFile.load", pillow_ops.load, theirs).call

        @functools.wraps(theirs)
        def load(picture: Any) -> Any:
            if picture.tile:
                is_of_interest = session.ledger or deferred.is_worth_deferring(picture)
                return first_load(picture) if is_of_interest and self._is_on else theirs(picture)
            return theirs(picture) if getattr(picture, STORAGE) is None else loaded(picture)

        self._replace(PIL.ImageFile.ImageFile, "load", load)
        if ledger := session.ledger:
            name = "pixels of a deferred image, for Pillow"
            timed = functools.partial(ledger.timed, name, TAKEN, deferred.evaluate_picture)  # type: ignore[attr-defined]
            self._replace(deferred, "evaluate_picture", timed)

    def _take_container(self, module: str, path: str, handler: str) -> None:
        from .composing import Containers, forget_stretches

        owner: Any = getattr(sys.modules.get(module), path.partition(".")[0], None)
        like = getattr(Containers(owner, bool), handler)
        self._redirect(
            module, path, like, lambda theirs: getattr(Containers(owner, theirs), handler)
        )
        self._undoers.append(forget_stretches)

    def _take_torchvision(self) -> None:
        from . import torchvision_ops as ops

        for name in ("to_tensor", "pil_to_tensor"):
            plan, unless = getattr(ops, name), _SMALL_ARRAY.format(ops.FEWEST_TO_NORMALIZE)
            self._take(f"{_TRANSFORMS}.functional", name, plan, PictureTakeover, unless)
        for quality in _QUALITIES:
            plan = ops.adjust_picture(quality)
            self._take(f"{_TRANSFORMS}._functional_pil", f"adjust_{quality}", plan, PictureTakeover)
        on_tensors = f"{_TRANSFORMS}._functional_tensor"
        small = _SMALL_TENSOR.format(ops.FEWEST_VALUES)
        self._take(on_tensors, "resize", ops.resize_v1, unless=small)
        self._take(
            on_tensors,
            "normalize",
            ops.normalize_v1,
            unless=_SMALL_TENSOR.format(ops.FEWEST_TO_NORMALIZE),
        )
        self._take("torchvision.io.image", "decode_image", ops.decode_image, PathTakeover)
        self._take("torchvision.io.image", "decode_jpeg", ops.decode_jpeg)
        self._take("torchvision.ops.boxes", "nms", ops.nms)
        self._take_container(f"{_TRANSFORMS}.transforms", "Compose.__call__", "compose_v1")
        self._take_container(f"{_TRANSFORMS}._presets", "ImageClassification.forward", "preset")

    def _take_v2(self) -> None:
        from . import torchvision_ops as ops

        small = _SMALL_TENSOR.format(ops.FEWEST_VALUES)
        self._take(_KERNELS, "resize_image", ops.resize_image, unless=small)
        self._take(
            _KERNELS,
            "normalize_image",
            ops.normalize_image,
            unless=_SMALL_TENSOR.format(ops.FEWEST_TO_NORMALIZE),
        )
        for quality in _QUALITIES:
            self._take(_KERNELS, f"adjust_{quality}_image", ops.adjust_image(quality), unless=small)
        self._take_container(f"{_TRANSFORMS}.v2._container", "Compose.forward", "compose_v2")
