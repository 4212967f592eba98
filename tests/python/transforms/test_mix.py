import pytest
import torch
import torchvision
from support import APIS, assert_close, noise, seeded

from pyflame_vision import ValidationError
from pyflame_vision.transforms import v2


@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
@pytest.mark.parametrize("alpha", [0.2, 1.0, 4.0])
@pytest.mark.parametrize("video", [False, True])
def test_batches_and_labels_are_torchvisions(name, alpha, video):
    images = noise(4, *([2] if video else []), 3, 9, 14, dtype=torch.float32)
    sample = (torchvision.tv_tensors.Video(images) if video else images, torch.tensor([0, 2, 1, 2]))

    def three_batches(T):
        mix = getattr(T, name)(alpha=alpha, num_classes=3)
        return [part for _ in range(3) for part in mix(*sample)]

    for seed in range(5):
        (got, state), (want, their_state) = (seeded(seed, three_batches, T) for T in APIS["v2"])
        assert torch.equal(state, their_state)
        for pair in zip(got, want, strict=True):
            assert_close(*pair, (1e-6, 1e-6))


def test_it_works_on_arrays_in_a_dict():
    batch = {"image": noise(3, 8, 8, 3).numpy(), "labels": torch.eye(3).numpy(), "name": "a"}
    mix = v2.CutMix().set_seed(0)
    mixed = mix(batch)
    assert mixed["labels"][0, 0] == pytest.approx(mix.last_lam)
    assert (mixed["image"][0] != batch["image"][0]).any(-1).mean() == pytest.approx(
        1 - mix.last_lam
    )


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        ((2, 3, 4, 4), [0, 7], "label 7"),
        ((3, 4, 4), [0, 1, 1], "not a batch of 3"),
        ((2, 3, 4, 4), [[0.5, 0.5]] * 2, "2 columns"),
    ],
)
def test_bad_batches(images, labels, message):
    with pytest.raises(ValidationError, match=message):
        v2.MixUp(num_classes=3)(torch.zeros(images), torch.tensor(labels))


@pytest.mark.parametrize("frames", [1, 7, 30])
@pytest.mark.parametrize("count", [1, 4, 11])
def test_temporal_subsample(frames, count):
    video = torchvision.tv_tensors.Video(noise(frames, 3, 2, 2))
    assert_close(*(T.UniformTemporalSubsample(count)(video) for T in APIS["v2"]))
