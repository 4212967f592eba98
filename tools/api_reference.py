"""Builds the API reference with pdoc: `python tools/api_reference.py FOLDER`.

pdoc takes a class's `__module__` for its file, and hides what it inherits from private classes.
Ours are named after their packages and often have private bases, so its model is mended first.
"""

import ast
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from pdoc import doc, render

import pyflame_vision
from pyflame_vision import _core
from pyflame_vision._pipe import functional
from pyflame_vision.tv_tensors import TVTensor

PACKAGE = pyflame_vision.__name__
# These only repeat names that their packages have.
REPEATS = ("io.image", "ops.boxes", "transforms.autoaugment", "transforms.transforms")


def public_modules(package: ModuleType) -> Iterator[ModuleType]:
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", ()), f"{package.__name__}."):
        if "._" not in found.name and not found.name.endswith(REPEATS):
            yield from public_modules(importlib.import_module(found.name))


def name_classes_after_their_files() -> None:
    for name, module in list(sys.modules.items()):
        path = vars(module).get("__file__", "") if name.startswith(f"{PACKAGE}.") else ""
        if path.endswith(".py"):
            for node in ast.parse(Path(path).read_text()).body:
                if isinstance(node, ast.ClassDef):
                    getattr(module, node.name).__module__ = name


def mend_bases(page: doc.Class, homes: dict[type, str]) -> None:
    """The nearest public classes stand in for the private ones."""
    public = [base for base in page.obj.__mro__[1:] if base in homes]
    nearest = [x for x in public if not any(x in other.__mro__[1:] for other in public)]
    foreign = [x for x in page.obj.__bases__ if x is not object and PACKAGE not in x.__module__]
    page.bases = [(homes.get(x, x.__module__), x.__name__, x.__name__) for x in nearest + foreign]


def mend_members(page: doc.Class, homes: dict[type, str]) -> None:
    """A private base's member is shown in the first public class that has it."""
    classes = {(x.__module__, x.__qualname__): x for x in page.obj.__mro__}
    if issubclass(page.obj, TVTensor):  # They are built in __new__.
        place = page.modulename, f"{page.qualname}.__init__"
        page.members["__init__"] = doc.Function(*place, page.obj.__new__, place)
    constructor = page.members.get("__init__")
    arguments = constructor.signature.parameters if isinstance(constructor, doc.Function) else {}
    for name, member in list(page.members.items()):
        module, qualname = member.taken_from
        owner = classes.get((module, qualname.rpartition(".")[0]), page.obj)
        repeats_an_argument = name in arguments and not member.docstring
        if module == _core.__name__ or PACKAGE not in module or repeats_an_argument:
            del page.members[name]
            continue
        heir = next(x for x in reversed(page.obj.__mro__) if x in homes and owner in x.__mro__)
        if heir is page.obj or name == "__init__":
            member.taken_from = page.modulename, member.qualname
        elif member.docstring:
            member.taken_from = homes[heir], f"{heir.__name__}.{name}"
        else:
            del page.members[name]
            continue
        if isinstance(member, doc.Function) and not callable(member.obj):  # A descriptor of ours.
            page.members[name] = doc.Variable(
                page.modulename,
                member.qualname,
                taken_from=member.taken_from,
                docstring=member.docstring,
            )
        elif name == "__init__":
            member.docstring = inspect.cleandoc(member.obj.__doc__ or "")  # Not a base's.
        elif name == "__call__" and member.docstring:
            member.docstring += " @public"


def mend_signature(function: doc.Function) -> None:
    function.decorators = [x for x in function.decorators if x.endswith("method")]
    # What `nn` computes natively reaches the caller as a tensor or a TensorSpec.
    if function.signature.return_annotation is _core.Value:
        function.signature = function.signature.replace(return_annotation=Any)


def main(folder: Path) -> None:
    modules = list(public_modules(pyflame_vision))
    for name in pyflame_vision.__all__:  # Some are imported at first use.
        vars(pyflame_vision)[name] = getattr(pyflame_vision, name)
    name_classes_after_their_files()
    functional.__name__ = f"{PACKAGE}.F"
    pages = {module.__name__: doc.Module(module) for module in modules}
    pages[functional.__name__] = doc.Module(functional)
    pages[PACKAGE].members["limits"].docstring = str(pyflame_vision.limits.__doc__)
    classes = [x for page in pages.values() for x in page.classes if x.name[0] != "_"]
    homes = {x.obj: x.modulename for x in reversed(classes)}
    for each in classes:
        mend_bases(each, homes)
        mend_members(each, homes)
    for cls, home in homes.items():
        cls.__module__ = home
    for page in [*pages.values(), *classes]:
        for member in page.members.values():
            if isinstance(member, doc.Function):
                mend_signature(member)
    for name, page in pages.items():
        page.submodules = [pages[x] for x in pages if x.rpartition(".")[0] == name]

    render.configure(
        docformat="markdown",
        show_source=False,
        footer_text=f"PyFlameVision {pyflame_vision.__version__}",
        template_directory=Path(__file__).with_suffix(""),
    )
    files = {f"{x.replace('.', '/')}.html": render.html_module(pages[x], pages) for x in pages}
    files |= {"index.html": render.html_index(pages), "search.js": render.search_index(pages)}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
