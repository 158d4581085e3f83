"""The dates of a NetCDF time axis."""

import re
import warnings
from typing import Any

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from tailwise.data.blocks import Array

_REAL_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")
_ABSOLUTE = re.compile(r"\w+ as %Y(%m)?(%d)?(\.%f)?")  # CDO's, such as "day as %Y%m%d.%f"


def is_time(values: xr.DataArray | xr.Variable) -> bool:
    """Whether the attributes say that these are times."""
    units, attrs = str(values.attrs.get("units")), values.attrs
    declared = attrs.get("axis") == "T" or attrs.get("standard_name") == "time"
    return declared or " since " in units or bool(_ABSOLUTE.fullmatch(units))


def centred_steps(time: xr.DataArray, dataset: xr.Dataset) -> Array | None:
    """The middles of the time bounds, if each step is stamped at its end, which opens the next."""
    bounds = dataset.variables.get(time.attrs.get("bounds", ""))
    if (
        bounds is None
        or bounds.size != 2 * time.size
        or " since " not in str(time.attrs.get("units"))
    ):
        return None
    ends = bounds.transpose(..., next(d for d in bounds.dims if d not in time.dims)).values
    first, last = np.sort(ends.reshape(-1, 2).astype(float)).T
    at_end = np.abs(time.values - last) <= 1e-3 * (last - first)
    return (first + last) / 2 if at_end.all() and (last > first).any() else None


def decode_dates(time: xr.DataArray) -> Any:
    """NumPy's dates where the calendar is ours, and cftime's where it is a model's."""
    units = str(time.attrs.get("units", ""))
    (unit, since, origin), absolute = units.partition(" since "), _ABSOLUTE.fullmatch(units)
    if not (since or absolute):
        return time.values
    calendar = str(time.attrs.get("calendar", "standard")).lower()
    calendar = {"360": "360_day", "365": "noleap"}.get(calendar, calendar)
    steps, unit = time.values, unit.strip().lower()
    if not np.isfinite(steps).all():
        raise ValueError(f"Step {np.isfinite(steps).argmin()} has no time. Remove it.")
    if re.search("[a-z]{3}", origin[:6], re.I):
        origin = str(pd.Timestamp(origin))
    with warnings.catch_warnings(action="ignore", category=cftime.CFWarning):
        if absolute:
            dates = _absolute(steps, units.count("%m") + units.count("%d"), calendar)
        elif unit.startswith(("month", "year")):
            months = steps.astype(float) * (12 if unit.startswith("year") else 1)
            dates = _after_months(cftime.num2date(0, f"days since {origin}", calendar), months)
        else:
            if unit.startswith("nano"):
                steps, unit = steps // 1000, "microseconds"
            dates = cftime.num2date(steps, f"{unit} since {origin}", calendar)
    if calendar in _REAL_CALENDARS and all(1582 < date.year < 10_000 for date in dates):
        return np.array([date.isoformat() for date in dates], "M8[us]")
    return dates


def _absolute(steps: Array, n_parts: int, calendar: str) -> Array:
    """Dates written as YYYY, YYYYMM or YYYYMMDD, and a fraction of the last part."""
    whole, fractions = np.divmod(steps.astype(float), 1)
    digits = whole.astype(int) * 100 ** (2 - n_parts) + (101, 1, 0)[n_parts]
    spans = pd.to_timedelta(fractions * (360, 28, 1)[n_parts], "D").round("s").to_pytimedelta()
    days = [(n // 10_000, n // 100 % 100, n % 100) for n in digits.tolist()]
    origin: Any = cftime.num2date(0, "days since 2000-01-01", calendar)
    return np.array([origin.replace(year=y, month=m, day=d) for y, m, d in days]) + spans


def _after_months(origin: Any, months: Any) -> Any:
    """Months are counted on the calendar, and a fraction of one in days."""
    whole = np.floor(months + 1e-3)
    days = np.minimum(origin.day + (30 * (months - whole)).clip(0).astype(int), 28)
    years, month = np.divmod(whole.astype(int) + origin.month - 1, 12)
    parts = zip((origin.year + years).tolist(), (month + 1).tolist(), days.tolist(), strict=True)
    return np.array([origin.replace(year=y, month=m, day=d) for y, m, d in parts])
