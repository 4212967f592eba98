"""The base classes of v2 transforms."""

import enum
import threading
from collections.abc import Callable
from typing import Any, ClassVar

from ... import _core, _torch
from ..._random import current_source
from ..._tree import leaves_of, with_leaves
from ...tv_tensors import TVTensor
from .._base import TransformBase, one_sample
from .._kernels import KERNELS, has_kernels, kernels_for
from .._last_draw import last_value
from .._run import BARE_KINDS, bare_image_index, kind_of, run_step
from .._trails import relaying
from ._kernel_calls import calls_of
from ._queries import TypeOrCheck, check_type


class _ThreadState(threading.local):
    meets_kernels = False


_thread = _ThreadState()


def _is_transformable(value: Any) -> bool:
    return kind_of(value) is not None or isinstance(value, TVTensor)


class Transform(TransformBase):
    """Subclass this to write a transform of nested samples.

    `make_params` runs once per call, and `transform` once for each image, mask or set of boxes.
    """

    _api = _core.Api.V2
    _transformed_types: ClassVar[tuple[TypeOrCheck, ...]] = (_is_transformable,)

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        """Refuse a sample that the transform cannot take."""

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draw what all parts of the sample share."""
        return {}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Transform one part of the sample."""
        if KERNELS and (kernels := kernels_for(inpt)):
            calls = list(calls_of(self, params, type(inpt)))
            if any(functional in kernels for functional, _ in calls):
                for functional, named in calls:
                    inpt = self._call_kernel(functional, inpt, **named)
                return inpt
        step = self._step_with(params)
        if step is None:
            raise NotImplementedError(f"{type(self).__name__} does not define transform()")
        return run_step(step, inpt)

    def _step_with(self, params: dict[str, Any]) -> _core.Transform | None:
        """The step that applies what `make_params` drew."""
        return self._step()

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

    # Native steps cannot call a user's kernel, so nothing fuses for a sample that needs one.

    def _call_anew(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if KERNELS and not named and has_kernels(inputs):
            return self._call_forward(*inputs)
        return super()._call_anew(inputs, named)

    def _call_forward(self, *inputs: Any, **named: Any) -> Any:
        previous = _thread.meets_kernels
        _thread.meets_kernels = bool(KERNELS) and has_kernels(inputs)
        try:
            if self._generator is None or not isinstance(current_source(), _core.RelayedRandom):
                return super()._call_forward(*inputs, **named)
            with relaying(current_source(), self._generator):
                if self._has_hooks():
                    return _torch.module.nn.Module.__call__(self, *inputs, **named)
                return self.forward(*inputs, **named)
        finally:
            _thread.meets_kernels = previous

    def _is_unchanged(self) -> bool:
        return TransformBase._is_unchanged(self) and not (KERNELS and _thread.meets_kernels)

    def _call_kernel(
        self, functional: Callable[..., Any], inpt: Any, *args: Any, **named: Any
    ) -> Any:
        """Private in torchvision too, but users' subclasses call it."""
        if KERNELS and (kernel := kernels_for(inpt).get(functional)):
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


class WithProbability(Transform):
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
