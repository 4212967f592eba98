"""The last step before a vision transformer."""

from ... import _core
from .._steps import arguments as parse
from ._transform import Transform


class Patchify(Transform):
    """Images as [..., num_patches, C * P * P], as `ops.im2patch` gives them.

    In a `Compose` or the loader it costs no pass of its own: rows are stored straight into their
    patches. Masks are left alone.
    """

    def __init__(self, patch_size: int) -> None:
        super().__init__()
        self.patch_size = patch_size
        self._check()

    def _step(self) -> _core.Transform:
        return _core.Patchify(self._api, parse.integer("Patchify", "patch_size", self.patch_size))
