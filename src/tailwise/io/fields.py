"""Fields from NetCDF files, Zarr stores and station tables."""

import glob
import importlib.util
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from tailwise.data.axes import CELL_AREA
from tailwise.data.blocks import Array
from tailwise.data.calendar import format_times
from tailwise.data.grid import Grid
from tailwise.data.limits import require_memory
from tailwise.data.order import time_order
from tailwise.data.units import same_units
from tailwise.io.box import cut_box, join_strips
from tailwise.io.formats import is_gridded
from tailwise.io.levels import Level, describe_levels, select_level
from tailwise.io.missing import float_type
from tailwise.io.netcdf import open_areas, open_variable
from tailwise.io.options import TableOptions, is_fill
from tailwise.io.tables import naming_faults, open_table

PathLike = str | os.PathLike[str]

_LAZY_BYTES = 2**30
_CHUNK_BYTES = 2**26


def read_field(
    path: PathLike | Sequence[PathLike],
    variable: str | None = None,
    *,
    lat: Sequence[float] | None = None,
    lon: Sequence[float] | None = None,
    level: Level | None = None,
    fill_values: Sequence[float] = (),
    table: TableOptions | None = None,
) -> xr.DataArray:
    """Read a field or a set of station series.

    Parameters
    ----------
    path : path, pattern or list of them
        NetCDF files or Zarr stores, which are joined along time, or a table with a column for
        each station.
    variable : str, optional
        Needed only where there are several fields. One in a group is ``"group/name"``.
    lat, lon : pair of float, optional
        The box to keep: south and north, and west and east in either convention.
    level : number, text or list of them, optional
        The level to keep, by its label: ``500``, or ``"plev=50000"`` to name the dimension.
    fill_values : list of float, optional
        Numbers that stand for no value, packed or not, besides those that the file declares.
    table : TableOptions, optional
        How to read a station table.

    Returns
    -------
    DataArray
        With "time" first and in order, and ``attrs["notes"]``. Above 1 GB it is chunked with Dask.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "sst.nc"
    >>> grid = {"time": [0, 1], "lon": [0.0, 10.0, 180.0, 350.0]}
    >>> xr.DataArray(np.ones((2, 4)), grid, name="sst").to_netcdf(path)
    >>> read_field(path, lon=(-15, 15))["lon"].values.tolist()
    [350.0, 0.0, 10.0]
    """
    table = table or TableOptions()
    fill_values = [*table.fill_values, *TableOptions(fill_values=fill_values).fill_values]
    paths, boxes, notes = _expand(path), [], list[str]()
    for each in paths:
        with naming_faults(each):
            gridded = is_gridded(Path(each))
        part = None if gridded else _stations(each, variable, table, notes)
        with naming_faults(each):
            part = open_variable(Path(each), variable, fill_values, notes) if part is None else part
            boxes.append(cut_box(select_level(part, level), lat, lon))
    with naming_faults(paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"):
        steps = _steps_per_chunk(boxes)
        parts = [
            join_strips([_loaded(strip, fill_values, steps) for strip in box]) for box in boxes
        ]
        field = _join([_merged_versions(part, notes) for part in parts])
        field = _in_time_order(_without_single_levels(field, notes), notes)
    if field.name is not None and variable is None:
        notes.insert(0, f"Read the variable {field.name!r}.")
    if levels := describe_levels(field):
        notes.append(f"Kept every place along {levels}, which is neither time nor space.")
    if len(paths) > 1:
        notes.append(f"Joined {len(paths)} files along time.")
    field.encoding = {}
    return field.assign_attrs(notes=list(dict.fromkeys(notes)))


def with_areas(
    field: xr.DataArray, path: PathLike, lat: Sequence[float] | None, lon: Sequence[float] | None
) -> xr.DataArray:
    """The field with the cell areas of another file, cut to the same box, as a coordinate."""
    with naming_faults(str(path)):
        areas = join_strips(
            [strip.compute() for strip in cut_box(open_areas(Path(path)), lat, lon)]
        )
        if not set(areas.dims) <= set(field.dims) - {"time"}:
            raise ValueError(f"Its areas lie along {areas.dims}. Give those of the field's grid.")
        others = {dim: 0 for dim in field.dims if dim not in (*areas.dims, "time")}
        areas = Grid.of(field.isel(others, drop=True)).aligned(areas)
    return field.assign_coords({CELL_AREA: areas.variable})


def _expand(path: PathLike | Sequence[PathLike]) -> list[str]:
    paths = []
    for each in [path] if isinstance(path, str | os.PathLike) else path:
        name = str(Path(each).expanduser())
        matches = [] if Path(name).exists() else sorted(glob.glob(name))  # noqa: PTH207
        paths += matches or [name]
    if not paths:
        raise ValueError("Give at least one file.")
    return paths


def _stations(
    path: str, variable: str | None, options: TableOptions, notes: list[str]
) -> xr.DataArray:
    table = open_table(path, replace(options, columns=[variable]) if variable else options)
    frame = table.read()[table.columns]
    notes += table.notes
    coords = {"time": frame.index.to_numpy(), "station": np.array(table.columns)}
    return xr.DataArray(frame.to_numpy(copy=True), coords, ("time", "station"))


def _merged_versions(field: xr.DataArray, notes: list[str]) -> xr.DataArray:
    """ERA5 keeps its final and its preliminary values apart, each with gaps for the other."""
    if "expver" not in field.dims:
        return field
    ordered = field.sortby("expver").transpose("expver", ...)
    merged, *later = ordered.drop_vars("expver", errors="ignore")
    for version in later:
        merged = merged.fillna(version)
    notes.append("Merged the versions along 'expver', taking the lowest that has a value.")
    return merged


def _without_single_levels(field: xr.DataArray, notes: list[str]) -> xr.DataArray:
    single = [
        dim for dim, size in field.sizes.items() if size == 1 and dim not in ("time", "station")
    ]
    notes += [f"Dropped the dimension {dim!r}, of length 1." for dim in single]
    return field.squeeze(single)


def _steps_per_chunk(boxes: list[list[xr.DataArray]]) -> int | None:
    """How many time steps go in a chunk, or None if the field is to be held in memory."""
    n_bytes = sum(strip.size * float_type(strip.dtype).itemsize for box in boxes for strip in box)
    if n_bytes > _LAZY_BYTES and importlib.util.find_spec("dask"):
        return max(1, _CHUNK_BYTES * sum(box[0].sizes["time"] for box in boxes) // n_bytes)
    remedy = "Choose a box with --lat and --lon, or pip install 'tailwise[dask]'."
    require_memory(2 * n_bytes, "The field", remedy)
    return None


def _loaded(part: xr.DataArray, fill_values: list[float], steps: int | None) -> xr.DataArray:
    """The part as floats with time first, in memory or in chunks."""
    if steps:
        part = part.chunk(dict.fromkeys(part.dims, -1) | {"time": steps})
        data = part.data.map_blocks(_cleaned, fill_values, dtype=float_type(part.dtype))
    else:
        with np.errstate(invalid="ignore"):  # signalling NaNs
            data = _cleaned(part.values, fill_values)
    coords = {name: coordinate.variable.compute() for name, coordinate in part.coords.items()}
    return part.copy(deep=False, data=data).assign_coords(coords).transpose("time", ...)


def _cleaned(values: Array, fill_values: list[float]) -> Array:
    """Floats in which fill values and signalling NaNs are plain NaNs."""
    with np.errstate(invalid="ignore", over="ignore"):
        values = np.require(values, float_type(values.dtype), "W")
        gaps = np.isnan(values)
        if fill_values:
            gaps |= is_fill(values, fill_values)
    np.copyto(values, np.nan, where=gaps)
    return values


def _join(parts: list[xr.DataArray]) -> xr.DataArray:
    parts = [part for part in parts if part.sizes["time"]] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    kinds = {(part.name, part.dims, type(part["time"].values[0])) for part in parts}
    units = [str(part.attrs.get("units")) for part in parts]
    if len(kinds) > 1 or not all(same_units(units[0], each) for each in units):
        raise ValueError("The files differ in variable, dimensions, units or calendar.")
    times = [part.indexes["time"].unique() for part in parts if "time" in part.indexes]
    if times and (joined := times[0].append(times[1:])).has_duplicates:
        repeated = format_times(joined[joined.duplicated()])[0]
        raise ValueError(
            f"The time {repeated} appears more than once. Give files that do not overlap."
        )
    grid = Grid.of(parts[0])
    different = "The files are on different grids, or hold different stations. Put them on one."
    if any(part.shape[1:] != parts[0].shape[1:] for part in parts):
        raise ValueError(different)
    try:
        parts = [grid.aligned(part) for part in parts]
    except ValueError:
        raise ValueError(different) from None
    return xr.concat(parts, "time", coords="minimal", compat="override", join="override")


def _in_time_order(field: xr.DataArray, notes: list[str]) -> xr.DataArray:
    if not field.sizes["time"]:
        raise ValueError("It has no time steps.")
    if "time" not in field.indexes:
        return field
    if (order := time_order(field.indexes["time"], numbers=True)) is None:
        return field
    notes.append("Sorted the steps by time.")
    return field.isel(time=order)
