"""Every transform of pixels, with how close to torchvision's it must be, and on what."""

from dataclasses import dataclass

import numpy as np
import torch
import torchvision
from support import EXACT, noise, photo

ONE_LEVEL = (1, 1)
NEAREST_WARP = "at most 0.3% of pixels differ"
# A chain's later steps magnify a level: solarize by up to 255.
CHAIN = "at most 3% of values differ by more than two levels"


@dataclass
class Case:
    make: object
    """Given a transforms module."""
    tolerance: object = ONE_LEVEL
    apis: tuple = ("v1", "v2")
    without: tuple = ()
    """Inputs that torchvision refuses: "picture", "uint8", "float", "gray", "batch"."""
    seeds: int = 4


def _picture(mode="RGB"):
    return photo("chelsea").resize((97, 76)).convert(mode)


def _tensor():
    return torch.from_numpy(np.array(_picture())).permute(2, 0, 1)


# name: (make, what it counts as)
INPUTS = {
    "RGB picture": (_picture, {"picture"}),
    "gray picture": (lambda: _picture("L"), {"picture", "gray"}),
    "uint8": (lambda: _tensor().contiguous(), {"uint8"}),
    "uint8 noise, channels last": (lambda: noise(45, 45, 3).permute(2, 0, 1), {"uint8", "strided"}),
    "gray uint8": (lambda: _tensor()[:1].contiguous(), {"uint8", "gray"}),
    "float32": (lambda: _tensor().contiguous() / 255, {"float"}),
    "uint8 batch": (
        lambda: torch.stack([_tensor(), 255 - _tensor() // 2]).contiguous(),
        {"uint8", "batch"},
    ),
    "Image": (lambda: torchvision.tv_tensors.Image(_tensor().contiguous()), {"uint8"}),
}

V2 = ("v2",)


def mode(T, name):
    return T.InterpolationMode(name)


def function(name, *args, **options):
    return lambda T: lambda image: getattr(T.functional, name)(image, *args, **options)


CLASSES = {
    "Resize": Case(lambda T: T.Resize(40), EXACT),
    "CenterCrop": Case(lambda T: T.CenterCrop((30, 120)), EXACT),
    "Pad": Case(lambda T: T.Pad((1, 2, 3, 4), padding_mode="reflect"), EXACT),
    "RandomCrop": Case(lambda T: T.RandomCrop(32, padding=4), EXACT),
    "RandomResizedCrop": Case(lambda T: T.RandomResizedCrop(32), EXACT),
    "RandomHorizontalFlip": Case(lambda T: T.RandomHorizontalFlip(), EXACT),
    "RandomVerticalFlip": Case(lambda T: T.RandomVerticalFlip(), EXACT),
    "FiveCrop": Case(lambda T: T.FiveCrop((20, 31)), EXACT),
    "TenCrop": Case(lambda T: T.TenCrop(20, vertical_flip=True), EXACT),
    "RandomRotation": Case(lambda T: T.RandomRotation(180), NEAREST_WARP),
    "RandomRotation bilinear": Case(lambda T: T.RandomRotation(45, mode(T, "bilinear"), fill=1)),
    "RandomRotation expand": Case(lambda T: T.RandomRotation(90, expand=True), NEAREST_WARP),
    "RandomRotation center": Case(
        lambda T: T.RandomRotation(30, mode(T, "bilinear"), True, (10, 20))
    ),
    "RandomAffine": Case(lambda T: T.RandomAffine(20, (0.1, 0.2), (0.7, 1.4), 10), NEAREST_WARP),
    "RandomAffine shift": Case(lambda T: T.RandomAffine(0, (0.3, 0.3), (0.7, 1.4)), NEAREST_WARP),
    "RandomAffine bilinear": Case(
        lambda T: T.RandomAffine(
            20, (0.1, 0.2), (0.7, 1.4), (-9, 9, -5, 5), mode(T, "bilinear"), 1, (3, 4)
        )
    ),
    "RandomAffine bicubic": Case(
        lambda T: T.RandomAffine(20, interpolation=mode(T, "bicubic")), without=("uint8", "float")
    ),
    "RandomPerspective": Case(lambda T: T.RandomPerspective(p=0.8)),
    "RandomPerspective nearest": Case(
        lambda T: T.RandomPerspective(0.3, 1, mode(T, "nearest")), NEAREST_WARP
    ),
    "ElasticTransform": Case(lambda T: T.ElasticTransform((60.0, 30.0), (3.0, 2.0))),
    "ElasticTransform nearest": Case(
        lambda T: T.ElasticTransform(interpolation=mode(T, "nearest")), NEAREST_WARP
    ),
    "ColorJitter": Case(lambda T: T.ColorJitter(0.4, 0.4, 0.4, 0.1), CHAIN, seeds=8),
    "Grayscale": Case(lambda T: T.Grayscale()),
    "Grayscale 3": Case(lambda T: T.Grayscale(3)),
    "RandomGrayscale": Case(lambda T: T.RandomGrayscale(0.6)),
    "GaussianBlur": Case(lambda T: T.GaussianBlur((23, 5))),
    "RandomInvert": Case(lambda T: T.RandomInvert(), EXACT),
    "RandomPosterize": Case(lambda T: T.RandomPosterize(3), EXACT, without=("v1 float",)),
    "RandomSolarize": Case(lambda T: T.RandomSolarize(100), EXACT, without=("float",)),
    "RandomAdjustSharpness": Case(lambda T: T.RandomAdjustSharpness(1.7)),
    "RandomAutocontrast": Case(lambda T: T.RandomAutocontrast()),
    "RandomEqualize": Case(lambda T: T.RandomEqualize(), EXACT, without=("v1 float",)),
    "RandomErasing": Case(lambda T: T.RandomErasing(0.8, value=1), EXACT, without=("v1 picture",)),
    "RandomErasing noise": Case(
        lambda T: T.RandomErasing(1, value="random"), (0.01, 0.01), without=("picture", "uint8")
    ),
    "AutoAugment": Case(lambda T: T.AutoAugment(), CHAIN, without=("v1 float",), seeds=25),
    "AutoAugment cifar10": Case(
        lambda T: T.AutoAugment(T.AutoAugmentPolicy.CIFAR10), CHAIN, without=("v1 float",), seeds=25
    ),
    "AutoAugment svhn": Case(
        lambda T: T.AutoAugment(T.AutoAugmentPolicy.SVHN, fill=1),
        CHAIN,
        without=("v1 float",),
        seeds=25,
    ),
    "RandAugment": Case(lambda T: T.RandAugment(), CHAIN, without=("v1 float",), seeds=25),
    "TrivialAugmentWide": Case(
        lambda T: T.TrivialAugmentWide(interpolation=mode(T, "bilinear")),
        without=("v1 float",),
        seeds=40,
    ),
    "AugMix": Case(lambda T: T.AugMix(), CHAIN, without=("v1 float",), seeds=6),
    "AugMix narrow": Case(lambda T: T.AugMix(9, 2, 1, 0.4, False), CHAIN, without=("v1 float",)),
    "RandomApply": Case(lambda T: T.RandomApply([T.RandomCrop(20), T.RandomInvert()]), EXACT),
    "RandomChoice": Case(
        lambda T: T.RandomChoice([T.RandomCrop(20), T.Pad(2), T.Pad(3)], [3, 1, 2]), EXACT, seeds=12
    ),
    "RandomOrder": Case(
        lambda T: T.RandomOrder([T.RandomCrop(20), T.Pad(2), T.RandomInvert()]), EXACT
    ),
    "containers of callables": Case(
        lambda T: T.Compose(
            [
                T.RandomCrop(30),
                T.RandomApply(
                    [T.RandomOrder([T.RandomChoice([T.Pad(1), T.Lambda(same)]), T.RandomCrop(20)])],
                    0.8,
                ),
            ]
        ),
        EXACT,
        seeds=8,
    ),
    "Identity": Case(lambda T: T.Identity(), EXACT, V2),
    "RGB": Case(lambda T: T.RGB(), EXACT, V2),
    "RandomChannelPermutation": Case(lambda T: T.RandomChannelPermutation(), EXACT, V2),
    "RandomPhotometricDistort": Case(lambda T: T.RandomPhotometricDistort(), CHAIN, V2, seeds=8),
    "GaussianNoise": Case(lambda T: T.GaussianNoise(0.05), ONE_LEVEL, V2, ("picture", "strided")),
    "JPEG": Case(lambda T: T.JPEG((10, 90)), EXACT, V2, ("float",)),
}

FUNCTIONS = {
    **{
        f"{name} {factor}": Case(function(name, factor))
        for name in (
            "adjust_brightness",
            "adjust_contrast",
            "adjust_saturation",
            "adjust_sharpness",
        )
        for factor in (0, 0.37, 1.9)
    },
    **{
        f"adjust_hue {shift}": Case(function("adjust_hue", shift))
        for shift in (-0.5, -0.07, 0, 0.31)
    },
    "adjust_gamma": Case(function("adjust_gamma", 0.6, 1.2)),
    "autocontrast": Case(function("autocontrast")),
    "equalize": Case(function("equalize"), EXACT, without=("v1 float",)),
    "invert": Case(function("invert"), EXACT),
    "posterize": Case(function("posterize", 0), EXACT, without=("v1 float", "picture")),
    "solarize": Case(function("solarize", 0.5), EXACT),
    "rgb_to_grayscale": Case(function("rgb_to_grayscale", 3)),
    "gaussian_blur": Case(function("gaussian_blur", [7, 3])),
    "erase": Case(function("erase", 3, 40, 9, 99, torch.tensor(1)), EXACT, without=("v1 picture",)),
    "ten_crop": Case(function("ten_crop", [11, 12]), EXACT),
    **{
        f"rotate {angle} {expand}": Case(function("rotate", angle, expand=expand), NEAREST_WARP)
        for angle in (0, 45, 90, 180, -90)
        for expand in (False, True)
    },
    "affine": Case(
        lambda T: function("affine", 10, [1.5, -2], 1.1, [4, 0], mode(T, "bilinear"))(T)
    ),
    "affine half a pixel": Case(function("affine", 0, [0.5, 0.5], 1.0, 0), NEAREST_WARP),
    "perspective": Case(
        function(
            "perspective",
            [[0, 0], [40, 0], [40, 40], [0, 40]],
            [[3, 2], [38, 5], [44, 39], [1, 35]],
        )
    ),
    "permute_channels": Case(function("permute_channels", [2, 0, 1]), EXACT, V2, ("gray",)),
    "grayscale_to_rgb": Case(function("grayscale_to_rgb"), EXACT, V2),
    "jpeg": Case(function("jpeg", 30), EXACT, V2, ("float",)),
}


def same(image):
    return image
