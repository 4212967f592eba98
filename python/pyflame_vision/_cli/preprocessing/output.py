"""The output folder, and its record of what is done.

A part is drafted in a hidden folder. Its receipt, which lists its files, is stored before they are
renamed into place. So whenever a run stops, each output file is whole and some receipt names it.
At the end the receipts move into the manifest.
"""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..._errors import ValidationError
from ...datasets._files import path_under
from ...io import write_file
from ...transforms import v2
from ..pipelines import stored
from .parts import Part, Settings

MANIFEST = "manifest.json"
_FORMAT, _VERSION = "pyflame_vision.preprocess", 1
_UNFINISHED = ".unfinished"


class Receipt(NamedTuple):
    number: int
    fingerprint: str
    images: int
    files: dict[str, int]
    """Each one's size, by its path from the output folder."""
    skipped: dict[str, str]
    """Why, by the path from the source folder."""


class Output(NamedTuple):
    root: str
    settings: Settings
    classes: list[str]

    def resume(self, parts: Sequence[Part], overwrite: bool) -> dict[int, Receipt]:
        """The parts that are done. Whatever else an earlier run left is removed."""
        settings, receipts = self._recorded()
        changed = [] if settings is None else _differences(settings, self.settings)
        wanted = {(part.number, part.fingerprint) for part in parts if not changed}
        current = [receipt for receipt in receipts if receipt[:2] in wanted]
        if len(current) < len(receipts) and not overwrite:
            what = (
                f"another {' and '.join(changed)}" if changed else "files that have since changed"
            )
            raise ValidationError(
                f"{self.root} was made from {what}; pass --overwrite to replace what differs, "
                "or choose another output folder"
            )
        done = {receipt.number: receipt for receipt in current if self._is_whole(receipt)}
        kept = {name for receipt in done.values() for name in receipt.files}
        for receipt in receipts:
            for name in receipt.files.keys() - kept:
                self._remove(name)
        if changed:  # Else a kill just here would leave old receipts under new settings.
            self._clear_unfinished()
        self._record(list(done.values()), complete=len(done) == len(parts))
        return done

    def finish(self, receipts: Sequence[Receipt]) -> None:
        complete = all(map(self._is_whole, receipts))
        self._record(receipts, complete)
        if not complete:
            raise ValidationError(f"files vanished from {self.root} meanwhile; run this again")

    def _record(self, receipts: Sequence[Receipt], complete: bool) -> None:
        manifest = {
            "format": _FORMAT,
            "version": _VERSION,
            "complete": complete,
            "settings": self.settings._asdict(),
            "classes": self.classes,
            "images": sum(receipt.images for receipt in receipts),
            "parts": [receipt._asdict() for receipt in sorted(receipts)],
        }
        with self.draft() as draft:
            _write_json(os.path.join(draft, MANIFEST), manifest)
            os.replace(os.path.join(draft, MANIFEST), os.path.join(self.root, MANIFEST))
        self._clear_unfinished()

    @contextlib.contextmanager
    def draft(self) -> Iterator[str]:
        os.makedirs(self._unfinished, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._unfinished) as folder:
            yield folder

    def commit(self, receipt: Receipt, draft: str) -> None:
        """The draft holds each of the receipt's files, named by its place in that list."""
        _write_json(os.path.join(self._unfinished, f"{receipt.number}.json"), receipt._asdict())
        for place, name in enumerate(receipt.files):
            target = os.path.join(self.root, name)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.replace(os.path.join(draft, str(place)), target)

    def has_manifest(self) -> bool:
        return os.path.exists(os.path.join(self.root, MANIFEST))

    @property
    def _unfinished(self) -> str:
        return os.path.join(self.root, _UNFINISHED)

    def _clear_unfinished(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self._unfinished)

    def _recorded(self) -> tuple[Settings | None, list[Receipt]]:
        path = os.path.join(self.root, MANIFEST)
        if not self.has_manifest():
            if any(name[0] != "." for name in os.listdir(self.root)):
                raise ValidationError(
                    f"{self.root} holds other files; choose a new or empty folder"
                )
            self._clear_unfinished()
            return None, []
        with _reading(path) as manifest:
            if manifest["format"] != _FORMAT or manifest["version"] != _VERSION:
                raise ValueError(
                    f"it is version {manifest['version']!r} of {manifest['format']!r}; this "
                    f"release reads version {_VERSION} of {_FORMAT!r}"
                )
            settings = Settings(**manifest["settings"])
            settings = settings._replace(pipeline=_as_saved_today(settings.pipeline))
            receipts = [self._receipt(fields) for fields in manifest["parts"]]
        for name in os.listdir(self._unfinished) if os.path.isdir(self._unfinished) else ():
            if name.endswith(".json"):
                # A power cut can leave one empty. Its part is then written again.
                path = os.path.join(self._unfinished, name)
                with contextlib.suppress(ValidationError), _reading(path) as fields:
                    receipts.append(self._receipt(fields))
        return settings, receipts

    def _receipt(self, fields: dict[str, Any]) -> Receipt:
        receipt = Receipt(**fields)
        if tuple(map(type, receipt)) != (int, str, int, dict, dict):
            raise ValueError("the record of a part is damaged")
        for name in receipt.files:  # These may be deleted.
            path_under("preprocess", self.root, name, "it")
        return receipt

    def _is_whole(self, receipt: Receipt) -> bool:
        paths = {os.path.join(self.root, name): size for name, size in receipt.files.items()}
        return all(os.path.isfile(p) and os.path.getsize(p) == size for p, size in paths.items())

    def _remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(self.root, name))
        with contextlib.suppress(OSError):  # An empty folder would pass for a class.
            while name := os.path.dirname(name):
                os.rmdir(os.path.join(self.root, name))


def _write_json(path: str, value: object) -> None:
    write_file(path, json.dumps(value, indent=1).encode() + b"\n")


@contextlib.contextmanager
def _reading(path: str) -> Iterator[Any]:
    try:
        with open(path, "rb") as file:
            yield json.load(file)
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValidationError(f"{path} is not a manifest to resume from: {cause}") from error


def _as_saved_today(pipeline: dict[str, Any]) -> Any:
    """A later release may spell out more of a step's defaults."""
    if "python" in pipeline:
        return pipeline
    return stored(v2.Compose.from_json(json.dumps(pipeline))).identity


def _differences(old: Settings, new: Settings) -> list[str]:
    names = [name for name, a, b in zip(old._fields, old, new, strict=True) if a != b]
    return [name if name == "pipeline" else f"--{name.replace('_', '-')}" for name in names]
