"""Every limit refuses quickly and without taking memory, and is in the docs."""

import json
import re

import pytest
from support import APIS, ROOT, assert_matches, both_apis, noise, run_program

from pyflame_vision import ValidationError, limits


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("limits")
    return json.loads(run_program("past_the_limits.py", scratch, OPENBLAS_NUM_THREADS="1"))


@pytest.mark.parametrize("name", dir(limits))
def test_input_past_it_is_refused_within_a_second_and_a_gigabyte(outcomes, name):
    assert outcomes[name]
    wrong = {
        number: (text, seconds)
        for number, (text, seconds) in enumerate(outcomes[name])
        if f"limits.{name} = " not in text or seconds >= 1
    }
    assert wrong == {}


def test_the_docs_list_every_limit_with_its_default():
    rows = re.findall(r"^\| `(max_\w+)` \| ([\d,^]+)", (ROOT / "docs/limits.md").read_text(), re.M)
    listed = {
        name: 2 ** int(text[2:]) if "^" in text else int(text.replace(",", ""))
        for name, text in rows
    }
    assert listed == {name: getattr(limits, name) for name in dir(limits)}


@both_apis
@pytest.mark.parametrize("size", [(2, 728), (728, 2)])
def test_only_what_is_computed_counts(api, size):
    def steps(T):
        return T.Compose([T.Resize(256), T.RandomHorizontalFlip(1), T.CenterCrop(224)])

    assert_matches(api, steps, noise(1, *size))
    ours = APIS[api][0]
    for whole in ([], [ours.ColorJitter(contrast=0.5), ours.CenterCrop(9)], [ours.Resize((9, 9))]):
        with pytest.raises(ValidationError, match=r"93184, over limits\.max_image_"):
            ours.Compose([ours.Resize(256), *whole])(noise(1, *size))
