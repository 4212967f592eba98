"""The base classes of v2 transforms."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from ... import _core
from ..._frameworks import torch as _torch
from ..._random import current_source
from ..._samples.leaves import BARE_KINDS, bare_image_index, kind_of
from ..._support.tree import leaves_of, with_leaves
from ...tv_tensors import TVTensor
from .._engine.base import RandomTransform, TransformBase, one_sample
from .._engine.kernels import KERNELS, StandsFor
from .._engine.last_draw import last_value
from .._engine.params import params_for, with_params
from .._engine.run import run_step
from .._engine.trails import relaying
from ._queries import TypeOrCheck, check_type


def _is_transformable(value: Any) -> bool:
    return kind_of(value) is not None or isinstance(value, TVTensor)


class Transform(TransformBase):
    """Subclass this to write a transform of nested samples.

    `make_params` runs once per call, and `transform` once for each image, mask or set of boxes.
    """

    _api = _core.Api.V2
    _transformed_types: ClassVar[tuple[TypeOrCheck, ...]] = (_is_transformable,)
    _calls_kernels = True
    _stands_for: ClassVar[StandsFor | None] = None

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        """Refuse a sample that the transform cannot take."""

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draw what all parts of the sample share."""
        step = self._params_step() if self._has_params else None
        if step is None:
            return {}
        return params_for(step, flat_inputs, self._draw_log() if self._logs_draws else None)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Transform one part of the sample."""
        cls = type(inpt)
        if kernels := KERNELS[cls]:
            calls = self._functionals(params, cls)
            if any(call.functional in kernels for call in calls):
                for call in calls:
                    named = call.arguments(self, params, cls)
                    inpt = self._call_kernel(call.functional, inpt, **named)
                return inpt
        step = self._params_step()
        if step is None:
            raise NotImplementedError(f"{type(self).__name__} does not define transform()")
        return run_step(with_params(step, params), inpt)

    def _params_step(self) -> _core.Transform | None:
        """The step whose draws `make_params` gives, and `transform` applies."""
        return self._step()

    def _functionals(self, params: dict[str, Any], cls: type) -> Sequence[StandsFor]:
        """What it stands for, with these draws and on this type."""
        return [] if self._stands_for is None else [self._stands_for]

    def _applies(self) -> bool:
        return True

    def _needs_transform_list(self, flat_inputs: list[Any]) -> list[bool]:
        """Of bare tensors and arrays, one at most is an image, and only if no other is there."""
        kinds = [kind_of(leaf) for leaf in flat_inputs]
        chosen = bare_image_index(flat_inputs, kinds) if len(flat_inputs) > 1 else 0
        return [
            check_type(leaf, self._transformed_types)
            and (kinds[i] not in BARE_KINDS or i == chosen)
            for i, leaf in enumerate(flat_inputs)
        ]

    def forward(self, *inputs: Any) -> Any:
        """`check_inputs`, then `make_params`, then `transform` on each part of the sample."""
        sample = one_sample(self, inputs)
        leaves = leaves_of(sample)
        self.check_inputs(leaves)
        if not self._applies():
            return sample
        pairs = list(zip(leaves, self._needs_transform_list(leaves), strict=True))
        params = self.make_params([leaf for leaf, needed in pairs if needed])
        return with_leaves(
            sample, (self.transform(leaf, params) if needed else leaf for leaf, needed in pairs)
        )

    def _call_forward(self, *inputs: Any, **named: Any) -> Any:
        if self._generator is None or not isinstance(current_source(), _core.RelayedRandom):
            return super()._call_forward(*inputs, **named)
        with relaying(current_source(), self._generator):
            if self._has_hooks():
                return _torch.module.nn.Module.__call__(self, *inputs, **named)
            return self.forward(*inputs, **named)

    def _call_kernel(
        self, functional: Callable[..., Any], inpt: Any, *args: Any, **named: Any
    ) -> Any:
        """Private in torchvision too, but users' subclasses call it."""
        if kernel := KERNELS[type(inpt)].get(functional):
            return kernel(inpt, *args, **named)
        return inpt if kind_of(inpt) is None else functional(inpt, *args, **named)

    def extra_repr(self) -> str:
        """The plain public attributes, for `repr`."""
        shown = (bool, int, float, str, tuple, list, enum.Enum)
        return ", ".join(
            f"{name}={value}"
            for name, value in vars(self).items()
            if not name.startswith("_") and name != "training" and isinstance(value, shown)
        )

    def __repr__(self) -> str:
        extra = self.extra_repr()
        if "\n" in extra:
            extra = "".join(f"\n  {line}" for line in extra.split("\n")) + "\n"
        return f"{type(self).__name__}({extra})"


class WithProbability(RandomTransform, Transform):
    """A transform that is applied with probability `p`."""

    last_applied = last_value(bool, "Whether it was applied")

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p
        self._check()

    def _applies(self) -> bool:
        applies = _core.draw_chance(current_source(), self.p)
        self._note("applied", [applies])
        return applies
