"""The transforms that torchvision lacks, and users' changes to ours."""

import colorsys
import pickle
from unittest import mock

import numpy as np
import pytest
import torch
from support import (
    assert_close,
    noise,
    seeded,
    values,
)

import pyflame_vision.transforms as T
from pyflame_vision import ValidationError, lazy
from pyflame_vision.transforms import v2


def test_a_patched_class_is_honoured():
    with mock.patch.object(T.RandomCrop, "get_params", return_value=(0, 0, 2, 2)):
        assert T.Compose([T.RandomCrop(5)])(noise(1, 9, 9)).shape == (1, 2, 2)


def test_a_custom_kernel_fuses():
    triangle = T.InterpolationKernel(lambda x: 1 - x, 1)
    image = noise(3, 50, 70)
    chain = v2.Compose([v2.RandomResizedCrop(31, interpolation=triangle), v2.Resize(40, triangle)])
    want = seeded(2, v2.Compose([v2.RandomResizedCrop(31), v2.Resize(40)]), image)[0]
    assert_close(seeded(2, pickle.loads(pickle.dumps(chain)), image)[0], want, (1, 0.01))
    assert "custom kernel" in chain(lazy(image)).explain()
    with pytest.raises(ValidationError, match="weights of 'custom kernel"):
        T.Resize(9, T.InterpolationKernel(lambda x: 0, 1))(image)


def test_custom_colour_transforms_fuse():
    image = noise(3, 9, 40)
    matrix = [[0.5, 0.25, 0], [0, -1, 2]]
    chain = v2.Compose([T.ToneCurve(lambda x: 255 - x), T.MixChannels(matrix, 0.2)])
    want = np.clip(np.tensordot(matrix, 255 - values(image), 1) + 51, 0, 255)
    assert np.abs(values(chain(image)) - want).max() <= 0.5
    assert "stage 2" not in chain(lazy(image)).explain()


def test_colour_spaces():
    rgb = noise(6, 7, 3, dtype=torch.float32).numpy()
    hsv = T.ConvertColor("RGB", "HSV")(rgb)
    assert np.allclose(
        hsv, [[colorsys.rgb_to_hsv(*pixel) for pixel in row] for row in rgb], atol=1e-6
    )
    assert np.allclose(T.ConvertColor("HSV", "BGR")(hsv), rgb[..., ::-1], atol=1e-6)
    assert_close(T.ConvertColor("BGR", "GRAY")(rgb[..., ::-1]), v2.Grayscale()(rgb))
    assert T.ConvertColor("GRAY", "RGB")(rgb[..., 0]).shape == rgb.shape


def test_a_replaced_policy_is_refused_not_ignored():
    with pytest.raises(TypeError, match="policies cannot be replaced"):
        T.autoaugment.AutoAugment().policies = []
    with pytest.raises(TypeError, match="_augmentation_space"):
        type("Mine", (T.RandAugment,), {"_augmentation_space": None})
