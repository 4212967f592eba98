"""What a repository's config files say about its model and its preprocessing."""

from typing import Any

from .._hub.repository import Repository
from .._hub.settings import Settings
from ..processors._config import describe, stored_config
from ._presets import ImageClassification
from ._timm_config import TimmConfig
from ._transformers_config import transformers_meta


class HubConfig:
    def __init__(self, repository: Repository, progress: bool) -> None:
        self.repository = repository
        self._progress = progress
        self._config = repository.json("config.json", progress)
        self._is_timm = "architecture" in self._config

    def meta(self) -> dict[str, Any]:
        """The architecture, its options and the class names, as far as the config tells them."""
        with self.repository.understanding("config.json"):
            if self._is_timm:
                config = TimmConfig(self._config)
                facts = config.meta()
                config.finish()
            else:
                facts = transformers_meta(Settings(self._config))
        return {name: value for name, value in facts.items() if value is not None}

    def preset(self) -> dict[str, Any]:
        """The arguments of `ImageClassification`."""
        name, processor = (
            ("config.json", None)
            if self._is_timm
            else stored_config(self.repository, self._progress)
        )
        with self.repository.understanding(name):
            if self._is_timm:
                arguments = TimmConfig(self._config).preset()
            else:
                arguments = describe(Settings(processor), Settings(self._config)).preset_arguments()
            ImageClassification(**arguments)
        return arguments
