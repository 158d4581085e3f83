"""The members of an ensemble, as further samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.data.axes import member_dimension
from tailwise.data.blocks import Array
from tailwise.data.containers import is_field
from tailwise.data.grid import sample_dimension
from tailwise.data.order import time_order


@dataclass(frozen=True)
class Ensemble:
    """A field whose members each run through the same steps."""

    field: Any
    member_dim: str
    sample_dim: str

    @classmethod
    def of(cls, data: Any, dim: str | None) -> Ensemble | None:
        """None unless `data` has members besides its sample dimension."""
        members = member_dimension(data) if is_field(data) else None
        if members is None or members == dim or (dim is not None and dim not in data.dims):
            return None
        return cls(data, members, sample_dimension(data, dim))

    def stacked(self) -> Any:
        """One member's steps after another's."""
        import xarray as xr

        labels = [name for name, c in self.field.coords.items() if self.member_dim in c.dims]
        runs = list(self.field.drop_vars(labels).transpose(self.member_dim, ...))
        return xr.concat(runs, self.sample_dim, coords="minimal", compat="override")

    def members(self) -> Array:
        """The member of each stacked sample."""
        labels = [str(label) for label in self.field[self.member_dim].values.tolist()]
        return np.repeat(labels, self.field.sizes[self.sample_dim])

    def time_order(self) -> Array:
        """The stacked samples with each member's in time order."""
        shape = self.field.sizes[self.member_dim], self.field.sizes[self.sample_dim]
        places = np.arange(np.prod(shape)).reshape(shape)
        order = time_order(self.field.indexes.get(self.sample_dim))
        return (places if order is None else places[:, order]).ravel()

    def restore(self, results: Array, dim: str, labels: Any) -> Any:
        """Stacked results as members by steps by `dim`."""
        import xarray as xr

        axes = [(name, self.field.get_index(name)) for name in (self.member_dim, self.sample_dim)]
        return xr.DataArray(
            results.reshape(len(axes[0][1]), -1, len(labels)), [*axes, (dim, labels)]
        )
