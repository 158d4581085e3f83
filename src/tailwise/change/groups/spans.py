"""Cutting rows into windows of so many rows, or of so much time."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.calendar import clock_seconds, is_dated, require_dates
from tailwise.data.layout import Table

_DAY = 86400
_SECONDS = {"s second": 1, "min minute": 60, "h hour": 3600, "d day": _DAY, "w week": 7 * _DAY}
_MONTHS = {"m ms me month": 1, "q qs qe quarter": 3, "y ys ye year": 12}
_TO_MONDAY = 3 * _DAY  # 1970 began on a Thursday
_FORMS = "a number of rows, or a span of time such as '6h', '7D', 'week' or 'month'"


def window_starts(table: Table, every: Any) -> Array:
    """The first row of each window, for rows in time order.

    Spans of time follow the calendar and the local clock: weeks start on Monday.
    """
    if isinstance(every, datetime.timedelta | np.timedelta64):
        every = f"{pd.Timedelta(every).total_seconds():.0f}s"
    parts = re.fullmatch(r"0*([1-9]\d*)?\s*([A-Za-z]*)", str(every).strip())
    if parts is None or not any(parts.groups()):
        raise ValueError(f"A window is {_FORMS}, not {every!r}.")
    count, unit = int(parts[1] or 1), parts[2].lower()
    if unit in ("", "rows"):
        return np.arange(0, len(table.values), count)
    seconds, months = _length(unit, _SECONDS), _length(unit, _MONTHS)
    if not (seconds or months) or parts[2] in ("m", "ms"):  # these could be minutes or less
        raise ValueError(f"A window is {_FORMS}, not {every!r}.")
    if not is_dated(table.labels):
        raise ValueError(f"The rows have no dates to cut by {every!r}. Give a number of rows.")
    require_dates(table.labels)
    dates: Any = table.labels
    if months:
        units = np.asarray(12 * dates.year + dates.month - 1) // months
    else:
        units = (clock_seconds(dates) + _TO_MONDAY) // seconds
    # An hour that the clock repeats stays in the window that it has reached.
    windows = np.maximum.accumulate((units - units[0]) // count)
    return np.flatnonzero(np.diff(windows, prepend=-1))


def _length(unit: str, lengths: dict[str, int]) -> int:
    for names, length in lengths.items():
        if unit in (*names.split(), names.split()[-1] + "s"):
            return length
    return 0
