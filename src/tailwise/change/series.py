"""Rows in time order, in memory."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.calendar import is_dated, time_order
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Table
from tailwise.data.limits import gather


def in_time_order(table: Table, owner: str) -> Table:
    """The table as float64, sorted if its rows are dated. An infinite cell is refused."""
    table = table.with_values(np.ascontiguousarray(gather(table.values, owner), float))
    count_missing(table)
    labels: Any = table.labels
    if not is_dated(labels) or (labels.is_monotonic_increasing and labels.is_unique):
        return table
    order = time_order(labels)
    return replace(table, values=table.values[order], labels=labels[order])
