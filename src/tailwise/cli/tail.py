"""``tailwise tail``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Output, Reading, Source
from tailwise.cli.output import check_outputs, emit


def run(
    data: Source,
    /,
    *,
    column: str | None = None,
    model: Literal["auto", "gpd", "gev"] = "auto",
    threshold: float | None = None,
    decluster: int | None = None,
    period: list[float] | None = None,
    lower: bool = False,
    trend: Annotated[bool | None, Parameter(negative="--no-trend")] = None,
    covariate: list[str] | None = None,
    value: float | None = None,
    season: str | None = None,
    year_start: int | None = None,
    out: Path | None = None,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Say how far a series can go: the shape of its tail, and its return levels.

    Parameters
    ----------
    data
        A table, a NetCDF file or a Zarr store.
    column
        The series, if the table has several, or the variable of a field.
    model
        gpd fits peaks over a threshold; gev fits each year's maximum, as auto does for annual rows.
    threshold
        The level that peaks must pass. By default it is chosen from the data.
    decluster
        So many values in a row below the threshold end a cluster; 0 counts every value.
    period
        Return periods: in years if the table has dates, or else in rows.
    lower
        Fit the lower tail.
    trend
        Whether the tail moves with the year. By default it does if the trend is clear.
    covariate
        Columns that the tail moves with.
    value
        Give this value's return period, and with a trend how much likelier it has become.
    season
        Use only these months, such as DJF or Nov-Mar.
    year_start
        The month in which a year begins: 7 for winters, or 10 for water years.
    out
        Fit every column or cell, and write the results as .nc, .csv or .parquet.
    """
    check_outputs([out, output.report], [data])
    from tailwise.analysis.tail import assess_tail

    outcome = assess_tail(
        data,
        column=column,
        model=model,
        threshold=threshold,
        decluster="auto" if decluster is None else decluster,
        periods=period,
        side="lower" if lower else "upper",
        trend="auto" if trend is None else trend,
        covariates=covariate or (),
        value=value,
        season=season,
        year_start=year_start,
        out=out,
        reading=reading.table_options(),
    )
    emit(outcome.findings, output)
