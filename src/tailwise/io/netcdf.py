"""One variable of a NetCDF file or Zarr store, with its dates, not yet loaded."""

import re
import warnings
from pathlib import Path
from typing import Any

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from tailwise.io.roles import find_column, listed

_TIME_NAMES = ("time", "valid_time", "t", "date", "month", "year")
_BOUNDS = re.compile(r"(bounds|bnds)_.*|.*_(bounds|bnds)", re.I)
_DATE_PARTS = re.compile(r"date|datesec|year|month|day|yyyymm(dd)?|time_.*", re.I)
_REAL_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")


def open_variable(path: Path, variable: str | None) -> xr.DataArray:
    """The named variable or the only candidate; or all the series, as stations."""
    if path.is_dir() and "zarr" not in xr.backends.list_engines():
        raise ValueError("Reading a Zarr store needs: pip install 'tailwise[zarr]'.")
    engine: dict[str, Any] = (
        {"engine": "zarr", "consolidated": False} if path.is_dir() else {"engine": "netcdf4"}
    )
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        dataset = xr.open_dataset(
            path, decode_times=False, decode_timedelta=False, cache=False, **engine
        )
    _refuse_if_cut_short(path, dataset)
    dataset = _with_time_as_dimension(dataset)
    time = _time_dimension(dataset)
    field = _choose(dataset, time, variable)
    if time in field.coords:
        field = field.assign_coords({time: _dates(field[time])})
    if time != "time":
        field = field.drop_vars("time", errors="ignore").rename({time: "time"})
    return field


def open_areas(path: Path) -> xr.DataArray:
    """The cell areas in a file: the variable that is named so, or else the only one."""
    dataset = xr.open_dataset(path, decode_times=False, decode_coords="all", engine="netcdf4")
    named = [
        name
        for name, values in dataset.variables.items()
        if "area" in f"{name} {values.attrs.get('standard_name')}".lower()
    ]
    if len(names := named or list(dataset.data_vars)) != 1:
        raise ValueError("It must hold one variable of cell areas. Name that one 'cell_area'.")
    return dataset[names[0]].squeeze()


def _refuse_if_cut_short(path: Path, dataset: xr.Dataset) -> None:
    """The library reads the lost end of a classic NetCDF file as zeros."""
    if path.is_dir():
        return
    with path.open("rb") as file:
        classic = file.read(3) == b"CDF"
    stored = (v.size * np.dtype(v.encoding["dtype"]).itemsize for v in dataset.variables.values())
    if classic and sum(stored) > path.stat().st_size:
        raise ValueError("It is shorter than its variables need. Copy or download it again.")


def _with_time_as_dimension(dataset: xr.Dataset) -> xr.Dataset:
    """A file of one step may give its time as a scalar, and others list it along a record."""
    if "time" not in dataset.variables or "time" in dataset.dims or dataset["time"].ndim > 1:
        return dataset
    dataset, dims = dataset.set_coords("time"), dataset["time"].dims
    return dataset.swap_dims({dims[0]: "time"}) if dims else dataset.expand_dims("time")


def _time_dimension(dataset: xr.Dataset) -> str:
    dims = sorted(map(str, dataset.dims), key=lambda dim: dataset.sizes[dim] == 1)
    dated = [
        dim
        for dim in dims
        if " since " in str(dataset[dim].attrs.get("units"))
        or dataset[dim].attrs.get("axis") == "T"
    ]
    named = [dim for name in _TIME_NAMES for dim in dims if dim.lower() == name]
    if not dated + named:
        raise ValueError(f"None of its dimensions, {listed(dims)}, is time. Rename one to 'time'.")
    return (dated + named)[0]


def _choose(dataset: xr.Dataset, time: str, variable: str | None) -> xr.DataArray:
    bounds = {
        v.attrs.get(key) for v in dataset.variables.values() for key in ("bounds", "climatology")
    }
    ranks = {
        str(name): sum(size > 1 for dim, size in values.sizes.items() if dim != time)
        for name, values in dataset.variables.items()
        if name in dataset.data_vars and time in values.dims and values.dtype.kind in "fiu"
        if name not in bounds
        and not _BOUNDS.fullmatch(str(name))
        and not _DATE_PARTS.fullmatch(str(name))
    }
    if not ranks:
        raise ValueError(f"It has no numeric variable along {time!r}.")
    if variable is not None:
        return dataset[find_column(variable, list(ranks), "--var", "variable")]
    fields = [name for name, rank in ranks.items() if rank] or list(ranks)
    if len(fields) == 1:
        return dataset[fields[0]]
    if any(ranks.values()):
        raise ValueError(f"It has several fields. Give --var one of {listed(fields)}.")
    series = [dataset.variables[name] for name in fields]
    units = {str(values.attrs.get("units", "")) for values in series}
    return xr.DataArray(
        np.column_stack([values.values.ravel() for values in series]),
        {"station": fields} | ({time: dataset[time].variable} if time in dataset.coords else {}),
        (time, "station"),
        attrs={"units": units.pop()} if len(units) == 1 else {},
    )


def _dates(time: xr.DataArray) -> Any:
    """NumPy's dates where the calendar is ours, and cftime's where it is a model's."""
    unit, since, origin = str(time.attrs.get("units", "")).partition(" since ")
    if not since:
        return time.values
    calendar = str(time.attrs.get("calendar", "standard")).lower()
    calendar = {"360": "360_day", "365": "noleap"}.get(calendar, calendar)
    steps, unit = time.values, unit.strip().lower()
    if not np.isfinite(steps).all():
        raise ValueError(f"Step {np.isfinite(steps).argmin()} has no time. Remove it.")
    if re.search("[a-z]{3}", origin[:6], re.I):
        origin = str(pd.Timestamp(origin))
    with warnings.catch_warnings(action="ignore", category=cftime.CFWarning):
        if unit.startswith(("month", "year")):
            months = steps.astype(float) * (12 if unit.startswith("year") else 1)
            dates = _after_months(cftime.num2date(0, f"days since {origin}", calendar), months)
        else:
            if unit.startswith("nano"):
                steps, unit = steps // 1000, "microseconds"
            dates = cftime.num2date(steps, f"{unit} since {origin}", calendar)
    if calendar in _REAL_CALENDARS and all(1582 < date.year < 10_000 for date in dates):
        return np.array([date.isoformat() for date in dates], "M8[us]")
    return dates


def _after_months(origin: Any, months: Any) -> Any:
    """Months are counted on the calendar, and a fraction of one in days."""
    whole = np.floor(months + 1e-3)
    days = np.minimum(origin.day + (30 * (months - whole)).clip(0).astype(int), 28)
    years, month = np.divmod(whole.astype(int) + origin.month - 1, 12)
    parts = zip((origin.year + years).tolist(), (month + 1).tolist(), days.tolist(), strict=True)
    return np.array([origin.replace(year=y, month=m, day=d) for y, m, d in parts])
