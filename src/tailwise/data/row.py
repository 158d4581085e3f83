"""One row, as a stream delivers it: a dict, a Series, a DataArray or a plain sequence."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.calendar import as_dates, is_date
from tailwise.data.columns import require_columns
from tailwise.data.containers import is_field


def as_row(data: Any, names: list[Any] | None, width: int, vector: bool) -> tuple[Any, Any] | None:
    """The cells and label of `data` if it is one row of a fit with `width` columns, or else None.

    Where the fit has one column, a series is that column unless it is labelled with its name.
    """
    if isinstance(data, Mapping):
        first = next(iter(data.values()), None)
        return None if pd.api.types.is_list_like(first) else (data, None)
    if isinstance(data, pd.Series):
        if width > 1 or (names and data.index.dtype.kind == "O" and names[0] in data.index):
            return _by_label(data.index, data.tolist()), data.name
    elif is_field(data) and data.ndim == 1:
        scalars = (coordinate.values[()] for coordinate in data.coords.values())
        label = next((value for value in scalars if is_date(value)), None)
        keys = data.indexes.get(data.dims[0])
        if names and keys is not None and keys.isin(names).any():
            return _by_label(keys, data.values), label
        if width > 1:
            return data.values, label
    elif vector and isinstance(data, np.ndarray | list | tuple | float | int | np.number):
        rank = np.ndim(data)
        if rank == 0 or (rank == 1 and width > 1):
            return data if rank else np.atleast_1d(data), None
    return None


def _by_label(keys: pd.Index, cells: Any) -> dict[Any, Any]:
    row = dict(zip(keys.tolist(), cells, strict=True))
    if len(row) < len(keys):
        raise ValueError(
            f"One row was expected, but the label {keys[keys.duplicated()][0]!r} repeats. "
            "Pass several rows as a frame."
        )
    return row


def row_label(label: Any, row: Any, used: Collection[Any]) -> tuple[pd.Index | None, list[Any]]:
    """The row's label as an index, and the key of the date that it came from, in a list."""
    keys = []
    if row and len(row) != len(used):
        spare = row.keys() - used
        keys = [key for key in row if key in spare and is_date(row[key])][:1]
    label = row[keys[0]] if keys else label
    if isinstance(label, pd.Timestamp) and label.tz is None:  # saves pandas a search for the type
        return pd.DatetimeIndex(np.array([label.to_datetime64()]), copy=False), keys
    return None if label is None else as_dates(pd.Index([label], tupleize_cols=False)), keys


def row_numbers(row: Any, names: Any) -> Array:
    """The named cells as a matrix of one row, with NaN for a gap."""
    try:
        return np.array([row[name] for name in names], float).reshape(1, len(names))
    except (KeyError, TypeError, ValueError):
        if isinstance(row, Mapping):
            require_columns(names, row)
        return np.array([[_number(row[name], name) for name in names]])


def _number(cell: Any, name: Any) -> float:
    try:
        return np.nan if pd.isna(cell) else float(cell)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} is not numeric: it holds {cell!r}.") from error
