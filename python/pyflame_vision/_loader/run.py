"""How far a loader has come in its run of epochs, and the saved state that leads there again."""

import copy
import itertools
import warnings
from typing import Any

from .. import _core
from .._frameworks.distributed import rank_in_group
from .._random import current_source
from .._support.errors import ValidationError
from . import lightning as _lightning
from .batches.draws import outside_the_sample
from .batches.generator_states import StandIn, State, seed_of
from .batches.keys import BatchKey
from .batches.routing import sources_of
from .batches.sample_errors import SkippedSample
from .batches.streams import Reading
from .batches.timings import Timings
from .epoch import Epoch
from .order import Order, Samplers
from .protocol import Loader, has_length, is_stream
from .staffing import Staffing

_VERSION = 2
_KEYS = {"layout", "seed", "epochs_begun", "unfinished", "samplers", "source"}


class Run:
    order: Order | None = None
    reading: Reading | None = None
    """Of the latest epoch, if the dataset is iterable."""
    resuming_loop: Any = None
    """Lightning's, from `load` until the next epoch starts."""

    def __init__(
        self,
        seed: int | None,
        device: str,
        epochs_begun: int = 0,
        to_resume: State | None = None,
        stand_in: StandIn | None = None,
    ) -> None:
        self.seed, self.device = seed, device
        self.skipped: list[SkippedSample] = []
        self.timings = Timings()
        self._epochs_begun, self._to_resume = epochs_begun, to_resume
        self._stand_in = stand_in or StandIn(None)

    def detached(self) -> "Run":
        """For a copy of the loader."""
        run = Run(self.seed, self.device, self._epochs_begun, self._to_resume, self._stand_in)
        run.skipped, run.timings = self.skipped, self.timings
        return run

    def start_epoch(self, loader: Loader) -> Epoch:
        staffing = Staffing(loader)
        epoch = staffing.start(self._resumed_or_fresh(loader, staffing), self.reading)
        self.skipped, self.timings = epoch.skipped, epoch.timings
        sources = [each for each in sources_of(loader.dataset) if hasattr(type(each), "_left_out")]
        self.skipped += dict.fromkeys(skipped for each in sources for skipped in each._left_out())
        return epoch

    def _resumed_or_fresh(self, loader: Loader, staffing: Staffing) -> Order:
        loop, self.resuming_loop = self.resuming_loop, None
        if loop is not None:
            self._to_resume = _lightning.rest_of_epoch(loop, self._to_resume)
        try:
            return self._next_order(loader, staffing)
        except ValidationError as error:
            if loop is None or self._to_resume is None:
                raise
            _warn_of_fresh_start(error)
        self._to_resume = None
        return self._next_order(loader, staffing)

    def _next_order(self, loader: Loader, staffing: Staffing) -> Order:
        samplers, source, rest = Samplers(loader), self._stand_in.source(), self._to_resume
        saved = rest if rest is not None and rest["at_start"] is not None else None
        if saved is not None:
            seed, epoch = saved["seed"], saved["epoch"]
        elif self.seed is None:
            seed, epoch = (
                _core.draw_seed(source if loader.generator is None else loader.generator),
                0,
            )
        else:
            seed, epoch = self.seed % 2**64, self._epochs_begun - (rest is not None)
        key = BatchKey(seed, epoch, *samplers.rank())
        # With a fixed seed the shuffle follows from it too; else it draws as torch's does.
        source = source if self.seed is None else key.order_stream()

        reading = None
        if is_stream(loader.dataset):
            if saved is None:
                reading = staffing.reading(key)
            elif saved["reading"] is None:
                reading = staffing.reading(key)._replace(workers=min(staffing.count, 1), seed=None)
            else:
                reading = Reading(**saved["reading"])
            order = Order(itertools.repeat(reading), loader.batch_size or 1, samplers, key, source)
        else:
            size = None if loader._auto_collation else 1
            order = Order(loader._index_sampler, size, samplers, key, source)
        if saved is not None:
            order.resume(saved)
        elif rest is not None:
            order.pass_over(rest["batches"])
        else:
            self._epochs_begun += 1
        self.order, self.reading, self._to_resume = order, reading, None
        return order

    def state(self, loader: Loader) -> State:
        with outside_the_sample():
            unfinished = self._to_resume
            if unfinished is None and self.order is not None and not self.order.finished:
                reading = self.reading and self.reading._asdict()
                unfinished = {**self.order.state(), "reading": reading}
            return {
                "version": _VERSION,
                "layout": _layout(loader),
                "origin": _origin(loader),
                "seed": self.seed,
                "epochs_begun": self._epochs_begun,
                "unfinished": copy.deepcopy(unfinished),
                "samplers": Samplers(loader).state(),
                "source": self._stand_in.state() if self.seed is None else None,
            }

    def load(self, loader: Loader, state: Any) -> None:
        loop = _lightning.resuming_loop(loader)
        try:
            self._load(loader, _in_todays_version(state))
        except ValidationError as error:
            if loop is None:
                raise
            _warn_of_fresh_start(error)
        self.resuming_loop = loop

    def _load(self, loader: Loader, state: State) -> None:
        samplers, unfinished = Samplers(loader), state["unfinished"]
        theirs, ours = state["origin"] or _origin(loader), _origin(loader)
        is_foreign = theirs["rank"] != ours["rank"] and samplers.rank()[1] == 1
        for name, here in _layout(loader).items():
            if state["layout"][name] != here and not (is_foreign and name == "samples"):
                raise ValidationError(
                    f"[DataLoader] the state was saved with {name} = {state['layout'][name]}, "
                    f"but this loader has {here}"
                )
        if is_foreign and unfinished is not None:
            unfinished["rank"] = None
        if is_foreign and theirs["seed"] != ours["seed"]:
            # Only their seeds may keep these ranks' samples apart, so this one keeps its own.
            if unfinished is not None:
                unfinished["at_start"] = None
        else:
            stand_in = StandIn(state["source"])
            samplers.set_state(state["samplers"])
            if vars(loader).get("seed") is self.seed:  # Else it is a subclass's own.
                vars(loader)["seed"] = state["seed"]
            self.seed, self._stand_in = state["seed"], stand_in
        self._epochs_begun, self._to_resume, self.order = state["epochs_begun"], unfinished, None


def has_run(loader: Any) -> bool:
    """False for a subclass that only wraps another loader, and never calls `__init__`."""
    return "_run_of_epochs" in vars(loader)


def _layout(loader: Loader) -> State:
    """What must be the same for a state to mean the same."""
    sized = not is_stream(loader.dataset) and has_length(loader.dataset)
    return {
        "samples": len(loader.dataset) if sized else None,
        "batch_size": None if loader.batch_size is None else int(loader.batch_size),
        "drop_last": loader.drop_last,
        "ranks": Samplers(loader).rank()[1],
    }


def _origin(loader: Loader) -> State:
    """Frameworks save one rank's state, and give it to all."""
    rank, ranks = rank_in_group()
    source = current_source() if loader.generator is None else loader.generator
    fixed = loader._run_of_epochs.seed
    seed = seed_of(source) if fixed is None else fixed
    return {"rank": rank, "seed": seed if ranks > 1 else None}


def _in_todays_version(state: Any) -> State:
    version = state.get("version") if isinstance(state, dict) else None
    if version not in (1, _VERSION):
        raise ValidationError(
            f"[DataLoader] the state has version {version!r}; "
            f"this release reads versions 1 to {_VERSION}"
        )
    if missing := _KEYS - state.keys():
        raise ValidationError(f"[DataLoader] the state lacks {', '.join(sorted(missing))}")
    state = {"origin": None, **copy.deepcopy(state)}
    if version == 1:
        state["unfinished"] = unfinished_from_version_1(state["unfinished"])
    return dict(state)


def unfinished_from_version_1(unfinished: State | None) -> State | None:
    if unfinished is None:
        return None
    before = {name: unfinished[name] for name in ("batches", "checksum")}
    return {**unfinished, "cumulative": True, "before": before, "reading": None}


def _warn_of_fresh_start(cause: ValidationError) -> None:
    """Lightning resumes under torch's loader whatever has changed, so it must under ours."""
    warnings.warn(f"{cause}. The epoch starts afresh, as under torch's loader", stacklevel=2)
