"""The patterns of a field's extremes, from the raw field to the evidence for them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tailwise.analysis.loading import is_path
from tailwise.analysis.outcome import Outcome
from tailwise.data.atomic import replacing
from tailwise.data.checks import check_choice
from tailwise.data.containers import is_field
from tailwise.data.layout import flatten
from tailwise.data.survey import survey
from tailwise.io.fields import read_field
from tailwise.io.options import TableOptions
from tailwise.patterns import seasons
from tailwise.patterns.evidence import Evidence
from tailwise.patterns.mcf import MCF
from tailwise.report.extremes import describe_patterns
from tailwise.stats.cleaning import set_aside
from tailwise.stats.cleaning_notes import describe_all

_TRANSFORMS = {"sqrt": "square root", "log": "logarithm"}


@dataclass(frozen=True)
class Patterns:
    """A fitted `model`, the `evidence` of its test, and each pattern's `index` series."""

    model: MCF
    evidence: Evidence
    index: xr.DataArray

    def to_netcdf(self, path: str | os.PathLike[str]) -> None:
        """Write pattern(mode, ...) and index(time, mode), with each mode's radius and status."""
        model, evidence = self.model, self.evidence
        results = model.patterns().to_dataset(name="pattern").assign(index=self.index)
        modes = {"radius": model.radii_, "cumulant": model.cumulants_, "status": evidence.statuses}
        results = results.assign({name: ("mode", values) for name, values in modes.items()})
        with replacing(path) as draft:
            results.assign_attrs(verdict=evidence.verdict).to_netcdf(draft)


def find_patterns(
    data: Any,
    *,
    variable: str | None = None,
    lat: tuple[float, float] | None = None,
    lon: tuple[float, float] | None = None,
    detrend: bool = False,
    keep_cycle: bool = False,
    transform: str | None = None,
    n_patterns: int | None = None,
    tolerance: float = 0.1,
    radius: float | None = None,
    chunk: bool = False,
    reading: TableOptions | None = None,
) -> Outcome[Patterns]:
    """Do what ``tailwise patterns`` does: take a field's anomalies, fit `MCF`, and test it.

    Parameters
    ----------
    data : container, path or list of paths
    variable, lat, lon, reading
        How to read paths, as for `read_field`.
    detrend : bool, default False
        Remove each cell's straight line in time.
    keep_cycle : bool, default False
        Do not remove a seasonal cycle.
    transform : {"sqrt", "log"}, optional
        Apply this first, to shorten heavy tails.
    n_patterns, tolerance, radius
        As for `MCF`.
    chunk : bool, default False
        Compute with Dask even if the field fits in memory, as a cluster needs.

    Returns
    -------
    Outcome
        Its `result` has the `model`, its `evidence` and the `index` series.

    Examples
    --------
    >>> import tailwise as tw
    >>> rows = tw.families.Gamma(shared=2, shapes=[0.5, 4]).sample(200)
    >>> find_patterns(rows, n_patterns=1).result.index.shape
    (200, 1)
    """
    check_choice("transform", transform, [None, *_TRANSFORMS])
    paths = list(data) if isinstance(data, list | tuple) else [data]
    if paths and all(map(is_path, paths)):
        field = read_field(paths, variable, lat=lat, lon=lon, table=reading)
        shape = " × ".join(f"{size:,} {dim}" for dim, size in field.sizes.items())
        notes = [" ".join([f"Read {shape} from {paths[0]}.", *field.attrs["notes"]])]
        name = Path(paths[0]).name
    elif any(option is not None for option in (variable, lat, lon, reading)):
        raise ValueError(
            "variable, lat, lon and reading apply to paths. Select from the data first."
        )
    else:
        field, name, notes = _as_field(data), "the data", []
    if chunk and field.chunks is None:
        field = field.chunk(time="auto")
    field = _without_fill_values(field, notes)
    if transform:
        field = _transformed(field, transform)
        notes.append(f"Took the {_TRANSFORMS[transform]}.")
    if not keep_cycle and seasons.has_seasonal_cycle(field):
        field = seasons.anomalies(field, detrend)
        notes.append(f"Removed the seasonal cycle{' and the trend' * detrend}.")
    elif detrend:
        field = seasons.detrended(field)
        notes.append("Removed the trend.")

    model = MCF(n_patterns, tolerance, radius).fit(field)
    result = Patterns(model, model.test(), model.transform(field))
    findings = describe_patterns(model, result.evidence, result.index, name)
    counts = {
        "Masked {:,} cells that never vary.": model.n_masked_,
        "Took {:,} gaps to hold their cell's mean.": model.n_gaps_,
        "Skipped {:,} empty time steps.": model.n_skipped_,
    }
    notes += describe_all(model.set_aside_)
    findings.notes = notes + [note.format(count) for note, count in counts.items() if count]
    findings.settings = model.get_params() | {"detrend": detrend, "transform": transform}
    return Outcome(result, findings)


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
    least = np.nanmin(columns.lows[columns.varies], initial=np.inf)
    if least < 0 or (least == 0 and transform == "log"):
        raise ValueError(f"--transform {transform} cannot take the value {least:g}.")
    with np.errstate(all="ignore"):
        result = getattr(np, transform)(field.where(field >= least))
    result.attrs = {"units": f"{transform}({field.attrs.get('units', 'value')})"}
    return result
