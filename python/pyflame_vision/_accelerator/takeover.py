"""One function of another library, which we compute where we give the same result."""

import sys
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias

import PIL.Image

from .._frameworks import torch as _torch
from .._frameworks.compiling import keep_uncompiled
from . import session, strides, versions
from .comparing import facts_of, first_difference, noise_like
from .ledger import TAKEN

CHECKED = "compared with the original first"


class Work(NamedTuple):
    """A call that we can compute. Making one changes nothing that a program could see."""

    case: Hashable
    """Calls of one case agree with the original alike, and their results have one layout."""
    compute: Callable[[strides.Order], Any]
    overwrites_input: bool = False
    repeat: Callable[[], tuple[Any, Any]] | None = None
    """Gives our result and theirs, for a call that noise cannot stand in or that runs only once."""


Plan: TypeAlias = Callable[..., Work | str]
"""Takes the original's arguments. A string says why it is left to that."""


class Takeover:
    def __init__(self, name: str, plan: Plan, original: Callable[..., Any]) -> None:
        self._name, self._plan, self._original = name, plan, original
        self._cases: dict[Hashable, strides.Order | str] = {}
        self._calls = 0

    def call(self, *arguments: Any) -> Any:
        if session.thread.stands_aside:
            return self._original(*arguments)
        work = self._planned(arguments)
        if isinstance(work, str):
            reason = work
        else:
            order = self._cases.get(work.case)
            if order is None:
                order = self._cases[work.case] = self._checked(work, arguments)
            if not isinstance(order, str):
                return self._take(work, order, arguments)
            reason = order
        if session.ledger is None:
            return self._original(*arguments)
        return session.ledger.timed(self._name, reason, self._original, *arguments)

    def _planned(self, arguments: tuple[Any, ...]) -> Work | str:
        try:
            return self._plan(*arguments)
        except (TypeError, ValueError, OverflowError, LookupError, AttributeError):
            return "arguments that we do not take"  # If they are wrong, the original says how.

    def _take(self, work: Work, order: strides.Order, arguments: tuple[Any, ...]) -> Any:
        session.follow_torch_workers()
        if session.verifies:
            self._calls += 1
            if session.is_sampled(self._calls):
                return session.fallen_through(
                    self._name, "verified", session.unaided, self._verified, work, order, arguments
                )
        if session.ledger is None:
            return work.compute(order)
        return session.ledger.timed(self._name, TAKEN, work.compute, order)

    def _checked(self, work: Work, arguments: tuple[Any, ...]) -> strides.Order | str:
        """The layout of the case's results, or why it is not ours."""
        if self._name.startswith("PIL.") and versions.is_pillow_tested():
            return ()
        return session.fallen_through(  # type: ignore[no-any-return]
            self._name, CHECKED, session.unaided, self._compared, work, arguments
        )

    def _compared(self, work: Work, arguments: tuple[Any, ...]) -> strides.Order | str:
        try:
            if work.repeat:
                ours, theirs = work.repeat()
                order = strides.order_of(theirs)
            else:
                theirs = self._original(noise_like(arguments[0]), *arguments[1:])
                order = () if work.overwrites_input else strides.order_of(theirs)
                on_noise = self._plan(noise_like(arguments[0]), *arguments[1:])
                if order is None or isinstance(on_noise, str):
                    return "its result has an unusual layout"
                ours = on_noise.compute(order)
        except Exception:
            return "the original refuses such a call"
        if difference := first_difference(facts_of(ours), facts_of(theirs)):
            return f"this version or processor gives another result ({difference})"
        return order or ()

    def _verified(self, work: Work, order: strides.Order, arguments: tuple[Any, ...]) -> Any:
        if work.overwrites_input:
            arguments = (strides.copy_of(arguments[0]), *arguments[1:])
        result = work.compute(order)
        ours, theirs = work.repeat() if work.repeat else (result, None)
        our_facts = facts_of(ours)
        theirs = theirs if work.repeat else self._original(*arguments)
        if difference := first_difference(our_facts, facts_of(theirs)):
            session.stop_if_verifying(self._name, difference)
        return result


class PictureTakeover(Takeover):
    """Its first argument may be a file that is not loaded, whose errors must not be swallowed."""

    def call(self, *arguments: Any) -> Any:
        picture = arguments[0]
        if isinstance(picture, PIL.Image.Image) and getattr(picture, "tile", None):
            picture.load()
        return Takeover.call(self, *arguments)


class PathTakeover(Takeover):
    """Its first argument may be a path, which is read only once."""

    def call(self, *arguments: Any) -> Any:
        contents = arguments[0]
        # torchvision 0.19's takes no path.
        if not _torch.is_tensor(contents) and "read_file" in self._original.__code__.co_names:
            contents = sys.modules["torchvision.io.image"].read_file(str(contents))
        return Takeover.call(self, contents, *arguments[1:])


keep_uncompiled([PictureTakeover, PathTakeover])
