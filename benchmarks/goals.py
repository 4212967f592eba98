"""The chart of goals, from the latest run of each table that has a part in it."""

import dataclasses
import html
import json
import math
from collections.abc import Sequence
from pathlib import Path

from harness import Row

_ROOT = Path(__file__).resolve().parents[1]
_RESULTS = _ROOT / "build" / "goals"
_CHART = _ROOT / "docs" / "benchmarks.svg"
TABLES = (
    "unchanged_programs",
    "pipelines",
    "jpeg",
    "loader",
    "threads",
    "transforms",
    "ops",
    "inference",
)

_LEFT, _WIDTH, _TOP, _STEP = 330, 800, 44, 19
_LEAST, _MOST = 0.25, 64
_MET, _MISSED, _INK = "#2a7ab0", "#e08a2e", "#222"


def save(table: str, rows: Sequence[Row]) -> None:
    _RESULTS.mkdir(parents=True, exist_ok=True)
    listed = [dataclasses.asdict(row) for row in rows]
    (_RESULTS / f"{table}.json").write_text(json.dumps(listed))


def _x(ratio: float) -> int:
    share = math.log(min(max(ratio, _LEAST), _MOST) / _LEAST) / math.log(_MOST / _LEAST)
    return round(_LEFT + share * (_WIDTH - _LEFT - 50))


def _text(x: int, y: int, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{_INK}">{html.escape(text)}</text>'


def _box(left: int, top: int, width: int, height: int, colour: str) -> str:
    return f'<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="{colour}"/>'


def _chart(rows: Sequence[Row]) -> str:
    bottom = _TOP + _STEP * len(rows)
    title = "Speed over the best peer. A black mark is the goal; an orange bar misses it."
    parts = [_box(0, 0, _WIDTH, bottom + 8, "#fff"), _text(_WIDTH // 2, 16, title, "middle")]
    for tick in (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64):
        parts.append(_box(_x(tick), _TOP, 1, bottom - _TOP, "#888" if tick == 1 else "#e4e4e4"))
        parts.append(_text(_x(tick), _TOP - 6, f"{tick:g}x", "middle"))
    for index, row in enumerate(rows):
        top, goal = _TOP + _STEP * index, _x(row.goal or 1)
        left, right = sorted((_x(1), _x(row.ratio)))
        parts += [
            _text(_LEFT - 8, top + 13, row.work, "end"),
            _box(left, top + 3, max(right - left, 1), 13, _MET if row.is_met else _MISSED),
            _box(goal - 1, top + 1, 2, 17, _INK),
            _text(max(right, goal) + 6, top + 13, f"{row.ratio:.3g}x", "start"),
        ]
    size = f'width="{_WIDTH}" height="{bottom + 8}" font-family="sans-serif" font-size="11"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def report() -> None:
    files = [_RESULTS / f"{table}.json" for table in TABLES]
    if missing := [file.stem for file in files if not file.exists()]:
        print(f"\nThe chart of goals also needs a run of: {', '.join(missing)}.")
        return
    rows = [Row(**fields) for file in files for fields in json.loads(file.read_text())]
    _CHART.write_text(_chart(rows))
