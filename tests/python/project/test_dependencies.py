"""Dependencies point one way, in the order of the table in docs/architecture.md."""

import re

from support import ROOT

INCLUDE = re.compile(r'#include "(?:pyflame_vision/)?(\w+)(?:/|\.h")')


def includes_of(*roots):
    """Each folder's name, with those of the folders that its files include."""
    found = {}
    for root in roots:
        for path in root.rglob("*"):
            if path.suffix in (".h", ".cpp", ".inc"):
                folder = path.relative_to(root).parts[0].removesuffix(".h")
                found.setdefault(folder, set()).update(INCLUDE.findall(path.read_text()))
    return found


def test_each_folder_includes_only_those_above_it():
    rows = re.findall(
        r"^\| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text().split("\n## ")[0], re.M
    )
    order = re.findall(r"\w+", " ".join(rows))
    includes = includes_of(ROOT / "src", ROOT / "include/pyflame_vision")
    assert sorted(order) == sorted(includes)
    for place, folder in enumerate(order):
        assert includes[folder] <= set(order[: place + 1]), folder


def test_public_headers_and_bindings_include_nothing_private():
    private = {path.name for path in (ROOT / "src").iterdir()}
    for path in [*(ROOT / "include").rglob("*.h"), *(ROOT / "python/bindings").glob("*.[ch]*")]:
        assert not private & set(re.findall(r'#include "(\w+)/', path.read_text())), path
