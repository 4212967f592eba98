"""DINOv2 (Oquab et al., 2023), a vision transformer that gives a vector for each image.

Its parts are nested as the keys of transformers' files are, so those load as they are.
"""

import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import nn
from .._support.errors import ValidationError
from .._support.limits import check_limit
from .._support.typing import AnyArray
from .._tensor import Tensor
from ..nn import functional as F
from ._pretrained import WeightsLike, fetch

_OP = "Dinov2"
_CUBIC_SLOPE = -0.75  # That of torch's `interpolate`; Pillow's is -0.5.


class Dinov2(nn.Module):
    """Takes normalised [N, 3, H, W] images, and gives the class token, [N, hidden_size].

    The arguments are those of transformers' `Dinov2Config`. Images of any size are taken: the
    position embeddings, which are for `image_size`, are interpolated. `get_model` gives a trained
    one, as in `get_model("facebook/dinov2-small")`.
    """

    if TYPE_CHECKING:

        def __call__(self, *inputs: Any, **named: Any) -> AnyArray: ...

    def __init__(
        self,
        *,
        hidden_size: int = 768,
        num_hidden_layers: int = 12,
        num_attention_heads: int = 12,
        mlp_ratio: float = 4,
        image_size: int = 224,
        patch_size: int = 14,
        layer_norm_eps: float = 1e-6,
        qkv_bias: bool = True,
        use_swiglu_ffn: bool = False,
        use_mask_token: bool = True,
    ) -> None:
        super().__init__()
        width, heads, eps = hidden_size, num_attention_heads, layer_norm_eps
        if not 0 < heads <= width or width % heads:
            raise ValidationError(
                f"[{_OP}] hidden_size = {width} must be a positive multiple of "
                f"num_attention_heads = {heads}"
            )
        if not 0 < patch_size <= image_size:
            raise ValidationError(
                f"[{_OP}] patch_size = {patch_size} must be from 1 to image_size = {image_size}"
            )
        self.embeddings = _Embeddings(width, image_size // patch_size, patch_size, use_mask_token)
        _check_size(width, width * max(mlp_ratio, 1))
        mlp = _GatedMlp if use_swiglu_ffn else _Mlp
        blocks = [
            _Block(_Attention(width, heads, qkv_bias), mlp(width, int(width * mlp_ratio)), eps)
            for _ in range(num_hidden_layers)
        ]
        self.encoder = _holding(layer=nn.Sequential(*blocks))
        self.layernorm = nn.LayerNorm(width, eps)

    def forward(self, input: Any) -> Any:
        """What transformers calls `pooler_output`."""
        return self._plans.call(self, Dinov2._class_token, (input,), {})

    def forward_features(self, input: Any) -> list[AnyArray]:
        """Alone in the list, the final tokens: the class token, then the patches row by row."""
        return [self._plans.call(self, Dinov2._tokens, (input,), {})]

    def remove_fc(self) -> Self:
        """Itself, since it has no head."""
        return self

    def _class_token(self, images: Any) -> Any:
        return self._tokens(images)[:, 0]

    def _tokens(self, images: Any) -> Any:
        if images.ndim != 4:
            raise ValidationError(
                f"[{_OP}] the input must be [N, C, H, W], got {list(images.shape)}; "
                "for one image, give image[None]"
            )
        return self.layernorm(self.encoder.layer(self.embeddings(images)))


def _holding(**parts: Any) -> nn.Module:
    holder = nn.Module()
    for name, part in parts.items():
        setattr(holder, name, part)
    return holder


def _check_size(*shape: float) -> None:
    size = int(min(4 * math.prod(shape), 2**62))
    check_limit("max_tensor_bytes", _OP, f"the size of a weight of {list(shape)}", size)


def _filled(value: float, *shape: int) -> nn.Parameter:
    _check_size(*shape)
    return nn.Parameter(np.full(shape, value, np.float32))


class _Embeddings(nn.Module):
    def __init__(self, width: int, across: int, patch_size: int, has_mask_token: bool) -> None:
        super().__init__()
        self.cls_token = _filled(0, 1, 1, width)
        if has_mask_token:  # Only training reads it.
            self.mask_token = _filled(0, 1, width)
        self.position_embeddings = _filled(0, 1, across * across + 1, width)
        self.patch_embeddings = _holding(projection=nn.Conv2d(3, width, patch_size, patch_size))

    def forward(self, images: Any) -> Any:
        patches = self.patch_embeddings.projection(images)
        count, _, rows, columns = patches.shape
        tokens = F.cat(
            [self.cls_token.expand(count, -1, -1), patches.flatten(2).transpose(1, 2)], 1
        )
        return tokens + self._positions(rows, columns)

    def _positions(self, rows: int, columns: int) -> Any:
        table = self.position_embeddings
        across, width = math.isqrt(table.shape[1] - 1), table.shape[2]
        if rows == columns == across:
            return table
        grid = table[0, 1:].reshape(across, across * width)
        grid = (_bicubic(across, rows) @ grid).reshape(rows, across, width)
        grid = _bicubic(across, columns) @ grid
        return F.cat([table[:, :1], grid.reshape(1, rows * columns, width)], 1)


def _bicubic(before: int, after: int) -> nn.Parameter:
    """The matrix that resamples one axis, with no antialiasing and with the edges repeated."""
    centres = (np.arange(after)[:, None] + 0.5) * before / after - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    matrix = np.zeros((after, before))
    places = np.arange(after)[:, None], taps.clip(0, before - 1)
    np.add.at(matrix, places, _cubic(np.abs(taps - centres)))
    return nn.Parameter(matrix)


def _cubic(distance: NDArray[Any]) -> NDArray[Any]:
    """Keys' kernel, up to a distance of 2."""
    near = (distance - 1) * ((_CUBIC_SLOPE + 2) * distance**2 - distance - 1)
    far = _CUBIC_SLOPE * (distance - 1) * (distance - 2) ** 2
    weights: NDArray[Any] = np.where(distance <= 1, near, far)
    return weights


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int, bias: bool) -> None:
        super().__init__()
        self.width, self.heads = width, heads
        self.attention = _holding(
            **{role: nn.Linear(width, width, bias) for role in ("query", "key", "value")}
        )
        self.output = _holding(dense=nn.Linear(width, width))

    def forward(self, tokens: Any) -> Any:
        by_head = *tokens.shape[:2], self.heads, self.width // self.heads
        query, key, value = (
            project(tokens).reshape(by_head).transpose(1, 2)
            for project in self.attention.children()
        )
        attended = F.scaled_dot_product_attention(query, key, value)
        return self.output.dense(attended.transpose(1, 2).flatten(2))


class _Mlp(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, width)

    def forward(self, tokens: Any) -> Any:
        return self.fc2(F.gelu(self.fc1(tokens)))


class _GatedMlp(nn.Module):
    """SwiGLU. Its three matrices hold about as much as the plain one's two."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        hidden = 8 * math.ceil(2 * hidden // 3 / 8)
        self.weights_in, self.weights_out = nn.Linear(width, 2 * hidden), nn.Linear(hidden, width)

    def forward(self, tokens: Any) -> Any:
        gate, values = self.weights_in(tokens).chunk(2, -1)
        return self.weights_out(F.silu(gate) * values)


class _Block(nn.Module):
    def __init__(self, attention: _Attention, mlp: nn.Module, eps: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(attention.width, eps)
        self.attention = attention
        self.layer_scale1 = _holding(lambda1=_filled(1, attention.width))
        self.norm2 = nn.LayerNorm(attention.width, eps)
        self.mlp = mlp
        self.layer_scale2 = _holding(lambda1=_filled(1, attention.width))

    def forward(self, tokens: Any) -> Any:
        tokens = tokens + self.attention(self.norm1(tokens)) * self.layer_scale1.lambda1
        return tokens + self.mlp(self.norm2(tokens)) * self.layer_scale2.lambda1


def configured(
    options: Mapping[str, Any], *, weights: WeightsLike, progress: bool = True, **overrides: Any
) -> Dinov2:
    """The model of a repository's config, holding `weights`."""
    options = {**options, **overrides}
    if weights is None:
        return Dinov2(**options)
    checkpoint = fetch("dinov2", weights, progress)
    state = {key: Tensor._over(tensor) for key, tensor in checkpoint.state}
    try:
        # Before anything is built, since a config may state any number.
        layers = {found[1] for key in state if (found := re.match(r"encoder\.layer\.(\d+)", key))}
        if len(layers) != options["num_hidden_layers"]:
            raise ValidationError(
                f"[{_OP}] num_hidden_layers is {options['num_hidden_layers']}, but there are "
                f"weights for {len(layers)} under 'encoder.layer'"
            )
        model = Dinov2(**options)
        model.load_state_dict(state)
    except ValidationError as error:
        raise type(error)(f"{error} (the weights came from {checkpoint.origin})") from None
    return model
