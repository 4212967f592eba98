"""docs/cli.md lists the keys that each command prints with --json."""

import re
from pathlib import Path

import pytest
from embed_support import write_model
from support import ROOT, picture

from pyflame_vision import models
from pyflame_vision._cli.commands import COMMANDS

ARGUMENTS = {
    "check": "in",
    "preview": "Resize(8) in",
    "explain": "Resize(8)",
    "preprocess": "in out --size 8 --skip-bad",
    "embed": "in out --model model --skip-bad",
    "classify": "in --model mobilenet_v3_small --weights small.safetensors",
    "export-csl": "Resize(8) out --shape 3x16x16",
    "info": "",
}


def documented(command):
    """Each key, with the keys of each object that its row spells out in braces."""
    table = (ROOT / "docs/cli.md").read_text().partition("## JSON output")[2]
    keys, commands = {}, ""
    for first, names, value in re.findall(r"^\|(.*?)\| (`.*?) \|(.*)\|$", table, re.M):
        commands = first.strip() or commands
        objects = {frozenset(each.split(", ")) for each in re.findall(r"`{(.*?)}`", value)}
        if f"`{command}`" in commands:
            keys |= dict.fromkeys(re.findall(r"\w+", names), objects)
    return keys


def objects_in(value):
    if isinstance(value, dict):
        return {frozenset(value)} | objects_in(list(value.values()))
    return set().union(*map(objects_in, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize("command", COMMANDS)
def test_the_keys_are_the_documented_ones(cli, command):
    Path("in/cats").mkdir(parents=True)
    picture(12, 20).save("in/cats/tiny.png")
    Path("in/cats/bad.png").write_text("no image")
    if command == "embed":
        write_model(Path("model"))
    if command == "classify":
        models.save_weights(models.mobilenet_v3_small().state_dict(), "small.safetensors")
    facts, keys = cli(command, *ARGUMENTS[command].split(), "--json").facts, documented(command)
    assert facts.keys() == keys.keys()
    for key, objects in keys.items():
        assert not objects or objects_in(facts[key]) == objects
