"""How far one series can go, or each series of a table or field."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tailwise.analysis.loading import Loaded, is_path, load
from tailwise.analysis.outcome import Outcome
from tailwise.data.atomic import replacing
from tailwise.data.seasons import Season
from tailwise.io.formats import is_gridded
from tailwise.io.options import TableOptions
from tailwise.io.results import write_table
from tailwise.report.tails import describe_tail, describe_tails
from tailwise.stats.cleaning_notes import describe_all
from tailwise.tails.climate import YEAR, is_year
from tailwise.tails.fit import Plan, fit_record
from tailwise.tails.many import Tails, fit_columns
from tailwise.tails.record import Record
from tailwise.tails.tail import Tail

_PERIODS = (100.0,)  # for many series, where each further period costs as much as the fit


def assess_tail(
    data: Any,
    *,
    column: Any = None,
    model: str = "auto",
    threshold: float | None = None,
    decluster: Any = "auto",
    periods: Sequence[float] | None = None,
    side: str = "upper",
    trend: bool | str = "auto",
    covariates: Sequence[str] = (),
    value: float | None = None,
    season: Season | None = None,
    year_start: int | None = None,
    out: str | os.PathLike[str] | None = None,
    reading: TableOptions | None = None,
) -> Outcome[Any]:
    """Do what ``tailwise tail`` does: fit one tail of a series, and give its return levels.

    Parameters
    ----------
    data : container or path
    column : label, optional
        The series, if a file or frame has several, or the variable of a NetCDF file.
    model, threshold, decluster, side, trend, year_start
        As for `fit_tail`.
    periods : list of float, optional
        Return periods: in years if the rows are dated, or else in rows.
    covariates : list of str, optional
        Columns that the tail's location follows.
    value : float, optional
        Give its return period too, and with a trend how much likelier it has become.
    season : str, optional
        Use only these months, such as "DJF".
    out : path, optional
        Fit every series, and write the results as NetCDF (.nc) or as a table.
    reading : TableOptions, optional
        How to read a path.

    Returns
    -------
    Outcome
        Its `result` is the `Tail`, or the `Tails` of several series.

    Examples
    --------
    >>> import numpy as np
    >>> series = np.random.default_rng(0).uniform(2, 10, 5000)
    >>> round(assess_tail(series, side="lower").result.bound, 1)
    2.0
    """
    loaded = _load(data, column, covariates, reading)
    record = Record.read(loaded.data, list(covariates), year_start)
    if column is not None and not is_path(data):
        record = record.only(column)
    if season is not None:
        record = record.in_season(season)
    names = record.table.layout.columns()
    if len(names) > 1 and (out is None or value is not None):
        remedy = ", or fit them all with --out" if value is None else ""
        raise ValueError(
            f"Choose one series with --column{remedy}: {loaded.name} has {names[:20].tolist()}."
        )
    plan, notes = Plan.of(record, model, threshold, decluster, side, trend), loaded.notes
    settings = {"model": plan.kind, "threshold": threshold, "decluster": decluster}
    result: Tail | Tails
    if len(names) > 1:
        result = fit_columns(record, plan)
        findings = describe_tails(result, loaded.name, periods or _PERIODS)
    else:
        result = fit_record(record, plan)
        findings = describe_tail(result, f"{names[0]} in {loaded.name}", periods, value)
        settings |= {"threshold": result.threshold, "decluster": result.run}
        notes += _notes(result)
    findings.notes = notes + describe_all(result.set_aside)
    findings.settings = settings | {"trend": trend, "season": season, "year_start": year_start}
    if out is not None:
        tails = result if isinstance(result, Tails) else fit_columns(record, plan)
        _write(tails.summary(periods or _PERIODS), Path(out))
        findings.notes.append(f"Wrote {out}.")
    return Outcome(result, findings)


def _load(
    data: Any, column: Any, covariates: Sequence[str], reading: TableOptions | None
) -> Loaded:
    if is_path(data) and is_gridded(Path(data)):
        from tailwise.io.fields import read_field
        from tailwise.patterns.cycles import holds_years

        field = read_field(data, column, table=reading)
        if holds_years(field.indexes.get("time")):
            field = field.rename(time=YEAR)  # the reader calls any dimension of samples "time"
        return Loaded(field, Path(data).name, list(field.attrs["notes"]))
    chosen = [column] if column is not None else reading and reading.columns
    if is_path(data) and chosen:
        columns = [*chosen, *(name for name in covariates if not is_year(name))]
        reading = replace(reading or TableOptions(), columns=columns)
    return load(data, reading)


def _notes(tail: Tail) -> list[str]:
    if tail.model == "gpd":
        clusters = f", parted by {tail.run} or more rows short of it" if tail.run else ""
        return [f"Fitted the peaks beyond {tail.threshold:.4g}{clusters}."]
    years = ", ".join(map(str, tail.partial_years))
    return [f"Left out years with too few values: {years}."] if years else []


def _write(summary: Any, path: Path) -> None:
    is_table = isinstance(summary, pd.DataFrame)
    if is_table:
        summary = summary.rename_axis("series")
    if path.suffix.lower() in (".nc", ".nc4"):
        with replacing(path) as draft:
            (summary.to_xarray() if is_table else summary).to_netcdf(draft)
    else:
        write_table((summary if is_table else summary.to_dataframe()).reset_index(), path)
