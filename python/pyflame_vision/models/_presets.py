"""The preprocessing that a classifier's weights expect."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .. import _core
from .._enums import InterpolationMode
from .._typing import AnyTensor
from ..transforms import _arguments as parse
from ..transforms._arguments import InterpolationLike
from ..transforms._base import TransformBase, WholeCall, one_sample
from ..transforms._run import Laziness, run

_OP = "ImageClassification"


class ImageClassification(TransformBase):
    """Resize, centre crop, scale to 0..1 and normalize, in one pass.

    A size is one number, as in torchvision, or (height, width).
    """

    if TYPE_CHECKING:

        def __call__(self, *inputs: Any, **named: Any) -> AnyTensor: ...

    def __init__(
        self,
        *,
        crop_size: int | Sequence[int],
        resize_size: int | Sequence[int] = 256,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
        interpolation: InterpolationLike = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.crop_size = list(parse.integers(_OP, "crop_size", crop_size))
        self.resize_size = list(parse.integers(_OP, "resize_size", resize_size))
        self.mean = list(parse.floats(_OP, "mean", mean))
        self.std = list(parse.floats(_OP, "std", std))
        self.interpolation = interpolation
        self.antialias = antialias
        self._check()

    def _step(self) -> _core.Transform:
        return _core.classification_preset(
            parse.integers(_OP, "resize_size", self.resize_size),
            parse.size_pair(_OP, self.crop_size),
            parse.interpolation(_OP, self.interpolation),
            parse.floats(_OP, "mean", self.mean),
            parse.floats(_OP, "std", self.std),
            bool(self.antialias),
        )

    def _step_when_called(self) -> None:
        return None  # `forward` evaluates an opened file, as a Compose does.

    def _whole_call(self, step: _core.Transform) -> WholeCall:
        return WholeCall([step], Laziness.EVALUATE_FILES)

    def forward(self, *inputs: Any) -> Any:
        """An image, a batch or an opened file as the model's input."""
        return run([self._step()], one_sample(self, inputs), Laziness.EVALUATE_FILES)

    def __repr__(self) -> str:
        names = ("crop_size", "resize_size", "mean", "std", "interpolation")
        fields = "".join(f"    {name}={getattr(self, name)}\n" for name in names)
        return f"{type(self).__name__}(\n{fields})"

    def describe(self) -> str:
        """The steps, in words."""
        return (
            f"Resizes to {self.resize_size} with {self.interpolation}, crops {self.crop_size} from "
            f"the centre, scales to 0..1, and normalizes with mean {self.mean} and std {self.std}."
        )
