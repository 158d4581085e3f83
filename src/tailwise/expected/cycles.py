"""Daily, weekly and yearly cycles, as terms of the clock."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.calendar import is_dated
from tailwise.expected.regression import Family
from tailwise.expected.terms import Axis, Features, Term

DAY = 86_400.0
PERIODS = {"day": DAY, "week": 7 * DAY, "year": 365.2425 * DAY}
_NAMES = {"day": "a daily cycle", "week": "a weekly cycle", "year": "a yearly cycle"}
_KNOTS = {"day": (6, 12, 24, 48, 144, 288, 1440), "week": (42, 168, 336, 672), "year": (6, 12, 26)}
LEAST_REPEATS = 1.5  # with fewer, no held-out block has been seen before
_MOST_TREND_KNOTS = 9


def clock_features(clock: Array) -> Features:
    """From seconds since 1970 on the wall clock, which began on a Thursday."""
    weekday = (clock // DAY + 3) % 7
    return {"clock": clock, "weekday": weekday, "weekend": weekday // 5}


def families(clock: Array, step: float, wanted: Collection[str]) -> list[Family]:
    """The cycles that rows `step` seconds apart can show, shortest first."""
    span = np.nanmax(clock) - np.nanmin(clock) + step

    def axes(cycle: str) -> list[Axis]:
        period = PERIODS[cycle]
        finest = round(period / step)
        sizes = sorted({min(size, finest) for size in _KNOTS[cycle] if finest > 1})
        return [Axis.cycle("clock", period, size) for size in sizes]

    def seen(cycle: str) -> bool:
        return cycle in wanted and span >= LEAST_REPEATS * PERIODS[cycle]

    day, week, year = (_NAMES[cycle] for cycle in PERIODS)
    found: list[Family] = [[Term(day, (axis,)) for axis in axes("day")]] if seen("day") else []
    if "week" in wanted and span > 6 * DAY and step <= DAY:
        # Working days are alike, and the weekend begins on the stroke of midnight.
        weekend, weekday = Axis.categories("weekend", 2), Axis.categories("weekday", 7)
        found.append([Term(week, (weekend, *hours)) for hours in [(), *zip(axes("day")[:5])]])
        found.append([Term(week, (weekday,))])
    if seen("week") and step < DAY:
        found.append([Term(week, (axis,)) for axis in axes("week")])
    if seen("year"):
        found.append([Term(year, (axis,)) for axis in axes("year")])
        if seen("day"):
            found.append([Term(year, (a, b)) for a in axes("year")[:2] for b in axes("day")[1:3]])
    return [family for family in found if family]


def trend_term(clock: Array, cycles: list[Family]) -> Term:
    """A broken line in time that is too stiff to follow any of the cycles."""
    longest = max(axis.period for family in cycles for term in family for axis in term.axes)
    first, last = np.nanmin(clock), np.nanmax(clock)
    count = int(np.clip((last - first) / (2 * max(longest, 1)), 2, _MOST_TREND_KNOTS))
    return Term("a trend", (Axis("clock", np.linspace(first, max(last, first + 1), count)),))


def read_cycles(cycles: Any, index: Any) -> tuple[Collection[str], float | None]:
    """The cycles of the clock; and the period in rows, which is zero if it is to be found."""
    if isinstance(cycles, str) and cycles == "auto":
        return PERIODS, 0
    listed = [cycles] if np.isscalar(cycles) else list(cycles or ())
    names = [str(each) for each in listed if each in tuple(PERIODS)]
    periods = [float(each) for each in listed if isinstance(each, Real) and float(each) >= 2]
    if len(listed) > len(names) + min(len(periods), 1):
        raise ValueError(
            f'cycles takes "auto", None, "day", "week", "year" or a number of rows, not {cycles!r}.'
        )
    if names and not is_dated(index):
        raise ValueError(f"The rows have no dates for cycles={cycles!r}. Give a number of rows.")
    return names, periods[0] if periods else None
