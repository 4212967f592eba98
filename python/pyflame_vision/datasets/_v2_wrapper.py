"""A dataset whose targets v2 transforms understand."""

import copy
import functools
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from .._support.errors import ValidationError
from ._native import PictureArrayDataset
from .coco import CocoCaptions, CocoDetection
from .fakedata import FakeData
from .folder import DatasetFolder
from .voc import VOCDetection, VOCSegmentation

_OP = "wrap_dataset_for_transforms_v2"
_TRANSFORM_NAMES = ("transform", "target_transform", "transforms")


class _Recipe(NamedTuple):
    convert: Callable[..., Any] | None = None
    default_keys: tuple[str, ...] = ()
    all_keys: tuple[str, ...] = ()
    extra_keys: tuple[str, ...] = ()
    """Given only by name, so that "all" means what it does in torchvision."""


def _recipe(dataset: object) -> _Recipe:
    from . import _v2_targets  # It imports the v2 transforms.

    if isinstance(dataset, CocoCaptions | DatasetFolder | PictureArrayDataset | FakeData):
        return _Recipe()
    if isinstance(dataset, CocoDetection):
        stored = ("segmentation", "area", "iscrowd", "bbox", "category_id")
        return _Recipe(
            _v2_targets.coco_target,
            ("image_id", "boxes", "labels"),
            ("image_id", "boxes", "masks", "labels", *stored),
            ("keypoints",),
        )
    if isinstance(dataset, VOCDetection):
        return _Recipe(
            _v2_targets.voc_target, ("boxes", "labels"), ("annotation", "boxes", "labels")
        )
    if isinstance(dataset, VOCSegmentation):
        return _Recipe(_v2_targets.mask_target)
    kind = type(dataset)
    raise TypeError(
        f"[{_OP}] it does not know the targets of a {kind.__module__}.{kind.__name__}; "
        "have its __getitem__ give tv_tensors"
    )


def _chosen_keys(dataset: object, recipe: _Recipe, wanted: Any) -> tuple[str, ...]:
    if wanted is None:
        return recipe.default_keys
    if not recipe.all_keys:
        raise ValidationError(
            f"[{_OP}] target_keys is for CocoDetection and VOCDetection, "
            f"not for {type(dataset).__name__}"
        )
    if wanted == "all":
        return recipe.all_keys
    known = recipe.all_keys + recipe.extra_keys
    if not isinstance(wanted, Collection) or any(key not in known for key in wanted):
        raise ValidationError(
            f"[{_OP}] target_keys is {wanted!r}; it must be None, 'all' or a collection of "
            f"{', '.join(known)}"
        )
    return tuple(key for key in known if key in wanted)


class _Wrapper:
    """Comes before the dataset's class among the bases, and holds a copy with no transforms."""

    transforms: Any

    def __init__(self, dataset: Any, target_keys: Any) -> None:
        recipe = _recipe(dataset)
        self._target_keys = target_keys
        self._keys = _chosen_keys(dataset, recipe, target_keys)
        self._convert = recipe.convert
        self._dataset = copy.copy(dataset)
        for name in _TRANSFORM_NAMES:
            setattr(self, name, getattr(dataset, name, None))
            setattr(self._dataset, name, None)

    def _unwrapped(self) -> Any:
        dataset = copy.copy(self._dataset)
        for name in _TRANSFORM_NAMES:
            setattr(dataset, name, getattr(self, name))
        return dataset

    def __getattr__(self, name: str) -> Any:
        if name in ("_dataset", "__getitems__"):  # A subclass's batch path would skip the wrapper.
            raise AttributeError(name)
        return getattr(self._dataset, name)

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> Any:
        sample = self._dataset[index]
        if self._convert is not None:
            image, target = sample
            sample = image, self._convert(self._dataset, index, image, target, self._keys)
        return sample if self.transforms is None else self.transforms(*sample)

    def __reduce__(self) -> tuple[Any, ...]:
        return wrap_dataset_for_transforms_v2, (self._unwrapped(), self._target_keys)


@functools.cache
def _wrapped_class(base: type) -> type:
    return type(f"Wrapped{base.__name__}", (_Wrapper, base), {})


def wrap_dataset_for_transforms_v2(dataset: Any, target_keys: Collection[str] | None = None) -> Any:
    """`dataset`, with boxes, masks and points made `tv_tensors` before its transforms run.

    The result is an instance of the dataset's class. `target_keys` chooses what the target of a
    CocoDetection or a VOCDetection holds: a collection of names, or "all".
    """
    if isinstance(dataset, _Wrapper):
        dataset = dataset._unwrapped()
    _recipe(dataset)  # Refused here, since not every type can be derived from.
    base: type = type(dataset)
    return _wrapped_class(base)(dataset, target_keys)
