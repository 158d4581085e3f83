"""The places, areas and names of a NetCDF variable's cells."""

import re
from typing import Any

import numpy as np
import xarray as xr

from tailwise.data.axes import CELL_AREA, find_areas, find_coordinate, in_degrees
from tailwise.data.grid import Grid

_IDENTITY = re.compile(r"(station|site)s?(_?(name|id))?|name|id", re.I)
_AREA_SLACK = 0.05  # of the largest cell; a regular grid's half cells at the poles differ by less


def with_cell_coordinates(field: xr.DataArray, dataset: xr.Dataset, time: str) -> xr.DataArray:
    """With the places, areas and names of its cells, even where the file does not link them."""
    space = set(field.dims) - {time}
    fixed = {
        name: values
        for name, values in dataset.variables.items()
        if name not in field.coords and values.ndim and set(values.dims) <= space
    }
    trial = field.assign_coords(fixed)
    wanted = [
        find_coordinate(trial, k)
        for k in ("latitude", "longitude")
        if not find_coordinate(field, k)
    ]
    wanted += [str(name) for name, values in fixed.items() if _is_identity(str(name), values)]
    field = field.assign_coords({name: fixed[name] for name in wanted if name in fixed})
    if (areas := find_areas(trial)) is not None:
        field = field.assign_coords({CELL_AREA: trial[areas].variable})
    elif (banded := _areas_from_bounds(field, dataset)) is not None:
        field = field.assign_coords({CELL_AREA: banded})
    return _with_names(field, space)


def _with_names(field: xr.DataArray, space: set[Any]) -> xr.DataArray:
    """Stations' names as plain text, which labels their dimension if nothing else does."""
    for name, values in list(field.coords.variables.items()):
        if values.ndim == 1 and values.dims[0] in space and _is_identity(str(name), values):
            labels = values.values.tolist()
            labels = [x.decode(errors="replace") if isinstance(x, bytes) else x for x in labels]
            labels = [x.strip() if isinstance(x, str) else x for x in labels]
            unlabelled = values.dims[0] not in field.coords and len(set(labels)) == len(labels)
            for each in {name, values.dims[0]} if unlabelled else {name}:
                field = field.assign_coords({each: (values.dims, labels, values.attrs)})
    return field


def _is_identity(name: str, values: xr.Variable) -> bool:
    is_text = values.dtype.kind in "OSUT"
    return "cf_role" in values.attrs or (is_text and bool(_IDENTITY.fullmatch(name)))


def _areas_from_bounds(field: xr.DataArray, dataset: xr.Dataset) -> xr.Variable | None:
    """Of a rectilinear grid whose stated edges are not where its centres suggest."""
    widths = []
    for kind in ("latitude", "longitude"):
        name = find_coordinate(field, kind)
        bounds = (
            dataset.variables.get(field[name].attrs.get("bounds")) if name in field.dims else None
        )
        if bounds is None or bounds.shape != (field.sizes[name], 2):
            return None
        edges = np.radians(in_degrees(bounds.values, field[name].attrs.get("units")))
        sides = np.abs(np.diff(np.sin(edges) if kind == "latitude" else np.unwrap(edges)))
        widths.append(xr.Variable([name], sides[:, 0]))
    areas = widths[0] * widths[1]
    centres = xr.DataArray(areas, {dim: field[dim].variable for dim in areas.dims})
    implied = np.asarray(Grid.of(centres.expand_dims("time")).area_weights()) ** 2
    stated = areas.values.ravel()
    if not stated.max() > 0:
        return None
    return (
        areas
        if np.abs(stated / stated.max() - implied / implied.max()).max() > _AREA_SLACK
        else None
    )
