"""The one policy for putting dated rows in time order."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.calendar import is_dated

_NEWEST_FIRST = 3  # steps back for each step forward; shuffled rows take one for one
_PAUSE_STEPS = 1.5  # a longer step than this many usual ones means that a row is missing
_PAUSE_SECONDS = 600  # allowed whatever the usual step, for loggers that write at uneven times


def time_order(labels: Any, groups: Array | None = None, *, numbers: bool = False) -> Array | None:
    """The positions that put rows in time order, or None if they are in order or undated.

    Rows that run newest first are read from the last. Rows of equal time then keep their order,
    as do those of an hour that a local clock repeats. A row without a time follows its neighbour.
    `numbers` says that labels which are plain numbers tell the time too, as a file's years do.
    """
    dates = is_dated(labels)
    if not (dates or (numbers and labels.dtype.kind in "fiu")) or labels.is_monotonic_increasing:
        return None
    places = np.arange(len(labels))
    known, ticks = ~np.asarray(labels.isna()), np.array(labels.asi8 if dates else labels)
    members = [places] if groups is None else pd.Series(places).groupby(groups).indices.values()
    dated = [rows[known[rows]] for rows in members]
    steps = np.concatenate([np.diff(ticks[rows]) for rows in dated])
    if np.count_nonzero(steps < 0) > _NEWEST_FIRST * np.count_nonzero(steps > 0):
        places, dated = places[::-1], [rows[::-1] for rows in dated]
    if isinstance(labels, pd.DatetimeIndex) and labels.tz is None:
        second = np.timedelta64(1, "s") // np.timedelta64(1, labels.unit)
        for rows in dated:
            ticks[rows] = _hold_repeated_hours(ticks[rows], int(second))
    ticks, known = ticks[places], known[places]
    last_known = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
    order = places[ticks[last_known].argsort(kind="stable")]
    return None if (np.diff(order) > 0).all() else order


def _hold_repeated_hours(ticks: Array, second: int) -> Array:
    """Stop the clock while it repeats an hour, so that a stable sort leaves those rows in place.

    Such a clock runs through the hour without a pause, falls back by it, and runs through it again.
    """
    hour, steps = 3600 * second, np.diff(ticks)
    falls = np.flatnonzero((steps < 0) & (steps >= -hour))
    if not len(falls):
        return ticks
    pause = max(_PAUSE_STEPS * np.median(np.diff(np.unique(ticks))), _PAUSE_SECONDS * second)
    breaks = np.r_[-1, np.flatnonzero((steps < 0) | (steps > pause)), len(steps)]
    held = ticks.copy()
    for fall in falls[steps[falls] + hour <= pause]:
        at = breaks.searchsorted(fall)
        first, last = breaks[at - 1] + 1, breaks[at + 1]
        before = first == 0 or ticks[first] <= ticks[fall + 1]
        after = last == len(steps) or ticks[last] >= ticks[fall]
        if before and after and first < fall and steps[first:fall].any():
            held[fall + 1 : last + 1] = ticks[fall + 1 : last + 1].clip(min=ticks[fall])
    return held
