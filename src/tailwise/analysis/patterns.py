"""The patterns of a field's extremes, from the raw field to the evidence for them."""

import os
from dataclasses import dataclass
from typing import Any

import xarray as xr

from tailwise.analysis.loading import is_path
from tailwise.analysis.outcome import Outcome
from tailwise.analysis.preparation import Steps, open_field, prepared
from tailwise.data.atomic import replacing
from tailwise.data.layout import flatten
from tailwise.data.seasons import Season
from tailwise.io.fields import with_areas
from tailwise.io.levels import Level
from tailwise.io.models import load
from tailwise.io.options import TableOptions
from tailwise.patterns.base import PatternModel
from tailwise.patterns.climatology import Climatology, is_short, is_timed
from tailwise.patterns.cycles import spans_two_years
from tailwise.patterns.evidence import Evidence
from tailwise.patterns.mcf import MCF
from tailwise.patterns.seasons import Base, base_rows
from tailwise.report.extremes import describe_patterns, describe_projection
from tailwise.stats.cleaning_notes import describe_all

_CLIMATOLOGY = "climatology"  # its key in a model's preparation, beside the steps


@dataclass(frozen=True)
class Patterns:
    """A `model`, the `evidence` of its test unless it was given, and each pattern's `index`."""

    model: Any
    evidence: Evidence | None
    index: xr.DataArray

    def to_netcdf(self, path: str | os.PathLike[str]) -> None:
        """Write pattern(mode, ...) and index(time, mode), with each mode's radius and status."""
        model, maps = self.model, self.model.patterns()
        if not isinstance(maps, xr.DataArray):
            maps = xr.DataArray(maps, dims=("mode", "station"))
        results = maps.to_dataset(name="pattern").assign(index=self.index)
        if evidence := self.evidence:
            modes = {"radius": model.radii_, "cumulant": model.cumulants_}
            modes |= {"status": evidence.statuses, "angle_to_pc1": evidence.angles}
            results = results.assign({name: ("mode", values) for name, values in modes.items()})
            results.attrs["verdict"] = evidence.verdict
        with replacing(path) as draft:
            results.to_netcdf(draft)


def find_patterns(
    data: Any,
    *,
    variable: str | None = None,
    lat: tuple[float, float] | None = None,
    lon: tuple[float, float] | None = None,
    level: Level | None = None,
    season: Season | None = None,
    base: Base | None = None,
    detrend: bool = False,
    keep_cycle: bool = False,
    transform: str | None = None,
    n_patterns: int | None = None,
    tolerance: float | str = "auto",
    radius: float | None = None,
    weights: Any = "area",
    model: Any = None,
    chunk: bool = False,
    reading: TableOptions | None = None,
) -> Outcome[Patterns]:
    """Do what ``tailwise patterns`` does: take a field's anomalies, fit `MCF`, and test it.

    Parameters
    ----------
    data : container, path or list of paths
    variable, lat, lon, reading
        How to read paths, as for `read_field`.
    level : number or text, optional
        As for `read_field`. A field with several levels needs one, or "all".
    season : text or list, optional
        The months to keep once the cycle is removed: "DJF", or their names or numbers.
    base : pair of years or dates, optional
        As for `anomalies`.
    detrend : bool, default False
        Remove each cell's straight line in time.
    keep_cycle : bool, default False
        Do not remove a seasonal cycle.
    transform : {"sqrt", "log"}, optional
        Apply this first, to shorten heavy tails.
    n_patterns, tolerance, radius
        As for `MCF`.
    weights : "area", None, cell areas or path, default "area"
        As for `MCF`, or a NetCDF file of the areas.
    model : MCF, EOF or path, optional
        Project the field on these patterns instead, after the steps that their own field took.
        A run of under ten years loses that field's cycle, mean and trend rather than its own.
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
    steps = Steps(lat, lon, level, transform, keep_cycle, detrend, base, season)
    by_default = isinstance(weights, str) and weights == "area"
    if model is not None:
        if (n_patterns, tolerance, radius) != (None, "auto", None) or not by_default:
            raise ValueError(
                "--n-patterns, --tolerance, --radius and --weights set up a fit. "
                "Leave them out with --model."
            )
        return _project(_pattern_model(model), data, variable, reading, steps, chunk)
    field, name, notes = open_field(data, variable, reading, steps, chunk)
    if is_path(weights) and not by_default:
        notes.append(f"Took the cells' areas from {weights}.")
        field, weights = with_areas(field, weights, lat, lon), "area"
    anomalies, steps = prepared(field, steps, notes)
    model = MCF(n_patterns, tolerance, radius, weights).fit(anomalies)
    model.preparation_ = steps._asdict()
    if _is_centred(steps) and steps.cycles in ([], ["year"]) and is_timed(_times(field)):
        if steps.transform:
            field = prepared(field, Steps(transform=steps.transform, keep_cycle=True), [])[0]
        lost = Climatology.of(model, field, bool(steps.cycles), steps.detrend, steps.base)
        model.preparation_[_CLIMATOLOGY] = lost._asdict()
    result = Patterns(model, model.test(), model.transform(anomalies))
    findings = describe_patterns(model, result.evidence, result.index, name)
    counts = {
        "Masked {:,} cells that never vary.": model.n_masked_,
        "Took {:,} gaps to hold their cell's mean.": model.n_gaps_,
        "Skipped {:,} empty time steps.": model.n_skipped_,
    }
    notes += describe_all(model.set_aside_)
    findings.notes = notes + [note.format(count) for note, count in counts.items() if count]
    findings.settings = model.get_params() | steps._asdict()
    return Outcome(result, findings)


def _pattern_model(given: Any) -> PatternModel:
    model = load(given) if is_path(given) else given
    if not isinstance(model, PatternModel) or not hasattr(model, "directions_"):
        raise ValueError(
            f"--model takes fitted patterns, not this {type(model).__name__}. "
            "Make them with tailwise patterns --save."
        )
    return model


def _project(
    model: PatternModel,
    data: Any,
    variable: str | None,
    reading: TableOptions | None,
    asked: Steps,
    chunk: bool,
) -> Outcome[Patterns]:
    preparation = dict(model.preparation_)
    saved = preparation.pop(_CLIMATOLOGY, None)
    fitted = Steps(**preparation)
    if model.preparation_ and asked.transform not in (None, fitted.transform):
        raise ValueError(
            f"The model was not fitted with --transform {asked.transform}. Leave it out."
        )
    given = {k: v for k, v in asked._asdict().items() if v is not None and v is not False}
    steps = fitted._replace(**given)
    if not is_path(data[0] if isinstance(data, list | tuple) else data):
        steps = steps._replace(lat=asked.lat, lon=asked.lon)  # the model picks its own cells
    field, name, notes = open_field(data, variable, reading, steps, chunk)
    alike = (steps.keep_cycle, steps.detrend) == (fitted.keep_cycle, fitted.detrend)
    if saved and alike and not asked.base and (lost := Climatology(**saved)).suits(_times(field)):
        only = Steps(transform=steps.transform, keep_cycle=True, season=steps.season)
        index = lost.project(model, prepared(field, only, notes)[0])
        what = ("seasonal cycle" if fitted.cycles else "mean") + " and trend" * fitted.detrend
        notes.append(f"Removed the {what} of the model's field, as this run is short.")
    else:
        field, steps = _own_anomalies(field, steps, asked, notes)
        index = model.transform(field)
    if not isinstance(index, xr.DataArray):  # the model was fitted to a frame
        index = xr.DataArray(index, dims=("time", "mode"))
    if _is_centred(steps) and not _is_centred(fitted):  # the fit's mean must not come off as well
        index -= index.mean(set(index.dims) - {"mode"})
    findings = describe_projection(model, index, name)
    findings.notes, findings.settings = notes, steps._asdict()
    return Outcome(Patterns(model, None, index), findings)


def _own_anomalies(
    field: xr.DataArray, steps: Steps, asked: Steps, notes: list[str]
) -> tuple[xr.DataArray, Steps]:
    if steps.cycles == ["year"] and not steps.keep_cycle and not spans_two_years(_times(field)):
        raise ValueError(
            "The run needs dates that span two years to show its own seasonal cycle, and the model "
            "has none that suits it. Give a longer run, or fit again with --save on a field with "
            "the same time steps, and project without --base or --detrend. "
            "If the run holds anomalies already, give --keep-cycle."
        )
    if steps.base and not asked.base:
        try:
            base_rows(flatten(field[{d: slice(1) for d in field.dims if d != "time"}]), steps.base)
        except ValueError:
            notes.append("The record lacks the model's base period, and is its own base.")
            steps = steps._replace(base=None)
    short = is_short(_times(field))
    field, steps = prepared(field, steps, notes)
    if short and _is_centred(steps):
        notes.append("The run is short and lost its own mean, which weakens its events.")
    return field, steps


def _times(field: xr.DataArray) -> Any:
    return flatten(field[{d: slice(1) for d in field.dims if d != "time"}]).labels


def _is_centred(steps: Steps) -> bool:
    return bool(steps.cycles or steps.detrend or steps.base)
