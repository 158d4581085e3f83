"""Any container as rows of floats, with the labels that turn results back into the user's terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from tailwise.data import columns as cols
from tailwise.data.blocks import Array, Rows, is_lazy
from tailwise.data.calendar import as_dates
from tailwise.data.containers import array_values, as_frame, is_field
from tailwise.data.grid import Grid
from tailwise.data.order import time_order
from tailwise.data.row import as_row, row_label, row_numbers


@dataclass(frozen=True)
class Layout:
    """What the columns of a fit are: a count, a frame's names or a field's grid, and a mask."""

    n_columns: int
    names: list[Any] | None = None
    grid: Grid | None = None
    mask: Array | None = None  # true for the columns in use; None when all are
    given: tuple[Any, ...] = ()  # columns that explain the others, and are not judged
    by: Any = None  # the column or index level that tells groups apart
    categories: tuple[Any, ...] = ()  # judged columns of text
    given_text: tuple[Any, ...] = ()  # those of `given` that hold text
    inputs: tuple[Any, ...] = ()  # with any of these roles, all columns in the order of the fit

    def match(self, data: Any, owner: str, *, vector: bool = False, sparse: bool = False) -> Table:
        """Flatten new data to the columns in use, matched by label where both sides have labels.

        A dict, a Series or a one-dimensional DataArray may be one row. With `vector`, so may a
        one-dimensional array, unless the fit had only one column.
        """
        table = _matched(data, self, vector, sparse)
        if table.values.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {table.values.shape[1]} features, but {owner} is expecting "
                f"{self.n_columns} features as input."
            )
        return table if self.mask is None else table.with_values(table.values[:, self.mask])

    def columns(self) -> pd.Index:
        """The label of every column, masked ones included."""
        if self.grid is not None:
            return self.grid.cells()
        return pd.RangeIndex(self.n_columns) if self.names is None else pd.Index(self.names)

    def in_use(self) -> pd.Index:
        """The labels of the columns that are not masked."""
        return self.columns() if self.mask is None else self.columns()[self.mask]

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
    given: dict[Any, Array] = field(default_factory=dict)  # float64, or objects for text
    categories: dict[Any, Array] = field(default_factory=dict)  # objects, with None for a gap
    groups: Array | None = None
    order: Array | None = None  # where each row stood in the caller's data; None if none moved
    stored: pd.Index | None = None  # the caller's index, where `labels` was derived from it

    @property
    def index(self) -> pd.Index:
        """The row labels, or else the row numbers."""
        return pd.RangeIndex(self.values.shape[0]) if self.labels is None else self.labels

    @property
    def own_index(self) -> pd.Index:
        """`index` as the caller stores it, so that results align with the caller's frame."""
        return self.index if self.stored is None else self.stored

    def with_values(self, values: Rows) -> Table:
        """The same rows and columns, holding other values."""
        return replace(self, values=values)

    def take(self, rows: Array | slice) -> Table:
        """Some of the rows, by position, with all that belongs to them."""
        return replace(
            self,
            values=self.values[rows],
            labels=None if self.labels is None else self.labels[rows],
            given={name: column[rows] for name, column in self.given.items()},
            categories={name: column[rows] for name, column in self.categories.items()},
            groups=None if self.groups is None else self.groups[rows],
            order=None if self.order is None else self.order[rows],
            stored=None if self.stored is None else self.stored[rows],
        )

    def in_time_order(self) -> Table:
        """The rows oldest first, by the policy of `time_order`. Undated rows stay as they are."""
        if (order := time_order(self.labels, self.groups)) is None:
            return self
        table = self.take(order)
        return table if self.order is not None else replace(table, order=order)

    def in_given_order(self, results: Any) -> Any:
        """An array, index or frame with one entry a row, back in the caller's order."""
        if self.order is None:
            return results
        rows = results.iloc if isinstance(results, pd.Series | pd.DataFrame) else results
        return rows[self.order.argsort()]

    def keep_columns(self, mask: Array) -> Table:
        """Mask the other columns, here and in all data that the layout matches later."""
        if mask.all():
            return self
        kept = self.layout.unmask(mask[None], False)[0].astype(bool)
        return replace(self, values=self.values[:, mask], layout=replace(self.layout, mask=kept))

    def restore(self, results: Any, dim: str, labels: Any) -> Any:
        """Several results a row, in the kind of container that the rows came in."""
        if self.sample_dim is not None:
            import xarray as xr

            return xr.DataArray(results, [(self.sample_dim, self.index), (dim, labels)])
        if self.labels is not None and not is_lazy(results):
            return pd.DataFrame(results, self.own_index, pd.Index(labels, name=dim))
        return results


def flatten(
    data: Any,
    *,
    dim: str | None = None,
    vector: bool = False,
    sparse: bool = False,
    given: Any = (),
    by: Any = None,
    categories: bool = False,
) -> Table:
    """Turn an array, frame, field or Dask collection into rows.

    `dim` names a field's sample dimension. `vector` admits a one-dimensional array as one column,
    and `sparse` a SciPy matrix. `given` and `by` name columns (positions, in an array) to keep
    apart from the values, and `by` may name an index level. `categories` keeps text columns, which
    are otherwise refused. The values are not inspected: see `tailwise.data.gaps`.
    """
    given = tuple(dict.fromkeys([given] if np.isscalar(given) else () if given is None else given))
    cols.check_by(by)
    has_text = categories and isinstance(data, np.ndarray) and cols.holds_text(data)
    frame = None if is_field(data) else as_frame(data)
    if frame is None and (given or by is not None or has_text):
        table = flatten(_columns_of(data, dim), given=given, by=by, categories=categories)
        return table if is_field(data) else replace(table, labels=None)
    if is_field(data):
        return _from_field(data, Grid.of(data, dim))
    if frame is None:
        values = array_values(data, vector=vector, sparse=sparse)
        return Table(values, None, Layout(values.shape[1]))
    kinds = cols.column_kinds(frame)
    apart = given if by is None else (*given, by)
    if absent := [name for name in apart if name not in kinds and not _is_level(frame, name, by)]:
        raise ValueError(f"There is no column {absent[0]!r}. Choose from {list(kinds)}.")
    if by is not None and by in given:
        raise ValueError(f"Column {by!r} is named both as given and as the groups. Choose one.")
    dates, labels = cols.find_time(frame, {n: kind for n, kind in kinds.items() if n not in apart})
    judged = [name for name in kinds if name not in apart and name not in dates]
    if apart and not judged:
        raise ValueError("No column is left to judge. Name fewer as given or as the groups.")
    text = tuple(n for n in judged if categories and cols.is_category(frame[n], kinds[n]))
    names = [name for name in judged if name not in text]
    layout = Layout(len(names), names)
    if apart or text:
        given_text = tuple(name for name in given if cols.is_text(frame[name]))
        inputs = tuple(name for name in kinds if name not in dates)
        layout = Layout(len(names), names, None, None, given, by, text, given_text, inputs)
    return _from_frame(frame, names, labels, layout)


def _matched(data: Any, like: Layout, vector: bool, sparse: bool) -> Table:
    if type(data) is np.ndarray and data.ndim == 2 and not like.inputs:
        return Table(array_values(data), None, like)
    data = data.tocsr() if issparse(data) else data  # a DOK matrix would pass for a dict
    width = len(like.inputs) or like.n_columns
    if not (like.grid and is_field(data)) and (row := as_row(data, like.names, width, vector)):
        return _from_row(*row, like)
    data = _in_kind(pd.DataFrame(data) if isinstance(data, Mapping) else data, like)
    if is_field(data):
        return replace(_from_field(data, like.grid or Grid.of(data)), layout=like)
    if (frame := as_frame(data)) is None:
        if not like.inputs:
            return Table(array_values(data, vector=vector, sparse=sparse), None, like)
        frame = _columns_of(data, None)
        frame.columns = _named_by_position(frame.shape[1], like)
        return replace(_matched(frame, like, vector, sparse), labels=None)
    kinds, needed = cols.column_kinds(frame), like.inputs or like.names or ()
    cols.require_columns([name for name in needed if not _is_level(frame, name, like.by)], kinds)
    used = set(needed)
    dates, labels = cols.find_time(frame, {n: kind for n, kind in kinds.items() if n not in used})
    names = [name for name in kinds if name not in dates] if like.names is None else like.names
    return _from_frame(frame, names, labels, like)


def _from_field(data: Any, grid: Grid) -> Table:
    labels = data.indexes.get(grid.sample_dim)
    if labels is None and grid.sample_dim in data.coords:  # a single map, and its time
        labels = pd.Index(np.ravel(data[grid.sample_dim]), name=grid.sample_dim)
    labels = None if labels is None else as_dates(labels)
    layout = Layout(grid.n_cells, grid=grid)
    return Table(array_values(grid.flatten(data)), labels, layout, grid.sample_dim)


def _from_frame(frame: Any, names: list[Any], labels: pd.Index | None, layout: Layout) -> Table:
    by, groups = layout.by, None
    if by is not None and by in frame.columns:
        groups = cols.group_values(frame[by], by)
    elif by is not None:
        if not _is_level(frame, by, by):
            cols.require_columns([by], ())
        index = frame.index.compute() if is_lazy(frame) else frame.index
        groups = cols.group_values(index.get_level_values(by), by)
        if isinstance(labels, pd.MultiIndex):
            labels = as_dates(labels.droplevel(by))
    given = {
        name: (cols.text_values if name in layout.given_text else cols.number_values)(frame[name])
        for name in layout.given
    }
    categories = {name: cols.text_values(frame[name]) for name in layout.categories}
    only_text = categories and not names
    values = np.empty((len(frame), 0)) if only_text else cols.frame_values(frame, names)
    from_index = labels is not None and not is_lazy(frame) and labels.name not in frame
    stored = frame.index if from_index and labels is not frame.index else None
    return Table(values, labels, layout, None, given, categories, groups, stored=stored)


def _from_row(row: Any, label: Any, like: Layout) -> Table:
    """One row, which is a mapping or else a sequence in the order of the fit. No frame is built."""
    needed = like.inputs or like.names
    if not isinstance(row, Mapping):
        if not like.inputs:
            return Table(row_numbers(row, range(len(row))), row_label(label, {}, ())[0], like)
        row = dict(zip(_named_by_position(len(row), like), row, strict=True))
    labels, dates = row_label(label, row, needed or ())
    names = like.names
    if names is None:
        cells = like.columns().tolist() if like.grid else []
        labelled = any(cell in row for cell in cells)
        names = cells if labelled else [name for name in row if name not in dates]
    values = row_numbers(row, names)
    if not like.inputs:
        return Table(values, labels, like)
    by = () if like.by is None else (like.by,)
    cols.require_columns((*like.given, *like.categories, *by), row)
    given = {
        name: cols.text_values([row[name]])
        if name in like.given_text
        else row_numbers(row, [name])[0]
        for name in like.given
    }
    categories = {name: cols.text_values([row[name]]) for name in like.categories}
    groups = cols.group_values([row[like.by]], like.by) if by else None
    return Table(values, labels, like, None, given, categories, groups)


def _is_level(frame: Any, name: Any, by: Any) -> bool:
    """Whether `name` is that of the groups, and the index holds them."""
    levels = [frame.index.name] if is_lazy(frame) else frame.index.names
    return by is not None and name == by and name in levels


def _named_by_position(width: int, like: Layout) -> list[Any]:
    if width != len(like.inputs):
        raise ValueError(
            f"The data has {width} columns, but the fit had {len(like.inputs)}: "
            f"{list(like.inputs)}. Pass them all, in that order."
        )
    return list(like.inputs)


def _columns_of(data: Any, dim: str | None) -> Any:
    """An array or field as a frame, so that columns can be picked by name or position."""
    if is_field(data) and data.ndim == 2:
        return data.transpose(Grid.of(data, dim).sample_dim, ...).to_pandas()
    if np.ndim(data) != 2 or hasattr(data, "nnz"):
        raise ValueError("Given columns and groups need a dense table of rows by columns.")
    if isinstance(data, list) or data.dtype.kind in "OU":
        return pd.DataFrame(data).infer_objects()
    return pd.DataFrame(np.asarray(array_values(data)), copy=False)


def _in_kind(data: Any, like: Layout) -> Any:
    """Between a frame and a field of one labelled dimension, labels still say which is which."""
    if like.names is not None and is_field(data):
        dims = [dim for dim, labels in data.indexes.items() if labels.isin(like.names).any()]
        if dims and data.ndim == 2:
            return data.transpose(..., dims[-1]).to_pandas()
        if like.inputs:
            return data.transpose(Grid.of(data).sample_dim, ...).data
    elif like.grid is not None and set(like.grid.sizes) <= set(like.grid.coords):
        frame = as_frame(data) if len(like.grid.sizes) == 1 else None
        if frame is not None and like.columns().isin(frame.columns).any():
            table = Layout(like.n_columns, like.columns().tolist()).match(frame, "")
            return table.values if is_lazy(frame) else pd.DataFrame(table.values, table.labels)
    return data
