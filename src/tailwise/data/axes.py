"""What a field's coordinates and dimensions stand for, by the CF conventions or else by name."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from tailwise.data.blocks import Array

if TYPE_CHECKING:
    import xarray as xr

CELL_AREA = "cell_area"  # the standard name, and what `read_field` calls the coordinate

_NAMES = {
    "latitude": re.compile(r"lats?|latitude|nav_lat", re.I),
    "longitude": re.compile(r"lon[sg]?|longitude|nav_lon", re.I),
    "vertical": re.compile(
        r"z|z_[a-z]|[a-z]?lev(el)?s?|(pressure|model)_level|pres(sure)?|isobaric\w*"
        r"|depth[a-z]?|height|altitude|sigma|bottom_top",
        re.I,
    ),
    "member": re.compile(r"(ens(emble)?_?)?members?(_id)?|ens(emble)?|reali[sz]ation|number|run"),
}
_PRESSURES = {"pa", "hpa", "mb", "mbar", "millibar", "millibars", "bar", "dbar"}


def find_coordinate(field: xr.DataArray, kind: str) -> str | None:
    """The name of the field's "latitude" or "longitude" coordinate, if it has one."""
    found = _declared(field, kind) + [
        str(n) for n in field.coords if _NAMES[kind].fullmatch(str(n))
    ]
    return found[0] if found else None


def find_areas(field: xr.DataArray) -> str | None:
    """The name of the coordinate that holds the cells' areas."""
    measure = re.search(r"area:\s*(\S+)", str(field.attrs.get("cell_measures")))
    for name, coordinate in field.coords.items():
        if CELL_AREA in (name, coordinate.attrs.get("standard_name")):
            return str(name)
    return measure[1] if measure and measure[1] in field.coords else None


def member_dimension(field: xr.DataArray) -> str | None:
    """The dimension that runs over the members of an ensemble."""
    for dim in _placeless(field):
        declared = dim in field.coords and field[dim].attrs.get("standard_name") == "realization"
        if declared or _NAMES["member"].fullmatch(dim.lower()):
            return dim if field.ndim > 2 or declared or dim not in ("number", "run") else None
    return None


def extra_dimensions(field: xr.DataArray) -> list[str]:
    """The dimensions that are not time, horizontal space or members: levels, lead times, bands."""
    dims = [dim for dim in _placeless(field) if dim not in ("time", member_dimension(field))]
    places = [find_coordinate(field, kind) for kind in ("latitude", "longitude")]
    if all(name and field[name].ndim for name in places):
        return dims
    vertical = _declared(field, "Z") + _declared(field, "vertical")
    return [
        dim
        for dim in dims
        if dim in vertical
        or _NAMES["vertical"].fullmatch(dim)
        or str(field[dim].attrs.get("units")).lower() in _PRESSURES
    ]


def in_degrees(angles: Array, units: str | None) -> Array:
    """Latitudes or longitudes as floats in degrees. Unstructured grids may give radians."""
    return np.degrees(angles, dtype=float) if str(units).startswith("rad") else angles.astype(float)


def _placeless(field: xr.DataArray) -> list[str]:
    """The dimensions along which neither latitude nor longitude changes."""
    names = filter(None, (find_coordinate(field, kind) for kind in ("latitude", "longitude")))
    spanned = {dim for name in names for dim in field[name].dims}
    return [str(dim) for dim in field.dims if dim not in spanned]


def _declared(field: xr.DataArray, kind: str) -> list[str]:
    """The coordinates whose attributes say that they are of this kind."""
    from cf_xarray.criteria import coordinate_criteria

    return [
        str(name)
        for name, coordinate in field.coords.variables.items()
        if any(
            str(coordinate.attrs.get(key)).lower() in map(str.lower, values)
            for key, values in coordinate_criteria[kind].items()
        )
    ]
