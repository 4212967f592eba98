"""Timing contenders against each other, and printing the result."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

OURS = "ours"
FLOOR = "floor"


@dataclass
class Contender:
    name: str
    function: Callable[[Any], Any]
    inputs: Sequence[Any]
    is_peer: bool = True
    """False for what is only shown: other pixels, or another input of ours."""
    images_each: int = 1
    """Of its inputs, where they are batches."""


@dataclass
class Row:
    work: str
    costs: dict[str, float]
    peers: list[str]
    goal: float | None = None
    unit: str = "ms"
    is_headline: bool = False
    """Whether it stands in the chart of goals."""
    is_repeat: bool = False
    """Whether it stands only there, as another row has its times."""

    @property
    def best_peer(self) -> str:
        return min(self.peers, key=self.costs.__getitem__)

    @property
    def ratio(self) -> float:
        return self.costs[self.best_peer] / self.costs[OURS]

    @property
    def is_met(self) -> bool:
        return self.ratio >= (self.goal or 0)

    def against(self, peer: str, work: str, goal: float) -> "Row":
        """The same times, as a row of the chart of goals, with another peer."""
        return Row(work, self.costs, [peer], goal, self.unit, is_headline=True, is_repeat=True)


def _seconds_per_call(contender: Contender, passes: int) -> float:
    start = time.perf_counter()
    for _ in range(passes):
        for item in contender.inputs:
            contender.function(item)
    return (time.perf_counter() - start) / (passes * len(contender.inputs))


def best_time(contender: Contender) -> float:
    """In milliseconds, with no rival."""
    return race("", [contender], rounds=7).costs[contender.name]


def race(
    work: str,
    contenders: Sequence[Contender],
    goal: float | None = None,
    rounds: int = 21,
    seconds_per_turn: float = 0.03,
) -> Row:
    """Contenders take turns, so that a slow spell of the machine hits all; the best counts."""
    passes = [
        max(round(seconds_per_turn / len(c.inputs) / _seconds_per_call(c, 1)), 1)
        for c in contenders
    ]
    times: dict[str, list[float]] = {contender.name: [] for contender in contenders}
    for _ in range(rounds):
        for contender, count in zip(contenders, passes, strict=True):
            times[contender.name].append(_seconds_per_call(contender, count))
    costs = {c.name: min(times[c.name]) * 1e3 / c.images_each for c in contenders}
    peers = [c.name for c in contenders if c.is_peer and c.name not in (OURS, FLOOR)]
    return Row(work, costs, peers, goal)


def _rounded(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def print_table(title: str, rows: Sequence[Row]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row.costs))
    table = [["work", "ratio", "goal", *names]]
    for row in rows:
        costs = [_rounded(row.costs[name]) if name in row.costs else "" for name in names]
        goal = "" if row.goal is None else f"{row.goal:g}x"
        ratio = f"{row.ratio:.3g}x" if row.is_met else f"**{row.ratio:.3g}x**"
        table.append([f"{row.work} ({row.unit})", ratio, goal, *costs])
    print_cells(title, table)


def print_cells(title: str, table: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    print(f"\n## {title}\n")
    for cells in table:
        print(
            "| " + " | ".join(c.ljust(w) for c, w in zip(cells, widths, strict=True)) + " |",
            flush=True,
        )
