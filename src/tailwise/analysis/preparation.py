"""From a field as it is stored to the anomalies that patterns are sought in."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tailwise.analysis.loading import is_path
from tailwise.data.axes import member_dimension
from tailwise.data.calendar import is_dated
from tailwise.data.checks import check_choice
from tailwise.data.containers import is_field
from tailwise.data.layout import flatten
from tailwise.data.seasons import Season, in_season, season_months
from tailwise.data.survey import survey
from tailwise.io.fields import read_field
from tailwise.io.levels import ALL, Level, describe_levels, select_level
from tailwise.io.options import TableOptions
from tailwise.patterns import seasons
from tailwise.patterns.cycles import Cycle, chosen_cycles
from tailwise.stats.cleaning import set_aside
from tailwise.stats.cleaning_notes import describe_all

_TRANSFORMS = {"sqrt": "square root", "log": "logarithm"}


class Steps(NamedTuple):
    """What is done to a field. A saved model keeps them, to treat another run alike."""

    lat: tuple[float, float] | None = None
    lon: tuple[float, float] | None = None
    level: Level | None = None
    transform: str | None = None
    keep_cycle: bool = False
    detrend: bool = False
    base: seasons.Base | None = None
    season: Season | None = None
    cycles: list[Cycle] | None = None  # None until the field has been looked at


def open_field(
    data: Any, variable: str | None, reading: TableOptions | None, steps: Steps, chunk: bool
) -> tuple[xr.DataArray, str, list[str]]:
    """The field in its box and at its level, what to call it, and notes on reading it."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    if paths and all(map(is_path, paths)):
        field = read_field(
            paths, variable, lat=steps.lat, lon=steps.lon, level=steps.level, table=reading
        )
        shape = " × ".join(f"{size:,} {dim}" for dim, size in field.sizes.items())
        notes = [" ".join([f"Read {shape} from {paths[0]}.", *field.attrs["notes"]])]
        name = Path(paths[0]).name
    elif any(option is not None for option in (variable, steps.lat, steps.lon, reading)):
        raise ValueError(
            "variable, lat, lon and reading apply to paths. Select from the data first."
        )
    else:
        field, name, notes = select_level(_as_field(data), steps.level), "the data", []
    if (levels := describe_levels(field)) and ALL not in np.array(steps.level, str):
        raise ValueError(
            f"The dimension {levels} is neither time nor space. Choose one with --level, "
            "or give --level all for patterns that span them."
        )
    if members := member_dimension(field):
        notes.append(f"Took the {field.sizes[members]} members along {members!r} as samples.")
    return field.chunk(time="auto") if chunk and field.chunks is None else field, name, notes


def prepared(field: xr.DataArray, steps: Steps, notes: list[str]) -> tuple[xr.DataArray, Steps]:
    """The anomalies in the season, and the steps with the cycles that were found."""
    check_choice("transform", steps.transform, [None, *_TRANSFORMS])
    if steps.keep_cycle and steps.base:
        raise ValueError("--base says where the cycle is taken from, so leave out --keep-cycle.")
    field = _without_fill_values(field, notes)
    if steps.transform:
        field = _transformed(field, steps.transform)
        notes.append(f"Took the {_TRANSFORMS[steps.transform]}.")
    cycles = [] if steps.keep_cycle else steps.cycles or _cycles(field, steps)
    removed = ["the seasonal cycle" if c == "year" else f"a cycle of {c:g} steps" for c in cycles]
    if steps.base:
        removed = [f"{(removed or ['the mean'])[0]} of {steps.base[0]} to {steps.base[1]}"]
    if removed := removed + ["the trend"] * steps.detrend:
        field = seasons.anomalies(field, steps.detrend, base=steps.base, cycles=cycles)
        notes.append(f"Removed {' and '.join(removed)}.")
    if steps.season is not None:
        months = season_months(steps.season)
        if not (kept := in_season(field["time"], months)).any():
            raise ValueError(f"No time step lies in the season {steps.season}. Choose another.")
        field = field.isel(time=kept)
        notes.append(f"Kept the {kept.sum():,} steps in months {', '.join(map(str, months))}.")
    return field, steps._replace(cycles=cycles)


def _cycles(field: xr.DataArray, steps: Steps) -> list[Cycle]:
    table = flatten(field)
    if not is_dated(table.labels):
        return chosen_cycles(table, "auto")
    if steps.base:  # even anomalies take another base month by month
        return ["year"] if seasons.can_show_seasons(table) else []
    return ["year"] if seasons.has_seasonal_cycle(field) else []


def _as_field(data: Any) -> xr.DataArray:
    """A table as a field of stations, as a file of it would be read."""
    if is_field(data):
        return data
    rows = flatten(data)
    coords = {"time": rows.index.to_numpy(), "station": rows.layout.columns().to_numpy()}
    return xr.DataArray(rows.values, coords, ("time", "station"))


def _without_fill_values(field: xr.DataArray, notes: list[str]) -> xr.DataArray:
    """They go first, since a transform or a cycle's removal would disguise them."""
    rows, bad = set_aside(flatten(field), kinds=["fill"])
    notes += describe_all(bad)
    return seasons.labelled_like(field, rows, rows.values) if bad else field


def _transformed(field: xr.DataArray, transform: str) -> xr.DataArray:
    columns = survey(flatten(field))
    lows = columns.lows[columns.varies] if columns.varies.any() else columns.lows
    least = np.nanmin(lows, initial=np.inf)
    if least < 0 or (least == 0 and transform == "log"):
        raise ValueError(f"--transform {transform} cannot take the value {least:g}.")
    with np.errstate(all="ignore"):
        result = getattr(np, transform)(field.where(field >= least))
    result.attrs = {"units": f"{transform}({field.attrs.get('units', 'value')})"}
    return result
