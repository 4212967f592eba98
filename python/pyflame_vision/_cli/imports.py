"""The code that a pipeline in Python depends on, so that a change to it can be noticed."""

import ast
import contextlib
import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec

_OURS = __name__.partition(".")[0]


def imported_by(file: str, package: str, also: Iterable[str]) -> dict[str, str]:
    """For each module that `file` imports, the digest of its file, or its package's version.

    The source is read, so an import within a function counts before it has run. `also` names the
    modules that were seen to load, of which those whose names are computed are in no source.
    """
    installed = _folders(*site.getsitepackages(), site.getusersitepackages())
    standard = _folders(sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"))
    found: dict[str, str] = {}
    packages, seen = set(), set()
    written = list(_names_imported(file, package))
    loaded = list(also)
    while written or loaded:
        is_written = bool(written)
        name = (written or loaded).pop()
        top = name.partition(".")[0]
        if name in seen or top in (_OURS, "__main__"):
            continue
        seen.add(name)
        spec = _spec_of(name)
        if spec is None or spec.origin is None or not os.path.isfile(spec.origin):
            continue
        path = os.path.realpath(spec.origin)
        if path.startswith(installed):
            if not is_written:  # What a library loads differs from machine to machine.
                continue
            packages.add(top)
        elif path.startswith(standard):
            continue
        elif path.endswith(".py"):
            written += _names_imported(path, spec.parent or "")
        with open(path, "rb") as code:
            found[name] = hashlib.file_digest(code, "sha256").hexdigest()
    owners = importlib.metadata.packages_distributions() if packages else {}
    for top in packages & owners.keys():
        found[top] = " ".join(sorted(set(map(importlib.metadata.version, owners[top]))))
    return dict(sorted(found.items()))


def _folders(*paths: str) -> tuple[str, ...]:
    return tuple(os.path.join(os.path.realpath(path), "") for path in paths)


def _names_imported(file: str, package: str) -> Iterator[str]:
    """Each with the packages above it. Some are not modules, as in `from config import SIZE`."""
    try:
        with open(file, "rb") as source:
            tree = ast.parse(source.read())
    except (SyntaxError, ValueError):
        return  # It is compiled, or cannot be imported either.
    for node in ast.walk(tree):
        for name in _named_by(node):
            with contextlib.suppress(ImportError):
                parts = importlib.util.resolve_name(name, package).split(".")
                yield from (".".join(parts[: i + 1]) for i in range(len(parts)))


def _named_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module, names, level):
            start = "." * level + (f"{module}." if module else "")
            return [start + alias.name for alias in names]
        case ast.Call(ast.Name(call) | ast.Attribute(_, call), [ast.Constant(str(name)), *_]):
            return [name] if call in ("import_module", "__import__") else []
    return []


def _spec_of(name: str) -> ModuleSpec | None:
    """Runs no module, whereas `find_spec` would import the packages above."""
    parent, _, last = name.rpartition(".")
    if name in sys.modules or not parent:
        try:
            return importlib.util.find_spec(name)
        except (ImportError, ValueError):
            return None
    above = _spec_of(parent)
    if above is None or not above.submodule_search_locations:
        return None
    spec = importlib.machinery.PathFinder.find_spec(last, list(above.submodule_search_locations))
    if spec is not None:
        spec.name = name
    return spec
