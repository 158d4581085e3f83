"""The space dimensions of a field: flattened to cells, matched by label, and put back."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array

if TYPE_CHECKING:
    import xarray as xr

_NAMES = {
    "latitude": {"lat", "lats", "latitude", "nav_lat", "degrees_north", "degree_north"},
    "longitude": {"lon", "lons", "long", "longitude", "nav_lon", "degrees_east", "degree_east"},
}
_DECIMALS = 4  # single and double precision coordinates agree this far


def find_coordinate(field: xr.DataArray, kind: str) -> str | None:
    """The name of the field's "latitude" or "longitude" coordinate, if it has one."""
    for name, coordinate in field.coords.items():
        hints = (name, coordinate.attrs.get("standard_name"), coordinate.attrs.get("units"))
        if any(str(hint).lower() in _NAMES[kind] for hint in hints):
            return str(name)
    return None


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
        latitude, longitude = (find_coordinate(field, kind) for kind in _NAMES)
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
        moves = {dim: order for dim in self.sizes if (order := self._order(field, dim)) is not None}
        data = field.isel(moves).transpose(*dims).data
        return data.reshape(data.shape[0], self.n_cells)

    def unflatten(self, maps: Any, dim: str, labels: Any) -> xr.DataArray:
        """Rows of cells as maps, stacked along a new dimension."""
        import xarray as xr

        shaped = maps.reshape(len(labels), *self.sizes.values())
        return xr.DataArray(shaped, {dim: labels, **self.coords}, (dim, *self.sizes))

    def area_weights(self) -> Array | None:
        """√cos(latitude) for each cell, which makes variance count by area."""
        if self.latitude is None:
            return None
        import xarray as xr

        dims, degrees, _ = self.coords[self.latitude]
        cosines = np.cos(np.deg2rad(degrees.astype(float))).clip(min=0)
        return xr.Variable(dims, np.sqrt(cosines)).set_dims(self.sizes).values.ravel()

    def cells(self) -> pd.Index:
        """The labels of each cell."""
        if not self.sizes:
            return pd.RangeIndex(1)
        axes = [self.coords[d][1] if d in self.coords else range(n) for d, n in self.sizes.items()]
        cells = pd.MultiIndex.from_product(axes, names=list(self.sizes))
        return cells if len(axes) > 1 else cells.get_level_values(0)

    def _order(self, field: xr.DataArray, dim: str) -> Array | None:
        """Where `field` keeps this grid's labels along `dim`; None if they are in place."""
        if dim not in self.coords or dim not in field.coords:
            if field.sizes[dim] != self.sizes[dim]:
                raise ValueError(
                    f"The field has {field.sizes[dim]} positions along {dim!r}, "
                    f"but the fit had {self.sizes[dim]}."
                )
            return None
        wanted, found = self.coords[dim][1], field[dim].values
        if np.array_equal(wanted, found):
            return None
        places = {key: place for place, key in enumerate(self._keys(found, dim))}
        order = np.array([places.get(key, -1) for key in self._keys(wanted, dim)])
        if order.min() < 0:
            raise ValueError(
                f"The field lacks {dim} = {wanted[order.argmin()]}. Put it on the fitted grid."
            )
        return order

    def _keys(self, labels: Array, dim: str) -> list[Any]:
        if labels.dtype.kind in "fiu":
            labels = labels.astype(float)
            labels = (labels % 360 if dim == self.longitude else labels).round(_DECIMALS)
        return labels.tolist()


def _words(variable: xr.DataArray) -> dict[str, str]:
    """The attributes that stay true of anything derived from the variable."""
    kept = ("units", "long_name", "standard_name", "axis")
    return {name: str(variable.attrs[name]) for name in kept if name in variable.attrs}
