"""Values as JSON and arrays, and back."""

import datetime
import math
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.containers import is_field
from tailwise.io.classes import build, is_known, state_of

Builders = dict[str, Callable[..., Any]]


def encode(value: Any, arrays: list[Array]) -> Any:
    """JSON for `value`: itself if it is plain, or else ``[tag, *parts]``. Arrays are set aside."""
    if (
        value is None
        or type(value) in (bool, int, str)
        or (type(value) is float and math.isfinite(value))
    ):
        return value
    if isinstance(value, np.ndarray) and value.dtype != object:
        arrays.append(value)
        return ["array", len(arrays) - 1]
    tag, *parts = _take_apart(value)
    return [tag, *(encode(part, arrays) for part in parts)]


def decode(node: Any, read_array: Callable[[int], Array], builders: Builders) -> Any:
    """The reverse of `encode`, given `BUILDERS` or those of an earlier format."""
    if not isinstance(node, list):
        return node
    tag, *parts = node
    if tag == "array":
        return read_array(parts[0])
    return builders[tag](*(decode(part, read_array, builders) for part in parts))


def _take_apart(value: Any) -> tuple[Any, ...]:
    if is_known(value):
        return "object", type(value).__name__, state_of(value)
    match value:
        case np.generic():
            return "scalar", np.asarray(value)
        case float():
            return "float", repr(value)
        case list() | tuple():
            return "list" if isinstance(value, list) else "tuple", *value
        case dict():
            return "dict", *(part for item in value.items() for part in item)
        case np.ndarray():
            return "objects", value.shape, *value.flat
        case pd.Series():
            return "series", value.to_numpy(), value.index, value.name
        case pd.DataFrame():
            return "frame", value.to_numpy(), value.index, value.columns
        case pd.RangeIndex():
            return "range", value.start, value.stop, value.step, value.name
        case pd.DatetimeIndex():
            if value.tz is None:
                return "dates", value.to_numpy(), None, value.name
            return "dates", value.tz_convert(None).to_numpy(), _zone(value), value.name
        case pd.Index():
            return "index", value.to_numpy(), list(value.names)
        case datetime.datetime():
            return "date", pd.DatetimeIndex([value])
        case datetime.date():
            return "day", value.isoformat()
        case pd.Period():
            return "period", value.ordinal, value.freqstr
        case datetime.timedelta():
            return "span", pd.Timedelta(value).to_timedelta64()
    if is_field(value):
        coords = {name: (each.dims, each.values, each.attrs) for name, each in value.coords.items()}
        return "field", value.values, coords, value.dims, value.name, value.attrs
    if type(value).__module__.startswith("cftime"):
        return "model_date", value.calendar, value.has_year_zero, *value.timetuple()[:6]
    raise ValueError(f"A {type(value).__name__} cannot be saved. Use plain values and arrays.")


def _zone(dates: pd.DatetimeIndex) -> str | datetime.timedelta:
    """The name of the dates' time zone, or else their one offset from UTC."""
    # Where zoneinfo, pytz and dateutil keep the name.
    names = (getattr(dates.tz, attribute, None) for attribute in ("key", "zone", "_filename"))
    name = next(filter(None, names), "").rpartition("zoneinfo/")[2]
    try:
        return zoneinfo.ZoneInfo(name).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError):
        offsets = (dates.tz_localize(None) - dates.tz_convert(None)).dropna().unique()
    if len(offsets) > 1:
        raise ValueError(
            f"The time zone {dates.tz} has no name, and cannot be saved. "
            'Convert the dates to a named one first, as with tz_convert("Europe/Oslo").'
        )
    return offsets[0] if len(offsets) else "UTC"


def _dates(values: Array, zone: str | datetime.timedelta | None, name: Any) -> pd.Index:
    dates = pd.DatetimeIndex(values, name=name)
    if zone is None:
        return dates
    named = zone if isinstance(zone, str) else datetime.timezone(zone)
    return dates.tz_localize("UTC").tz_convert(named)


def _index(values: Array, names: list[Any]) -> pd.Index:
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(list(values), names=names)
    if len(values) and hasattr(values[0], "calendar"):
        import xarray as xr

        return xr.CFTimeIndex(values, name=names[0])
    return pd.Index(values, name=names[0])


def _field(*parts: Any) -> Any:
    import xarray as xr

    return xr.DataArray(*parts)


def _model_date(calendar: str, has_year_zero: bool, *parts: int) -> Any:
    import cftime

    kind: Any = type(cftime.num2date(0, "days since 2000-01-01", calendar))
    return kind(*parts, has_year_zero=has_year_zero)


BUILDERS: Builders = {
    "object": build,
    "scalar": lambda array: array[()],
    "float": float,
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "dict": lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    "objects": lambda shape, *items: np.fromiter(items, object).reshape(shape),
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "frame": pd.DataFrame,
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "dates": _dates,
    "index": _index,
    "date": lambda dates: dates[0],
    "day": datetime.date.fromisoformat,
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "span": pd.Timedelta,
    "field": _field,
    "model_date": _model_date,
}
