"""Arrays and frames as two-dimensional floats."""

import sys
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
    if isinstance(data, pd.DataFrame | pd.Series) or (is_lazy(data) and hasattr(data, "index")):
        return data if data.ndim == 2 else data.to_frame()
    frame = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.to_frame()
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    if all(dtype.is_float() for dtype in frame.schema.dtypes()):
        return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)
    return frame.to_pandas()


def array_values(data: Any, *, vector: bool = False, sparse: bool = False) -> Rows:
    """`data` as a matrix of floats, not copied if it is one already. Gaps become NaN."""
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype in _FLOATS and data.size:
        return data
    if type(data).__module__.startswith("netCDF4"):
        data = data[...]  # masked where it holds its fill value, which np.asarray would keep
    if is_lazy(data):
        # Any block may be masked, whatever the array says of itself.
        data = data.map_blocks(_unmasked, meta=np.empty((0,) * data.ndim, _float_type(data)))
    elif isinstance(data, np.ma.MaskedArray):
        data = _unmasked(data)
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
    return data.copy().compute_chunk_sizes() if np.isnan(data.shape).any() else data


def _float_type(array: Any) -> Any:
    return array.dtype if array.dtype in _FLOATS else np.float64


def _unmasked(array: Any) -> Any:
    return np.ma.filled(array.astype(_float_type(array), copy=False), np.nan)
