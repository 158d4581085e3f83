"""Rows in time order, in memory."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from tailwise.data.blocks import Array
from tailwise.data.calendar import is_dated, time_order
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Table
from tailwise.data.limits import gather

_FAR = 6.0  # mean absolute deviations, which Gaussian noise all but never reaches


def in_time_order(table: Table, owner: str) -> Table:
    """The table as float64, sorted if its rows are dated. An infinite cell is refused."""
    table = table.with_values(np.ascontiguousarray(gather(table.values, owner), float))
    count_missing(table)
    labels: Any = table.labels
    if not is_dated(labels) or (labels.is_monotonic_increasing and labels.is_unique):
        return table
    order = time_order(labels)
    return replace(table, values=table.values[order], labels=labels[order])


def clip_spikes(values: Array, shortest: int) -> Array:
    """Pull in the values that stray far from a running median. A run of `shortest` is kept."""
    middle = ndimage.median_filter(values, 2 * shortest - 1, mode="mirror")
    strays, limit = values - middle, np.inf
    for _ in range(3):  # each round frees the limit further from the strays' own pull
        limit = _FAR * np.minimum(np.abs(strays), limit).mean()
    return middle + strays.clip(-limit, limit)
