"""What a processor returns."""

from typing import Any, Self

from .._frameworks import torch as _torch


class ProcessedBatch(dict[str, Any]):
    """A model's inputs, by key and as attributes: `model(**batch)`, `batch.pixel_values`."""

    def __init__(
        self,
        arrays: dict[str, Any],
        kept: list[int] | None = None,  # accelerate rebuilds a batch from its arrays alone.
        errors: dict[int, Exception] | None = None,
    ) -> None:
        super().__init__(arrays)
        self.kept = kept or []
        """The indices of the given images that are in the batch, in its order."""
        self.errors = errors or {}
        """Under `on_error="skip"`: why each of the others is not."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the batch has no {name!r}, only {', '.join(self)}")
        return self[name]

    def to(self, *target: Any, **options: Any) -> Self:
        """As a torch tensor's `to`, in place. Masks and sizes change only their device."""
        for name, array in self.items():
            if not _torch.is_tensor(array):
                raise TypeError('[ProcessedBatch] to() needs return_tensors="pt"')
            device = array.new_empty(0).to(*target, **options).device
            is_values = array.is_floating_point()
            self[name] = array.to(*target, **options) if is_values else array.to(device)
        return self
