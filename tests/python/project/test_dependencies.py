"""Dependencies point one way, in the order of the tables in docs/architecture.md."""

import ast
import graphlib
import importlib.util
import re
from collections import Counter

from support import ROOT

PACKAGE = ROOT / "python/pyflame_vision"
INCLUDE = re.compile(r'#include "(?:pyflame_vision/)?(\w+)(?:/|\.h")')


def rows_of_table(section):
    text = (ROOT / "docs/architecture.md").read_text().split("\n## ")[section]
    return [re.findall(r"\w+", row) for row in re.findall(r"^\| (`.*?`) \|", text, re.M)]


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
    order = [folder for row in rows_of_table(0) for folder in row]
    includes = includes_of(ROOT / "src", ROOT / "include/pyflame_vision")
    assert sorted(order) == sorted(includes)
    for place, folder in enumerate(order):
        assert includes[folder] <= set(order[: place + 1]), folder


def test_public_headers_and_bindings_include_nothing_private():
    private = {path.name for path in (ROOT / "src").iterdir()}
    for path in [*(ROOT / "include").rglob("*.h"), *(ROOT / "python/bindings").rglob("*.[ch]*")]:
        assert not private & set(re.findall(r'#include "(\w+)/', path.read_text())), path


def python_imports():
    """Each module, with those of the package that it imports anywhere in its text."""
    files = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    found = {name.removesuffix(".__init__"): set() for name in files}
    for name, path in files.items():
        imported = found[name.removesuffix(".__init__")]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                written = "." * node.level + (node.module or "")
                source = importlib.util.resolve_name(written, name.rpartition(".")[0])
                for each in (f"{source}.{alias.name}" for alias in node.names):
                    if each != "pyflame_vision._core":
                        imported.add(each if each in found else source)
    return {name: imported & found.keys() for name, imported in found.items()}


def test_each_python_layer_imports_only_those_above_it():
    layers = {top: place for place, row in enumerate(rows_of_table(1)) for top in row}
    imports = {
        name: imported
        for name, imported in python_imports().items()
        if name not in ("pyflame_vision", "pyflame_vision.__main__")
    }
    assert {name.split(".")[1] for name in imports} == layers.keys()
    for name, imported in imports.items():
        for other in imported:
            assert layers[other.split(".")[1]] <= layers[name.split(".")[1]], (name, other)


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(python_imports()).static_order())) > 200


def test_no_folder_is_crowded():
    files = (path for top in ("python", "src", "tests") for path in (ROOT / top).rglob("*"))
    counts = Counter(p.parent for p in files if p.is_file() and p.parent.name != "__pycache__")
    assert {folder: count for folder, count in counts.items() if count > 24} == {}
    assert len(list(PACKAGE.glob("_[a-z]*.py"))) <= 4
