"""Datasets made of arrays, or of other datasets side by side."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._loader.batches.torch_fetch import load_many
from ._dataset import Dataset, LoadsBatches, PartsError


def _common_length(op: str, parts: dict[Any, Any]) -> int:
    if not parts:
        raise PartsError(f"[{op}] it needs at least one part")
    lengths = {name: len(part) for name, part in parts.items()}
    if len(set(lengths.values())) > 1:
        raise PartsError(f"[{op}] the parts must be equally long, but their lengths are {lengths}")
    return next(iter(lengths.values()))


class TensorDataset(Dataset[tuple[Any, ...]]):
    """Sample i is the tuple of row i of each tensor or array."""

    def __init__(self, *tensors: Any) -> None:
        _common_length("TensorDataset", dict(enumerate(tensors)))
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Any, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


def _column(dataset: Any, indices: Sequence[int]) -> Any:
    samples = load_many(dataset, indices)
    if len(samples) != len(indices):
        raise PartsError(
            f"[StackDataset] {type(dataset).__name__} gave {len(samples)} samples "
            f"for {len(indices)} indices"
        )
    return samples


class StackDataset(LoadsBatches[Any]):
    """Sample i holds sample i of each dataset: in a tuple, or in a dict if they are named."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if args and kwargs:
            raise PartsError("[StackDataset] give the datasets by position or by name, not both")
        parts = dict(enumerate(args)) if args else kwargs
        self._length = _common_length("StackDataset", parts)
        self.datasets: tuple[Any, ...] | dict[str, Any] = kwargs or args

    def _parts(self) -> Iterable[Any]:
        return self.datasets.values() if isinstance(self.datasets, dict) else self.datasets

    def _joined(self, samples: Iterable[Any]) -> Any:
        if isinstance(self.datasets, dict):
            return dict(zip(self.datasets, samples, strict=True))
        return tuple(samples)

    def __getitem__(self, index: Any) -> Any:
        return self._joined([part[index] for part in self._parts()])

    def _load_many(self, indices: Sequence[int]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        columns = [_column(part, indices) for part in self._parts()]
        return [self._joined(row) for row in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return self._length
