"""Rows in time order, in memory."""

import numpy as np
from scipy import ndimage

from tailwise.data.blocks import Array
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Table
from tailwise.data.limits import gather
from tailwise.stats.cleaning import BadCells, set_aside
from tailwise.stats.suspects import MIN_RUN

_FAR = 6.0  # mean absolute deviations, which Gaussian noise all but never reaches


def as_series(table: Table, owner: str) -> tuple[Table, list[BadCells]]:
    """The table as float64 in time order, and the fill values that were made gaps in it.

    Wild cells and flat stretches stay, since either may be the change. An infinite cell is refused.
    """
    table = table.with_values(np.ascontiguousarray(gather(table.values, owner), float))
    count_missing(table)
    table = table.in_time_order()
    clean, bad = set_aside(table, kinds=["fill"])
    kept = []
    for cells in bad:
        at = table.layout.columns().get_loc(cells.column)
        if _is_held_percentage(table.values[:, at], clean.values[:, at]):
            clean.values[:, at] = table.values[:, at]  # `set_aside` made a copy
        else:
            kept.append(cells)
    return clean, kept


def _is_held_percentage(column: Array, clean: Array) -> bool:
    """Whether the cells taken for codes rest at 99 or 99.9, as a valve that is fully open does."""
    rows = np.flatnonzero(np.isnan(clean) & ~np.isnan(column))
    n_runs = 1 + int(np.count_nonzero(np.diff(rows) > 1))
    return len(rows) >= MIN_RUN * n_runs and bool(((column[rows] > 0) & (column[rows] < 100)).all())


def without_bursts(columns: Array, shortest: int) -> Array:
    """`clip_spikes` of each column's known values. The columns should have no trend."""
    columns = columns.copy()
    for column in columns.T:
        if (known := column == column).any():
            column[known] = clip_spikes(column[known], shortest)
    return columns


def clip_spikes(values: Array, shortest: int) -> Array:
    """Pull in the values that stray far from a running median. A run of `shortest` is kept."""
    middle = ndimage.median_filter(values, 2 * shortest - 1, mode="mirror")
    strays, limit = values - middle, np.inf
    for _ in range(3):  # each round frees the limit further from the strays' own pull
        limit = _FAR * np.minimum(np.abs(strays), limit).mean()
    return middle + strays.clip(-limit, limit)
