"""The bounds that sizes are checked against before memory is taken."""

from .. import _core

_NATIVE = _core.limits()


class Limits:
    """Process-wide limits. Assign to one to change it: `limits.max_image_pixels = 2**30`."""

    __slots__ = ()

    def __getattr__(self, name: str) -> int:
        return _find(name).value

    def __setattr__(self, name: str, value: int) -> None:
        _find(name).value = value

    def __dir__(self) -> list[str]:
        return list(_NATIVE)

    def __repr__(self) -> str:
        return f"Limits({', '.join(f'{name}={limit.value}' for name, limit in _NATIVE.items())})"


def _find(name: str) -> _core.Limit:
    if name not in _NATIVE:
        raise AttributeError(f"there is no limit {name!r}; the limits are {', '.join(_NATIVE)}")
    return _NATIVE[name]


def check_limit(name: str, op: str, what: str, value: int) -> None:
    _NATIVE[name].check(op, what, value)


limits = Limits()
