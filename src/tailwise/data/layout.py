"""Any container as rows of floats, with the labels that turn results back into the user's terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, Rows
from tailwise.data.containers import array_values, as_frame, frame_values, is_field
from tailwise.data.grid import Grid


@dataclass(frozen=True)
class Layout:
    """What the columns of a fit are: a count, a frame's names or a field's grid, and a mask."""

    n_columns: int
    names: list[Any] | None = None
    grid: Grid | None = None
    mask: Array | None = None  # true for the columns in use; None when all are

    def match(self, data: Any, owner: str, *, vector: bool = False, sparse: bool = False) -> Table:
        """Flatten new data to the columns in use, matched by label where both sides have labels."""
        table = _flatten(data, self, None, vector, sparse)
        if table.values.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {table.values.shape[1]} features, but {owner} is expecting "
                f"{self.n_columns} features as input."
            )
        values = table.values if self.mask is None else table.values[:, self.mask]
        return Table(values, table.labels, self, table.sample_dim)

    def columns(self) -> pd.Index:
        """The label of every column, masked ones included."""
        if self.grid is not None:
            return self.grid.cells()
        return pd.RangeIndex(self.n_columns) if self.names is None else pd.Index(self.names)

    def feature_names(self) -> Array:
        """The names as scikit-learn gives them, which is not at all where there are none."""
        if self.names is None:
            raise AttributeError("The fitted data had no column names.")
        return np.array(self.names, dtype=object)

    def describe(self, position: int | np.integer) -> str:
        """Name a column in use, for a message."""
        if self.mask is not None:
            position = np.flatnonzero(self.mask)[position]
        columns = self.columns()
        label = columns[[position]].tolist()[0]
        if self.grid is None or not self.grid.sizes:
            return f"column {label!r}"
        parts = zip(columns.names, label if isinstance(label, tuple) else [label], strict=True)
        return "the cell at " + ", ".join(f"{name}={value}" for name, value in parts)

    def without_mask(self) -> Layout:
        """The same columns, all in use."""
        return replace(self, mask=None)

    def unmask(self, vectors: Array, fill: float = np.nan) -> Array:
        """Widen vectors over the columns in use to all columns."""
        if self.mask is None:
            return vectors
        full = np.full((len(vectors), self.n_columns), fill)
        full[:, self.mask] = vectors
        return full

    def restore(self, vectors: Array, dim: str, labels: Any) -> Any:
        """Vectors over the columns in use, as maps on the grid or else as a frame."""
        if self.grid is not None:
            return self.grid.unflatten(self.unmask(vectors), dim, labels)
        return pd.DataFrame(self.unmask(vectors), pd.Index(labels, name=dim), self.columns())

    def area_weights(self) -> Array | None:
        """√cos(latitude) for the columns in use, or None without a latitude."""
        weights = None if self.grid is None else self.grid.area_weights()
        return weights if weights is None or self.mask is None else weights[self.mask]


@dataclass(frozen=True)
class Table:
    """Rows of floats, which may be the caller's own memory: never write to `values`."""

    values: Rows
    labels: pd.Index | None
    layout: Layout
    sample_dim: str | None = None  # set when the rows came from a field

    @property
    def index(self) -> pd.Index:
        """The row labels, or else the row numbers."""
        return pd.RangeIndex(self.values.shape[0]) if self.labels is None else self.labels

    def with_values(self, values: Rows) -> Table:
        """The same rows and columns, holding other values."""
        return replace(self, values=values)

    def keep_columns(self, mask: Array) -> Table:
        """Mask the other columns, here and in all data that the layout matches later."""
        if mask.all():
            return self
        return replace(self, values=self.values[:, mask], layout=replace(self.layout, mask=mask))

    def restore(self, results: Any, dim: str, labels: Any) -> Any:
        """Several results a row, in the kind of container that the rows came in."""
        if self.sample_dim is not None:
            import xarray as xr

            return xr.DataArray(results, [(self.sample_dim, self.index), (dim, labels)])
        if self.labels is not None:
            return pd.DataFrame(results, self.labels, pd.Index(labels, name=dim))
        return results


def flatten(
    data: Any, *, dim: str | None = None, vector: bool = False, sparse: bool = False
) -> Table:
    """Turn an array, frame, field or Dask collection into rows.

    `dim` names a field's sample dimension. `vector` admits a one-dimensional array as one column,
    and `sparse` a SciPy matrix. The values are not inspected: see `tailwise.data.gaps`.
    """
    return _flatten(data, None, dim, vector, sparse)


def _flatten(data: Any, like: Layout | None, dim: str | None, vector: bool, sparse: bool) -> Table:
    data = data if like is None else _in_kind(data, like)
    if is_field(data):
        grid = like.grid if like and like.grid else Grid.of(data, dim)
        values = array_values(grid.flatten(data))
        labels = data.indexes.get(grid.sample_dim)
        return Table(values, labels, Layout(grid.n_cells, grid=grid), grid.sample_dim)
    if (frame := as_frame(data)) is not None:
        values, names, labels = frame_values(frame, like.names if like else None)
        return Table(values, labels, Layout(len(names), names))
    values = array_values(data, vector=vector, sparse=sparse)
    return Table(values, None, Layout(values.shape[1]))


def _in_kind(data: Any, like: Layout) -> Any:
    """Between a frame and a field of one labelled dimension, labels still say which is which."""
    if like.names is not None and is_field(data):
        dims = [dim for dim, labels in data.indexes.items() if labels.isin(like.names).any()]
        if dims and data.ndim == 1:
            return data.to_pandas().to_frame().T
        if dims and data.ndim == 2:
            return data.transpose(..., dims[-1]).to_pandas()
    elif like.grid is not None and set(like.grid.sizes) <= set(like.grid.coords):
        frame = as_frame(data) if len(like.grid.sizes) == 1 else None
        if frame is not None and like.columns().isin(frame.columns).any():
            values, _, labels = frame_values(frame, like.columns().tolist())
            return values if labels is None else pd.DataFrame(values, labels)
    return data
