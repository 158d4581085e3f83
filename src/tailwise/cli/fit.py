"""``tailwise fit``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Method, Output, Reading, Source
from tailwise.cli.output import check_outputs, emit


def run(
    reference: Source,
    /,
    *,
    out: Path,
    model: Path | None = None,
    method: Method = "auto",
    alpha: float | None = None,
    given: list[str] | None = None,
    by: str | None = None,
    labels: str | None = None,
    monitor: Annotated[bool | None, Parameter(negative="--no-monitor")] = None,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Learn what normal looks like, and save it for detect --model and watch.

    Parameters
    ----------
    reference
        A table of normal rows.
    out
        The model file to write.
    model
        A saved model, to which REFERENCE is added as normal. The file is left as it is.
    method
        The two odds methods learn from --labels.
    alpha
        The chance that a normal row raises an alarm. By default 0.01, or the model's.
    given
        Columns that explain the others and are not judged, such as load or weather.
    by
        The column that tells machines or groups apart.
    labels
        A column that marks abnormal rows. Other methods leave those rows out.
    monitor
        Treat rows as a series in time, with events. By default, if the table has times.
    """
    check_outputs([out, output.report], [reference, model])
    from tailwise.analysis.fit import fit
    from tailwise.io.models import save

    fitted, findings = fit(
        reference,
        model=model,
        method=method,
        alpha=alpha,
        given=given,
        by=by,
        monitor=monitor,
        labels=labels,
        reading=reading.table_options(),
    )
    save(fitted, out)
    findings.verdict.insert(0, f"Saved a model of normal rows to {out}.")
    emit(findings, output)
