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
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ... import _core
from ..._files.paths import path_under
from ..._files.scratch import one_at_a_time
from ..._support.errors import ValidationError
from ..._support.settings import get_num_threads
from ...io import write_file
from ...transforms import v2
from ..pipelines import stored
from ..threads import in_order
from .receipt import AnyPart, Receipt, digest_of

_UNFINISHED = ".unfinished"


class Manifest(NamedTuple):
    """The kind that a command writes."""

    name: str
    command: str
    version: int

    @property
    def format(self) -> str:
        return f"pyflame_vision.{self.command}"


class Earlier(NamedTuple):
    """What earlier runs recorded."""

    version: int
    settings: Any
    classes: list[str]
    receipts: list[Receipt]
    parts_as_listed: Sequence[AnyPart] = ()
    """Today's source as an older version cut it. Such parts may be replaced without asking."""
    is_sound: Callable[[Receipt, Any], bool] | None = None
    """Judges a part whose receipt has no checksum."""


class Output(NamedTuple):
    root: str
    manifest: Manifest
    settings: Any
    """A named tuple of all that the output depends on, besides the source. It has a `pipeline`."""
    classes: list[str] | None = None
    has_class_folders: bool = False

    @contextlib.contextmanager
    def locked(self) -> Iterator[Earlier]:
        with one_at_a_time(self.root, self.manifest.command):
            yield self._recorded()

    def resume(
        self, earlier: Earlier, parts: Sequence[AnyPart], overwrite: bool
    ) -> dict[int, Receipt]:
        """The parts that are done. Whatever else an earlier run left is removed."""
        receipts, known = earlier.receipts, [*parts, *earlier.parts_as_listed]
        changed = _differences(earlier.settings, self.settings)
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
            if not (earlier.is_sound and earlier.is_sound(receipt, part)):
                return None
            _core.sync_files(receipt.paths(self.root))
            return receipt._replace(sha256=digest)

        done = {r.number: r for r in in_order(verified, receipts, get_num_threads()) if r}
        kept = {name for receipt in done.values() for name in receipt.files}
        for receipt in receipts:
            for name in receipt.files.keys() - kept:
                self._remove(name)
        for name in earlier.classes:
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
            "format": self.manifest.format,
            "version": self.manifest.version,
            "complete": complete,
            "settings": self.settings._asdict(),
            **({} if self.classes is None else {"classes": self.classes}),
            "images": sum(receipt.images for receipt in receipts),
            "parts": [receipt._asdict() for receipt in sorted(receipts)],
        }
        folders = {os.path.dirname(name) for receipt in receipts for name in receipt.files}
        if complete and self.has_class_folders and self.classes:
            folders |= set(self.classes)
            for name in self.classes:  # Without an empty one, every later label would shift.
                os.makedirs(os.path.join(self.root, name), exist_ok=True)
        paths = [os.path.join(self.root, name) for name in {"", "..", *folders}]
        with self.draft() as draft:
            drafted = os.path.join(draft, self.manifest.name)
            _write_json(drafted, manifest)
            _core.sync_files([drafted, *filter(os.path.isdir, paths)])
            os.replace(drafted, os.path.join(self.root, self.manifest.name))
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
        return os.path.exists(os.path.join(self.root, self.manifest.name))

    @property
    def _unfinished(self) -> str:
        return os.path.join(self.root, _UNFINISHED)

    def _clear_unfinished(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self._unfinished)

    def _recorded(self) -> Earlier:
        path = os.path.join(self.root, self.manifest.name)
        if not self.has_manifest():
            if any(name[0] != "." for name in os.listdir(self.root)):
                raise ValidationError(
                    f"{self.root} holds other files; choose a new or empty folder"
                )
            self._clear_unfinished()
            return Earlier(self.manifest.version, self.settings, [], [])
        with _reading(path) as manifest:
            kind, versions = self.manifest.format, range(1, self.manifest.version + 1)
            if manifest["format"] != kind or manifest["version"] not in versions:
                read = f"versions 1 to {versions[-1]}" if len(versions) > 1 else "version 1"
                raise ValueError(
                    f"it is version {manifest['version']!r} of {manifest['format']!r}; this "
                    f"release reads {read} of {kind!r}"
                )
            settings = type(self.settings)(**manifest["settings"])
            settings = settings._replace(pipeline=_as_saved_today(settings.pipeline))
            receipts = [self._receipt(fields) for fields in manifest["parts"]]
            version = manifest["version"]
            classes = [] if self.classes is None else list(manifest["classes"])
            for name in classes:  # These may be deleted.
                path_under(self.manifest.command, self.root, name, "it")
        for name in os.listdir(self._unfinished) if os.path.isdir(self._unfinished) else ():
            if name.endswith(".json"):
                # A power cut can leave one empty. Its part is then written again.
                path = os.path.join(self._unfinished, name)
                with contextlib.suppress(ValidationError), _reading(path) as fields:
                    receipts.append(self._receipt(fields))
        return Earlier(version, settings, classes, receipts)

    def _receipt(self, fields: dict[str, Any]) -> Receipt:
        receipt = Receipt(**fields)
        if tuple(map(type, receipt)) != (int, str, int, dict, dict, str):
            raise ValueError("the record of a part is damaged")
        for name in receipt.files:  # These may be deleted.
            path_under(self.manifest.command, self.root, name, "it")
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


def _differences(old: Any, new: Any) -> list[str]:
    names = [name for name, a, b in zip(old._fields, old, new, strict=True) if a != b]
    before, now = (settings.pipeline.get("modules", {}) for settings in (old, new))
    modules = ", ".join(name for name in before if now.get(name, before[name]) != before[name])
    pipeline = f"pipeline (its imports changed: {modules})" if modules else "pipeline"
    return [pipeline if name == "pipeline" else f"--{name.replace('_', '-')}" for name in names]
