"""Everything that a user may name. Run this file to record it in tests/data/public_api.txt."""

import enum
import importlib
import inspect
import pkgutil
from pathlib import Path

import pyflame_vision

PACKAGE = pyflame_vision.__name__
SNAPSHOT = Path(__file__).resolve().parents[2] / "data" / "public_api.txt"
_PROTOCOLS = ("__call__", "__len__", "__iter__", "__getitem__", "__array__", "__dlpack__")


def _modules(package=pyflame_vision):
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
        if not found.name.startswith("_"):
            yield from _modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def _names_in(module):
    """`__all__`, or else what the module defines without an underscore."""
    if hasattr(module, "__all__"):
        return [*module.__all__, *["HAS_PYFLAME", "__version__"] * (module is pyflame_vision)]
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    ]


def public_values():
    """Each module, and each value in it, by its path from the package."""
    values = {}
    for module in _modules():
        names = {f"{module.__name__}.{name}": getattr(module, name) for name in _names_in(module)}
        values |= {module.__name__: module, **names}
    return {path.removeprefix(f"{PACKAGE}."): _own(value) for path, value in values.items()}


def _own(value):
    """A typed tensor is described as it is without torch, whose members are not ours to record."""
    return vars(value).get("_without_torch", value) if isinstance(value, type) else value


def members_of(cls):
    """The definitions in a class and in its bases that are written in our Python."""
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] == PACKAGE and "._core" not in base.__module__:
            members |= vars(base)
    return {name: value for name, value in sorted(members.items()) if not name.startswith("_")}


def _default_text(value):
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    return value.__name__ if inspect.isroutine(value) else repr(value)


def _forms_of(function):
    """Its parameters as text, then the same without each further optional one at the end."""
    try:
        signature = inspect.signature(function.__new__ if _builds_in_new(function) else function)
    except ValueError:  # An exception's class, which takes anything.
        return ["(...)"]
    parameters = [p for p in signature.parameters.values() if p.name not in ("self", "cls")]
    forms = []
    while True:
        plain = [
            p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else _Text(p))
            for p in parameters
        ]
        forms.append(str(inspect.Signature(plain)))
        if not parameters or parameters.pop().default is inspect.Parameter.empty:
            return forms


class _Text:
    def __init__(self, parameter):
        self.text = _default_text(parameter.default)

    def __repr__(self):
        return self.text


def _builds_in_new(value):
    return isinstance(value, type) and issubclass(value, pyflame_vision.tv_tensors.TVTensor)


def _lines_of(path, value):
    """The line to record, then the earlier lines that it still honours."""
    if isinstance(value, enum.Enum) and isinstance(value.value, int | str):
        return [f"{path} = {value.value!r}"]
    if callable(value) and not isinstance(value, enum.EnumType):
        return [path + form for form in _forms_of(value)]
    return [path]


def _methods_of(cls):
    defined = {*members_of(cls), *getattr(cls, "__members__", ())}
    if not issubclass(cls, tuple | enum.Enum):
        defined |= {name for name in _PROTOCOLS if any(name in vars(b) for b in cls.__mro__)}
    return {name: getattr(cls, name) for name in sorted(defined)}


def describe():
    """(the lines of a snapshot, every line that holds true).

    A member that many classes share is spelled out for the first. The others only list its name.
    """
    recorded, true, seen = [], set(), []
    for path, value in sorted(public_values().items()):
        lines = _lines_of(path, value)
        recorded.append(lines[0])
        true.update(lines)
        shared = []
        for name, member in _methods_of(value).items() if isinstance(value, type) else ():
            lines = _lines_of(f"{path}.{name}", member)
            true.update([*lines, f"{path} has {name}"])
            definition = getattr(member, "__func__", member)
            if callable(member) and not any(definition is other for other in seen):
                seen.append(definition)
                recorded.append(lines[0])
            elif " = " in lines[0]:
                recorded.append(lines[0])
            else:
                shared.append(name)
        recorded += [f"{path} has {' '.join(shared)}"] * bool(shared)
    limits = [f"limits has {name}" for name in dir(pyflame_vision.limits)]
    return recorded + limits, true | set(limits)


def broken_promises(snapshot):
    promises = []
    for line in snapshot.splitlines():
        path, has, names = line.partition(" has ")
        promises += [path + has + name for name in names.split()] if has else [line]
    true = describe()[1]
    return [promise for promise in promises if promise not in true]


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in describe()[0]))
