"""A clock that ticks when any module or parameter changes, so plans can tell they are stale."""

import itertools

_ticks = itertools.count(1)
now = 0


def tick() -> int:
    global now
    now = moment = next(_ticks)
    return moment
