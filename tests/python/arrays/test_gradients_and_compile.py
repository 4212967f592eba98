"""Tensors that require a gradient, and `torch.compile`."""

import numpy as np
import pytest
import torch
import torchvision
from torchvision.transforms import v2 as theirs

import pyflame_vision as pv
import pyflame_vision.transforms as T
from pyflame_vision import ops, tv_tensors, utils
from pyflame_vision.transforms import v2


def image():
    return torch.rand(3, 12, 16, generator=torch.Generator().manual_seed(0))


def boxes():
    return torch.tensor([[0.0, 0, 5, 5], [0, 0, 5, 6], [7, 7, 9, 9]])


DIFFERENTIABLE = [
    (T.Resize(6), image),
    (v2.Normalize([0.5], [2.0], inplace=True), image),
    (lambda x: v2.CenterCrop(6)({"image": x})["image"], image),
    (lambda x: T.Normalize(x, [2.0])(image()), image),
    (lambda x: T.functional.normalize(image(), [0.5], x), lambda: torch.ones(3)),
    (lambda x: ops.box_iou(x, x), boxes),
    (lambda x: ops.roi_align(x[None], [boxes()], 2), image),
]


@pytest.mark.parametrize(("call", "make"), DIFFERENTIABLE)
def test_a_gradient_is_refused_only_where_it_would_flow(call, make):
    with pytest.raises(pv.ValidationError, match="keep torchvision for this call") as refusal:
        call(make().requires_grad_())
    assert "detach" not in str(refusal.value)
    for context in (torch.no_grad, torch.inference_mode):
        given = make().requires_grad_()
        with context():
            assert torch.equal(call(given), call(make()))


@pytest.mark.parametrize(
    ("call", "make"),
    [
        (lambda o, t, x: o.nms(x, x[:, 3], 0.5), boxes),
        (lambda o, t, x: o.batched_nms(x, x[:, 3], torch.arange(3), 0.5), boxes),
        (lambda o, t, x: o.remove_small_boxes(x, 3), boxes),
        (lambda o, t, x: o.masks_to_boxes(x), image),
        (lambda o, t, x: o.roi_pool(image()[None], [x], 2).detach(), boxes),
        (lambda o, t, x: t.ToPILImage()(x), image),
        (lambda o, t, x: t.Compose([t.CenterCrop(6), t.ToPILImage()])([x])[0], image),
        (lambda o, t, x: t.ToDtype(torch.uint8, scale=True)(x), image),
        (lambda o, t, x: t.functional.get_size(x), image),
    ],
)
def test_a_result_with_no_gradient_takes_a_tensor_that_requires_one(call, make):
    wanted = call(torchvision.ops, theirs, make().requires_grad_())
    assert np.array_equal(call(ops, v2, make().requires_grad_()), wanted)


def test_boxes_that_are_only_picked_or_passed_keep_their_gradient():
    typed = tv_tensors.BoundingBoxes(
        boxes(), format="XYXY", canvas_size=(12, 16), requires_grad=True
    )
    chain = v2.Compose([v2.RandomInvert(1), v2.SanitizeBoundingBoxes(3, labels_getter=None)])
    _, kept = chain(image(), typed)
    assert (len(kept), kept.requires_grad) == (2, True)


class Shifted(v2.Transform):
    def transform(self, inpt, params):
        return v2.functional.hflip(inpt) + 1


def with_boxes(x):
    typed = tv_tensors.BoundingBoxes(boxes(), format="XYXY", canvas_size=(12, 16))
    pixels, moved = v2.RandomResizedCrop(8)(tv_tensors.Image(x), typed)
    return pixels + moved.sum()


@pytest.mark.parametrize(
    "call",
    [
        T.RandomResizedCrop(8),
        v2.ColorJitter(0.4, 0.4),
        v2.Compose([v2.RandomCrop(8), v2.Lambda(torch.neg), v2.RandomHorizontalFlip()]),
        T.Compose([T.RandomChoice([T.RandomRotation(20)]), T.Normalize([0.5], [2.0])]),
        torch.nn.Sequential(v2.RandomCrop(8), torch.nn.ReLU(), T.Resize(4)),
        Shifted(),
        v2.functional.hflip,
        lambda x: T.functional.rotate(x * 2, 20).sin(),
        lambda x: v2.RandomErasing(1)(x + 1) * 2,
        lambda x: utils.make_grid([x, x]) * ops.nms(boxes(), x[0, 0, :3], 0.5).sum(),
        with_boxes,
    ],
)
def test_compiled_calls_give_what_plain_ones_give(call):
    torch._dynamo.reset()
    compiled = torch.compile(call, backend="eager")
    for seed in range(3):
        torch.manual_seed(seed)
        wanted = call(image())
        torch.manual_seed(seed)
        assert torch.equal(compiled(image()), wanted)
