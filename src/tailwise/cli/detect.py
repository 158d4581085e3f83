"""``tailwise detect``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tailwise as tw
from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Method, Output, Reading, Source
from tailwise.cli.output import check_outputs, emit


def run(
    data: Source,
    /,
    *,
    reference: Source | None = None,
    reference_rows: int | None = None,
    model: Path | None = None,
    method: Method = "auto",
    alpha: float | None = None,
    fdr: float | None = None,
    given: list[str] | None = None,
    by: str | None = None,
    labels: str | None = None,
    monitor: Annotated[bool | None, Parameter(negative="--no-monitor")] = None,
    out: Path | None = None,
    fail_on_alarm: bool = False,
    scheduler: str | None = None,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> int:
    """Find the abnormal rows of a table, and the columns to blame.

    Without a reference or a model, the table is screened against itself.

    Parameters
    ----------
    data
        A text table, a workbook or a Parquet file; - for standard input.
    reference
        A table of normal rows.
    reference_rows
        Take the first so many rows of DATA, or of each group, as normal.
    model
        A model saved by `tailwise fit`.
    method
        The two odds methods learn from --labels in the reference.
    alpha
        The chance that a normal row raises an alarm. By default 0.01, or the model's.
    fdr
        Raise alarms so that at most this share of them is false, in place of --alpha.
    given
        Columns that explain the others and are not judged, such as load or weather.
    by
        The column that tells machines or groups apart.
    labels
        A column that marks abnormal rows, to score the run against.
    monitor
        Treat rows as a series in time, with events. By default, if both tables have times;
        with no reference, if the rows are dated and evenly spaced.
    out
        Write each row's score, p_value, alarm, blame, value, expected and any group, as CSV or
        Parquet.
    fail_on_alarm
        Exit with status 1 if there is an alarm.
    scheduler
        The address of a Dask cluster on which to score the rows.
    """
    check_outputs([out, output.report], [data, reference, model])
    from tailwise.io.results import write_table

    found = tw.detect(
        data,
        reference,
        model=model,
        method=method,
        alpha=alpha,
        fdr=fdr,
        given=given,
        by=by,
        monitor=monitor,
        reference_rows=reference_rows,
        labels=labels,
        reading=reading.table_options(),
        scheduler=scheduler,
    )
    findings = found.findings()
    if out:
        write_table(found.to_frame(), out)
        findings.notes.append(f"Wrote {out}.")
    emit(findings, output)
    return int(fail_on_alarm and found.alarm.any())
