"""What the models share, and the blocks that only they build."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from .. import _core, nn
from .._support.errors import ValidationError
from .._support.typing import AnyArray
from ..nn._builtin import Builtin, defined_natively, lent
from ..nn._symbolic import TensorSpec, value_of

NormLayer: TypeAlias = Callable[[int], Any] | None


class Classifier(Builtin):
    """Takes normalised [N, 3, H, W] images, and gives [N, classes] logits."""

    if TYPE_CHECKING:

        def __call__(self, *inputs: Any, **named: Any) -> AnyArray: ...

    def forward(self, input: Any) -> Any:
        """The logits of a batch."""
        if type(self)._forward_impl is Classifier._forward_impl:
            return self._forward_impl(input)
        return self._plans.call(self, type(self)._forward_impl, (input,), {})

    def _forward_impl(self, x: Any) -> Any:
        """Subclasses of torchvision's models often override this rather than `forward`."""
        return super().forward(x)

    def _check_batch(self, input: Any) -> None:
        if len(shape := value_of(input).shape) != 4:
            raise ValidationError(
                f"[{self._kind}] the input must be [N, C, H, W], got {list(shape)}; "
                "for one image, give image[None]"
            )

    def _traced_output(self, input: Any) -> Any:
        self._check_batch(input)
        return super()._traced_output(input)

    def forward_features(self, input: Any) -> list[AnyArray]:
        """A ResNet's four stages; the last map of each size of another convolutional model; or,
        alone in the list, a vision transformer's final tokens."""
        maps: list[Any] = self._plans.call(self, Classifier._features, (input,), {})
        return maps

    def _features(self, input: Any) -> list[TensorSpec]:
        self._check_batch(input)
        native = self._as_native()
        if (features := self._modules.get("features")) is not None:
            layers = lent(features)
            for name, layer in features._modules.items():
                layers.add_child(name, lent(layer))
            native.add_child("features", layers)
        return list(map(TensorSpec._over, native.features(value_of(input))))

    def remove_fc(self) -> Self:
        """Replace the last linear layer with Identity, so the model gives what went into it."""
        parent, _, name = _core.head_of(self._kind).rpartition(".")
        setattr(self.get_submodule(parent), name, nn.Identity())
        return self


@defined_natively
class SqueezeExcitation(Builtin):
    """Weighs each channel by what two small layers make of the channels' means."""


@defined_natively
class InvertedResidual(Builtin):
    """Widens, filters each channel, and narrows again."""


@defined_natively
class CNBlock(Builtin):
    """ConvNeXt's block."""


@defined_natively
class Encoder(Builtin):
    """A vision transformer's position embedding and layers."""


@defined_natively
class EncoderBlock(Builtin):
    """Attention, and then two linear layers."""
