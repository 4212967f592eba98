"""Models and weights by name."""

import fnmatch
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any, TypeVar

from .. import _core
from .._hub.repository import Repository, is_repository
from .._support.errors import ValidationError
from .._support.typing import PathLike
from . import _enums
from ._classifier import Classifier
from ._dinov2 import Dinov2, configured
from ._weights import WeightsEnum

_Builder = TypeVar("_Builder", bound=Callable[..., Any])
_MODELS: dict[str, tuple[Callable[..., Any], type[WeightsEnum]]] = {}


def register(weights: type[WeightsEnum]) -> Callable[[_Builder], _Builder]:
    """List a builder under its own name."""

    def add(builder: _Builder) -> _Builder:
        _MODELS[builder.__name__] = builder, weights
        return builder

    return add


def _entry(op: str, name: object) -> tuple[Callable[..., Any], type[WeightsEnum]]:
    if not isinstance(name, str):
        raise TypeError(f"[{op}] it takes the name of a model, got {name!r}")
    if name.lower() not in _MODELS:
        raise ValidationError(f"[{op}] Unknown model {name}; there are {', '.join(list_models())}")
    return _MODELS[name.lower()]


def _patterns(given: Iterable[str] | str | None) -> list[str]:
    return [given] if isinstance(given, str) and given else list(given or ())


def list_models(
    module: ModuleType | None = None,
    include: Iterable[str] | str | None = None,
    exclude: Iterable[str] | str | None = None,
) -> list[str]:
    """The names that `get_model` takes. `include` and `exclude` are shell-style patterns."""
    wanted, unwanted = _patterns(include) or ["*"], _patterns(exclude)
    return sorted(
        name
        for name, (builder, _) in _MODELS.items()
        if (module is None or f"{builder.__module__}.".startswith(f"{module.__name__}."))
        and any(fnmatch.fnmatchcase(name, pattern) for pattern in wanted)
        and not any(fnmatch.fnmatchcase(name, pattern) for pattern in unwanted)
    )


def get_model_builder(name: str) -> Callable[..., Any]:
    """The function that builds the model of this name."""
    return _entry("get_model_builder", name)[0]


def get_model(name: PathLike, **config: Any) -> Classifier | Dinov2:
    """Build a model by name. A Hugging Face name, or a folder, gives its model and weights."""
    if (isinstance(name, str) and name.lower() in _MODELS) or not is_repository(name):
        model: Classifier = _entry("get_model", name)[0](**config)
        return model
    from ._hub_config import HubConfig

    meta = HubConfig(Repository.named(name), config.get("progress", True)).meta()
    return described_by(meta, name, **{"weights": name, **config})


def described_by(meta: Mapping[str, Any], name: PathLike, /, **config: Any) -> Classifier | Dinov2:
    """The model of the config of the repository `name`."""
    architecture = meta.get("architecture", "model that its config does not name")
    if architecture == "dinov2":
        return configured(meta["options"], **config)
    if architecture not in _MODELS:
        raise ValidationError(
            f"[get_model] {name} holds a {architecture}; there are {', '.join(list_models())} "
            "and dinov2"
        )
    return get_model(architecture, **config)


def get_model_weights(name: Callable[..., Any] | str) -> type[WeightsEnum]:
    """The enum of a model's weights, by the model's name or its builder."""
    return _entry("get_model_weights", getattr(name, "__name__", name))[1]


def get_weight(name: str) -> WeightsEnum:
    """Weights by their full name, such as "ResNet50_Weights.DEFAULT"."""
    if not isinstance(name, str):
        raise TypeError(f"[get_weight] it takes a name, got {name!r}")
    family, member = _core.get_weight(name).name.split(".")
    weights: WeightsEnum = getattr(_enums, family)[member]
    return weights
