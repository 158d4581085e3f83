"""Dates in any calendar."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array

_DAYS_A_YEAR = {"360_day": 360, "noleap": 365, "all_leap": 366}


def is_dated(index: pd.Index | None) -> bool:
    """Whether the labels are dates: pandas's, or a climate model's."""
    return hasattr(index, "day_of_year")


def decimal_years(dates: Any) -> Array:
    """Each date as a year and the share of it that has passed."""
    length = _DAYS_A_YEAR.get(getattr(dates, "calendar", ""))
    years = np.asarray(dates.year)
    leap = (years % 4 == 0) & ((years % 100 != 0) | (years % 400 == 0))
    seconds = (
        3600 * np.asarray(dates.hour) + 60 * np.asarray(dates.minute) + np.asarray(dates.second)
    )
    return years + (np.asarray(dates.day_of_year) - 1 + seconds / 86400) / (length or 365 + leap)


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
