"""One variable of a NetCDF file or Zarr store, with its dates, not yet loaded."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from tailwise.io.cell_coordinates import with_cell_coordinates
from tailwise.io.roles import find_column, listed
from tailwise.io.stores import open_groups
from tailwise.io.time_axis import centred_steps, decode_dates, is_time

_TIME_NAMES = ("time", "valid_time", "t", "date", "month", "year")
_BOUNDS = re.compile(r"(bounds|bnds)_.*|.*_(bounds|bnds)", re.I)
_DATE_PARTS = re.compile(r"date|datesec|year|month|day|yyyymm(dd)?|time_.*", re.I)


def open_variable(
    path: Path, variable: str | None, fill_values: Sequence[float], notes: list[str]
) -> xr.DataArray:
    """The named variable or the only candidate; or all the series, as stations."""
    dataset, variable = _choose_group(open_groups(path, fill_values), variable)
    if any(
        {"sample_dimension", "instance_dimension"} & {*v.attrs} for v in dataset.variables.values()
    ):
        raise ValueError(
            "Its stations' records lie end to end, as a ragged array. "
            "Convert it to time by station, with one time axis."
        )
    dataset = _with_time_as_dimension(dataset)
    time = _time_dimension(dataset)
    field = with_cell_coordinates(_choose(dataset, time, variable), dataset, time)
    if time in field.coords:
        steps = field[time]
        if (middles := centred_steps(steps, dataset)) is not None:
            steps = steps.copy(data=middles)
            notes.append("Dated each step by the middle of its time bounds, not by their end.")
        field = field.assign_coords({time: decode_dates(steps)})
    if time != "time":
        field = field.drop_vars("time", errors="ignore").rename({time: "time"})
    return field


def open_areas(path: Path) -> xr.DataArray:
    """The cell areas in a file: the variable that is named so, or else the only one."""
    dataset = open_groups(path)[""]
    names = [name for name in dataset.data_vars if not _BOUNDS.fullmatch(str(name))]
    named = [
        name
        for name, values in dataset.variables.items()
        if "area" in f"{name} {values.attrs.get('standard_name')}".lower()
    ]
    if len(names := named or names) != 1:
        raise ValueError("It must hold one variable of cell areas. Name that one 'cell_area'.")
    return dataset[names[0]].squeeze()


def _choose_group(
    groups: dict[str, xr.Dataset], variable: str | None
) -> tuple[xr.Dataset, str | None]:
    """The root, unless `variable` lies in another group or the root has nothing along time."""
    root = groups[""]
    inner = [f"{group}/{name}" for group, data in groups.items() if group for name in _timed(data)]
    if not inner or (variable is None and _timed(root)):
        return root, variable
    if variable is not None:
        if (variable := variable.lstrip("/")) in root.data_vars:
            return root, variable
        inner = [path for path in inner if path.endswith(f"/{variable}")] or [
            find_column(variable, [*_timed(root), *inner], "--var", "variable")
        ]
    if len(inner) > 1:
        raise ValueError(f"It has fields in groups. Give --var one of {listed(inner)}.")
    group, _, name = inner[0].rpartition("/")
    return groups[group], name


def _timed(dataset: xr.Dataset) -> list[str]:
    """The variables that could be read from a group."""
    try:
        dataset = _with_time_as_dimension(dataset)
        return list(_ranks(dataset, _time_dimension(dataset)))
    except ValueError:
        return []


def _with_time_as_dimension(dataset: xr.Dataset) -> xr.Dataset:
    """A file of one step may give its time as a scalar, and others list it along a record."""
    times = [name for name, values in dataset.variables.items() if is_time(values)]
    if "time" in dataset.variables:
        times = ["time"]
    elif any(name in dataset.dims for name in times):
        return dataset
    else:
        times = [name for name in times if dataset[name].ndim == 1 and name in dataset.coords]
    if len(times) != 1 or (name := times[0]) in dataset.dims or dataset[name].ndim > 1:
        return dataset
    dataset, dims = dataset.set_coords(name), dataset[name].dims
    if dims:
        return dataset.swap_dims({dims[0]: name})
    cells = [each for each, values in dataset.data_vars.items() if _BOUNDS.fullmatch(str(each))]
    return dataset.set_coords(cells).expand_dims(name)


def _time_dimension(dataset: xr.Dataset) -> str:
    dims = sorted(map(str, dataset.dims), key=lambda dim: dataset.sizes[dim] == 1)
    dated = [dim for dim in dims if is_time(dataset[dim])]
    named = [dim for name in _TIME_NAMES for dim in dims if dim.lower() == name]
    if not dated + named:
        raise ValueError(f"None of its dimensions, {listed(dims)}, is time. Rename one to 'time'.")
    return (dated + named)[0]


def _ranks(dataset: xr.Dataset, time: str) -> dict[str, int]:
    """For each numeric variable along time, how many other dimensions it has."""
    bounds = {
        v.attrs.get(key) for v in dataset.variables.values() for key in ("bounds", "climatology")
    }
    return {
        str(name): sum(size > 1 for dim, size in values.sizes.items() if dim != time)
        for name, values in dataset.variables.items()
        if name in dataset.data_vars and time in values.dims and values.dtype.kind in "fiu"
        if name not in bounds
        and not _BOUNDS.fullmatch(str(name))
        and not _DATE_PARTS.fullmatch(str(name))
    }


def _choose(dataset: xr.Dataset, time: str, variable: str | None) -> xr.DataArray:
    if not (ranks := _ranks(dataset, time)):
        raise ValueError(f"It has no numeric variable along {time!r}.")
    if variable is not None:
        return dataset[find_column(variable, list(ranks), "--var", "variable")]
    links = (str(v.attrs.get("ancillary_variables", "")) for v in dataset.variables.values())
    flags = " ".join(links).split()
    ranks = {name: rank for name, rank in ranks.items() if name not in flags} or ranks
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
