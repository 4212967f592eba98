"""What transformers' image processors make of a preprocessor_config.json."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._support.enums import InterpolationMode
from ._settings import Settings, are_sides

_HALVES = (0.5, 0.5, 0.5)
_CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
_CLIP_STD = (0.26862954, 0.26130258, 0.27577711)
# By Pillow's numbers. Its nearest filter is torch's "nearest-exact".
_FILTERS = {
    0: InterpolationMode.NEAREST_EXACT,
    1: InterpolationMode.LANCZOS,
    2: InterpolationMode.BILINEAR,
    3: InterpolationMode.BICUBIC,
}
_WITHOUT_EFFECT = (
    *("processor_class", "_processor_class", "_valid_processor_keys", "transformers_version"),
    *("device", "disable_grouping", "return_tensors", "pad_size", "image_seq_length"),
)


class Geometry(NamedTuple):
    """Each size is [shorter edge] or [height, width]; None leaves the step out."""

    resize: list[int] | None
    crop: list[int] | None


def _plain(settings: Settings, stated: Geometry) -> Geometry:
    return stated


def _convnext(settings: Settings, stated: Geometry) -> Geometry:
    """`size` is that of the result, which is cut from a larger image only below 384."""
    share = settings.positive("crop_pct", 224 / 256)
    if stated.resize is None:
        return stated
    if len(stated.resize) != 1:
        raise settings.error("size", "a shortest_edge")
    (side,) = stated.resize
    if stated.crop not in (None, [side, side]):
        raise settings.error("crop_size", f"the size, {side},")
    if side >= 384:
        return Geometry([side, side], None)
    if "crop_pct" in settings.nulls:
        raise settings.error("crop_pct", "a number")
    return Geometry([int(side / share)], [side, side])


def _clip(settings: Settings, stated: Geometry) -> Geometry:
    settings.choice("use_square_size", False)
    return stated


class Family(NamedTuple):
    """What a processor class supplies where the file is silent, and how it reads its sizes."""

    size: tuple[int, ...]
    """(shorter edge,) or (height, width)."""
    number_is_square: bool
    """Whether a bare number as `size` means both sides, or else the shorter."""
    resample: int = 3
    crop: tuple[int, int] | None = None
    mean: tuple[float, ...] = _HALVES
    std: tuple[float, ...] = _HALVES
    converts_rgb: bool = False
    geometry: Callable[[Settings, Geometry], Geometry] = _plain


_BIT = Family((224,), False, crop=(224, 224), mean=_CLIP_MEAN, std=_CLIP_STD, converts_rgb=True)
FAMILIES = {
    "ViT": Family((224, 224), True, resample=2),
    "DeiT": Family((256, 256), True, crop=(224, 224)),
    "ConvNext": Family((384,), False, geometry=_convnext),
    "Bit": _BIT,
    "CLIP": _BIT._replace(geometry=_clip),
    "Siglip": Family((224, 224), False, converts_rgb=True),
}
_FAMILY_OF_MODEL = {name.lower(): name for name in FAMILIES} | {
    "resnet": "ConvNext",
    "dinov2": "Bit",
}
_CLASS_ENDINGS = ("ImageProcessor", "ImageProcessorFast", "FeatureExtractor")
_FAMILY_OF_CLASS = {name + ending: name for name in FAMILIES for ending in _CLASS_ENDINGS}


def preset_arguments(settings: Settings, model_config: Settings) -> dict[str, Any]:
    """The arguments of `ImageClassification`. The model decides a class that the file omits."""
    family = _family(settings, model_config)
    resize, crop = family.geometry(settings, _stated_geometry(settings, family))
    mean, std = _normalisation(settings, family)
    arguments = {
        "resize_size": resize,
        "crop_size": crop[:1] if crop and crop[0] == crop[1] else crop,
        "mean": mean,
        "std": std,
        "interpolation": _FILTERS[_resample(settings, family)],
        "library": "transformers",
        "convert_rgb": _switch(settings, "do_convert_rgb", family.converts_rgb),
    }
    settings.choice("do_pad", False)
    settings.choice("data_format", "channels_first")
    settings.finish(_WITHOUT_EFFECT)
    return arguments


def _switch(settings: Settings, name: str, default: bool, *needed: str) -> bool:
    """A null does not bring back the class's default: it turns a step off, or makes it fail."""
    is_on = settings.flag(name, default) and name not in settings.nulls
    if is_on and (lacking := settings.nulls.intersection(needed)):
        raise settings.error(min(lacking), f"a value, under {name},")
    return is_on


def _family(settings: Settings, model_config: Settings) -> Family:
    older = settings.get("feature_extractor_type")
    name = settings.get("image_processor_type", older) or model_config.get("image_processor_type")
    kind = model_config.get("model_type")
    family = _FAMILY_OF_CLASS.get(str(name)) if name else _FAMILY_OF_MODEL.get(str(kind))
    if family is None:
        asked = repr(name) if name else f"that of the model_type {kind!r}"
        raise ValueError(
            f"the image processor is {asked}, but only those of {', '.join(FAMILIES)} can be "
            "followed"
        )
    return FAMILIES[family]


def _resample(settings: Settings, family: Family) -> int:
    return int(settings.choice("resample", *dict.fromkeys([family.resample, *_FILTERS])))


def _stated_geometry(settings: Settings, family: Family) -> Geometry:
    is_square = _switch(settings, "default_to_square", family.number_is_square)
    if is_square != family.number_is_square and type(settings.get("size")) is int:
        raise settings.error("default_to_square", f"{family.number_is_square} with a bare size")
    resize = _size(settings, "size", family.size, is_square)
    crop = _size(settings, "crop_size", family.crop, True)
    crops = _switch(settings, "do_center_crop", family.crop is not None, "crop_size")
    if crops and len(crop or ()) != 2:
        raise settings.error("crop_size", "a height and a width")
    resizes = _switch(settings, "do_resize", True, "size", "resample")
    return Geometry(resize if resizes else None, crop if crops else None)


def _size(
    settings: Settings, name: str, default: tuple[int, ...] | None, is_square: bool
) -> list[int] | None:
    size = settings.get(name)
    if size is None:
        return None if default is None else list(default)
    sides, count = size, 2
    if type(size) is int:
        count = 2 if is_square else 1
        sides = [size] * count
    elif isinstance(size, dict):
        stated = {key: side for key, side in size.items() if side is not None}
        if stated.keys() == {"height", "width"}:
            sides = [stated["height"], stated["width"]]
        elif stated.keys() == {"shortest_edge"}:
            sides, count = [stated["shortest_edge"]], 1
    if not are_sides(sides, count):
        raise settings.error(name, "a shortest_edge, or a height and a width,")
    return list(sides)


def _normalisation(settings: Settings, family: Family) -> tuple[list[float], list[float]]:
    """Mean and deviation for levels of 0..1, which stand in for any other `rescale_factor`."""
    mean = settings.per_channel("image_mean", family.mean)
    std = settings.per_channel("image_std", family.std)
    if not _switch(settings, "do_normalize", True, "image_mean", "image_std"):
        mean, std = [0.0], [1.0]
    factor = settings.positive("rescale_factor", 1 / 255)
    white = 255 * (factor if _switch(settings, "do_rescale", True, "rescale_factor") else 1)
    return [value / white for value in mean], [value / white for value in std]
