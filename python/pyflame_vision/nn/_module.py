"""The base of layers and models."""

import collections
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from .._frameworks import torch as _torch
from .._support.errors import ValidationError
from .._support.typing import AnyTensor
from . import _changes, _state
from ._in_torch import PartOfTorch
from ._parameter import Parameter, refuse_training
from ._plans import Plans, frozen, trace
from ._summary import summary_of
from ._symbolic import Call, TensorSpec, tracing

_PICKLE_VERSION = 1
_REGISTRIES = ("_parameters", "_buffers", "_modules")
_BOOKKEEPING = frozenset(
    (
        *_REGISTRIES,
        "_forward_hooks",
        "_non_persistent_buffers_set",
        "_plans",
        "__dict__",
        "__class__",
    )
)


def is_foreign(value: Any) -> bool:
    is_torchs = _torch.module is not None and isinstance(value, _torch.module.nn.Module)
    return is_torchs and not isinstance(value, Module)


class _KeyWithKwargs:
    """The key of a hook that takes the named inputs too."""


class HookHandle(NamedTuple):
    module: "Module"
    key: object

    def remove(self) -> None:
        self.module._forward_hooks.pop(self.key, None)
        self.module._note_change()


def _recorded_forward(module: "Module", *args: Any, **kwargs: Any) -> Any:
    inputs, named = frozen((args, kwargs))
    output = module.forward(*args, **kwargs)
    if tracing.calls is not None:
        tracing.calls.append(Call(module, inputs, named, frozen(output)))
    return output


class Module(PartOfTorch):
    """A layer or a model, for inference. Subclass it as you would torch's.

    Called on tensors or arrays it computes, in their framework; on a `TensorSpec` it infers the
    shape. `forward` is traced once for each shape of input, and again after any edit of the
    module or its parts. Many threads may call one module at once.
    """

    training = False
    _modules: dict[str, Any]
    _forward_hooks: dict[object, Callable[..., Any]]
    _non_persistent_buffers_set: set[str]
    _plans: Plans
    _changed_at: int

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        module = object.__new__(cls)
        module.__dict__.update({name: {} for name in (*_REGISTRIES, "_forward_hooks")})
        module.__dict__.update(_non_persistent_buffers_set=set())
        module.__dict__.update(_plans=Plans(), _changed_at=_changes.tick())
        return module

    def forward(self, *inputs: Any, **named: Any) -> Any:
        """What the module computes, written with layers, `nn.functional` and tensor methods."""
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        return self._plans.call(self, _recorded_forward, inputs, named)

    def _note_change(self) -> None:
        self.__dict__["_changed_at"] = _changes.tick()

    def _last_change(self) -> int:
        return max(part._changed_at for part in self.modules() if isinstance(part, Module))

    def _foreign_modules(self) -> list[Any]:
        ours = (module for module in self.modules() if isinstance(module, Module))
        return [child for module in ours for child in module.children() if is_foreign(child)]

    def _registry_of(self, name: str) -> dict[str, Any] | None:
        return next((vars(self)[each] for each in _REGISTRIES if name in vars(self)[each]), None)

    def _register(self, registry: dict[str, Any], name: str, value: Any) -> None:
        if not name or "." in name:
            raise ValidationError(f"[Module] a name cannot be empty or hold a dot, got {name!r}")
        for other in (self.__dict__, *(vars(self)[each] for each in _REGISTRIES)):
            if other is not registry:
                other.pop(name, None)
        self._non_persistent_buffers_set.discard(name)
        registry[name] = value
        self._note_change()

    def __getattribute__(self, name: str) -> Any:
        value = object.__getattribute__(self, name)
        if name not in _BOOKKEEPING and (note := tracing.note_read) is not None:
            note(self, name, value)
        return value

    def __getattr__(self, name: str) -> Any:
        registry = self._registry_of(name)
        return super().__getattr__(name) if registry is None else registry[name]

    def __setattr__(self, name: str, value: Any) -> None:
        is_torchs = _torch.module is not None and isinstance(value, _torch.module.nn.Parameter)
        if isinstance(value, Module) or is_foreign(value) or name in self._modules:
            self.add_module(name, value)
        elif name in vars(self)["_buffers"]:
            self.register_buffer(name, value, name not in self._non_persistent_buffers_set)
        elif isinstance(value, Parameter) or is_torchs or name in vars(self)["_parameters"]:
            self.register_parameter(name, value)
        else:
            object.__setattr__(self, name, value)
            self._note_change()

    def __delattr__(self, name: str) -> None:
        registry = self._registry_of(name)
        if registry is None:
            object.__delattr__(self, name)
        else:
            del registry[name]
        self._note_change()

    def __dir__(self) -> list[str]:
        return [*object.__dir__(self), *(name for each in _REGISTRIES for name in vars(self)[each])]

    def add_module(self, name: str, module: Any) -> None:
        """Add or replace a part. One of torch's layers is put in evaluation mode."""
        if not (module is None or isinstance(module, Module) or is_foreign(module)):
            raise TypeError(f"[Module] {name} must be a Module, got {type(module).__name__}")
        self._register(self._modules, name, module.eval() if is_foreign(module) else module)

    def register_parameter(self, name: str, parameter: Any) -> None:
        """Add or replace a weight."""
        self._register(vars(self)["_parameters"], name, _as_parameter(parameter))

    def register_buffer(self, name: str, tensor: Any, persistent: bool = True) -> None:
        """Add or replace state that is not a weight. If `persistent`, it is in the state dict."""
        self._register(vars(self)["_buffers"], name, _as_parameter(tensor))
        if not persistent:
            self._non_persistent_buffers_set.add(name)

    def named_children(self) -> Iterator[tuple[str, Any]]:
        """The direct parts, with their names."""
        return ((name, child) for name, child in self._modules.items() if child is not None)

    def children(self) -> Iterator[Any]:
        """The direct parts."""
        return (child for _, child in self.named_children())

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """This module and all within it, each once."""
        memo = set() if memo is None else memo
        for name, module in _state.walk(self, prefix):
            if module not in memo:
                if remove_duplicate:
                    memo.add(module)
                yield name, module

    def modules(self) -> Iterator[Any]:
        """As `named_modules`, without the names."""
        return (module for _, module in self.named_modules())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The weights here and in all parts, each once, by their dotted paths."""
        return _state.members(self, "_parameters", prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """As `named_parameters`, without the names."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The state that is not weights, here and in all parts, by its dotted paths."""
        return _state.members(self, "_buffers", prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Parameter]:
        """As `named_buffers`, without the names."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def get_submodule(self, target: str) -> Any:
        """By a dotted path, such as "layer1.0.conv1"."""
        module = self
        for name in target.split(".") if target else ():
            module = getattr(module, name)
        return module

    def apply(self, function: Callable[[Any], None]) -> Self:
        """Call `function` on every module, children first."""
        for child in self.children():
            child.apply(function)
        function(self)
        return self

    def state_dict(
        self, *, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> "collections.OrderedDict[str, AnyTensor]":
        """Parameters and buffers by torch's keys. An edit reaches the model, or raises."""
        state = collections.OrderedDict() if destination is None else destination
        state.update(_state.state_dict(self, prefix))
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _state.IncompatibleKeys:
        """All or nothing: a wrong shape or, if `strict`, a missing or unknown key is an error."""
        return _state.load_state_dict(self, state_dict, strict)

    def register_forward_hook(
        self, hook: Callable[..., None], *, with_kwargs: bool = False
    ) -> HookHandle:
        """`hook(module, inputs, output)` is called after each run. It cannot change the output.

        With `with_kwargs`, it is `hook(module, inputs, kwargs, output)`.
        """
        handle = HookHandle(self, _KeyWithKwargs() if with_kwargs else object())
        self._forward_hooks[handle.key] = hook
        self._note_change()
        return handle

    def _run_hooks(self, inputs: tuple[Any, ...], named: dict[str, Any], output: Any) -> None:
        for key, hook in list(self._forward_hooks.items()):
            given = (inputs, named) if isinstance(key, _KeyWithKwargs) else (inputs,)
            if hook(self, *given, output) is not None:
                raise TypeError(
                    "[Module] a hook runs after the whole model, so it cannot replace an output; "
                    "wrap the layer in a Module of your own instead"
                )

    def train(self, mode: bool = True) -> Self:
        """Only `train(False)` is possible, though a torch module that holds this one may train."""
        caller = sys._getframe(1).f_code
        if mode and (_torch.module is None or caller is not _torch.module.nn.Module.train.__code__):
            refuse_training("train()")
        for part in self.modules():
            if isinstance(part, Module):
                part._plans.parent_is_training = mode
        return self

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Only False is possible. It lets a torch module that holds this one train without it."""
        if requires_grad:
            refuse_training("requires_grad_()")
        for parameter in self.parameters():
            parameter.requires_grad_(False)
        return self

    def eval(self) -> Self:
        """It always is in evaluation mode, on the CPU, in float32."""
        return self

    cpu = float = eval

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Only the CPU and float32 are possible."""
        for target in (*args, kwargs.get("device"), kwargs.get("dtype")):
            name = str(getattr(target, "__name__", target)).removeprefix("torch.")
            if target is not None and name not in ("cpu", "float32"):
                raise ValidationError(f"[Module] models run on the CPU in float32, not {name}")
        return self

    def cuda(self, device: Any = None) -> Self:
        """Refused, as by `to`."""
        return self.to("cuda")

    def half(self) -> Self:
        """Refused, as by `to`."""
        return self.to("float16")

    def summary(self, input_shape: Sequence[int] = (1, 3, 224, 224), depth: int = 1) -> str:
        """A table of the parts down to `depth`, with their output shapes and parameter counts."""
        return summary_of(self, input_shape, depth)

    def explain(self, input_shape: Sequence[int] = (1, 3, 224, 224)) -> str:
        """The steps of the plan for an input of this shape."""
        return trace(self, _recorded_forward, ((TensorSpec(input_shape),), {})).plan.explain()

    def extra_repr(self) -> str:
        """Override this to show settings in `repr`."""
        return ""

    def __repr__(self) -> str:
        parts = [f"({name}): {child!r}" for name, child in self.named_children()]
        if not parts:
            return f"{type(self).__name__}({self.extra_repr()})"
        body = "\n".join([*self.extra_repr().splitlines(), *parts]).replace("\n", "\n  ")
        return f"{type(self).__name__}(\n  {body}\n)"

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in vars(self).items() if k not in ("_plans", "_changed_at")}
        return {**state, "_pickle_version": _PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (version := state.pop("_pickle_version", None)) != _PICKLE_VERSION:
            raise ValidationError(
                f"[Module] the pickle has version {version!r}; "
                f"this release reads version {_PICKLE_VERSION}"
            )
        self.__dict__.update(state)


def _as_parameter(value: Any) -> Parameter | None:
    return value if value is None or isinstance(value, Parameter) else Parameter(value)
