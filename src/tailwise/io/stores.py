"""The groups of a NetCDF file or Zarr store, with missing values as NaN and nothing yet loaded."""

import functools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import netCDF4
import xarray as xr

from tailwise.data.blocks import Array
from tailwise.io.classic import refuse_if_cut_short
from tailwise.io.missing import naming_damage, with_gaps

_UNDECODED: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "cache": False}


def open_groups(path: Path, fill_values: Sequence[float] = ()) -> dict[str, xr.Dataset]:
    """Each group by its path, such as "" or "ocean/monthly", with its parents' coordinates."""
    with (
        naming_damage(),
        warnings.catch_warnings(action="ignore", category=xr.SerializationWarning),
    ):
        opened = list(_zarr_groups(path) if path.is_dir() else _netcdf_groups(path))
    groups: dict[str, xr.Dataset] = {}
    for group, dataset, read in opened:
        masked = {
            name: with_gaps(values, read and functools.partial(read, name), fill_values)
            for name, values in dataset.variables.items()
            if name in dataset.data_vars and _is_measured(str(name), values)
        }
        parent = groups.get(group.rpartition("/")[0])
        groups[group] = _inheriting(dataset.assign(masked), parent)
    return groups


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


def _read_masked(file: Any, lock: Any, group: str, name: str, key: tuple[Any, ...]) -> Array:
    """The library applies fill values, default ones too, valid ranges and packing."""
    with lock, file.acquire_context() as root, warnings.catch_warnings(action="ignore"):
        variable = root[f"{group}/{name}"]
        variable.set_auto_maskandscale(True)
        return variable[key]
