"""torch's functions on a traced value, which is how torch's layers work within our modules."""

from typing import Any

from .. import _torch
from .._tree import leaves_of, with_leaves
from . import functional
from ._parameter import Parameter
from ._symbolic import Symbolic, TensorSpec, specs_in, tracing, value_of


def call_for(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if tracing.calls is None and not specs_in((args, kwargs)):
        return _on_copies(function, args, kwargs)
    name = function.__name__
    kwargs = {k: v for k, v in kwargs.items() if k != "_stacklevel" and (k != "dtype" or v)}
    if name == "hardtanh" and (kwargs.get("min_val"), kwargs.get("max_val")) == (0, 6):
        return functional.relu6(args[0], kwargs.get("inplace", False))
    if name in ("dropout1d", "dropout2d", "alpha_dropout"):
        name = "dropout"
    if name in functional.__all__:
        return getattr(functional, name)(*args, **kwargs)
    if name in vars(Symbolic) and callable(vars(Symbolic)[name]):
        return getattr(TensorSpec._over(value_of(args[0])), name)(*args[1:], **kwargs)
    raise NotImplementedError(
        f"[nn] torch's {name} has no counterpart here. Apply it outside the module, to its result"
    )


def _on_copies(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Outside a trace, a parameter is just its numbers."""
    target: Any = args[0] if args else kwargs.get("tensor")
    leaves = leaves_of((args, kwargs))
    copies = {id(x): _torch.module.tensor(x.numpy()) for x in leaves if isinstance(x, Parameter)}
    args, kwargs = with_leaves((args, kwargs), (copies.get(id(x), x) for x in leaves))
    result = function(*args, **kwargs)
    writes = function.__name__.endswith("_") and not function.__name__.endswith("__")
    return target.copy_(copies[id(target)]) if writes and id(target) in copies else result
