"""``tailwise patterns``."""

from pathlib import Path
from typing import Any, Literal

import tailwise as tw
from tailwise.analysis.cluster import connect
from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Output, Reading
from tailwise.cli.output import check_outputs, emit
from tailwise.data.atomic import replacing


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
    from tailwise.report.extremes import describe_patterns

    with connect(scheduler) as client:
        data = tw.read_field([field, *more], var, lat=lat, lon=lon, table=reading.table_options())
        shape = " × ".join(f"{size:,} {dim}" for dim, size in data.sizes.items())
        notes = [" ".join([f"Read {shape} from {field}.", *data.attrs.pop("notes")])]
        if client and data.chunks is None:
            data = data.chunk(time="auto")
        data = _prepared(data, transform, keep_cycle, detrend, notes)
        model = tw.MCF(n_patterns, tolerance, radius).fit(data)
        index = model.transform(data)
    evidence = model.test()
    findings = describe_patterns(model, evidence, index, field.name)
    counts = {
        "Masked {:,} cells that never vary.": model.n_masked_,
        "Took {:,} gaps to hold their cell's mean.": model.n_gaps_,
        "Skipped {:,} empty time steps.": model.n_skipped_,
    }
    findings.notes = notes + [note.format(count) for note, count in counts.items() if count]
    findings.settings = model.get_params() | {"detrend": detrend, "transform": transform}
    if out:
        _write(model, evidence, index, out)
        findings.notes.append(f"Wrote {out}.")
    emit(findings, output)


def _prepared(
    data: Any, transform: str | None, keep_cycle: bool, detrend: bool, notes: list[str]
) -> Any:
    import numpy as np

    from tailwise.data.layout import flatten
    from tailwise.data.survey import survey
    from tailwise.patterns import seasons

    if transform:
        columns = survey(flatten(data))  # a fill value must be caught before it is disguised
        least = np.nanmin(columns.lows[columns.varies], initial=np.inf)
        if least < 0 or (least == 0 and transform == "log"):
            raise ValueError(f"--transform {transform} cannot take the value {least:g}.")
        with np.errstate(all="ignore"):
            data = getattr(np, transform)(data.where(data >= least))
        data.attrs = {"units": f"{transform}({data.attrs.get('units', 'value')})"}
        notes.append(f"Took the {'square root' if transform == 'sqrt' else 'logarithm'}.")
    if not keep_cycle and seasons.has_seasonal_cycle(data):
        notes.append(f"Removed the seasonal cycle{' and the trend' * detrend}.")
        return seasons.anomalies(data, detrend)
    if detrend:
        notes.append("Removed the trend.")
        return seasons.detrended(data)
    return data


def _write(model: Any, evidence: Any, index: Any, path: Path) -> None:
    results = model.patterns().to_dataset(name="pattern").assign(index=index)
    per_mode = {"radius": model.radii_, "cumulant": model.cumulants_, "status": evidence.statuses}
    results = results.assign({name: ("mode", values) for name, values in per_mode.items()})
    with replacing(path) as draft:
        results.assign_attrs(verdict=evidence.verdict).to_netcdf(draft)
