"""The preprocessing that a classifier's weights expect."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from .. import _core
from .._support.enums import InterpolationMode
from .._support.errors import ValidationError
from .._support.typing import AnyTensor
from ..transforms._engine.base import TransformBase, one_sample
from ..transforms._engine.kept import WholeCall
from ..transforms._engine.run import Laziness, run
from ..transforms._steps import arguments as parse
from ..transforms._steps.arguments import InterpolationLike

_OP = "ImageClassification"


class ImageClassification(TransformBase):
    """Resize, centre crop, scale to 0..1 and normalize, in one pass.

    A size is one number, as in torchvision, or (height, width); None leaves the step out. With
    `library="transformers"`, pictures are resized as tensors and the crop's offset is rounded down,
    as there. `convert_rgb` makes images RGB first, with white behind alpha, and refuses palettes.
    """

    library: Literal["torchvision", "transformers"] = "torchvision"
    convert_rgb: bool = False

    if TYPE_CHECKING:

        def __call__(self, *inputs: Any, **named: Any) -> AnyTensor: ...

    def __init__(
        self,
        *,
        crop_size: int | Sequence[int] | None,
        resize_size: int | Sequence[int] | None = 256,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
        interpolation: InterpolationLike = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
        library: Literal["torchvision", "transformers"] = "torchvision",
        convert_rgb: bool = False,
    ) -> None:
        super().__init__()
        self.crop_size = _sides("crop_size", crop_size)
        self.resize_size = _sides("resize_size", resize_size)
        self.mean = list(parse.floats(_OP, "mean", mean))
        self.std = list(parse.floats(_OP, "std", std))
        self.interpolation = interpolation
        self.antialias = antialias
        self.library = library
        self.convert_rgb = convert_rgb
        self._check()

    def _step(self) -> _core.Transform:
        if self.library not in ("torchvision", "transformers"):
            raise ValidationError(
                f"[{_OP}] library must be 'torchvision' or 'transformers', got {self.library!r}"
            )
        return _core.classification_preset(
            _sides("resize_size", self.resize_size) or [],
            None if self.crop_size is None else parse.size_pair(_OP, self.crop_size),
            parse.interpolation(_OP, self.interpolation),
            parse.floats(_OP, "mean", self.mean),
            parse.floats(_OP, "std", self.std),
            bool(self.antialias),
            _core.PresetLibrary[self.library],
            bool(self.convert_rgb),
        )

    def _whole_call(self, step: _core.Transform) -> WholeCall:
        return WholeCall([step], Laziness.EVALUATE_FILES)

    def forward(self, *inputs: Any) -> Any:
        """An image, a batch or an opened file as the model's input."""
        return run([self._step()], one_sample(self, inputs), Laziness.EVALUATE_FILES)

    def __repr__(self) -> str:
        names = ["crop_size", "resize_size", "mean", "std", "interpolation"]
        if self.library != "torchvision" or self.convert_rgb:
            names += ["library", "convert_rgb"]
        fields = "".join(f"    {name}={getattr(self, name)}\n" for name in names)
        return f"{type(self).__name__}(\n{fields})"

    def describe(self) -> str:
        """The steps, in words."""
        steps = [
            self.convert_rgb and "converts to RGB",
            self.resize_size and f"resizes to {self.resize_size} with {self.interpolation}",
            self.crop_size and f"crops {self.crop_size} from the centre",
            f"scales to 0..1, and normalizes with mean {self.mean} and std {self.std}.",
        ]
        text = ", ".join(str(step) for step in steps if step)
        return text[0].upper() + text[1:]


def _sides(name: str, size: int | Sequence[int] | None) -> list[int] | None:
    if size is None:
        return None
    if not (sides := list(parse.integers(_OP, name, size))):
        raise ValidationError(f"[{_OP}] {name} must be one or two numbers, or None, got {size!r}")
    return sides
