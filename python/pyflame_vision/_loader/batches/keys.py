"""The random streams of an epoch."""

from typing import NamedTuple

from ... import _core

# Far above any sample's position, so that no two streams meet.
_TARGETS, _GLOBALS, _BATCHES = 1 << 61, 1 << 62, 1 << 63


class BatchKey(NamedTuple):
    """Where a batch stands in a run. Sample i draws from the stream of `position + i * step`."""

    seed: int
    epoch: int
    position: int = 0
    step: int = 1
    """The number of ranks that take turns at the epoch's samples."""

    def advanced(self, samples: int) -> "BatchKey":
        return self._replace(position=self.position + samples * self.step)

    def stream(self, offset: int) -> _core.SampleStream:
        return _core.SampleStream(self.seed, self.epoch, self.position + offset * self.step)

    def target_stream(self, offset: int) -> _core.SampleStream:
        return self._moved_by(_TARGETS).stream(offset)

    def global_seed(self, offset: int) -> int:
        """What NumPy, torch and `random` are seeded with, where a sample has them to itself."""
        return _core.draw_seed(self._moved_by(_GLOBALS).stream(offset))

    def for_whole_batch(self) -> "BatchKey":
        """Its first stream serves what draws outside one sample, such as MixUp in a collate_fn."""
        return self._moved_by(_BATCHES)

    def order_stream(self) -> _core.SampleStream:
        return _core.SampleStream(self.seed, self.epoch, _core.ORDER_POSITION)

    def _moved_by(self, distance: int) -> "BatchKey":
        return self._replace(position=self.position + distance)
