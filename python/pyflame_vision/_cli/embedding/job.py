"""Computing one part's vectors, and writing them as Parquet."""

import dataclasses
import hashlib
import json
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._loader.batches.keys import BatchKey
from ..._support.errors import ValidationError
from ...datasets._shards.row_groups import arrow
from ..inference import BATCH_SIZE, Chosen, results_of
from ..loading import Failure, load_from
from ..resumable.job import Advance, Drafted, PartJob
from ..resumable.output import Manifest
from .parts import FilePart, Part, Samples, Unreadable

# Readers of a folder of Parquet files pass over a name that starts with an underscore.
MANIFEST = Manifest("_manifest.json", "embed", version=1)
_OPTIONS_BESIDE_WEIGHTS = ("options", "layer_norm_eps")


class Settings(NamedTuple):
    """All that the output depends on, besides the source."""

    model: dict[str, Any]
    pipeline: dict[str, Any]
    image: str | None
    key: str | None
    shard_size: int
    upright: bool


def identity_of(chosen: Chosen) -> dict[str, Any]:
    """By content: a name may stand for other weights tomorrow, and a folder may move."""
    digest = hashlib.sha256()
    for key, tensor in sorted(chosen.model.state_dict().items()):
        values = np.ascontiguousarray(np.asarray(tensor))
        digest.update(json.dumps([key, values.shape]).encode())
        digest.update(values.data)
    stated = {name: chosen.meta[name] for name in _OPTIONS_BESIDE_WEIGHTS if name in chosen.meta}
    return {"architecture": chosen.meta["architecture"], **stated, "sha256": digest.hexdigest()}


class _Row(NamedTuple):
    key: str | None
    place: int
    vector: NDArray[Any]


@dataclasses.dataclass(frozen=True)
class Job(PartJob):
    model: Any
    transform: Any

    def _draft(self, part: Part, draft: str, threads: int, advance: Advance) -> Drafted:
        """Loading and the model each use the whole pool, so it starts no threads."""
        rows: list[_Row] = []
        skipped: dict[str, str] = {}
        for samples in part.read(self.transform, self.output.settings.upright):
            if isinstance(samples, Unreadable):
                skipped[samples.name] = self._cause_of_skipping(samples.failure, samples.name)
                continue
            for start in range(0, len(samples.indices), BATCH_SIZE):
                key = BatchKey(0, part.number, len(rows) + len(skipped))
                batch = samples.indices[start : start + BATCH_SIZE]
                rows += self._rows(samples, batch, key, skipped)
                advance(len(batch))
        if not rows:
            return Drafted([], 0, skipped)
        _write(rows, part.name if isinstance(part, FilePart) else None, os.path.join(draft, "0"))
        return Drafted([f"vectors-{part.number:06}.parquet"], len(rows), skipped)

    def _rows(
        self, samples: Samples, batch: range, key: BatchKey, skipped: dict[str, str]
    ) -> list[_Row]:
        vectors = results_of(self.model, load_from(samples.dataset, batch, key))
        rows = []
        for index, vector in zip(batch, vectors, strict=True):
            if isinstance(vector, Failure):
                path = samples.dataset._file_of(index)
                skipped[samples.name_of(index)] = self._cause_of_skipping(vector, path)
            else:
                rows.append(_Row(_as_key(samples.key_of(index)), samples.first_row + index, vector))
        return rows


def _write(rows: list[_Row], file: str | None, path: str) -> None:
    pa = arrow()
    vectors = np.stack([row.vector for row in rows])
    columns = {
        "key": pa.array([row.key for row in rows], pa.string()),
        "vector": pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1]),
    }
    if file:
        columns["file"] = pa.array([_as_text(file)] * len(rows), pa.string())
        columns["row"] = pa.array([row.place for row in rows], pa.int64())
    with open(path, "wb") as stream:  # pyarrow's own files take only UTF-8 names.
        pa.parquet.write_table(
            pa.table(columns), stream, use_dictionary=["file"], compression="none"
        )


def _as_key(value: Any) -> str | None:
    if not isinstance(value, str | int | None):
        raise ValidationError(f"--key must name strings or integers, not {type(value).__name__}")
    return None if value is None else _as_text(str(value))


def _as_text(name: str) -> str:
    """Parquet's strings are UTF-8, and the name of a file need not be."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
