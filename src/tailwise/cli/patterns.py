"""``tailwise patterns``."""

from pathlib import Path
from typing import Literal

from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Output, Reading
from tailwise.cli.output import check_outputs, emit


def run(
    field: Path,
    /,
    *more: Path,
    var: str | None = None,
    lat: tuple[float, float] | None = None,
    lon: tuple[float, float] | None = None,
    level: list[str] | None = None,
    season: list[str] | None = None,
    base: tuple[str, str] | None = None,
    detrend: bool = False,
    keep_cycle: bool = False,
    transform: Literal["sqrt", "log"] | None = None,
    n_patterns: int | None = None,
    tolerance: float | Literal["auto"] = "auto",
    radius: float | None = None,
    weights: str = "area",
    save: Path | None = None,
    model: Path | None = None,
    out: Path | None = None,
    scheduler: str | None = None,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find the patterns of a field's extremes, test them against PCA, and fit their tails.

    Parameters
    ----------
    field
        A NetCDF file, a Zarr store, or a table with a column for each station.
    more
        Further files, to be joined along time.
    var
        The variable, if there are several.
    lat
        South and north.
    lon
        West and east, counted from 0 or from -180.
    level
        The level to keep, such as 500 or plev=50000, or "all".
    season
        The months to keep, such as DJF, Jun-Sep or 6,7,8.
    base
        The first and last year of the period that the seasonal cycle is taken from.
    detrend
        Remove each cell's straight line in time.
    keep_cycle
        Do not remove a seasonal cycle.
    transform
        Tame heavy tails first.
    n_patterns
        Keep at most this many.
    tolerance
        The standard error allowed in the cumulant function, which sets each pattern's radius.
    radius
        One radius for all patterns instead.
    weights
        "area" for the grid's own cell areas, "none", or a NetCDF file of areas.
    save
        Write the model, for --model.
    model
        Project the field on these saved patterns, in place of a fit.
    out
        Write pattern(mode, ...) and index(time, mode) as NetCDF.
    scheduler
        The address of a Dask cluster to compute on.
    """
    if save and model:
        raise ValueError("--model fits nothing new, so leave out --save.")
    areas = None if weights in ("area", "none") else Path(weights)
    check_outputs([out, save, output.report], [field, *more, model, areas])
    from tailwise.analysis.cluster import connect
    from tailwise.analysis.patterns import find_patterns

    with connect(scheduler) as client:
        outcome = find_patterns(
            [field, *more],
            variable=var,
            lat=lat,
            lon=lon,
            level=level,
            season=season and ",".join(season),
            base=base,
            detrend=detrend,
            keep_cycle=keep_cycle,
            transform=transform,
            n_patterns=n_patterns,
            tolerance=tolerance,
            radius=radius,
            weights=None if weights == "none" else weights,
            model=model,
            chunk=client is not None,
            reading=reading.table_options(),
        )
    if out:
        outcome.result.to_netcdf(out)
        outcome.findings.notes.append(f"Wrote {out}.")
    if save:
        from tailwise.io import models

        models.save(outcome.result.model, save)
        outcome.findings.notes.append(f"Wrote {save}.")
    emit(outcome.findings, output)
