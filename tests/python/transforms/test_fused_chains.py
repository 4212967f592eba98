"""Random chains: fused equals step by step, to the bit."""

import pickle
import random

import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from support import APIS, assert_close, both_apis, encoded, noise, picture, seeded
from transform_table import CLASSES

from pyflame_vision import ValidationError, _core
from pyflame_vision.io import open_image

NAMES = [name for name in CLASSES if not name.endswith(("FiveCrop", "TenCrop"))]
SOURCES = {
    "picture": lambda: picture(61, 83),
    "RGBA picture": lambda: picture(70, 50, "RGBA"),
    "uint8": lambda: noise(3, 83, 61),
    "uint16": lambda: noise(3, 50, 50, dtype=torch.uint16),
    "array": lambda: noise(64, 65, 3).numpy(),
    "float batch": lambda: noise(2, 3, 47, 66, dtype=torch.float32),
}
chains = st.lists(st.sampled_from(NAMES), min_size=2, max_size=6)


def steps_of(api, names):
    return [CLASSES[name].make(APIS[api][0]) for name in names if api in CLASSES[name].apis]


def one_by_one(steps, image):
    for step in steps:
        image = step(image)
    return image


def stepwise_result(steps, image, seed):
    random.seed(seed)
    try:
        return seeded(seed, one_by_one, steps, image)
    except (ValidationError, TypeError):  # Say, a crop that an earlier step made too large.
        assume(False)
    finally:
        random.seed(seed)


@both_apis
@given(
    chains,
    st.sampled_from(list(SOURCES)),
    st.integers(0, 99),
    st.sampled_from(_core.vector_targets()),
)
def test_fused_equals_step_by_step(api, names, source, seed, target):
    steps, image = steps_of(api, names), SOURCES[source]()
    assume(steps)
    want, wanted_state = stepwise_result(steps, image, seed)
    _core.use_vector_target(target)
    got, state = seeded(seed, APIS[api][0].Compose(steps), image)
    _core.use_vector_target("")
    assert_close(got, want)
    assert torch.equal(state, wanted_state)


@given(chains, st.integers(0, 99))
def test_a_file_and_a_stored_chain_give_the_same(names, seed):
    v2, data = APIS["v2"][0], encoded(picture(61, 83))
    steps = steps_of("v2", [name for name in names if name != "containers of callables"])
    assume(steps)
    want, _ = stepwise_result(steps, open_image(data).eval(), seed)
    stored = pickle.loads(pickle.dumps(v2.Compose.from_json(v2.Compose(steps).to_json())))
    assert_close(seeded(seed, stored, open_image(data))[0], want)
