"""A stored variable's missing values, as NaN: fill values, default ones and valid ranges."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from tailwise.data.blocks import Array
from tailwise.io.options import is_fill

Reader = Callable[[tuple[Any, ...]], Array]

_RANGES = ("valid_range", "valid_min", "valid_max")


def float_type(dtype: np.dtype) -> np.dtype:
    """The narrowest native float that holds such values."""
    return np.result_type(dtype, np.float32).newbyteorder("=")


def with_gaps(
    variable: xr.Variable, read_masked: Reader | None, fill_values: Sequence[float]
) -> xr.Variable:
    """The variable as floats, still unread. `fill_values` are packed if it is.

    `read_masked` is netCDF4's masking. It serves where xarray's would miss something, unless the
    range has another type than the values, which netCDF4 would ignore or misread.
    """
    encoding, stored = variable.encoding, np.dtype(variable.encoding["dtype"])
    scale = float(np.ravel(encoding.get("scale_factor", 1))[0])
    offset = float(np.ravel(encoding.get("add_offset", 0))[0])
    is_packed = stored.kind in "iu" and (scale, offset) != (1, 0)
    ranges = {k: np.ravel(v) for k, v in variable.attrs.items() if k in _RANGES}
    ranges = {name: ends for name, ends in ranges.items() if ends.dtype.kind in "fiu"}
    has_default_fill = "_FillValue" not in encoding and stored.itemsize > 1  # bytes have none
    limits = None
    if ranges and (read_masked is None or any(ends.dtype != stored for ends in ranges.values())):
        ends = [*ranges.get("valid_min", [-np.inf]), *ranges.get("valid_max", [np.inf])]
        limits, read_masked = ranges.get("valid_range", np.array(ends)), None
        # CF gives the range in packed numbers, but older reanalyses give it as unpacked floats.
        if not (is_packed and any(ends.dtype.kind == "f" for ends in ranges.values())):
            limits = limits * scale + offset
    elif not (ranges or has_default_fill):
        read_masked = None
    missing = np.ravel(encoding.get("missing_value", []))
    if missing.dtype.kind == "f" and missing.dtype != stored:  # both libraries pass over it
        fill_values = [*fill_values, *missing.tolist()]
    fills = [fill * scale + offset for fill in fill_values]
    gaps = _Gaps(variable, read_masked, fills, limits, abs(scale) / 2 * is_packed)
    attrs = {name: value for name, value in variable.attrs.items() if name not in _RANGES}
    return xr.Variable(variable.dims, indexing.LazilyIndexedArray(gaps), attrs)


@contextlib.contextmanager
def naming_damage() -> Iterator[None]:
    """The libraries report a damaged file in several ways, of which only OSError says so."""
    try:
        yield
    except (RuntimeError, AttributeError, KeyError, UnicodeDecodeError) as error:
        raise OSError(f"it is damaged ({error}). Copy or download it again") from error


@dataclass(eq=False)
class _Gaps(xr.backends.BackendArray):
    variable: xr.Variable
    read_masked: Reader | None
    fill_values: list[float]
    limits: Array | None
    margin: float  # half a step of packed values, which unpacking rounds

    def __post_init__(self) -> None:
        self.shape, self.dtype = self.variable.shape, float_type(self.variable.dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Array:
        outer = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, outer, self._values)

    def _values(self, key: tuple[Any, ...]) -> Array:
        with naming_damage(), np.errstate(invalid="ignore", over="ignore"):  # signalling NaNs
            masked = self.read_masked(key) if self.read_masked else self.variable[key].values
            values = np.require(np.ma.getdata(masked), self.dtype, "W")
            gaps = np.ma.getmask(masked)
            for fill in self.fill_values:
                near = abs(values - fill) < self.margin if self.margin else is_fill(values, [fill])
                gaps = gaps | near
            if self.limits is not None:
                ends = [self.limits.min() - self.margin, self.limits.max() + self.margin]
                low, high = np.array(ends, self.dtype)
                gaps = gaps | (values < low) | (values > high)
        if gaps is not np.ma.nomask:
            np.copyto(values, np.nan, where=gaps)
        return values
