"""What a repository's config files say about its model and its preprocessing."""

from typing import Any

from ._hub import Repository
from ._presets import ImageClassification
from ._processor_config import preset_arguments
from ._settings import Settings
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
        name, processor = ("config.json", None) if self._is_timm else self._processor()
        with self.repository.understanding(name):
            if self._is_timm:
                arguments = TimmConfig(self._config).preset()
            else:
                arguments = preset_arguments(Settings(processor), Settings(self._config))
            ImageClassification(**arguments)
        return arguments

    def _processor(self) -> tuple[str, Any]:
        """transformers 5 nests it in the config of a whole processor, and looks there first."""
        name = "processor_config.json"
        if self.repository.has(name, self._progress):
            nested = self.repository.json(name, self._progress).get("image_processor")
            if nested is not None:
                return name, nested
        name = "preprocessor_config.json"
        return name, self.repository.json(name, self._progress)
