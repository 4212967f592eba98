"""The output folder, and its record of what is done.

A part is drafted in a hidden folder. Its receipt, which lists its files, is stored before they are
renamed into place. So whenever a run stops, each output file is whole and some receipt names it.
At the end the receipts move into the manifest. Each of these steps waits for the disk, so the same
holds after a power cut.
"""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ... import _core
from ..._files.paths import path_under
from ..._support.errors import ValidationError
from ..._support.settings import get_num_threads
from ...io import write_file
from ...transforms import v2
from ..files import Folder
from ..pipelines import stored
from ..threads import in_order
from . import version_1
from .parts import Part, Settings
from .receipt import Receipt, digest_of

MANIFEST = "manifest.json"
_FORMAT, _VERSION = "pyflame_vision.preprocess", 2
_UNFINISHED = ".unfinished"


class _Recorded(NamedTuple):
    version: int
    settings: Settings
    classes: list[str]
    receipts: list[Receipt]


class Output(NamedTuple):
    root: str
    settings: Settings
    classes: list[str]

    def resume(
        self, source: Folder, parts: Sequence[Part], overwrite: bool, upright_is_default: bool
    ) -> dict[int, Receipt]:
        """The parts that are done. Whatever else an earlier run left is removed."""
        version, settings, classes, receipts = self._recorded()
        was_upright, known = settings.upright, list(parts)
        if version == 1:
            settings = version_1.as_meant(settings, self.settings, upright_is_default)
            known += version_1.parts_as_listed(source, settings)
        changed = _differences(settings, self.settings)
        marks = {(part.number, part.fingerprint) for part in known if not changed}
        if not overwrite and any(each.files and each[:2] not in marks for each in receipts):
            what = (
                f"another {' and '.join(changed)}" if changed else "files that have since changed"
            )
            raise ValidationError(
                f"{self.root} was made from {what}; pass --overwrite to replace what differs, "
                "or choose another output folder"
            )
        wanted = {(part.number, part.fingerprint): part for part in parts if not changed}

        def verified(receipt: Receipt) -> Receipt | None:
            part = wanted.get((receipt.number, receipt.fingerprint))
            if part is None or not receipt.files or not receipt.is_present(self.root):
                return None
            digest = digest_of(receipt.paths(self.root))
            if receipt.sha256:
                return receipt if receipt.sha256 == digest else None
            is_sideways = was_upright != self.settings.upright and version_1.has_turned_image(
                receipt, part, source.root
            )
            if is_sideways or not version_1.looks_whole(receipt, part, self.root):
                return None
            _core.sync_files(receipt.paths(self.root))
            return receipt._replace(sha256=digest)

        done = {r.number: r for r in in_order(verified, receipts, get_num_threads()) if r}
        kept = {name for receipt in done.values() for name in receipt.files}
        for receipt in receipts:
            for name in receipt.files.keys() - kept:
                self._remove(name)
        for name in classes:
            self._remove_empty_folders(name)
        if changed:  # Else a kill just here would leave old receipts under new settings.
            self._clear_unfinished()
        self._record(list(done.values()), complete=len(done) == len(parts))
        return done

    def finish(self, receipts: Sequence[Receipt]) -> None:
        complete = all(receipt.is_present(self.root) for receipt in receipts)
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
        folders = {os.path.dirname(name) for receipt in receipts for name in receipt.files}
        if complete and self.settings.format != "npy":
            folders |= set(self.classes)
            for name in self.classes:  # Without an empty one, every later label would shift.
                os.makedirs(os.path.join(self.root, name), exist_ok=True)
        paths = [os.path.join(self.root, name) for name in {"", "..", *folders}]
        with self.draft() as draft:
            drafted = os.path.join(draft, MANIFEST)
            _write_json(drafted, manifest)
            _core.sync_files([drafted, *filter(os.path.isdir, paths)])
            os.replace(drafted, os.path.join(self.root, MANIFEST))
        _core.sync_files([self.root])
        self._clear_unfinished()

    @contextlib.contextmanager
    def draft(self) -> Iterator[str]:
        os.makedirs(self._unfinished, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._unfinished) as folder:
            yield folder

    def commit(self, receipt: Receipt, drafts: list[str]) -> None:
        """`drafts` are the receipt's files, in its order."""
        record = os.path.join(self._unfinished, f"{receipt.number}.json")
        _write_json(record, receipt._asdict())
        _core.sync_files([record, self._unfinished, *drafts])
        for draft, target in zip(drafts, receipt.paths(self.root), strict=True):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.replace(draft, target)

    def has_manifest(self) -> bool:
        return os.path.exists(os.path.join(self.root, MANIFEST))

    @property
    def _unfinished(self) -> str:
        return os.path.join(self.root, _UNFINISHED)

    def _clear_unfinished(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self._unfinished)

    def _recorded(self) -> _Recorded:
        path = os.path.join(self.root, MANIFEST)
        if not self.has_manifest():
            if any(name[0] != "." for name in os.listdir(self.root)):
                raise ValidationError(
                    f"{self.root} holds other files; choose a new or empty folder"
                )
            self._clear_unfinished()
            return _Recorded(_VERSION, self.settings, [], [])
        with _reading(path) as manifest:
            if manifest["format"] != _FORMAT or manifest["version"] not in (1, _VERSION):
                raise ValueError(
                    f"it is version {manifest['version']!r} of {manifest['format']!r}; this "
                    f"release reads versions 1 to {_VERSION} of {_FORMAT!r}"
                )
            settings = Settings(**manifest["settings"])
            settings = settings._replace(pipeline=_as_saved_today(settings.pipeline))
            receipts = [self._receipt(fields) for fields in manifest["parts"]]
            version, classes = manifest["version"], list(manifest["classes"])
            for name in classes:  # These may be deleted.
                path_under("preprocess", self.root, name, "it")
        for name in os.listdir(self._unfinished) if os.path.isdir(self._unfinished) else ():
            if name.endswith(".json"):
                # A power cut can leave one empty. Its part is then written again.
                path = os.path.join(self._unfinished, name)
                with contextlib.suppress(ValidationError), _reading(path) as fields:
                    receipts.append(self._receipt(fields))
        return _Recorded(version, settings, classes, receipts)

    def _receipt(self, fields: dict[str, Any]) -> Receipt:
        receipt = Receipt(**fields)
        if tuple(map(type, receipt)) != (int, str, int, dict, dict, str):
            raise ValueError("the record of a part is damaged")
        for name in receipt.files:  # These may be deleted.
            path_under("preprocess", self.root, name, "it")
        return receipt

    def _remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(self.root, name))
        self._remove_empty_folders(os.path.dirname(name))

    def _remove_empty_folders(self, name: str) -> None:
        """One that is left over would pass for a class."""
        with contextlib.suppress(OSError):
            while name:
                os.rmdir(os.path.join(self.root, name))
                name = os.path.dirname(name)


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
    if "python" in pipeline or isinstance(pipeline.get("steps"), str):
        return pipeline
    return stored(v2.Compose.from_json(json.dumps(pipeline))).identity


def _differences(old: Settings, new: Settings) -> list[str]:
    names = [name for name, a, b in zip(old._fields, old, new, strict=True) if a != b]
    before, now = (settings.pipeline.get("modules", {}) for settings in (old, new))
    modules = ", ".join(name for name in before if now.get(name, before[name]) != before[name])
    pipeline = f"pipeline (its imports changed: {modules})" if modules else "pipeline"
    return [pipeline if name == "pipeline" else f"--{name.replace('_', '-')}" for name in names]
