"""torch's functions on a traced value, which is how torch's layers work within our modules."""

from typing import Any

from .._support.tree import leaves_of, with_leaves
from . import functional
from ._parameter import Parameter
from ._symbolic import Symbolic, TensorSpec, specs_in, tracing, value_of


def call_for(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if tracing.calls is None and not specs_in((args, kwargs)):
        return _on_views(function, args, kwargs)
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


def _on_views(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Outside a trace, a parameter is just its numbers."""
    leaves = leaves_of((args, kwargs))
    weights = [x for x in leaves if isinstance(x, Parameter)]
    views = {id(x): x._current_mirror().tensor() for x in weights}
    args, kwargs = with_leaves((args, kwargs), (views.get(id(x), x) for x in leaves))
    result = function(*args, **kwargs)
    return next((x for x in weights if views[id(x)] is result), result)


Symbolic._call_for_torch = staticmethod(call_for)
