"""Fitted objects as JSON and arrays, and back. Only the classes listed here can be built."""

import datetime
import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array

_CLASSES_BY_MODULE = {
    "stats.cleaning": "BadCells",
    "monitoring.audit": "Audit",
    "monitoring.baseline": "Baseline",
    "monitoring.chart": "Stream",
    "change.compare": "Comparison",
    "monitoring.cusum": "Cusum",
    "monitoring.events": "Event",
    "monitoring.mewma": "LastingChart",
    "monitoring.monitor": "Monitor",
    "change.segmenter": "Segmenter",
    "change.subspace": "SubspaceChange",
    "data.grid": "Grid",
    "data.layout": "Layout",
    "detectors.auto": "AutoDetector",
    "detectors.bayes_odds": "BayesOdds Counts Flags Measurements",
    "detectors.directional": "VonMisesFisher",
    "detectors.hotelling": "Hotelling",
    "detectors.mcf": "MCFDetector",
    "detectors.mixture": "MixtureDensity",
    "detectors.neighbor_density": "NeighborDensity",
    "detectors.neighbor_odds": "NeighborOdds",
    "metric.lmnn": "LMNN",
    "metric.space": "MetricSpace",
    "patterns.eof": "EOF",
    "patterns.families": "Gamma Gaussian SkewNormal",
    "patterns.mcf": "MCF",
    "patterns.sample": "Sample",
    "stats.ellipsoid": "Ellipsoid",
    "tails.likelihood": "Estimate",
    "stats.gaussian_mixture": "GaussianMixture Prior",
    "stats.laws": "ChiSquareLaw HotellingLaw TabulatedLaw",
    "stats.moments": "Moments",
    "neighbors.index": "NeighborIndex",
    "tails.fit": "Tail",
    "stats.von_mises": "DirectionMixture",
}
_MODULES = {
    name: f"tailwise.{module}"
    for module, names in _CLASSES_BY_MODULE.items()
    for name in names.split()
}


def is_known(value: Any) -> bool:
    """Whether `value` is of one of the listed classes."""
    return _MODULES.get(type(value).__name__) == type(value).__module__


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


def decode(node: Any, read_array: Callable[[int], Array]) -> Any:
    """The reverse of `encode`."""
    if not isinstance(node, list):
        return node
    tag, *parts = node
    if tag == "array":
        return read_array(parts[0])
    return _BUILDERS[tag](*(decode(part, read_array) for part in parts))


def _take_apart(value: Any) -> tuple[Any, ...]:
    if is_known(value):
        return "object", type(value).__name__, _state(value)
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
            zone = (
                "UTC" if "dateutil" in type(value.tz).__module__ else str(value.tz)
            )  # has no name
            return "dates", value.tz_convert(None).to_numpy(), zone, value.name
        case pd.Index():
            return "index", value.to_numpy(), list(value.names)
        case datetime.datetime():
            return "date", pd.DatetimeIndex([value])
        case datetime.date():
            return "day", value.isoformat()
        case pd.Period():
            return "period", value.ordinal, value.freqstr
        case pd.Timedelta():
            return "span", value.to_timedelta64()
    if type(value).__module__.startswith("cftime"):
        return "model_date", value.calendar, value.has_year_zero, *value.timetuple()[:6]
    raise ValueError(f"A {type(value).__name__} cannot be saved. Use plain values and arrays.")


def _state(value: Any) -> dict[str, Any]:
    """The attributes, less those that are worked out again on first use."""
    attributes = value._asdict() if hasattr(value, "_asdict") else vars(value)
    return {
        name: part
        for name, part in attributes.items()
        if not isinstance(getattr(type(value), name, None), functools.cached_property)
    }


def _object(name: str, state: dict[str, Any]) -> Any:
    cls = getattr(importlib.import_module(_MODULES[name]), name)
    if issubclass(cls, tuple):
        return cls(**state)
    instance = object.__new__(cls)
    vars(instance).update(state)
    return instance


def _dates(values: Array, zone: str | None, name: Any) -> pd.Index:
    dates = pd.DatetimeIndex(values, name=name)
    return dates if zone is None else dates.tz_localize("UTC").tz_convert(zone)


def _index(values: Array, names: list[Any]) -> pd.Index:
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(list(values), names=names)
    if len(values) and hasattr(values[0], "calendar"):
        import xarray as xr

        return xr.CFTimeIndex(values, name=names[0])
    return pd.Index(values, name=names[0])


def _model_date(calendar: str, has_year_zero: bool, *parts: int) -> Any:
    import cftime

    kind: Any = type(cftime.num2date(0, "days since 2000-01-01", calendar))
    return kind(*parts, has_year_zero=has_year_zero)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "object": _object,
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
    "model_date": _model_date,
}
