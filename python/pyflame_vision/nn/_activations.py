"""The layers without weights or windows, with torch's constructors."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from ._builtin import Builtin, defined_natively
from ._symbolic import Symbolic, sides


class _MayBeInPlace(Builtin):
    inplace = False

    def __init__(self, inplace: bool = False) -> None:
        """`inplace` changes what later uses of the input mean, but never the caller's tensor."""
        self.inplace = inplace


@defined_natively
class ReLU(_MayBeInPlace):
    """max(x, 0)"""


@defined_natively
class ReLU6(_MayBeInPlace):
    """min(max(x, 0), 6)"""


@defined_natively
class SiLU(_MayBeInPlace):
    """x * sigmoid(x)"""


@defined_natively
class Hardsigmoid(_MayBeInPlace):
    """relu6(x + 3) / 6"""


@defined_natively
class Hardswish(_MayBeInPlace):
    """x * hardsigmoid(x)"""


@defined_natively
class LeakyReLU(_MayBeInPlace):
    """x, times `negative_slope` where it is negative."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__(inplace)
        self._adopt(_core.LeakyReLU(negative_slope))


@defined_natively
class Sigmoid(Builtin):
    """1 / (1 + exp(-x))"""


@defined_natively
class Tanh(Builtin):
    """tanh(x)"""


@defined_natively
class GELU(Builtin):
    """x times the normal distribution function; `approximate` is "none" or "tanh"."""

    def __init__(self, approximate: str = "none") -> None:
        self._adopt(_core.GELU(approximate))


@defined_natively
class Softmax(Builtin):
    """exp(x), scaled to sum to 1 along `dim`."""

    def __init__(self, dim: int) -> None:
        self._adopt(_core.Softmax(dim))


@defined_natively
class Identity(Builtin):
    """Gives its input."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def _traced_output(self, input: Any) -> Any:
        return input


@defined_natively
class Dropout(_MayBeInPlace):
    """Gives its input, as in evaluation mode."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__(inplace)
        self._adopt(_core.Dropout(p))

    def _traced_output(self, input: Any) -> Any:
        return input


@defined_natively
class Flatten(Builtin):
    """Joins a range of axes."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self._adopt(_core.Flatten(start_dim, end_dim))

    def _traced_output(self, input: Any) -> Any:
        return Symbolic.flatten(input, self.start_dim, self.end_dim)


@defined_natively
class Permute(Builtin):
    """Reorders the axes."""

    def __init__(self, dims: Sequence[int]) -> None:
        self._adopt(_core.Permute(sides([dims])))

    def _traced_output(self, input: Any) -> Any:
        return Symbolic.permute(input, self.dims)
