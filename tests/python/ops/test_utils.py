"""Grids, files and drawing, against torchvision."""

import io

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.utils
from support import assert_close, noise, run_python

from pyflame_vision import Tensor, ValidationError, utils

FLOATS = noise(5, 3, 7, 9, dtype=torch.float32) * 3 - 1
BOXES = torch.tensor([[2.7, 3.2, 40, 30], [-5, 10, 20, 70], [30, 30, 30, 45]])
ROTATED = torch.tensor([[5, 20, 41, 3, 50, 22, 14, 39], [8, 8, 8, 43, 30, 43, 30, 8]])
POINTS = noise(2, 4, 2, dtype=torch.float32) * 50
MASKS = noise(3, 48, 56) > 180
each_dtype = pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float16], ids=str)


def assert_as_torchvision(name, image, *args, **options):
    def ours(value):
        if isinstance(value, list) and torch.is_tensor(value[0]):
            return [Tensor(item) for item in value]
        return Tensor(value) if torch.is_tensor(value) else value

    want = getattr(torchvision.utils, name)(image, *args, **options)
    function = getattr(utils, name)
    assert_close(function(image, *args, **options), want)
    assert_close(function(*map(ours, (image, *args)), **options).torch(), want)


@pytest.mark.parametrize(
    "images",
    [FLOATS, FLOATS[:, :1], FLOATS[:1], FLOATS[0], FLOATS[0, 0], list(FLOATS), FLOATS.double().mT],
    ids=["batch", "grey", "one", "image", "plane", "list", "strided"],
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nrow": 2, "padding": 0, "pad_value": 0.5},
        {"nrow": 3, "padding": 5, "normalize": True},
        {"normalize": True, "scale_each": True},
        {"normalize": True, "value_range": (-0.3, 1.1)},
    ],
    ids=str,
)
def test_make_grid(images, options):
    assert_as_torchvision("make_grid", images, **options)


def test_grids_of_integers_arrays_and_network_outputs():
    images = noise(3, 4, 5, 6)
    assert_as_torchvision("make_grid", images, pad_value=255)
    want = torchvision.utils.make_grid(images).permute(1, 2, 0)
    assert np.array_equal(utils.make_grid(images.permute(0, 2, 3, 1).numpy()), want)
    assert utils.make_grid(FLOATS.clone().requires_grad_()).equal(utils.make_grid(FLOATS))


def test_save_image(tmp_path):
    ties = torch.arange(-2, 258, 0.5).div(255).view(2, 1, 13, 20)
    for images in (FLOATS, ties, FLOATS[0, 0]):
        theirs, ours = io.BytesIO(), io.BytesIO()
        torchvision.utils.save_image(images, theirs, "png", nrow=2)
        utils.save_image(images, ours, "png", nrow=2)
        utils.save_image(images, tmp_path / "grid.PNG", nrow=2)
        assert theirs.getvalue() == ours.getvalue() == (tmp_path / "grid.PNG").read_bytes()
    (tmp_path / "link.png").symlink_to("grid.PNG")
    utils.save_image(noise(3, 4, 5), tmp_path / "link.png")
    assert np.array_equal(PIL.Image.open(tmp_path / "grid.PNG"), noise(3, 4, 5).permute(1, 2, 0))


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "grid.jpg"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match="RGBA"):
        utils.save_image(noise(4, 5, 5), path)
    with pytest.raises(ValidationError, match="no format"):
        utils.save_image(FLOATS, tmp_path / "grid.txt")
    with pytest.raises(FileNotFoundError, match=r"absent/grid\.png"):
        utils.save_image(FLOATS, tmp_path / "absent" / "grid.png")
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


@each_dtype
@pytest.mark.parametrize("boxes", [BOXES, ROTATED], ids=["upright", "rotated"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"colors": "red", "fill": True, "width": 3},
        {"colors": ["#00ff80", (1, 2, 3), "blue"], "label_colors": "white"},
        {"fill_labels": True},
        {"fill_labels": True, "label_background_colors": (250, 240, 0), "fill": True},
    ],
    ids=str,
)
def test_boxes(dtype, boxes, options):
    labels = ["cat", "dog", "emu"][: len(boxes)]
    image = noise(3 if options else 1, 48, 56, dtype=dtype)
    assert_as_torchvision("draw_bounding_boxes", image, boxes, labels, **options)


@each_dtype
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"colors": "red", "radius": 4, "connectivity": [(0, 1), (1, 3)], "width": 2},
        {"colors": (1, 2, 3), "connectivity": [(0, 1), (2, 3)], "visibility": torch.eye(2, 4) == 0},
    ],
    ids=["plain", "joined", "hidden"],
)
def test_keypoints(dtype, options):
    assert_as_torchvision("draw_keypoints", noise(3, 48, 56, dtype=dtype), POINTS, **options)


@each_dtype
@pytest.mark.parametrize("masks", [MASKS, MASKS[0]], ids=["many", "one"])
@pytest.mark.parametrize("options", [{}, {"alpha": 0.35, "colors": "teal"}, {"alpha": 1}], ids=str)
def test_masks(dtype, masks, options):
    image = noise(3, 48, 56, dtype=dtype)
    assert_as_torchvision("draw_segmentation_masks", image, masks, **options)


IMAGE = noise(3, 48, 56)


def test_nothing_to_draw_warns():
    with pytest.warns(UserWarning, match="no boxes"):
        assert utils.draw_bounding_boxes(IMAGE, BOXES[:0]) is IMAGE
    with pytest.warns(UserWarning, match="no masks"):
        assert utils.draw_segmentation_masks(IMAGE, MASKS[:0]) is IMAGE


REFUSED = {
    "no images": lambda: utils.make_grid([]),
    "image 1 is": lambda: utils.make_grid([IMAGE, IMAGE[:, 1:]]),
    "nrow must be positive": lambda: utils.make_grid(FLOATS, nrow=0),
    "over limits": lambda: utils.make_grid(FLOATS, padding=2**30),
    "needs floats": lambda: utils.make_grid(IMAGE, normalize=True),
    "does not fit in uint8": lambda: utils.make_grid(IMAGE, pad_value=300),
    "ends before it starts": lambda: utils.draw_bounding_boxes(IMAGE, [[5, 5, 4, 9]]),
    "must be finite": lambda: utils.draw_bounding_boxes(IMAGE, [[0, 0, np.nan, 9]]),
    "but 1 labels": lambda: utils.draw_bounding_boxes(IMAGE, BOXES, ["cat"]),
    "only 1 colours": lambda: utils.draw_bounding_boxes(IMAGE, BOXES, colors=["red"]),
    "not a colour": lambda: utils.draw_bounding_boxes(IMAGE, BOXES, colors="rouge"),
    "one image of 3": lambda: utils.draw_keypoints(IMAGE[None], POINTS),
    "does not join": lambda: utils.draw_keypoints(IMAGE, POINTS, [(0, 4)]),
    "uint8 or float": lambda: utils.draw_keypoints(IMAGE.int(), POINTS),
    "must be bool": lambda: utils.draw_segmentation_masks(IMAGE, MASKS.byte()),
    "do not fit": lambda: utils.draw_segmentation_masks(IMAGE, MASKS[:, 1:]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_arguments(message):
    with pytest.raises((ValidationError, TypeError), match=message):
        REFUSED[message]()


def test_without_torch(tmp_path):
    code = """
        import sys, numpy as np
        from pyflame_vision import Tensor, utils
        image = Tensor(np.zeros((3, 9, 9), "float32"))
        image = utils.draw_bounding_boxes(image, [[0, 0, 8, 8]], colors="red")
        image = utils.draw_keypoints(image, [[[4, 4]]], colors="blue", radius=1)
        image = utils.draw_segmentation_masks(image, np.eye(9, k=5, dtype=bool), 1, "lime")
        utils.save_image([image, image], sys.argv[1], padding=0)
        assert "torch" not in sys.modules
    """
    run_python(code, tmp_path / "out.png")
    pixels = np.asarray(PIL.Image.open(tmp_path / "out.png"))
    assert pixels[[0, 4, 1], [9, 4, 6]].tolist() == [[255, 0, 0], [0, 0, 255], [0, 255, 0]]


@pytest.mark.parametrize("shape", [(2, 301, 203), (3, 2, 90, 170)])
def test_flow_to_image(shape):
    flow = torch.randn(shape, generator=torch.Generator().manual_seed(0)).transpose(-1, -2) * 9
    flow[..., :3, :] = flow[..., :3, :].round().clamp(-1, 1)  # Along the axes, and at rest.
    got, want = utils.flow_to_image(flow), torchvision.utils.flow_to_image(flow)
    torch.testing.assert_close(got, want, atol=1, rtol=0)
    assert (got != want).float().mean() < 1e-4
    np.testing.assert_array_equal(utils.flow_to_image(flow.numpy()), got.numpy(), strict=True)
    assert (utils.flow_to_image(flow * 0) == 255).all()


@pytest.mark.parametrize(
    ("flow", "cause"),
    [
        (torch.zeros(3, 4, 4), r"must be \[2, H, W\]"),
        (torch.zeros(2, 4, 4, dtype=torch.float64), "must be float32"),
        (torch.full((2, 4, 4), torch.nan), "not a finite"),
    ],
)
def test_a_bad_flow_is_refused(flow, cause):
    with pytest.raises(ValueError, match=cause):
        utils.flow_to_image(flow)
