"""Steps that are written on the command line. The text is read as data; none of it runs."""

import ast
import difflib
import enum
from typing import Any

from .. import _core
from .._support.errors import ValidationError
from ..transforms import v2

_CLASSES = {name: value for name in v2.__all__ if isinstance(value := getattr(v2, name), type)}


def parse_steps(text: str) -> list[Any]:
    """Such as "Resize(256), CenterCrop(224)", with the classes of `transforms.v2`."""
    try:
        tree = ast.parse(text.replace("\n", " ").strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValidationError(
            f"cannot read the steps {text!r}: {getattr(error, 'msg', 'they nest too deeply')}"
        ) from None
    steps = list(map(_value_of, tree.elts if isinstance(tree, ast.Tuple) else [tree]))
    for step in steps:
        if not isinstance(step, v2.Transform):
            raise ValidationError(f"{step!r} in {text!r} is not a transform")
    return steps


def _value_of(node: ast.expr) -> Any:
    match node:
        case ast.List(items):
            return list(map(_value_of, items))
        case ast.Tuple(items):
            return tuple(map(_value_of, items))
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), args, keywords):
            named = {str(keyword.arg): _value_of(keyword.value) for keyword in keywords}
            return _class_named(name)(*map(_value_of, args), **named)
        case ast.Name(name) | ast.Attribute(_, name) if name in _core.DType.__members__:
            return name
        case ast.Attribute(ast.Name(owner) | ast.Attribute(_, owner), name):
            members = _CLASSES.get(owner)
            if members and issubclass(members, enum.Enum) and name in members.__members__:
                return members[name]
        case ast.BinOp(ast.Constant(int(a) | float(a)), ast.Div(), ast.Constant(int(b) | float(b))):
            if b != 0:
                return a / b
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValidationError(
            f"{ast.unparse(node)} is not a step such as Resize(256), a number, a string, a list, "
            "a dtype or an enum's member; name a Python file's pipeline for anything more"
        ) from None


def _class_named(name: str) -> type:
    if name not in _CLASSES:
        close = difflib.get_close_matches(name, _CLASSES, n=1)
        hint = f"; did you mean {close[0]}?" if close else ""
        raise ValidationError(f"transforms.v2 has no {name}{hint}")
    return _CLASSES[name]
