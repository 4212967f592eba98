"""What transformers' image processors make of a preprocessor_config.json."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _core
from .._hub.repository import Repository
from .._hub.settings import Settings, are_sides
from .._support.enums import InterpolationMode
from ._layouts import Layout, Padded, Patched, Stacked, Tiled

_HALVES = (0.5, 0.5, 0.5)
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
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
    *("vision_token_id", "model_input_names"),
)
_CANVASES = [[336, 672], [672, 336], [672, 672], [1008, 336], [336, 1008]]
_DETR_SIZES = ({"shortest_edge", "longest_edge"}, {"max_height", "max_width"}, {"height", "width"})


def _plain(settings: Settings, family: "Family") -> Stacked:
    settings.choice("do_pad", False)
    return _stated_geometry(settings, family)


def _convnext(settings: Settings, family: "Family") -> Stacked:
    """`size` is that of the result, which is cut from a larger image only below 384."""
    share, stated = settings.positive("crop_pct", 224 / 256), _plain(settings, family)
    if stated.resize is None:
        return stated
    if len(stated.resize) != 1:
        raise settings.error("size", "a shortest_edge")
    (side,) = stated.resize
    if stated.crop not in (None, [side, side]):
        raise settings.error("crop_size", f"the size, {side},")
    if side >= 384:
        return Stacked([side, side], None)
    if "crop_pct" in settings.nulls:
        raise settings.error("crop_pct", "a number")
    return Stacked([int(side / share)], [side, side])


def _clip(settings: Settings, family: "Family") -> Stacked:
    settings.choice("use_square_size", False)
    return _plain(settings, family)


def _detr(settings: Settings, family: "Family") -> Padded:
    settings.pass_over("format", "do_convert_annotations")  # They concern annotations alone.
    settings.choice("do_center_crop", False)
    settings.choice("default_to_square", False)
    longest = settings.integer("max_size", 1333)
    size = settings.get("size", {"shortest_edge": 800, "longest_edge": 1333})
    if type(size) is int:
        size = {"shortest_edge": size, "longest_edge": longest}
    elif are_sides(size, 2):
        size = {"height": size[0], "width": size[1]}
    size = _stated(size)
    if size.keys() not in _DETR_SIZES or not are_sides(list(size.values()), 2):
        raise settings.error("size", "both edges, a largest height and width, or a fixed size,")
    pads = _switch(settings, "do_pad", settings.flag("pad_and_return_pixel_mask", True))
    canvas = _size(settings, "pad_size", None, True)
    if canvas is not None and len(canvas) != 2:
        raise settings.error("pad_size", "a height and a width")
    resizes = _switch(settings, "do_resize", True, "resample")
    return Padded(size if resizes else None, pads, (canvas[0], canvas[1]) if canvas else None)


def _llava_next(settings: Settings, family: "Family") -> Tiled:
    settings.choice("aspect_ratio_setting", "anyres")
    canvases = settings.get("image_grid_pinpoints", _CANVASES)
    if not (isinstance(canvases, list) and canvases and all(are_sides(c, 2) for c in canvases)):
        raise settings.error("image_grid_pinpoints", "a list of heights and widths")
    if "size" in settings.nulls:
        raise settings.error("size", "a size")
    size = _size(settings, "size", family.size, False) or []
    crop = (
        None if "crop_size" in settings.nulls else _size(settings, "crop_size", family.crop, True)
    )
    return Tiled(
        [(height, width) for height, width in canvases],
        (size[0], size[-1]),
        (crop or size)[0],
        _stated_geometry(settings, family),
        _switch(settings, "do_pad", True),
    )


def _qwen2_vl(settings: Settings, family: "Family") -> Patched:
    settings.pass_over("default_to_square")  # It concerns a bare size, which is refused.
    for unused in ("do_pad", "do_center_crop"):
        settings.choice(unused, False)
    size = _stated(settings.get("size", {"shortest_edge": 56 * 56, "longest_edge": 28 * 28 * 1280}))
    for older, name in (("min_pixels", "shortest_edge"), ("max_pixels", "longest_edge")):
        if (area := settings.get(older)) is not None:
            size[name] = area
            size.pop(older, None)
    area = [size.pop(name, None) for name in ("shortest_edge", "longest_edge")]
    if size or not are_sides(area, 2):
        raise settings.error(
            "size", "the fewest and most pixels, as shortest_edge and longest_edge,"
        )
    return Patched(
        (area[0], area[1]) if _switch(settings, "do_resize", True, "resample") else None,
        settings.integer("patch_size", 14),
        settings.integer("merge_size", 2),
        settings.integer("temporal_patch_size", 2),
    )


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
    layout: Callable[[Settings, "Family"], Layout] = _plain


_BIT = Family((224,), False, crop=(224, 224), mean=_CLIP_MEAN, std=_CLIP_STD, converts_rgb=True)
FAMILIES = {
    "ViT": Family((224, 224), True, resample=2),
    "DeiT": Family((256, 256), True, crop=(224, 224)),
    "ConvNext": Family((384,), False, layout=_convnext),
    "Bit": _BIT,
    "CLIP": _BIT._replace(layout=_clip),
    "Siglip": Family((224, 224), False, converts_rgb=True),
    "Detr": Family((), False, 2, mean=_IMAGENET_MEAN, std=_IMAGENET_STD, layout=_detr),
    "LlavaNext": _BIT._replace(layout=_llava_next),
    "Qwen2VL": _BIT._replace(layout=_qwen2_vl),
}
_FAMILY_OF_MODEL = {name.lower(): name for name in FAMILIES} | {
    "resnet": "ConvNext",
    "dinov2": "Bit",
    "llava_next": "LlavaNext",
    "qwen2_vl": "Qwen2VL",
    "qwen2_5_vl": "Qwen2VL",
}
_CLASS_ENDINGS = ("ImageProcessor", "ImageProcessorFast", "FeatureExtractor")
_FAMILY_OF_CLASS = {name + ending: name for name in FAMILIES for ending in _CLASS_ENDINGS}
_FAMILY_OF_CLASS["Qwen2_5_VLImageProcessor"] = "Qwen2VL"


class Sides(dict[str, Any]):
    """A size, whose keys are attributes too, as in transformers. An absent one is None."""

    def __getattr__(self, name: str) -> Any:
        if not name.endswith(("height", "width", "_edge")):
            raise AttributeError(f"a size has no {name!r}")
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def _as_dict(sides: list[int] | tuple[int, ...]) -> dict[str, int]:
    names = ("shortest_edge",) if len(sides) == 1 else ("height", "width")
    return dict(zip(names, sides, strict=True))


class Description(NamedTuple):
    """All that a config comes to."""

    family: str
    layout: Layout
    mode: InterpolationMode
    mean: list[float]
    """For levels of 0 to 1, as is `std`."""
    std: list[float]
    converts_rgb: bool
    settings: dict[str, Any]
    """Those that programs read from a processor, with the family's defaults filled in."""
    names: frozenset[str]
    """Of all the settings that have an effect."""

    @property
    def interpolation(self) -> _core.Interpolation:
        return _core.Interpolation[self.mode.name]

    def shown(self) -> dict[str, Any]:
        return {
            k: Sides(v) if type(v) is dict else copy.deepcopy(v) if type(v) is list else v
            for k, v in self.settings.items()
        }

    def to_values(self, dtype: _core.DType) -> list[_core.Transform]:
        """The preset of weights, less its geometry."""
        library = _core.PresetLibrary.transformers
        preset = _core.classification_preset(
            [], None, self.interpolation, self.mean, self.std, True, library, False
        )
        return [preset, _core.ToDtype(_core.Api.V2, dtype, False, {})]

    def preset_arguments(self) -> dict[str, Any]:
        """Of `ImageClassification`."""
        if not isinstance(self.layout, Stacked):
            raise ValueError(
                f"a {self.family}ImageProcessor gives more than one tensor for an image, so it is "
                "no preset; use processors.ImageProcessor"
            )
        crop = self.layout.crop
        return {
            "resize_size": self.layout.resize,
            "crop_size": crop[:1] if crop and crop[0] == crop[1] else crop,
            "mean": self.mean,
            "std": self.std,
            "interpolation": self.mode,
            "library": "transformers",
            "convert_rgb": self.converts_rgb,
        }


def stored_config(repository: Repository, progress: bool) -> tuple[str, Any]:
    """The file and the config. transformers looks first inside a whole processor's config."""
    name = "processor_config.json"
    if repository.has(name, progress):
        nested = repository.json(name, progress).get("image_processor")
        if nested is not None:
            return name, nested
    name = "preprocessor_config.json"
    return name, repository.json(name, progress)


def describe(settings: Settings, model_config: Settings) -> Description:
    """The model decides a class that the file omits."""
    name = _family(settings, model_config)
    family = FAMILIES[name]
    layout, resample = family.layout(settings, family), _resample(settings, family)
    mean, std = _normalisation(settings, family)
    converts_rgb = _switch(settings, "do_convert_rgb", family.converts_rgb)
    settings.choice("data_format", "channels_first")
    settings.finish(_WITHOUT_EFFECT)
    shown = {
        **{name: value for name, value in settings.asked.items() if name.startswith("do_")},
        "image_mean": settings.per_channel("image_mean", family.mean),
        "image_std": settings.per_channel("image_std", family.std),
        "rescale_factor": settings.get("rescale_factor", 1 / 255),
        "resample": resample,
        **_shown_of(layout, settings, family),
    }
    names = frozenset(settings.asked)
    return Description(name, layout, _FILTERS[resample], mean, std, converts_rgb, shown, names)


def _shown_of(layout: Layout, settings: Settings, family: Family) -> dict[str, Any]:
    if isinstance(layout, Patched):
        fewest, most = layout.area or (None, None)
        return {
            "size": {"shortest_edge": fewest, "longest_edge": most},
            "patch_size": layout.patch,
            "merge_size": layout.merge,
            "temporal_patch_size": layout.frames,
            "model_input_names": ["pixel_values", "image_grid_thw"],
        }
    if isinstance(layout, Padded):
        return {"size": layout.size, "model_input_names": ["pixel_values", "pixel_mask"]}
    size = _size(settings, "size", family.size, family.number_is_square)
    crop = _size(settings, "crop_size", family.crop, True)
    shown: dict[str, Any] = {"size": size and _as_dict(size), "crop_size": crop and _as_dict(crop)}
    if isinstance(layout, Tiled):
        shown["image_grid_pinpoints"] = list(map(list, layout.canvases))
    return shown | {
        "model_input_names": ["pixel_values", "image_sizes"][: 1 + isinstance(layout, Tiled)]
    }


def _stated(size: Any) -> dict[str, Any]:
    """Saved sizes list every key, with nulls."""
    return {k: v for k, v in size.items() if v is not None} if isinstance(size, dict) else {}


def _switch(settings: Settings, name: str, default: bool, *needed: str) -> bool:
    """A null does not bring back the class's default: it turns a step off, or makes it fail."""
    is_on = settings.asked[name] = settings.flag(name, default) and name not in settings.nulls
    if is_on and (lacking := settings.nulls.intersection(needed)):
        raise settings.error(min(lacking), f"a value, under {name},")
    return is_on


def _family(settings: Settings, model_config: Settings) -> str:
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
    return family


def _resample(settings: Settings, family: Family) -> int:
    return int(settings.choice("resample", *dict.fromkeys([family.resample, *_FILTERS])))


def _stated_geometry(settings: Settings, family: Family) -> Stacked:
    is_square = _switch(settings, "default_to_square", family.number_is_square)
    if is_square != family.number_is_square and type(settings.get("size")) is int:
        raise settings.error("default_to_square", f"{family.number_is_square} with a bare size")
    resize = _size(settings, "size", family.size, is_square)
    crop = _size(settings, "crop_size", family.crop, True)
    crops = _switch(settings, "do_center_crop", family.crop is not None, "crop_size")
    if crops and len(crop or ()) != 2:
        raise settings.error("crop_size", "a height and a width")
    resizes = _switch(settings, "do_resize", True, "size", "resample")
    return Stacked(resize if resizes else None, crop if crops else None)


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
        stated = _stated(size)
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
    for name, values in (("image_mean", mean), ("image_std", std)):
        if len(values) not in (1, 3) or (values is std and not all(std)):
            raise settings.error(name, "one or three numbers, of which no deviation is 0,")
    factor = settings.positive("rescale_factor", 1 / 255)
    white = 255 * (factor if _switch(settings, "do_rescale", True, "rescale_factor") else 1)
    return [value / white for value in mean], [value / white for value in std]
