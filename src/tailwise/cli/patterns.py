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
    detrend: bool = False,
    keep_cycle: bool = False,
    transform: Literal["sqrt", "log"] | None = None,
    n_patterns: int | None = None,
    tolerance: float = 0.1,
    radius: float | None = None,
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
    out
        Write pattern(mode, ...) and index(time, mode) as NetCDF.
    scheduler
        The address of a Dask cluster to compute on.
    """
    check_outputs([out, output.report], [field, *more])
    from tailwise.analysis.cluster import connect
    from tailwise.analysis.patterns import find_patterns

    with connect(scheduler) as client:
        outcome = find_patterns(
            [field, *more],
            variable=var,
            lat=lat,
            lon=lon,
            detrend=detrend,
            keep_cycle=keep_cycle,
            transform=transform,
            n_patterns=n_patterns,
            tolerance=tolerance,
            radius=radius,
            chunk=client is not None,
            reading=reading.table_options(),
        )
    if out:
        outcome.result.to_netcdf(out)
        outcome.findings.notes.append(f"Wrote {out}.")
    emit(outcome.findings, output)
