"""Dates in any calendar."""

import datetime
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from tailwise.data.blocks import Array

_PARTS = ("year", "month", "day", "hour", "minute", "second")
_DAYS_BEFORE = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])  # each month
_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")


def is_dated(index: pd.Index | None) -> bool:
    """Whether the labels are dates: pandas's, or a climate model's."""
    return hasattr(type(index), "month")


def is_date(value: Any) -> bool:
    """Whether one value is a date, of any kind."""
    return isinstance(value, np.datetime64) or hasattr(value, "month")


def as_dates(labels: pd.Index) -> pd.Index:
    """Dates in any storage as an index that `is_dated`. Other labels come back as they are."""
    if is_dated(labels):
        return labels
    if labels.dtype.kind == "M":  # Arrow's
        arrow: Any = labels.array
        dates = arrow.__arrow_array__().to_pandas(date_as_object=False)
        return pd.DatetimeIndex(dates, name=labels.name)
    if labels.dtype != object or not len(labels) or isinstance(labels, pd.MultiIndex):
        return labels
    if infer_dtype(labels) in ("date", "datetime", "datetime64"):
        offsets = {getattr(label, "tzinfo", None) for label in labels.dropna()}
        return pd.to_datetime(labels, utc=len(offsets) > 1)
    if hasattr(labels[0], "calendar"):
        import xarray as xr

        return xr.CFTimeIndex(labels, name=labels.name)
    return labels


def seconds(labels: Any) -> Array:
    """The seconds that have elapsed since 1970 began, in the dates' calendar. NaN for no date."""
    if isinstance(labels, pd.PeriodIndex):
        labels = labels.to_timestamp()
    ticks = labels.asi8
    if isinstance(labels, pd.DatetimeIndex):
        return (ticks.view(f"M8[{labels.unit}]") - _EPOCH) / _SECOND
    return ticks / 1e6


def clock_seconds(labels: Any) -> Array:
    """`seconds` as the local wall clock counts them, which gives the time of day."""
    if (zone := getattr(labels, "tz", None)) is None:
        return seconds(labels)
    if len(labels) == 1 and (elapsed := seconds(labels))[0] > 0:  # a stream's row: pandas is slow
        offset: Any = datetime.datetime.fromtimestamp(elapsed[0], zone).utcoffset()
        return elapsed + offset.total_seconds()
    return seconds(labels.tz_localize(None))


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


def require_dates(labels: pd.Index | None) -> None:
    """Refuse dated rows of which one has no date, for work that needs each row's place in time."""
    if is_dated(labels) and (undated := pd.isna(labels)).any():
        raise ValueError(f"Row {undated.argmax()} has no date. Give it one, or leave it out.")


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
