"""Dates in any calendar."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array

_PARTS = ("year", "month", "day", "hour", "minute", "second")
_DAYS_BEFORE = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])  # each month


def is_dated(index: pd.Index | None) -> bool:
    """Whether the labels are dates: pandas's, or a climate model's."""
    return hasattr(index, "month")


def decimal_years(dates: Any) -> Array:
    """Each date as a year and the share of it that has passed."""
    year, month, day, hour, minute, second = (np.asarray(getattr(dates, name)) for name in _PARTS)
    days = day - 1 + (3600 * hour + 60 * minute + second) / 86400
    calendar = getattr(dates, "calendar", "")
    if calendar == "360_day":
        return year + (30 * (month - 1) + days) / 360
    leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0) | (calendar == "julian"))
    leap = (leap | (calendar == "all_leap")) & (calendar != "noleap")
    before = np.interp(month, range(1, 13), _DAYS_BEFORE) + leap * (month > 2)
    return year + (before + days) / (365 + leap)


def time_order(times: pd.Index) -> Array:
    """The positions that sort `times`. A repeated time is refused."""
    if times.has_duplicates:
        repeated = format_times(times[times.duplicated()])[0]
        raise ValueError(f"The time {repeated} appears more than once. Keep one row for each time.")
    return times.argsort()


def format_times(labels: pd.Index, like: pd.Index | None = None) -> list[str]:
    """Labels as text. Dates are written no finer than the steps of `like` call for."""
    if not is_dated(labels):
        return [str(label) for label in labels]
    dates: Any = (labels if like is None else like)[:1000]
    if len(dates) > 2 and np.abs(np.diff(decimal_years(dates))).min() > 27 / 366:
        return list(labels.strftime("%Y-%m"))
    if not (np.any(dates.hour) or np.any(dates.minute) or np.any(dates.second)):
        return list(labels.strftime("%Y-%m-%d"))
    return [str(label) for label in labels]
