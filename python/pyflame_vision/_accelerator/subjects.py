"""What a `Compose` is called with: one image, perhaps among boxes and labels."""

import enum
import sys
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from .. import _core
from .._frameworks import torch as _torch
from .._samples import annotations, deferred
from . import pillow_ops, session, strides, versions
from .twins import MOST_SLENDER

_UPRIGHT_BOXES = ("XYXY", "XYWH", "CXCYWH")


class Form(enum.Enum):
    PICTURE = enum.auto()
    BYTES = enum.auto()
    """A tensor of uint8."""
    FLOATS = enum.auto()


class Subject(NamedTuple):
    sample: Any
    leaves: list[Any]
    structure: Any
    """torch's description of the nest, or None for a lone image."""
    place: int
    form: Form
    boxes: list[int]
    can_move: bool
    """False with masks and the like, whose crops would have to be views of theirs."""

    @property
    def image(self) -> Any:
        return self.leaves[self.place]

    def native_image(self) -> _core.Image:
        if self.form is Form.PICTURE:
            # A comparison has only loaded pictures to try.
            is_free = session.thread.stands_aside or deferred.recipe_of(self.image)
            if not is_free and pillow_ops.must_be_copied(self.image):
                raise ValueError("copying it would cost more than fusing saves")
            return deferred.native_picture(self.image)
        is_typed = type(self.image) is not _torch.tensor_class
        kind = _core.Kind.IMAGE if is_typed else _core.Kind.TENSOR
        return _core.Image(strides.shared(self.image), kind)

    def native_boxes(self) -> list[_core.Boxes]:
        return [
            _core.Boxes(
                strides.shared(boxes),
                _core.BoxFormat[boxes.format.name],
                annotations.native_canvas("BoundingBoxes", boxes.canvas_size),
                annotations.native_clamping("BoundingBoxes", boxes.clamping_mode),
            )
            for boxes in map(self.leaves.__getitem__, self.boxes)
        ]

    def replaced(self, image: Any, others: dict[int, Any] | None = None) -> Any:
        """The sample with another image, and other leaves by their places."""
        if self.structure is None:
            return image
        changes = {self.place: image, **(others or {})}
        leaves = [changes.get(place, leaf) for place, leaf in enumerate(self.leaves)]
        return _trees().tree_unflatten(leaves, self.structure)

    def moved_boxes(self, index: int, boxes: _core.Boxes, kept: Any = ...) -> dict[int, Any]:
        torch, place = _torch.module, self.boxes[index]
        rows = torch.from_numpy(boxes.tensor().numpy()[kept])
        rows = rows.clone(memory_format=torch.contiguous_format)
        return {place: typed().wrap(rows, like=self.leaves[place], canvas_size=boxes.canvas)}

    def sanitized(self, sanitizer: Any, boxes: _core.Boxes) -> dict[int, Any] | None:
        """Its only boxes and their labels, less the bad ones. None for unusual labels."""
        torch, labels = _torch.module, sanitizer._labels_getter(self.sample)
        kept = boxes.valid(sanitizer.min_size, sanitizer.min_area).numpy()
        if labels is None:
            return self.moved_boxes(0, boxes, kept)
        if type(labels) is not torch.Tensor or labels.shape[:1] != kept.shape:
            return None
        places = (place for place, leaf in enumerate(self.leaves) if leaf is labels)
        chosen = {place: labels[torch.from_numpy(kept)] for place in places}
        return chosen | self.moved_boxes(0, boxes, kept)


def typed() -> Any:
    return sys.modules.get("torchvision.tv_tensors")


def _trees() -> Any:
    return sys.modules["torch.utils._pytree"]


def _defers(picture: Any) -> bool:
    return versions.is_pillow_tested() and not session.verifies and deferred.defers_now(picture)


def _form_of(image: Any) -> Form | str:
    torch = _torch.module
    if isinstance(image, PIL.Image.Image):
        if not type(image).__module__.startswith("PIL."):
            return "a subclass of Pillow's image"
        if getattr(image, "tile", None) and not _defers(image):
            return "a file that Pillow has yet to decode"  # Its errors come after the draws.
        reason = pillow_ops.why_not_ours(image) or strides.why_torch_must_run()
        form, (width, height) = Form.PICTURE, image.size
    elif type(image) is torch.Tensor or type(image) is getattr(typed(), "Image", None):
        with torch._C.DisableTorchFunctionSubclass():
            if reason := strides.why_not_plain(image):
                return reason
            if image.dtype is not torch.uint8 or image.ndim != 3 or image.shape[0] != 3:
                return "a tensor that is not one RGB image of uint8"
            form, (_, height, width) = Form.BYTES, image.shape
    else:
        return f"a {type(image).__name__}"
    if min(height, width) < 2 or max(height, width) > MOST_SLENDER * min(height, width):
        return reason or "a very slender image"
    return reason or form


def _are_plain_boxes(boxes: Any) -> bool:
    torch = _torch.module
    with torch._C.DisableTorchFunctionSubclass():
        return (
            type(boxes) is typed().BoundingBoxes
            and boxes.dtype is torch.float32
            and boxes.format.name in _UPRIGHT_BOXES
            and hasattr(boxes, "clamping_mode")
            and boxes.is_contiguous()
            and boxes.numel() > 0
            and not strides.why_not_plain(boxes)
        )


def subject_of(sample: Any, may_nest: bool) -> Subject | str:
    """A string says why no run can take it."""
    if not may_nest or not isinstance(sample, tuple | list | dict):
        form = _form_of(sample)
        return form if isinstance(form, str) else Subject(sample, [sample], None, 0, form, [], True)
    leaves, structure = _trees().tree_flatten(sample)
    kinds = typed()
    image_types = (PIL.Image.Image, kinds.Image, kinds.Video, np.ndarray)
    places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, image_types)]
    if len(places) != 1:
        return "a sample without exactly one picture or tv_tensors.Image"
    form = _form_of(leaves[places[0]])
    if isinstance(form, str):
        return form
    others = [
        p for p, leaf in enumerate(leaves) if isinstance(leaf, kinds.TVTensor) and p != places[0]
    ]
    if not all(type(leaves[p]).__module__.startswith(kinds.__name__) for p in others):
        return "a subclass of a tv_tensor"
    can_move = all(_are_plain_boxes(leaves[place]) for place in others)
    return Subject(sample, leaves, structure, places[0], form, others if can_move else [], can_move)
