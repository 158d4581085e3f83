"""Rows in time order, in memory."""

import numpy as np
from scipy import ndimage

from tailwise.data.blocks import Array
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Table
from tailwise.data.limits import gather
from tailwise.stats.cleaning import BadCells, set_aside

_FAR = 6.0  # mean absolute deviations, which Gaussian noise all but never reaches


def as_series(table: Table, owner: str) -> tuple[Table, list[BadCells]]:
    """The table as float64 in time order, and the fill values that were made gaps in it.

    Wild cells and flat stretches stay, since either may be the change. An infinite cell is refused.
    """
    table = table.with_values(np.ascontiguousarray(gather(table.values, owner), float))
    count_missing(table)
    return set_aside(table.in_time_order(), kinds=["fill"])


def clip_spikes(values: Array, shortest: int) -> Array:
    """Pull in the values that stray far from a running median. A run of `shortest` is kept."""
    middle = ndimage.median_filter(values, 2 * shortest - 1, mode="mirror")
    strays, limit = values - middle, np.inf
    for _ in range(3):  # each round frees the limit further from the strays' own pull
        limit = _FAR * np.minimum(np.abs(strays), limit).mean()
    return middle + strays.clip(-limit, limit)
