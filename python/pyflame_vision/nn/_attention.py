"""Attention."""

from typing import Any

from .. import _core
from ._builtin import Builtin, defined_natively, require_default
from ._layers import check_placement
from ._symbolic import TensorSpec, maybe_value_of, value_of


@defined_natively
class MultiheadAttention(Builtin):
    """torch's, for keys and values as wide as the queries, and without masks.

    For a mask, use `functional.scaled_dot_product_attention`.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        check_placement(self, device, dtype)
        require_default(self._kind, "add_bias_kv", bool(add_bias_kv), False)
        require_default(self._kind, "add_zero_attn", bool(add_zero_attn), False)
        require_default(self._kind, "kdim", kdim, None, str(embed_dim))
        require_default(self._kind, "vdim", vdim, None, str(embed_dim))
        self._adopt(_core.MultiheadAttention(embed_dim, num_heads, bool(bias)))
        self.batch_first = batch_first

    def forward(  # type: ignore[override]
        self,
        query: Any,
        key: Any,
        value: Any,
        key_padding_mask: None = None,
        need_weights: bool = True,
        attn_mask: None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> Any:
        """The output, and the attention weights or None."""
        require_default(self._kind, "key_padding_mask", key_padding_mask, None)
        require_default(self._kind, "attn_mask", attn_mask, None)
        require_default(self._kind, "is_causal", bool(is_causal), False)
        arguments = query, key, value, need_weights, average_attn_weights
        return self._plans.call(self, MultiheadAttention._attend, arguments, {})

    def _attend(self, query: Any, key: Any, value: Any, need_weights: bool, average: bool) -> Any:
        def batch_first(tokens: Any) -> _core.Value:
            if query.ndim == 2:
                return value_of(tokens).unsqueeze(0)
            return value_of(tokens) if self.batch_first else value_of(tokens).transpose(0, 1)

        # One tensor stays one value, so that it is projected once.
        values = {id(tokens): batch_first(tokens) for tokens in (query, key, value)}
        attended = _core.multi_head_attention(
            values[id(query)],
            values[id(key)],
            values[id(value)],
            self.num_heads,
            value_of(self.in_proj_weight),
            maybe_value_of(self.in_proj_bias),
        )
        output = self.out_proj(TensorSpec._over(attended.output))
        weights = TensorSpec._over(attended.weights)
        weights = weights.mean(1) if average else weights
        if query.ndim == 2:
            output, weights = output[0], weights[0]
        elif not self.batch_first:
            output = output.transpose(0, 1)
        return output, weights if need_weights else None

    def _as_child(self, tokens: Any) -> Any:
        """Within one of our models."""
        return self(tokens, tokens, tokens, need_weights=False)[0]
