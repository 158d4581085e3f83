"""Cutting a box of latitudes and longitudes out of a field."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tailwise.data.axes import find_coordinate, in_degrees
from tailwise.data.blocks import Array

_SLACK = 1e-4  # degrees; single-precision coordinates miss their round values by less


def cut_box(
    field: xr.DataArray, lat: Sequence[float] | None, lon: Sequence[float] | None
) -> list[xr.DataArray]:
    """The cells from south to north and from west eastward to east, under their own labels.

    A box across the file's seam comes as two strips for `join_strips`, as files serve strips much
    faster than a list of columns. On a curved grid, cells that lie outside the box but in its
    rows and columns become NaN.
    """
    masks = []
    for kind, ends in (("latitude", lat), ("longitude", lon)):
        if ends is None:
            continue
        name, option = find_coordinate(field, kind), f"--{kind[:3]}"
        if name is None:
            raise ValueError(f"It has no {kind} coordinate, so {option} does not apply.")
        if len(ends) != 2:
            raise ValueError(f"{option} takes two numbers, not {list(ends)}.")
        degrees = field[name].variable
        degrees = xr.Variable(degrees.dims, in_degrees(degrees.values, degrees.attrs.get("units")))
        offsets, span = _offsets(degrees.values, kind, *ends)
        inside = (offsets >= 0) & (offsets <= span + 2 * _SLACK)
        if not inside.any():
            raise ValueError(
                f"No cell lies within {option} {ends[0]:g} {ends[1]:g}. Its {kind}s run from "
                f"{float(degrees.min()):g} to {float(degrees.max()):g}."
            )
        if degrees.ndim == 1:
            kept = np.flatnonzero(inside)
            if kind == "longitude" and name in field.dims:
                kept = kept[offsets[kept].argsort(kind="stable")]
                if len(runs := np.split(kept, np.flatnonzero(np.diff(kept) != 1) + 1)) == 2:
                    return [field.isel({name: as_slice(run)}) for run in runs]
            field = field.isel({degrees.dims[0]: as_slice(kept)})
        elif degrees.ndim:
            masks.append(xr.DataArray(inside, dims=degrees.dims))
    if not masks:
        return [field]
    mask = masks[0] & masks[-1]
    if not mask.any():
        raise ValueError("No cell lies within both --lat and --lon. Widen the box.")
    window = {dim: np.flatnonzero(mask.any(set(mask.dims) - {dim})) for dim in mask.dims}
    return [field.isel(window).where(mask.isel(window))]


def join_strips(strips: list[xr.DataArray]) -> xr.DataArray:
    """The box as one field."""
    if len(strips) == 1:
        return strips[0]
    dim = str(find_coordinate(strips[0], "longitude"))
    field = xr.concat(strips, dim, coords="minimal", compat="override")
    return field.chunk({dim: -1}) if field.chunks else field


def _offsets(degrees: Array, kind: str, start: float, end: float) -> tuple[Array, float]:
    """How far north or east of the box's edge each cell lies, and the box's extent."""
    if kind == "latitude":
        return degrees - min(start, end) + _SLACK, abs(end - start)
    return (degrees - start + _SLACK) % 360, 360 if end - start >= 360 else (end - start) % 360


def as_slice(positions: Array) -> Array | slice:
    """Consecutive positions as a slice, which files serve much faster."""
    consecutive = (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if consecutive else positions
