"""The space dimensions of a field: flattened to cells, matched by label, and put back."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tailwise.data import areas
from tailwise.data.axes import CELL_AREA, find_areas, find_coordinate, in_degrees
from tailwise.data.blocks import Array

if TYPE_CHECKING:
    import xarray as xr

SAME_PLACE = 1e-4  # single and double precision coordinates agree this far


def sample_dimension(field: xr.DataArray, dim: str | None = None) -> str:
    """The dimension along which samples lie: `dim`, or else the one that holds time."""
    if dim in field.dims:
        return str(dim)
    if dim is None:
        if "time" in field.dims:
            return "time"
        dated = [name for name in field.dims if field[name].dtype.kind == "M"]
        if len(dated) == 1 or field.ndim == 1:
            return str((dated or field.dims)[0])
    raise ValueError(
        f"The field has no dimension {dim or 'time'!r}. "
        f"Pass dim= to say which of {list(field.dims)} runs over the samples."
    )


@dataclass(frozen=True)
class Grid:
    """A field without its samples."""

    sample_dim: str
    sizes: dict[str, int]
    coords: dict[str, tuple[tuple[str, ...], Array, dict[str, str]]]
    latitude: str | None
    longitude: str | None
    units: str | None

    @classmethod
    def of(cls, field: xr.DataArray, dim: str | None = None) -> Grid:
        """Describe the dimensions of `field` other than the one that samples lie along."""
        dim = sample_dimension(field, dim)
        coords = {
            str(name): (tuple(map(str, coordinate.dims)), coordinate.values, _words(coordinate))
            for name, coordinate in field.coords.items()
            if coordinate.ndim and dim not in coordinate.dims
        }
        if (measure := find_areas(field)) in coords:
            coords[CELL_AREA] = coords.pop(measure)
        latitude, longitude = (find_coordinate(field, kind) for kind in ("latitude", "longitude"))
        return cls(
            sample_dim=dim,
            sizes={str(name): size for name, size in field.sizes.items() if name != dim},
            coords=coords,
            latitude=latitude if latitude in coords else None,
            longitude=longitude if longitude in coords else None,
            units=_words(field).get("units"),
        )

    @property
    def n_cells(self) -> int:
        """The number of cells, masked ones included."""
        return math.prod(self.sizes.values())

    def flatten(self, field: xr.DataArray) -> Any:
        """Samples by cells, in this grid's order. The data is not copied unless it must move."""
        if self.sample_dim not in field.dims and set(field.dims) <= set(self.sizes):
            field = field.expand_dims(self.sample_dim)  # a single map
        dims = (self.sample_dim, *self.sizes)
        field = field.squeeze([d for d, n in field.sizes.items() if n == 1 and d not in dims])
        field = field.expand_dims(
            [d for d, n in self.sizes.items() if n == 1 and d not in field.dims]
        )
        if set(field.dims) != set(dims):
            raise ValueError(f"The field has dimensions {field.dims}, but the fit had {dims}.")
        data = self.aligned(field).transpose(*dims).data
        return data.reshape(data.shape[0], self.n_cells)

    def aligned(self, field: xr.DataArray) -> xr.DataArray:
        """`field` with its cells in this grid's order. Cells that lie elsewhere are refused."""
        moves = {dim: order for dim in self.sizes if (order := self._order(field, dim)) is not None}
        field = field.isel(moves)
        for name in filter(None, (self.latitude, self.longitude)):
            dims, wanted, _ = self.coords[name]
            named = len(dims) == 1 and self._label(dims[0], field, text=True)
            if name in field.coords and name not in field.dims and not named:
                found = field[name].variable.set_dims({d: self.sizes[d] for d in dims}).values
                if found is not wanted and (_apart(found - wanted) > 10 * SAME_PLACE).any():
                    raise ValueError(
                        f"The field's cells have another {name} than those of the fit. "
                        "Put it on the fitted grid."
                    )
        return field

    def unflatten(self, maps: Any, dim: str, labels: Any) -> xr.DataArray:
        """Rows of cells as maps, stacked along a new dimension."""
        import xarray as xr

        shaped = maps.reshape(len(labels), *self.sizes.values())
        return xr.DataArray(shaped, {dim: labels, **self.coords}, (dim, *self.sizes))

    def area_weights(self) -> Array | None:
        """The root of each cell's relative area, which makes variance count by area."""
        if CELL_AREA in self.coords:
            dims, sizes, _ = self.coords[CELL_AREA]
            return root_areas(self._spread(dims, sizes))
        if self.latitude is None:
            return None
        rows, north = self._degrees(self.latitude)
        columns, east = self._degrees(self.longitude) if self.longitude else ((), np.empty(0))
        if len(rows) == 2 and set(rows) == set(columns):
            sizes = self._spread(
                rows, areas.curved_areas(north, east if rows == columns else east.T)
            )
        elif len(rows) == 1 and rows == columns:
            sizes = self._spread(rows, areas.point_areas(north, east))
        else:
            sizes = self._spread(rows, areas.band_areas(north.ravel()).reshape(north.shape))
            if len(columns) == 1:
                sizes = sizes * self._spread(columns, areas.sector_areas(east))
        return np.sqrt(np.nan_to_num(sizes))

    def cells(self) -> pd.Index:
        """The labels of each cell."""
        if not self.sizes:
            return pd.RangeIndex(1)
        axes = [self.coords[d][1] if d in self.coords else range(n) for d, n in self.sizes.items()]
        cells = pd.MultiIndex.from_product(axes, names=list(self.sizes))
        return cells if len(axes) > 1 else cells.get_level_values(0)

    def _degrees(self, name: str) -> tuple[tuple[str, ...], Array]:
        dims, angles, words = self.coords[name]
        return dims, in_degrees(angles, words.get("units"))

    def _spread(self, dims: tuple[str, ...], values: Array) -> Array:
        """Values along some dimensions, as one for each cell."""
        import xarray as xr

        return xr.Variable(dims, values).set_dims(self.sizes).values.ravel()

    def _label(self, dim: str, field: xr.DataArray, text: bool = False) -> str | None:
        """The coordinate that tells positions along `dim` apart: stations' names, or its own."""
        shared = [
            n for n, (dims, _, _) in self.coords.items() if dims == (dim,) and n in field.coords
        ]
        for name in sorted(shared, key=lambda name: name != dim):
            _, labels, words = self.coords[name]
            if (labels.dtype.kind in "OSUT" or "cf_role" in words) and pd.Index(labels).is_unique:
                return name
        return dim if dim in shared and not text else None

    def _order(self, field: xr.DataArray, dim: str) -> Array | None:
        """Where `field` keeps this grid's labels along `dim`; None if they are in place."""
        if (name := self._label(dim, field)) is None:
            if field.sizes[dim] != self.sizes[dim]:
                raise ValueError(
                    f"The field has {field.sizes[dim]} positions along {dim!r}, "
                    f"but the fit had {self.sizes[dim]}."
                )
            return None
        wanted, found = self.coords[name][1], np.ravel(field[name].values)
        numbers = wanted.dtype.kind in "fiu" and found.dtype.kind in "fiu"
        if np.array_equal(wanted, found, equal_nan=numbers):
            return None
        order = _nearest(wanted, found, name == self.longitude) if numbers else _same(wanted, found)
        if order.min() < 0:
            raise ValueError(
                f"The field lacks {name} = {wanted[order.argmin()]}. Put it on the fitted grid."
            )
        return order


def root_areas(sizes: Array) -> Array:
    """Weights from cell areas in any unit. A cell without an area weighs nothing."""
    sizes = np.nan_to_num(np.asarray(sizes, float), posinf=-1)
    if sizes.min() < 0 or not sizes.any():
        raise ValueError("Cell areas must be finite and 0 or more, and some must be above 0.")
    return np.sqrt(sizes / sizes.max())


def _apart(differences: Array) -> Array:
    """How many degrees apart, the short way round."""
    return np.abs((differences + 180) % 360 - 180)


def _nearest(wanted: Array, found: Array, circular: bool) -> Array:
    """The position in `found` of each number, to within rounding; -1 where there is none."""
    wanted, found = wanted.astype(float), found.astype(float)
    if circular:  # a hair west of Greenwich is still 0
        wanted, found = ((degrees + 2 * SAME_PLACE) % 360 for degrees in (wanted, found))
    levels, first = np.unique(found, return_index=True)
    known = pd.Index(levels).dropna()
    places = known.get_indexer(pd.Index(wanted), "nearest", tolerance=SAME_PLACE)
    return np.where(places < 0, -1, first[places])


def _same(wanted: Array, found: Array) -> Array:
    places = {label: place for place, label in enumerate(found.tolist())}
    return np.array([places.get(label, -1) for label in wanted.tolist()])


def _words(variable: xr.DataArray) -> dict[str, str]:
    """The attributes that stay true of anything derived from the variable."""
    kept = ("units", "long_name", "standard_name", "axis", "cf_role")
    return {name: str(variable.attrs[name]) for name in kept if name in variable.attrs}
