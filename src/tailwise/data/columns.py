"""A frame's columns by role: numbers to judge, categories, given columns, groups and time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_hashable

from tailwise.data.blocks import Array, Rows, is_lazy
from tailwise.data.calendar import as_dates, is_dated, seconds
from tailwise.data.containers import array_values

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def column_kinds(frame: Any) -> dict[Any, str]:
    """NumPy's letter for the kind of each column."""
    columns = frame.columns.tolist()
    if len(set(columns)) < len(columns):
        repeated = next(name for name in columns if columns.count(name) > 1)
        raise ValueError(f"Two columns are named {repeated!r}. Rename one.")
    return {name: dtype.kind for name, dtype in zip(columns, frame.dtypes.tolist(), strict=True)}


def find_time(frame: Any, kinds: dict[Any, str]) -> tuple[list[Any], pd.Index | None]:
    """The first column of dates among `kinds`, in a list, and the labels of the rows.

    Without such a column the index labels the rows. A Dask index is computed only for its dates.
    """
    for name, kind in kinds.items():
        if kind in "MOU" and (dates := _dates(frame[name])) is not None:
            return [name], dates
    if not is_lazy(frame):
        return [], as_dates(frame.index)
    return [], _dates(frame.index) if frame.index.dtype.kind in "MOU" else None


def _dates(column: Any) -> pd.Index | None:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    labels = pd.Index(_in_memory(column))
    if is_lazy(column) and infer_dtype(labels) == "string":  # Dask turns date objects into text
        is_day = labels.dropna().str.fullmatch(r"\d{4}-\d\d-\d\d")
        return pd.DatetimeIndex(labels) if len(is_day) and is_day.all() else None
    return dates if is_dated(dates := as_dates(labels)) else None


def is_text(column: Any) -> bool:
    """Whether a column holds categories or text, not numbers or dates."""
    if column.dtype.kind in "fiubMm":
        return False
    return column.dtype != object or infer_dtype(_in_memory(column)) not in _NUMBERS


def is_category(column: Any, kind: str) -> bool:
    """Whether a column that is not the rows' time holds text, or dates, which are no numbers."""
    return kind == "M" or (kind in "OU" and is_text(column))


def holds_text(array: Array) -> bool:
    """Whether any cell of an array is a string."""
    kind = array.dtype.kind
    return kind == "U" or (kind == "O" and any(isinstance(cell, str) for cell in array.flat))


def text_values(column: Any) -> Array:
    """A column as objects, with None for a gap."""
    column = _in_memory(column)
    if isinstance(column, pd.Series) and column.dtype != object:  # one object a level, not a row
        places, levels = column.factorize()
        return np.append(np.array(levels, object), np.array([None]))[places]
    values = np.array(column, object)
    if infer_dtype(values) == "mixed" and not all(map(is_hashable, values)):
        raise ValueError(f"Column {column.name!r} holds lists. Convert it or leave it out.")
    values[pd.isna(values)] = None
    return values


def number_values(column: Any) -> Array:
    """A column as float64, with NaN for a gap. Dates become seconds."""
    column = _in_memory(column)
    if column.dtype.kind == "M":
        return seconds(as_dates(pd.Index(column)))
    return frame_values(column.to_frame(), [column.name])[:, 0].astype(float)


def check_by(by: Any) -> None:
    """Refuse several columns of groups."""
    if not is_hashable(by):
        raise ValueError(f"by takes one column, not {by!r}. Join several into one.")


def group_values(column: Any, name: Any) -> Array:
    """The group of each row."""
    groups = np.asarray(_in_memory(column))
    if (missing := pd.isna(groups)).any():
        raise ValueError(
            f"Row {missing.argmax()} has no {name!r}, so its group is unknown. "
            "Fill it in or drop the row."
        )
    return groups


def frame_values(frame: Any, names: Sequence[Any]) -> Rows:
    """The named columns as a matrix of floats."""
    chosen = frame if list(names) == frame.columns.tolist() else frame[list(names)]
    dtypes = chosen.dtypes.tolist()
    for name, dtype in zip(names, dtypes, strict=True):
        if dtype.kind not in "fiub":
            chosen = _with_numbers(chosen, name)
    if is_lazy(frame):
        return chosen.astype(float).to_dask_array(lengths=True)
    single = bool(names) and all(dtype == np.float32 for dtype in dtypes)
    return array_values(chosen.to_numpy(np.float32 if single else np.float64))


def require_columns(names: Sequence[Any], present: Any) -> None:
    """Refuse data that lacks a column of the fit."""
    if absent := [name for name in names if name not in present]:
        raise ValueError(f"The data lacks these columns of the fit: {absent}. Add or rename them.")


def _with_numbers(frame: Any, name: Any) -> Any:
    refusal = ValueError(f"Column {name!r} is not numeric. Convert it or leave it out.")
    if frame[name].dtype.kind == "m":
        (frame := frame.copy())[name] = frame[name].dt.total_seconds()
    if is_lazy(frame) and is_text(frame[name]):  # Dask would fail only once it computes
        _with_numbers(frame[[name]].compute(), name)
    try:
        return frame.astype({name: "Float64"})
    except (TypeError, ValueError) as error:
        raise refusal from error


def _in_memory(column: Any) -> Any:
    return column.compute() if is_lazy(column) else column
