"""The groups of a NetCDF file or Zarr store, with missing values as NaN and nothing yet loaded."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from xarray.core import indexing

from tailwise.data.blocks import Array
from tailwise.io.classic import refuse_if_cut_short
from tailwise.io.options import is_fill

_UNDECODED: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "cache": False}
_RANGES = ("valid_range", "valid_min", "valid_max")


def is_zarr(path: Path) -> bool:
    """Whether this is the folder of a Zarr store."""
    return any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))


def open_groups(path: Path, fill_values: Sequence[float] = ()) -> dict[str, xr.Dataset]:
    """Each group by its path, such as "" or "ocean/monthly", with its parents' coordinates."""
    with (
        _naming_damage(),
        warnings.catch_warnings(action="ignore", category=xr.SerializationWarning),
    ):
        opened = list(_zarr_groups(path) if path.is_dir() else _netcdf_groups(path))
    groups: dict[str, xr.Dataset] = {}
    for group, dataset, read in opened:
        masked = {
            name: _with_gaps(values, read and functools.partial(read, name), fill_values)
            for name, values in dataset.variables.items()
            if name in dataset.data_vars and _is_measured(str(name), values)
        }
        parent = groups.get(group.rpartition("/")[0])
        groups[group] = _inheriting(dataset.assign(masked), parent)
    return groups


def float_type(dtype: np.dtype) -> np.dtype:
    """The narrowest native float that holds such values."""
    return np.result_type(dtype, np.float32).newbyteorder("=")


def _zarr_groups(path: Path) -> Iterator[tuple[str, xr.Dataset, Any]]:
    if "zarr" not in xr.backends.list_engines():
        raise ValueError("Reading a Zarr store needs: pip install 'tailwise[zarr]'.")
    groups = xr.open_groups(path, engine="zarr", consolidated=False, **_UNDECODED)
    for name in sorted(groups):
        yield name.strip("/"), groups[name], None


def _netcdf_groups(path: Path) -> Iterator[tuple[str, xr.Dataset, Any]]:
    opener: Any = netCDF4.Dataset
    file = xr.backends.CachingFileManager(opener, str(path.absolute()), mode="r")
    groups = [file.acquire()]
    refuse_if_cut_short(path)
    for group in groups:
        groups += group.groups.values()
        store = xr.backends.NetCDF4DataStore(file, group.path)
        read = functools.partial(_read_masked, file, store.lock, group.path.rstrip("/"))
        yield group.path.strip("/"), xr.open_dataset(store, **_UNDECODED), read


def _inheriting(dataset: xr.Dataset, parent: xr.Dataset | None) -> xr.Dataset:
    if parent is None:
        return dataset
    bounds = {values.attrs.get("bounds") for values in parent.variables.values()}
    inherited = {
        name: values
        for name, values in parent.variables.items()
        if name not in dataset.variables and (name in parent.coords or name in bounds)
        if all(dataset.sizes.get(dim, size) == size for dim, size in values.sizes.items())
    }
    return dataset.assign_coords(inherited)


def _is_measured(name: str, values: xr.Variable) -> bool:
    """Times and identifiers keep their type, since a float would round them."""
    is_time = name == "time" or " since " in str(values.attrs.get("units"))
    is_label = is_time or "cf_role" in values.attrs
    return values.dtype.kind in "fiu" and values.ndim > 0 and not is_label


def _with_gaps(
    variable: xr.Variable, read: Callable[..., Array] | None, fill_values: Sequence[float]
) -> xr.Variable:
    encoding, attrs = variable.encoding, variable.attrs
    scale, offset = (
        np.ravel(encoding.get(*key))[0] for key in [("scale_factor", 1), ("add_offset", 0)]
    )
    is_packed = np.dtype(encoding["dtype"]).kind in "iu" and (scale, offset) != (1, 0)
    limits = np.array([attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)])
    limits = np.ravel(attrs.get("valid_range", limits))
    # CF gives the range in packed numbers, but older reanalyses give it as unpacked floats.
    is_unpacked = is_packed and any(
        np.asarray(attrs.get(key, 0)).dtype.kind == "f" for key in _RANGES
    )
    missing = np.ravel(encoding.get("missing_value", []))
    # The libraries pass over one that is a double when the values are single.
    is_rounded = missing.dtype.kind == "f" and missing.dtype != encoding["dtype"]
    stored = [*fill_values, *(missing.tolist() if is_rounded else ())]
    # xarray masks a declared fill value faster, but knows nothing of ranges and default ones.
    is_plain = "_FillValue" in encoding and not any(key in attrs for key in _RANGES)
    gaps = _Gaps(variable, None if is_unpacked or is_plain else read)
    gaps.fill_values = [fill * float(scale) + float(offset) for fill in stored]
    gaps.margin = abs(scale) / 2 if is_packed else 0
    if limits.dtype.kind in "fiu" and len(limits) == 2 and gaps.read is None and not is_plain:
        gaps.limits = np.sort(limits if is_unpacked else limits * float(scale) + float(offset))
    kept = {name: value for name, value in attrs.items() if name not in _RANGES}
    return xr.Variable(variable.dims, indexing.LazilyIndexedArray(gaps), kept)


class _Gaps(xr.backends.BackendArray):
    """A variable as floats. netCDF4 masks it where it can, and else xarray and `limits` do."""

    def __init__(self, variable: xr.Variable, read: Callable[..., Array] | None) -> None:
        self.variable, self.read = variable, read
        self.shape, self.dtype = variable.shape, float_type(variable.dtype)
        self.fill_values: list[float] = []
        self.limits: Array | None = None
        self.margin = 0.0  # half a step of packed values, which unpacking rounds

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Array:
        outer = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, outer, self._values)

    def _values(self, key: tuple[Any, ...]) -> Array:
        with _naming_damage(), np.errstate(invalid="ignore", over="ignore"):  # signalling NaNs
            masked = self.read(key) if self.read else self.variable[key].values
            values = np.require(np.ma.getdata(masked), self.dtype, "W")
            gaps = np.ma.getmask(masked)
            for fill in self.fill_values:
                near = (
                    np.abs(values - fill) < self.margin if self.margin else is_fill(values, [fill])
                )
                gaps = gaps | near
            if self.limits is not None:
                low, high = np.add(self.limits, (-self.margin, self.margin)).astype(self.dtype)
                gaps = gaps | (values < low) | (values > high)
        if gaps is not np.ma.nomask:
            np.copyto(values, np.nan, where=gaps)
        return values


def _read_masked(file: Any, lock: Any, group: str, name: str, key: tuple[Any, ...]) -> Array:
    """The library applies fill values, default ones too, valid ranges and packing."""
    with lock, file.acquire_context() as root, warnings.catch_warnings(action="ignore"):
        variable = root[f"{group}/{name}"]
        variable.set_auto_maskandscale(True)
        return variable[key]


@contextlib.contextmanager
def _naming_damage() -> Iterator[None]:
    """The libraries report a damaged file in several ways, of which only OSError says so."""
    try:
        yield
    except (RuntimeError, AttributeError, KeyError, UnicodeDecodeError) as error:
        raise OSError(f"it is damaged ({error}). Copy or download it again") from error
