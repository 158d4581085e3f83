"""``tailwise changes``."""

from typing import Literal

import tailwise as tw
from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Output, Reading, Source
from tailwise.cli.output import check_outputs, emit


def run(
    data: Source,
    /,
    *,
    model: Literal["trend", "mean", "meanvar"] = "trend",
    alpha: float = 0.05,
    penalty: float | None = None,
    min_size: int = 5,
    keep_cycle: bool = False,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find when the behaviour of a series changed, and what moved.

    Parameters
    ----------
    data
        A table whose rows run in time.
    model
        What is steady between changes: a straight line, the mean, or the mean and variance.
    alpha
        The chance of finding any change in a series that has none.
    penalty
        Charge this much of the plain cost for each change, in place of --alpha.
    min_size
        The fewest rows between changes.
    keep_cycle
        Do not remove a seasonal cycle.
    """
    check_outputs([output.report], [data])
    from tailwise.data.checks import require_rows
    from tailwise.patterns.seasons import has_seasonal_cycle
    from tailwise.report.change import describe_segments

    frame, name, notes = reading.read(data)
    if not frame.index.is_monotonic_increasing:
        frame = frame.sort_index(kind="stable")
        notes.append("Put the rows in time order.")
    require_rows(len(frame), 2 * min_size, "A change", "Lower --min-size.")
    for column in frame:
        if not keep_cycle and frame[column].count() > 2 and has_seasonal_cycle(frame[column]):
            frame[column] = tw.anomalies(frame[column]) + frame[column].mean()
            notes.append(f"Removed the seasonal cycle of {column!r}.")
    segmenter = tw.Segmenter(model, alpha, penalty, min_size).fit(frame)
    findings = describe_segments(segmenter, frame, name)
    findings.notes, findings.settings = notes, segmenter.get_params()
    emit(findings, output)
