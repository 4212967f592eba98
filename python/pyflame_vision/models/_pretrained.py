"""From a builder's `weights` argument to a model that holds them."""

import enum
import math
import os
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from .. import _core
from .._hub.repository import Folder, Repository, is_repository
from .._support.errors import ValidationError
from .._support.typing import PathLike
from .._tensor import Tensor
from ._attribute_keys import network_within
from ._files import NativeState, native_state, read_state
from ._weights import Weights, WeightsEnum

WeightsLike: TypeAlias = WeightsEnum | enum.Enum | Weights | PathLike | Mapping[str, Any] | None

_HEAD = re.compile(r"(?:fc|heads\.head|classifier)(?:\.(\d+))?\.weight")
_MEMBER_NAME = re.compile(r"(\w+_Weights\.\w+|DEFAULT|IMAGENET\w*)", re.IGNORECASE)


class _Loadable(Protocol):
    def load_state_dict(self, state_dict: Any, /) -> Any: ...
    def remove_fc(self) -> Any: ...


_Model = TypeVar("_Model", bound=_Loadable)


class _Checkpoint(NamedTuple):
    state: NativeState
    origin: str
    meta: Mapping[str, Any]


def architecture_of(family: type[WeightsEnum]) -> str:
    return family.__name__.removesuffix("_Weights").lower()


def build(
    family: type[WeightsEnum],
    constructor: Callable[..., _Model],
    weights: WeightsLike,
    progress: bool,
    kwargs: Mapping[str, Any],
) -> _Model:
    """`constructor(**kwargs)`, sized for `weights` and loaded with them."""
    options = dict(kwargs)
    if "pretrained" in options:
        weights = _legacy_weights(family, options.pop("pretrained"), weights)
    if weights is None:
        return constructor(**options)
    if isinstance(weights, enum.Enum) or _names_member(weights):
        weights = family.verify(weights)
    checkpoint = fetch(architecture_of(family), weights, progress, family.__name__)
    network = network_within(architecture_of(family), checkpoint.state, checkpoint.origin)
    state = {key: Tensor._over(tensor) for key, tensor in network}
    model = constructor(**{**_implied_options(state, checkpoint.meta), **options})
    if checkpoint.meta.get("num_classes") == 0 and "num_classes" not in options:
        model.remove_fc()
    try:
        model.load_state_dict(state)
    except ValidationError as error:
        raise type(error)(f"{error} (the weights came from {checkpoint.origin})") from None
    return model


def _legacy_weights(family: type[WeightsEnum], pretrained: Any, weights: WeightsLike) -> Any:
    op = architecture_of(family)
    if weights is not None:
        raise ValidationError(f"[{op}] give `weights` or `pretrained`, not both")
    # `pretrained` predates the later weights, so it means the first.
    member = family.__members__.get("IMAGENET1K_V1") if pretrained else None
    if pretrained and member is None:
        raise ValidationError(f"[{op}] pretrained=True names no weights; use weights='DEFAULT'")
    warnings.warn(f"[{op}] `pretrained` is deprecated; use weights={member}", stacklevel=4)
    return member


def fetch(op: str, weights: Any, progress: bool, family: str = "Weights") -> _Checkpoint:
    """`op` is the architecture that the weights must be for."""
    if isinstance(weights, Mapping):
        state = _core.with_torchvision_keys(native_state(op, weights))
        return _Checkpoint(state, "the given state dict", {})
    meta: Mapping[str, Any] = {}
    if isinstance(weights, Weights | WeightsEnum):
        weights, meta = weights.url, weights.meta
    elif not isinstance(weights, str | os.PathLike):
        raise TypeError(
            f"[{op}] weights must be a {family}, a path, a Hugging Face name or a state "
            f"dict, got {type(weights).__name__}"
        )
    elif is_repository(weights):
        from ._hub_config import HubConfig

        repository = Repository.named(weights)
        if not isinstance(repository, Folder) or repository.has("config.json", progress):
            meta = HubConfig(repository, progress).meta()
    if (made_for := meta.get("architecture", op)) != op:
        raise ValidationError(f"[{op}] {weights} holds the weights of a {made_for}")
    return _Checkpoint(*read_state(weights, progress), meta)


def _names_member(weights: Any) -> bool:
    return isinstance(weights, str) and bool(
        _MEMBER_NAME.fullmatch(weights)
        and (weights.rpartition(".")[2].isupper() or not os.path.exists(weights))
    )


def _implied_options(state: dict[str, Tensor], meta: Mapping[str, Any]) -> dict[str, Any]:
    options = {}
    heads = {
        int(match[1] or 0): tensor.shape[0]
        for key, tensor in state.items()
        if (match := _HEAD.fullmatch(key)) and tensor.ndim == 2
    }
    if heads:
        options["num_classes"] = heads[max(heads)]
    positions, patches = state.get("encoder.pos_embedding"), state.get("conv_proj.weight")
    if positions is not None and patches is not None and (positions.ndim, patches.ndim) == (3, 4):
        # One position is the class token's.
        options["image_size"] = math.isqrt(max(positions.shape[1] - 1, 1)) * patches.shape[-1]
    # Where a config and its weights disagree, the weights then do not fit.
    stated = ("layer_norm_eps", "num_classes", "image_size")
    return options | {name: meta[name] for name in stated if meta.get(name)}
