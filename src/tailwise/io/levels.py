"""Choosing a level, or a place along any other dimension that is neither time nor space."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tailwise.data.axes import extra_dimensions

Level = float | str | Sequence[float | str]

ALL = "all"
_LISTED = 12


def select_level(field: xr.DataArray, level: Level | None) -> xr.DataArray:
    """The field at 500, at "plev=50000", or at a list of such. "all" and None keep it whole."""
    for choice in [] if level is None else np.atleast_1d(level).astype(str).tolist():
        if choice != ALL:
            field = _selected(field, *choice.rpartition("=")[::2])
    return field


def describe_levels(field: xr.DataArray) -> str | None:
    """Name a dimension that is still to be chosen from, and its places."""
    dims = [dim for dim in extra_dimensions(field) if field.sizes[dim] > 1]
    return f"{dims[0]!r} ({_places(field[dims[0]])})" if dims else None


def _selected(field: xr.DataArray, name: str, value: str) -> xr.DataArray:
    dims = [name] if name in field.dims and name != "time" else extra_dimensions(field)
    dims = [dim for dim in dims if field.sizes[dim] > 1] or dims
    if not dims or name not in ("", dims[0]):
        if any(not c.ndim and _matches(c, value).any() for c in field.coords.values()):
            return field  # it was cut out at that level
        raise ValueError(f"It has no dimension {name or 'of levels'}, so --level does not apply.")
    if len(dims) > 1:
        raise ValueError(f"It has levels along {dims}. Say which, as in --level {dims[0]}={value}.")
    if not (found := _matches(field[dims[0]], value)).any():
        raise ValueError(
            f"It has no {dims[0]} {value}. Give --level one of {_places(field[dims[0]])}."
        )
    return field.isel({dims[0]: found.argmax()})


def _matches(places: xr.DataArray, value: str) -> np.ndarray:
    try:
        return np.isclose(places.values.astype(float), float(value), 1e-5, 0)
    except (TypeError, ValueError):
        return places.values.astype(str) == value


def _places(places: xr.DataArray) -> str:
    words = [f"{p:g}" if isinstance(p, float) else str(p) for p in places.values[:_LISTED].tolist()]
    more = ", ..." * (places.size > _LISTED)
    return f"{', '.join(words)}{more} {places.attrs.get('units', '')}".strip()
