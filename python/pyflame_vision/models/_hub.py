"""Files from Hugging Face. Its client is imported at the first download: it loads slowly."""

import os
import re
from typing import Any, NamedTuple

from .._errors import ValidationError

_NAME = re.compile(r"(?:hf://)?(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w./-]*))?", re.ASCII)
_FILE_ENDINGS = (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".tar", ".pkl", ".zip")


class HubError(OSError):
    """A file that Hugging Face did not give."""


class MissingHubFileError(HubError, FileNotFoundError):
    """The repository lacks the file, or it is neither reachable nor cached."""


def is_hub_name(text: str) -> bool:
    """A text like owner/name is one, unless it is a file here or ends as a file of weights does."""
    return text.startswith("hf://") or bool(
        _NAME.fullmatch(text) and not text.endswith(_FILE_ENDINGS) and not os.path.isfile(text)
    )


class Repository(NamedTuple):
    name: str
    revision: str | None

    @staticmethod
    def named(text: str) -> "Repository":
        match = _NAME.fullmatch(text) if isinstance(text, str) else None
        if match is None:
            raise ValidationError(
                f"[load_weights] {text!r} is not a Hugging Face name, which looks like "
                "'owner/name' or 'hf://owner/name@revision'"
            )
        return Repository(match[1], match[2])

    @property
    def url(self) -> str:
        return f"hf://{self.name}" + (f"@{self.revision}" if self.revision else "")

    def file(self, name: str, progress: bool) -> str:
        """Its path in Hugging Face's cache."""
        from huggingface_hub import errors, hf_hub_download
        from tqdm import tqdm

        class Silent(tqdm):  # type: ignore[type-arg]
            def __init__(self, *args: Any, **options: Any) -> None:
                super().__init__(*args, **{**options, "disable": True})

        try:
            return hf_hub_download(
                self.name, name, revision=self.revision, tqdm_class=None if progress else Silent
            )
        except Exception as error:  # The client lets its HTTP library's own errors through.
            kind = MissingHubFileError if isinstance(error, errors.EntryNotFoundError) else HubError
            raise kind(f"[load_weights] cannot fetch {name} of {self.url}: {error}") from error

    def weights_file(self, progress: bool) -> str:
        try:
            return self.file("model.safetensors", progress)
        except MissingHubFileError as preferred:
            try:
                return self.file("pytorch_model.bin", progress)
            except MissingHubFileError:
                raise preferred from preferred.__cause__
