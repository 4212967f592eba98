"""Fusion, laziness, and how users' own code mixes with ours."""

import copy
import pickle

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from support import APIS, MEAN, STD, assert_close, both_apis, encoded, noise, photo, picture, seeded

import pyflame_vision
import pyflame_vision.transforms as T
from pyflame_vision import LazyImage, ValidationError, lazy, tv_tensors
from pyflame_vision.io import decode_image, open_image
from pyflame_vision.transforms import v2


def evaluation(M=T):
    return M.Compose([M.Resize(256), M.CenterCrop(224), M.ToTensor(), M.Normalize(MEAN, STD)])


def test_explain_shows_one_stage_over_the_needed_region(capsys):
    text = evaluation().explain(open_image(encoded(photo().resize((500, 375)))))
    assert capsys.readouterr().out == text + "\n"
    assert "decode rows 23:352, columns 84:414" in text
    assert "look up (cast to float32, divide by 255" in text
    assert "stage 1" in text
    assert "stage 2" not in text


def test_explain_names_the_cut_and_draws_nothing():
    chain = T.Compose([T.RandomResizedCrop(8), T.Lambda(abs), T.ToTensor()])
    text, after = seeded(0, chain.explain, picture(20, 20))
    assert "Lambda() runs alone" in text
    assert torch.equal(after, seeded(0, int)[1])


def test_tables_come_from_the_plan_cache():
    pyflame_vision.clear_plan_cache()
    evaluation()(photo("coffee"))
    first = pyflame_vision.plan_cache_info()
    evaluation()(photo("coffee"))
    second = pyflame_vision.plan_cache_info()
    assert (first.hits, first.misses) == (0, 3)
    assert (second.hits, second.misses) == (3, 3)


@pytest.mark.parametrize("source", [noise(3, 30, 40), noise(30, 40, 3).numpy(), picture(30, 40)])
def test_lazy_copies_its_source_and_gives_the_eager_result(source):
    source = copy.deepcopy(source)
    chain = T.Compose([T.Resize(20), T.CenterCrop(12)])
    want = chain(source)
    pending = chain(lazy(source))
    if isinstance(source, Image.Image):
        source.paste(0, (0, 0, 40, 30))
    else:
        source[...] = 0
    assert isinstance(pending, LazyImage)
    assert pending.shape == np.asarray(want).shape
    assert_close(pending.eval(), want)
    assert np.array_equal(pending.numpy(), want)


def test_printing_evaluates():
    assert str(T.CenterCrop(1)(lazy(torch.full((1, 3, 3), 7)))) == "tensor([[[7]]])"


def test_an_opened_file_follows_pillow_in_v1_and_tensors_in_v2():
    data = encoded(photo("chelsea"))
    tensor = decode_image(data)
    as_picture = T.ToPILImage()(tensor)
    assert isinstance(T.Resize(77)(open_image(data)), LazyImage)
    want = T.PILToTensor()(T.Resize(77, "nearest")(as_picture))
    assert_close(T.Compose([T.Resize(77, "nearest")])(open_image(data)), want)
    assert_close(v2.Compose([v2.Resize(77, "nearest")])(open_image(data)), v2.Resize(77, 0)(tensor))


@pytest.mark.parametrize(("module", "handed"), [(T, Image.Image), (v2, torch.Tensor)])
def test_a_callable_runs_once_on_real_pixels(module, handed):
    seen = []
    inner = module.Compose([module.Resize(9), lambda x: seen.append(x) or x])
    module.Compose([inner, module.CenterCrop(4)])(open_image(encoded(picture(18, 18))))
    assert len(seen) == 1
    assert isinstance(seen[0], handed)


@both_apis
def test_their_transforms_mix_with_ours(api):
    ours, theirs = APIS[api]
    image = noise(3, 50, 60)
    mixed = ours.Compose([ours.RandomCrop(40), theirs.RandomCrop(30), ours.RandomCrop(20)])
    plain = theirs.Compose([theirs.RandomCrop(40), theirs.RandomCrop(30), theirs.RandomCrop(20)])
    assert_close(seeded(3, mixed, image)[0], seeded(3, plain, image)[0])


def test_overrides_are_honoured():
    class Corner(T.RandomResizedCrop):
        @staticmethod
        def get_params(img, scale, ratio):
            return 0, 0, 4, 4

    class Corner2(v2.RandomResizedCrop):
        def make_params(self, flat_inputs):
            return {"top": 0, "left": 0, "height": 4, "width": 4}

    class Forward(T.CenterCrop):
        def forward(self, img):
            return super().forward(img[:, :4, :4])

    class Call(T.CenterCrop):
        def __call__(self, img):
            return super().__call__(img[:, :4, :4])

    image = noise(3, 20, 20)
    patched = T.RandomCrop(4)
    patched.get_params = lambda img, size: (0, 0, 4, 4)
    hooked = T.CenterCrop(4)
    hooked.register_forward_pre_hook(lambda module, inputs: inputs[0][:, :4, :4])
    for transform in (Corner(4), Corner2(4), Forward(4), Call(4), patched, hooked):
        assert_close(T.Compose([transform])(image), image[:, :4, :4])


def test_edits_to_a_transform_count():
    chain = T.Compose([T.Resize(8)])
    chain(noise(3, 20, 20))
    chain.transforms[0].size = 10
    chain.transforms.append(T.CenterCrop((3, 12)))
    assert chain(noise(3, 20, 20)).shape == (3, 3, 12)


def set_in_place(items, key, value):
    items[key] = value


EDITS = {
    "attribute": lambda chain: setattr(chain.transforms[0], "size", [9, 7]),
    "item of a list": lambda chain: set_in_place(chain.transforms[0].size, 0, 9),
    "through __dict__": lambda chain: vars(chain.transforms[0]).update(size=[9, 7]),
    "item of a dict": lambda chain: set_in_place(chain.transforms[2].fill, "others", 200),
    "inner transform": lambda chain: setattr(chain.transforms[1].transforms[0], "p", 0),
    "new transform": lambda chain: chain.transforms.append(v2.RandomVerticalFlip(1)),
    "order": lambda chain: chain.transforms.reverse(),
    "option": lambda chain: setattr(chain.transforms[1], "p", 0),
    "hook": lambda chain: chain.transforms[0].register_forward_hook(lambda _, __, out: out // 2),
    "own hook": lambda chain: chain.register_forward_hook(lambda _, __, out: out // 2),
    "method": lambda chain: setattr(chain.transforms[0], "forward", lambda image: image),
    "class": lambda chain: setattr(chain.transforms[1].transforms[0], "__class__", v2.RandomInvert),
}


def used(transform, image):
    for _ in range(5):
        result = transform(image)
    return result


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_counts_after_the_steps_are_kept(edit):
    def chain():
        flip = v2.RandomApply([v2.RandomHorizontalFlip(1)], p=1)
        return v2.Compose([v2.Resize([8, 6]), flip, v2.Pad(1, fill={"others": 3})])

    image, old, new = noise(3, 20, 20), chain(), chain()
    before = used(old, image)
    EDITS[edit](old), EDITS[edit](new)
    assert not torch.equal(old(image), before)
    assert torch.equal(old(image), new(image))


def test_a_patched_call_is_honoured_inside_a_compose(monkeypatch):
    chain, image = v2.Compose([v2.CenterCrop(2)]), noise(3, 4, 4)
    assert [chain(image).shape for _ in range(3)] == [(3, 2, 2)] * 3
    monkeypatch.setattr(v2.CenterCrop, "__call__", lambda *_: "patched")
    assert chain(image) == "patched"


def test_steps_are_kept_only_while_all_is_seen_to_be_the_same(monkeypatch):
    image, built, crop = noise(3, 20, 20, dtype=torch.float32), [], v2.CenterCrop(4)
    build = v2.CenterCrop._step
    monkeypatch.setattr(v2.CenterCrop, "_step", lambda self: built.append(1) or build(self))
    used(crop, image)
    built.clear()
    used(crop, image)
    assert not built

    twin = copy.copy(crop)
    twin.size = (2, 2)
    assert (used(twin, image).shape, crop(image).shape) == ((3, 2, 2), (3, 4, 4))
    monkeypatch.setattr(v2.CenterCrop, "transform", lambda *_: "patched")
    assert crop(image) == "patched"

    normalize = T.Normalize(np.zeros(3), np.ones(3))
    used(normalize, image)
    normalize.mean += 1
    normalize.std[:] = 2
    assert torch.equal(normalize(image), (image - 1) / 2)


def test_v2_takes_nested_samples():
    def sample(tv):
        mask = tv.Mask(noise(2, 30, 40) % 5)
        return {"image": tv.Image(noise(3, 30, 40)), "target": (mask, torch.tensor([3]), "cat")}

    def chain(M):
        return M.Compose([M.RandomResizedCrop(16), M.ToDtype(torch.float32, scale=True)])

    want = seeded(1, chain(APIS["v2"][1]), sample(torchvision.tv_tensors))[0]
    for tv in (tv_tensors, torchvision.tv_tensors):
        given = sample(tv)
        got = seeded(1, chain(v2), given)[0]
        assert type(got["image"]) is type(given["image"])
        assert_close(got["image"], want["image"])
        assert_close(got["target"][0], want["target"][0])
        assert got["target"][1] is given["target"][1]


def test_only_the_first_bare_array_is_an_image():
    boxes = np.ones((5, 4), np.float32)
    label, image, same = v2.Resize(4)(torch.tensor(1), noise(8, 8, 3).numpy(), boxes)
    assert (label, image.shape) == (1, (4, 4, 3))
    assert same is boxes


def test_a_pickle_from_the_future_is_refused():
    state = {**T.Resize(3).__getstate__(), "_pickle_version": 99}
    with pytest.raises(ValidationError, match="version 99"):
        T.Resize(3).__setstate__(state)
    assert b"pyflame_vision.transforms._" not in pickle.dumps(evaluation())
