"""Arrays and frames as two-dimensional floats."""

import sys
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from tailwise.data.blocks import Rows, is_lazy

_FLOATS = (np.float64, np.float32)


def is_field(data: Any) -> bool:
    """Whether `data` is a DataArray, answered without importing xarray."""
    xarray = sys.modules.get("xarray")
    if xarray is not None and isinstance(data, xarray.Dataset):
        raise ValueError(f"Pick one variable of the Dataset: it has {list(data.data_vars)}.")
    return xarray is not None and isinstance(data, xarray.DataArray)


def as_frame(data: Any) -> Any:
    """`data` as a pandas or Dask frame, or None if it is not a frame or series."""
    if isinstance(data, np.ndarray):
        return None
    if isinstance(data, pd.DataFrame | pd.Series) or nw.dependencies.is_dask_dataframe(data):
        return data if data.ndim == 2 else data.to_frame()
    frame = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.to_frame()
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    if all(dtype.is_numeric() for dtype in frame.schema.dtypes()):
        return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)
    return frame.to_pandas()


def frame_values(frame: Any, names: Sequence[Any] | None) -> tuple[Rows, list[Any], Any]:
    """Values and names of the chosen columns (default: all but a date), and the row labels."""
    columns, dtypes = frame.columns.tolist(), frame.dtypes.tolist()
    if len(set(columns)) < len(columns):
        repeated = next(name for name in columns if columns.count(name) > 1)
        raise ValueError(f"Two columns are named {repeated!r}. Rename one.")
    kinds = {name: dtype.kind for name, dtype in zip(columns, dtypes, strict=True)}
    dates = [name for name, kind in kinds.items() if kind == "M"][:1]
    names = [name for name in columns if name not in dates] if names is None else list(names)
    if absent := [name for name in names if name not in kinds]:
        raise ValueError(f"The data lacks these columns of the fit: {absent}. Add or rename them.")
    chosen = frame if names == columns else frame[names]
    for name in names:
        if kinds[name] not in "fiub":
            chosen = _with_numbers(chosen, name)
    if is_lazy(frame):
        return chosen.astype(float).to_dask_array(lengths=True), names, None
    single = bool(names) and all(dtype == np.float32 for dtype in dtypes)
    values = chosen.to_numpy(np.float32 if single else np.float64)
    return array_values(values), names, pd.Index(frame[dates[0]]) if dates else frame.index


def _with_numbers(frame: Any, name: Any) -> Any:
    try:
        return frame.astype({name: "Float64"})
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} is not numeric. Convert it or leave it out.") from error


def array_values(data: Any, *, vector: bool = False, sparse: bool = False) -> Rows:
    """`data` as a matrix of floats, not copied if it is one already. Gaps become NaN."""
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype in _FLOATS and data.size:
        return data
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.result_type(data.dtype, np.float32)), np.nan)
    if vector and np.ndim(data) == 1:
        data = (data if is_lazy(data) else np.asarray(data))[:, None]
    if not is_lazy(data):
        from sklearn.utils import check_array  # slow to import, and plain floats do without

        return check_array(
            data,
            accept_sparse="csr" if sparse else False,
            dtype=_FLOATS,
            ensure_all_finite=False,
            ensure_min_samples=0,
        )
    if data.ndim != 2:
        raise ValueError(f"Expected rows by columns, but the Dask array has shape {data.shape}.")
    data = data if data.dtype in _FLOATS else data.astype(float)
    return data.copy().compute_chunk_sizes() if np.isnan(data.shape).any() else data
