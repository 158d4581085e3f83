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
    method: Method = "auto",
    alpha: float = 0.01,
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
    method
        The two odds methods learn from --labels.
    alpha
        The chance that a normal row raises an alarm.
    labels
        A column that marks abnormal rows. Other methods leave those rows out.
    monitor
        Treat rows as a series in time, with events. By default, if the table has times.
    """
    check_outputs([out, output.report], [reference])
    from tailwise.cli import learning
    from tailwise.cli.inputs import Input
    from tailwise.io.models import save
    from tailwise.report.findings import Findings

    source = Input(reference, reading, labels)
    if labels and not source.has_labels:
        raise ValueError(f"--labels: there is no column {labels!r} in {source.file.name}.")
    model = learning.learn(
        source, None, method, alpha, source.has_times if monitor is None else monitor
    )
    save(model, out)
    findings = Findings(
        title=f"A model of {source.file.name}",
        verdict=[
            f"Saved a model of normal rows to {out}.",
            *source.cautions,
            *learning.describe(model, []),
        ],
        facts={"columns": source.file.columns, "threshold": model.threshold_},
        audit=getattr(model, "audit_", None),
        notes=source.notes,
        settings={"model": repr(model), "alpha": getattr(model, "alpha", None)},
    )
    emit(findings, output)
