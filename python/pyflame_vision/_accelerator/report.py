"""What ran here, what fell through and why, over all the processes of a run."""

import shutil
import sys
from collections import defaultdict

from .._support.errors import printable
from .ledger import TAKEN, Row, processes_in

_MOST_LINES = 25


def _table(title: str, rows: list[Row]) -> list[str]:
    seconds = sum(row.seconds for row in rows)
    lines = [f"{title}: {seconds:.2f} s" if rows else f"{title}: nothing"]
    for row in sorted(rows, key=lambda row: -row.seconds)[:_MOST_LINES]:
        cause = f": {row.reason}" if row.reason else ""
        lines.append(printable(f"  {row.calls:>10,} calls {row.seconds:9.3f} s  {row.name}{cause}"))
    if len(rows) > _MOST_LINES:
        lines.append(f"  and {len(rows) - _MOST_LINES} more that took less time")
    return lines


def describe(folder: str) -> str:
    processes = list(processes_in(folder))
    alike = defaultdict(list)
    for _, own in processes:
        for row in own:
            alike[row.name, row.reason].append(row)
    rows = [
        Row(*key, sum(row.calls for row in same), sum(row.seconds for row in same))
        for key, same in alike.items()
    ]
    total = sum(seconds for seconds, _ in processes)
    rest = max(total - sum(row.seconds for row in rows), 0)
    count = "1 process" if len(processes) == 1 else f"{len(processes)} processes"
    return "\n".join(
        [
            f"pyflame-vision: CPU time of {count}, up to the last image of each",
            *_table("Ran here", [row for row in rows if row.reason == TAKEN]),
            *_table("Fell through", [row for row in rows if row.reason != TAKEN]),
            f"The rest of the program (imports, the model, its own code): {rest:.2f} s",
        ]
    )


def print_and_remove(folder: str) -> None:
    print(describe(folder), file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
