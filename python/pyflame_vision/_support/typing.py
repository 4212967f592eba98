"""Types for paths, and for results whose class is only known at run time."""

import os
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from numpy.typing import NDArray

PathLike: TypeAlias = str | os.PathLike[str]

ImageT = TypeVar("ImageT")
"""A PIL image, an array, a tensor or a lazy image, which comes back as the same type."""

if TYPE_CHECKING:
    # A checker accepts a subclass of Any wherever a class is wanted, yet knows its own members.

    class AnyArray(Any):  # type: ignore[misc]
        """A NumPy array, or the tensor of any library."""

        shape: tuple[int, ...]
        ndim: int

        def __len__(self) -> int: ...

    class AnyTensor(AnyArray):
        """torch's tensor or ours."""

        def numpy(self) -> NDArray[Any]: ...
        def clone(self) -> "AnyTensor": ...
        def contiguous(self) -> "AnyTensor": ...
        def cpu(self) -> "AnyTensor": ...

else:
    AnyArray = AnyTensor = Any
