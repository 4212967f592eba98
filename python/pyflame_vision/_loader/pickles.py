"""What a pickle or a copy of a loader holds."""

import multiprocessing
from typing import Any

from .._arrays.devices import name_of
from .._support.errors import ValidationError
from .run import Run, has_run, unfinished_from_version_1
from .samplers import batches_of, batches_plainly
from .staffing import Persistent

_VERSION = 2


def pickled(loader: Any) -> dict[str, Any]:
    state = {**vars(loader), "_pickle_version": _VERSION}
    if has_run(loader):
        state["_run_of_epochs"] = loader._run_of_epochs.detached()
        if isinstance(loader._iterator, Persistent):
            del state["_iterator"]
        batches = loader.batch_sampler
        # It may be torch's, and the pickle must load without torch.
        if loader.batch_size and batches_plainly(batches):
            del state["batch_sampler"]
            state["_batches_of"] = batches.sampler, batches.batch_size, batches.drop_last
    return state


def unpickled(state: dict[str, Any]) -> dict[str, Any]:
    state = dict(state)
    version = state.pop("_pickle_version", 1)
    if version == 1:
        _migrate(state)
    elif version != _VERSION:
        raise ValidationError(
            f"[DataLoader] the pickle has version {version!r}; "
            f"this release reads versions 1 to {_VERSION}"
        )
    if "_batches_of" in state:
        state["batch_sampler"] = batches_of(*state.pop("_batches_of"))
    return state


def _migrate(state: dict[str, Any]) -> None:
    to_resume = unfinished_from_version_1(state.pop("_to_resume"))
    state["device"] = name_of(state.pop("_device"))
    run = Run(
        state["seed"], state["device"], state.pop("_epoch"), to_resume, state.pop("_stand_in")
    )
    run.skipped, run.timings = state.pop("skipped"), state.pop("timings")
    state.update(_run_of_epochs=run, _DataLoader__initialized=True)
    if state["worker_type"] == "thread":  # It was the default.
        state["worker_type"] = None
    if isinstance(context := state["multiprocessing_context"], str):
        state["multiprocessing_context"] = multiprocessing.get_context(context)
    del state["_order"], state["_persistent"]
