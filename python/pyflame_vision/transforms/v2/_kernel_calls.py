"""The functionals that each built-in class stands for, so that registered kernels reach it."""

from collections.abc import Iterator, Mapping
from typing import Any

from .._kernels import Kernel, options_of
from . import functional

_FUNCTIONALS = {
    "CenterCrop": "center_crop",
    "ConvertImageDtype": "to_dtype",
    "ElasticTransform": "elastic",
    "FiveCrop": "five_crop",
    "GaussianBlur": "gaussian_blur",
    "GaussianNoise": "gaussian_noise",
    "Grayscale": "rgb_to_grayscale",
    "JPEG": "jpeg",
    "Normalize": "normalize",
    "Pad": "pad",
    "RGB": "grayscale_to_rgb",
    "RandomAdjustSharpness": "adjust_sharpness",
    "RandomAffine": "affine",
    "RandomAutocontrast": "autocontrast",
    "RandomChannelPermutation": "permute_channels",
    "RandomEqualize": "equalize",
    "RandomErasing": "erase",
    "RandomGrayscale": "rgb_to_grayscale",
    "RandomHorizontalFlip": "horizontal_flip",
    "RandomInvert": "invert",
    "RandomPerspective": "perspective",
    "RandomPosterize": "posterize",
    "RandomResize": "resize",
    "RandomResizedCrop": "resized_crop",
    "RandomRotation": "rotate",
    "RandomShortestSize": "resize",
    "RandomSolarize": "solarize",
    "RandomVerticalFlip": "vertical_flip",
    "RandomZoomOut": "pad",
    "Resize": "resize",
    "ScaleJitter": "resize",
    "TenCrop": "ten_crop",
    "ToDtype": "to_dtype",
}
_ADJUSTED = ("brightness", "contrast", "saturation", "hue")


def _adjustments(order: Any, params: dict[str, Any]) -> list[str]:
    names = [_ADJUSTED[index] for index in order]
    return [f"adjust_{name}" for name in names if params[f"{name}_factor"] is not None]


def _names_for(name: str, params: dict[str, Any]) -> list[str]:
    match name:
        case "RandomCrop":
            return [part for part in ("pad", "crop") if params[f"needs_{part}"]]
        case "RandomIoUCrop":
            return ["crop"] if params else []
        case "Letterbox":
            return ["resize", "pad"]
        case "ColorJitter":
            return _adjustments(params["fn_idx"], params)
        case "RandomPhotometricDistort":
            names = _adjustments(
                (0, 1, 2, 3) if params["contrast_before"] else (0, 2, 3, 1), params
            )
            return names + ["permute_channels"] * (params["channel_permutation"] is not None)
    return [_FUNCTIONALS[name]] if name in _FUNCTIONALS else []


def calls_of(
    transform: Any, params: dict[str, Any], cls: type
) -> Iterator[tuple[Kernel, dict[str, Any]]]:
    """Each functional with its arguments: the draws and attributes that have the same names."""
    name = next(base.__name__ for base in type(transform).__mro__ if vars(base).get("_is_ours"))
    known = {**vars(transform), **params}
    known.setdefault("output_size", known.get("size"))
    known.setdefault("num_output_channels", known.get("num_input_channels"))
    known.setdefault("permutation", known.get("channel_permutation"))
    if name in ("RandomShortestSize", "RandomResize"):
        del known["max_size"]
    if name == "ConvertImageDtype":
        known["scale"] = True
    for key in ("fill", "dtype"):
        if isinstance(by_type := known.get(key), Mapping):
            known[key] = by_type.get(cls, by_type.get("others"))
    if name == "ToDtype" and (known["dtype"] is None or not isinstance(transform.dtype, Mapping)):
        return
    for functional_name in _names_for(name, params):
        function = getattr(functional, functional_name)
        yield (
            function,
            {
                option.name: known.get(option.name)
                for option in options_of(function)
                if option.name in known or option.default is option.empty
            },
        )
