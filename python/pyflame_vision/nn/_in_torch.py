"""Our modules as parts of torch's, which walk, save, load, move and train their parts."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NoReturn, Self

from .._arrays.plain import is_array
from .._frameworks import torch as _torch
from ._parameter import Parameter, constant_of


def refusing_gradients(name: str, result: Any) -> Any:
    """`result`, such that a backward pass that reaches it raises."""

    def refuse(gradient: Any) -> NoReturn:
        raise NotImplementedError(
            f"[{name}] it is part of a torch module that is being trained, but these models only "
            "infer, so its weights would stay as they are. To train it, use torchvision's model of "
            "the same name, and load its state dict here afterwards. To keep it fixed, call "
            "requires_grad_(False) on it, or run it under torch.no_grad()"
        )

    one = _torch.module.ones((), dtype=result.dtype, device=result.device, requires_grad=True)
    one.register_hook(refuse)
    return result * one


class _NoHooks(dict[int, Any]):
    """For the kinds of hooks that would never be called."""

    def __setitem__(self, key: int, hook: Any) -> NoReturn:
        raise NotImplementedError(
            "[Module] of torch's hooks, only register_forward_hook is supported. Put this module "
            "in one of torch's, and hook that"
        )


class PartOfTorch(_torch.Module):
    """The private protocol of `torch.nn.Module`. Our own registries are in `vars(self)`."""

    def _stand_ins(self, registry: str) -> Mapping[str, Any]:
        def stand_in(weight: Parameter | None) -> Any:
            return None if weight is None else weight._for_torch(registry == "_parameters")

        return MappingProxyType({k: stand_in(v) for k, v in vars(self)[registry].items()})

    @property
    def _parameters(self) -> Mapping[str, Any]:
        return self._stand_ins("_parameters")

    @property
    def _buffers(self) -> Mapping[str, Any]:
        return self._stand_ins("_buffers")

    def __getattr__(self, name: str) -> Any:
        if name in _torch.module_state:
            return None if name == "_is_full_backward_hook" else _NoHooks()
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _apply(self, function: Callable[[Any], Any], recurse: bool = True) -> Self:
        probe = function(_torch.module.zeros(1, dtype=_torch.module.float32, device="cpu"))
        self.to(probe.device.type, probe.dtype)
        return self

    def _load_from_state_dict(
        self,
        state: Mapping[str, Any],
        prefix: str,
        metadata: Any,
        strict: bool,
        missing: list[str],
        unexpected: list[str],
        errors: list[str],
    ) -> None:
        weights = {**vars(self)["_parameters"], **vars(self)["_buffers"]}
        left_out = self._non_persistent_buffers_set
        own = {prefix + k: v for k, v in weights.items() if v is not None and k not in left_out}
        for key, weight in own.items():
            if key not in state:
                missing += [] if key.endswith("num_batches_tracked") else [key]
            elif not (is_array(state[key]) or isinstance(state[key], Parameter)):
                errors.append(f"{key} is a {type(state[key]).__name__}, not a tensor")
            elif tuple(state[key].shape) != weight.shape:
                errors.append(f"{key} is {list(state[key].shape)} but must be {list(weight.shape)}")
            else:
                weight._set(constant_of(state[key]))
        for key in state:
            part, dot, _ = key.removeprefix(prefix).partition(".")
            if key.startswith(prefix) and key not in own and not (dot and part in self._modules):
                unexpected.append(key)
