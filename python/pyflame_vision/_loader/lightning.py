"""What Lightning expects of a loader that can resume. Nothing here imports it."""

import functools
import gc
import sys
from typing import Any

from .batches.generator_states import State

_PACKAGES = ("lightning.pytorch", "pytorch_lightning")


def resuming_loop(loader: Any) -> Any:
    """The loop of the Trainer that is restoring this loader from a checkpoint, if one is.

    It does not say so, and ends epochs without running an iterator out. Only its own count tells
    whether a state is from the middle of an epoch."""
    modules = [sys.modules.get(f"{name}.loops.fit_loop") for name in _PACKAGES]
    classes = tuple(module._FitLoop for module in modules if module is not None)
    for each in gc.get_objects() if classes else ():
        if issubclass(type(each), classes) and each.restarting:
            loaders = getattr(each._combined_loader, "flattened", ())
            if any(loader is other for other in loaders):
                return each
    return None


def rest_of_epoch(loop: Any, unfinished: State | None) -> State | None:
    progress = loop.epoch_loop.batch_progress
    if unfinished is None or progress.current.ready == 0 or progress.is_last_batch:
        return None
    if loop._data_fetcher.length is None:  # It had fetched one batch more than it had trained on.
        return {**unfinished, **unfinished["before"]}
    return unfinished


def rank_that_it_seeds(worker_init_fn: Any) -> int | None:
    """For the function that `seed_everything(workers=True)` installs; else None."""
    if isinstance(worker_init_fn, functools.partial):
        function = worker_init_fn.func
        if getattr(function, "__name__", "") == "pl_worker_init_function" and (
            function.__module__.startswith("lightning")
        ):
            rank: int | None = worker_init_fn.keywords.get("rank")
            return rank
    return None
