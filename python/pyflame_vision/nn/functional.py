"""As `torch.nn.functional` in evaluation mode, for a module's `forward`.

Outside one they compute at once, but plan for each call; a module plans once.
"""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._support.errors import ValidationError
from . import _arguments as arguments
from ._arguments import Pair, pair, sliding
from ._builtin import require_default
from ._parameter import refuse_training
from ._symbolic import Symbolic, TensorSpec, maybe_value_of, sides, symbolic, value_of

__all__ = [
    "adaptive_avg_pool2d",
    "adaptive_max_pool2d",
    "avg_pool2d",
    "batch_norm",
    "cat",
    "conv2d",
    "dropout",
    "flatten",
    "gelu",
    "hardsigmoid",
    "hardswish",
    "layer_norm",
    "leaky_relu",
    "linear",
    "max_pool2d",
    "relu",
    "relu6",
    "scaled_dot_product_attention",
    "sigmoid",
    "silu",
    "softmax",
    "tanh",
]


def _activated(input: Any, name: str, inplace: bool = False, slope: float = 0) -> Any:
    result = Symbolic._activated(input, name, slope)
    return input._becomes(result) if inplace and isinstance(input, TensorSpec) else result


def relu(input: Any, inplace: bool = False) -> Any:
    """max(x, 0)"""
    return _activated(input, "relu", inplace)


def relu6(input: Any, inplace: bool = False) -> Any:
    """min(max(x, 0), 6)"""
    return _activated(input, "relu6", inplace)


def leaky_relu(input: Any, negative_slope: float = 0.01, inplace: bool = False) -> Any:
    """x, times `negative_slope` where it is negative."""
    return _activated(input, "leaky_relu", inplace, negative_slope)


def silu(input: Any, inplace: bool = False) -> Any:
    """x * sigmoid(x)"""
    return _activated(input, "silu", inplace)


def hardsigmoid(input: Any, inplace: bool = False) -> Any:
    """relu6(x + 3) / 6"""
    return _activated(input, "hardsigmoid", inplace)


def hardswish(input: Any, inplace: bool = False) -> Any:
    """x * hardsigmoid(x)"""
    return _activated(input, "hardswish", inplace)


def sigmoid(input: Any) -> Any:
    """1 / (1 + exp(-x))"""
    return _activated(input, "sigmoid")


def tanh(input: Any) -> Any:
    """The hyperbolic tangent."""
    return _activated(input, "tanh")


def gelu(input: Any, approximate: str = "none") -> Any:
    """x times the normal distribution function."""
    require_default("gelu", "approximate", approximate, "none", "tanh")
    return _activated(input, "gelu" if approximate == "none" else "gelu_tanh")


def softmax(input: Any, dim: int) -> Any:
    """exp(x), scaled to sum to 1 along `dim`."""
    return Symbolic.softmax(input, dim)


def flatten(input: Any, start_dim: int = 0, end_dim: int = -1) -> Any:
    """Joins a range of axes."""
    return Symbolic.flatten(input, start_dim, end_dim)


def dropout(input: Any, p: float = 0.5, training: bool = False, inplace: bool = False) -> Any:
    """Gives its input."""
    if training and p:
        refuse_training("dropout(training=True)")
    return input


@symbolic
def cat(tensors: Sequence[Any], dim: int = 0) -> _core.Value:
    """Joins tensors along an axis."""
    return _core.cat(list(map(value_of, tensors)), dim)


@symbolic
def linear(input: Any, weight: Any, bias: Any = None) -> _core.Value:
    """input @ weight.T + bias"""
    return _core.linear(value_of(input), value_of(weight), maybe_value_of(bias))


@symbolic
def conv2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Pair = 1,
    padding: Pair | str = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> _core.Value:
    """A convolution of [N, C, H, W]. The weight must be a parameter or an array."""
    moves = sliding("conv2d", stride, padding, dilation)
    return _core.conv2d(value_of(input), value_of(weight), maybe_value_of(bias), moves, groups)


@symbolic
def batch_norm(
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> _core.Value:
    """Normalises axis 1 by the given statistics."""
    if training:
        refuse_training("batch_norm(training=True)")
    statistics = value_of(running_mean), value_of(running_var)
    return _core.batch_norm(
        value_of(input), *statistics, maybe_value_of(weight), maybe_value_of(bias), eps
    )


@symbolic
def layer_norm(
    input: Any,
    normalized_shape: Sequence[int],
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> _core.Value:
    """Normalises over the last axes."""
    shape = sides([normalized_shape])
    return _core.layer_norm(
        value_of(input), shape, maybe_value_of(weight), maybe_value_of(bias), eps
    )


@symbolic
def max_pool2d(
    input: Any,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Pair = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> _core.Value:
    """The largest value in each window."""
    op = "max_pool2d"
    require_default(op, "return_indices", bool(return_indices), False)
    moves = sliding(op, stride or kernel_size, padding, dilation, ceil_mode)
    return _core.max_pool2d(value_of(input), pair(op, "kernel_size", kernel_size), moves)


@symbolic
def avg_pool2d(
    input: Any,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Pair = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> _core.Value:
    """The mean of each window."""
    op = "avg_pool2d"
    kernel = pair(op, "kernel_size", kernel_size)
    moves = sliding(op, stride or kernel_size, padding, 1, ceil_mode)
    return _core.avg_pool2d(
        value_of(input), kernel, moves, bool(count_include_pad), divisor_override
    )


@symbolic
def adaptive_avg_pool2d(input: Any, output_size: int | Sequence[int | None]) -> _core.Value:
    """The means of windows that give `output_size`."""
    size = arguments.output_size("adaptive_avg_pool2d", output_size)
    return _core.adaptive_avg_pool2d(value_of(input), size)


@symbolic
def adaptive_max_pool2d(
    input: Any, output_size: int | Sequence[int | None], return_indices: bool = False
) -> _core.Value:
    """The maxima of windows that give `output_size`."""
    op = "adaptive_max_pool2d"
    require_default(op, "return_indices", bool(return_indices), False)
    return _core.adaptive_max_pool2d(value_of(input), arguments.output_size(op, output_size))


@symbolic
def scaled_dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> _core.Value:
    """Of [..., tokens, features]. `attn_mask` holds floats, which are added to the scores."""
    op = "scaled_dot_product_attention"
    require_default(op, "is_causal", bool(is_causal), False)
    if dropout_p:
        refuse_training(f"dropout_p={dropout_p}")
    if attn_mask is not None and "float" not in str(attn_mask.dtype):
        raise ValidationError(f"[{op}] attn_mask is {attn_mask.dtype}; give 0 and -inf instead")
    operands = value_of(query), value_of(key), value_of(value), maybe_value_of(attn_mask)
    return _core.scaled_dot_product_attention(*operands, scale).output
