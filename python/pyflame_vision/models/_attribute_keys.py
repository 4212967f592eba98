"""A network's weights within those of a module that holds it, such as a LightningModule."""

import re

from .. import _core
from .._support.errors import ValidationError
from ._files import NativeState

# A key that every network of a known layout has once.
_LANDMARK = re.compile(
    r"(.*?\.)??(?:layer1\.0\.conv1\.weight|features\.0\.0\.weight|conv_proj\.weight"
    r"|conv_stem\.weight|stem\.0\.weight|patch_embed\.proj\.weight|(?:vit\.)?embeddings\.cls_token"
    r"|(?:resnet\.)?embedder\.embedder\.convolution\.weight)"
)
_TRAINING_STATE = re.compile(
    r"(?:^|[._])(?:loss|losses|criterion|metrics?|class_weights?|pos_weight|n_averaged)(?:$|[._])"
)


def network_within(op: str, state: NativeState, origin: str) -> NativeState:
    """Without the attribute's name. Tensors beside the network may be layers, and are refused."""
    prefixes = {match[1] or "" for key, _ in state if (match := _LANDMARK.fullmatch(key))}
    if not prefixes or "" in prefixes:
        return state
    if len(prefixes) > 1:
        raise ValidationError(
            f"[{op}] {origin} holds several networks, under {sorted(prefixes)}; give the state "
            "dict of one, from load_weights"
        )
    (prefix,) = prefixes
    beside = [key for key, _ in state if not key.startswith(prefix)]
    if layers := [key for key in beside if not _TRAINING_STATE.search(key)]:
        raise ValidationError(
            f"[{op}] {origin} holds {layers[:5]} beside the network under {prefix!r}, which alone "
            "may give other results; give its state dict, from load_weights"
        )
    inside = [(key.removeprefix(prefix), tensor) for key, tensor in state if key.startswith(prefix)]
    return _core.with_torchvision_keys(inside)
