"""Recording a call, replaying it, and mapping coordinates back through it."""

import random

import numpy as np
import pytest
import torch
from detection_support import CANVAS, assert_same, make_boxes, make_points, make_sample, subclassed
from support import assert_close, noise, picture, seeded

from pyflame_vision import ValidationError, transforms, tv_tensors
from pyflame_vision.transforms import v2


def geometry():
    return [
        v2.RandomZoomOut(side_range=(1, 2), p=0.8),
        v2.RandomHorizontalFlip(),
        v2.RandomResizedCrop((40, 56), scale=(0.5, 1)),
        v2.RandomVerticalFlip(),
        v2.Letterbox(64),
    ]


def cloned(sample):
    return tuple(value.clone() for value in sample)


def flip_each(sample):
    return tuple(v2.functional.hflip(value.clone()) for value in reversed(sample))[::-1]


CHAINS = {
    "fused": lambda: v2.Compose(geometry()),
    "subclassed": lambda: v2.Compose([subclassed(step) for step in geometry()]),
    "foreign": lambda: v2.Compose([*geometry()[:2], cloned, flip_each, *geometry()[2:]]),
}
every_chain = pytest.mark.parametrize("chain", CHAINS)


def unclamped_sample(format="XYXY"):
    mask = tv_tensors.Mask(noise(*CANVAS))
    boxes = make_boxes(tv_tensors, format, mode=None)
    return tv_tensors.Image(noise(3, *CANVAS)), mask, boxes, make_points(tv_tensors)


@every_chain
def test_recording_changes_nothing_and_replay_repeats_it(chain):
    transform, sample = CHAINS[chain](), unclamped_sample()
    for seed in range(4):
        want, state = seeded(seed, transform, sample)
        (got, record), recorded_state = seeded(seed, v2.record, transform, sample)
        assert_same(got, want)
        assert torch.equal(recorded_state, state)
        (mask,), replayed_state = seeded(99, record.replay, sample[1:2])
        assert_close(mask, want[1])
        assert torch.equal(replayed_state, torch.manual_seed(99).get_state())


@every_chain
@pytest.mark.parametrize("format", ["XYXY", "CXCYWH"])
def test_coordinates_come_back(chain, format):
    sample = unclamped_sample(format)
    for seed in range(4):
        (_, _, boxes, points), record = seeded(seed, v2.record, CHAINS[chain](), sample)[0]
        assert_same(record.boxes_to_source(boxes), sample[2], 1e-4)
        assert_same(record.points_to_source(points), sample[3], 1e-4)


def test_rotated_boxes_come_back_through_a_mirror():
    boxes = make_boxes(tv_tensors, "CXCYWHR", mode=None)
    steps = v2.Compose([v2.RandomHorizontalFlip(1), v2.Resize((94, 124)), v2.Pad(3)])
    moved, record = v2.record(steps, boxes)
    assert_same(record.boxes_to_source(moved), boxes, 1e-3)


def test_a_detectors_boxes_land_on_the_photo():
    _, record = v2.record(v2.Letterbox(200), picture(50, 100))
    found = [[20.0, 60.0, 101.0, 190.0]]
    assert record.boxes_to_source(np.array(found)).tolist() == [[10, 5, 50.5, 50]]
    assert record.boxes_to_source(found, clamping_mode=None).tolist() == [[10, 5, 50.5, 70]]
    whole = record.boxes_to_source(torch.tensor([[20, 60, 43, 8]]), "XYWH")
    assert_close(whole, torch.tensor([[10, 5, 22, 4]]))
    assert record.points_to_source(np.zeros((0, 2))).shape == (0, 2)


def test_v1_transforms_are_recorded():
    image = noise(3, 30, 40)
    steps = transforms.Compose([transforms.RandomCrop(9), transforms.RandomHorizontalFlip(1)])
    result, record = v2.record(steps, image)
    x, y = record.points_to_source([2, 5])
    assert torch.equal(result[:, 5, 2], image[:, y, x])
    assert torch.equal(record.replay(image), result)


def test_replay_covers_the_draws_of_foreign_callables():
    def shake(image):
        return image + torch.rand(1) + random.random() + np.random.rand()

    steps = v2.Compose([v2.RandomCrop(9), shake, v2.RandomCrop(5), shake])
    image = noise(3, 30, 40, dtype=torch.float32)
    result, record = v2.record(steps, image)
    state = random.getstate()
    assert torch.equal(record.replay(image), result)
    assert random.getstate() == state


@every_chain
@pytest.mark.parametrize("owner", ["chain", "step"])
def test_own_generators_are_recorded_and_not_advanced_by_a_replay(chain, owner):
    def seeded_chain():
        steps = CHAINS[chain]()
        (steps if owner == "chain" else steps.transforms[-3]).set_seed(5)
        return steps

    plain, recorded, sample = seeded_chain(), seeded_chain(), unclamped_sample()
    for seed in range(2):
        got, record = seeded(seed, v2.record, recorded, sample)[0]
        assert_same(got, seeded(seed, plain, sample)[0])
        assert_same(record.replay(sample), got)
        assert_same(record.boxes_to_source(got[2]), sample[2], 1e-4)


def test_a_generator_that_cannot_be_seen_is_refused():
    steps = transforms.Compose([transforms.RandomCrop(4)]).set_seed(1)
    with pytest.raises(ValidationError, match="own generator"):
        v2.record(steps, noise(3, 9, 9))


def test_colour_policies_and_noise_replay():
    steps = v2.Compose(
        [v2.AugMix(), v2.ColorJitter(0.4), v2.ToDtype(torch.float32), v2.GaussianNoise()]
    )
    image = noise(3, 20, 20)
    for seed in range(4):
        want, state = seeded(seed, steps, image)
        (got, record), recorded_state = seeded(seed, v2.record, steps, image)
        assert torch.equal(recorded_state, state)
        assert torch.equal(got, want)
        assert torch.equal(record.replay(image), want)


def test_replay_refuses_an_input_that_draws_differently():
    image, chain = noise(3, 9, 20), v2.Compose([v2.RandomCrop(9)])
    _, record = v2.record(chain, image)
    with pytest.raises(ValidationError, match=r"made for \(9, 20\), not for \(20, 20\)"):
        record.replay(noise(3, 20, 20))
    chain.transforms = [v2.RandomCrop(5)]
    with pytest.raises(ValidationError, match="needs more draws than the 1"):
        record.replay(image)
    chain.transforms = [v2.CenterCrop(9)]
    with pytest.raises(ValidationError, match="needs fewer draws"):
        record.replay(image)


def test_unknown_geometry_is_refused():
    steps = v2.Compose([v2.Pad(1), lambda image: image.resize((8, 8)), v2.Pad(1)])
    _, record = v2.record(steps, picture(20, 20))
    with pytest.raises(ValidationError, match=r"from \(22, 22\) to \(8, 8\)"):
        record.points_to_source([[1, 1]])


def test_boxes_of_another_canvas_are_refused():
    sample = make_sample(tv_tensors)
    _, record = v2.record(v2.Letterbox(32), *sample)
    with pytest.raises(ValidationError, match=r"canvas_size is \(47, 62\)"):
        record.boxes_to_source(sample[1]["boxes"])


def flipped_in_place(image):
    image[:] = image[:, ::-1].copy()
    return image


@pytest.mark.parametrize(
    "foreign", [lambda x: x[:, ::-1], lambda x: np.roll(x, 3, 1), flipped_in_place]
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_the_way_back_is_refused_through_code_that_was_not_followed(foreign, place):
    steps = [v2.Resize((20, 30)), v2.RandomVerticalFlip(1)]
    steps.insert(place, v2.Lambda(foreign))
    photo = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    pixels, record = v2.record(v2.Compose(steps), photo.copy())
    with pytest.raises(ValueError, match="geometry is not known"):
        record.points_to_source([[1, 1]])
    assert np.array_equal(record.replay(photo), pixels)


def test_the_way_back_leads_through_code_that_only_calls_ours():
    def own(image):
        flipped = v2.functional.hflip(tv_tensors.Image(image))
        return v2.functional.normalize(flipped, [0.5], [2.0], inplace=True)

    _, record = v2.record(v2.Compose([own, v2.ToPureTensor()]), torch.rand(3, 10, 20))
    assert record.boxes_to_source([[0, 0, 5, 5]]).tolist() == [[15, 0, 20, 5]]


def test_a_new_image_that_looks_the_same_either_way_is_not_taken_for_a_copy():
    _, record = v2.record(v2.Lambda(lambda x: x.flip(-1)), torch.zeros(3, 8, 9))
    with pytest.raises(ValidationError, match="geometry is not known"):
        record.points_to_source([[1, 1]])
