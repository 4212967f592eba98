"""The dataset protocol."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .. import _torch

if TYPE_CHECKING:  # With a default, `DataLoader(dataset)` needs no annotation.
    import typing_extensions

    T_co = typing_extensions.TypeVar("T_co", covariant=True, default=Any)
else:
    T_co = TypeVar("T_co", covariant=True)


class Dataset(_torch.Dataset, Generic[T_co]):
    """Samples by index. Define `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __add__(self, other: Any) -> Any:
        from . import ChainDataset, ConcatDataset

        return ChainDataset([self, other]) if is_stream(self) else ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], _torch.IterableDataset):
    """A stream of samples. Define `__iter__`."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


def is_stream(dataset: object) -> bool:
    base = IterableDataset if _torch.module is None else _torch.module.utils.data.IterableDataset
    return isinstance(dataset, base)
