"""Where a loader's time went."""

from dataclasses import dataclass, fields
from typing import Self


@dataclass(slots=True)
class Timings:
    """Seconds in one epoch. All but `waiting_for_batches` are summed over the workers."""

    reading: float = 0
    """Files, and the decoded cache."""
    decoding: float = 0
    transforming: float = 0
    """With whatever else the dataset's own Python code does, Pillow's decoding included."""
    collating: float = 0
    waiting_for_consumer: float = 0
    """Workers had nothing to do. If this is large, the loader is not what limits the job."""
    waiting_for_batches: float = 0
    """The consumer was inside `next`."""
    samples: int = 0

    def __iadd__(self, more: "Timings") -> Self:
        for name in _FIELDS:
            setattr(self, name, getattr(self, name) + getattr(more, name))
        return self

    def __str__(self) -> str:
        work = {name.replace("_", " "): getattr(self, name) for name in _FIELDS[:-2]}
        total = sum(work.values()) or 1
        lines = [f"{name:21}{time:9.3f} s {time / total:4.0%}" for name, time in work.items()]
        waited = f"the consumer waited {self.waiting_for_batches:.3f} s for {self.samples} samples"
        return "\n".join([*lines, waited])


_FIELDS = [field.name for field in fields(Timings)]
