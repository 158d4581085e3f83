"""``tailwise tail``."""

from dataclasses import replace
from typing import Literal

import tailwise as tw
from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Output, Reading, Source
from tailwise.cli.output import check_outputs, emit


def run(
    data: Source,
    /,
    *,
    column: str | None = None,
    model: Literal["gpd", "gev"] = "gpd",
    threshold: float | None = None,
    decluster: int | None = None,
    period: list[float] | None = None,
    lower: bool = False,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Say how far a series can go: the shape of its tail, and its return levels.

    Parameters
    ----------
    data
        A table.
    column
        The series, if the table has several.
    model
        gpd fits peaks over a threshold; gev fits each calendar year's maximum.
    threshold
        The level that peaks must pass. By default it is chosen from the data.
    decluster
        So many values in a row below the threshold end a cluster; 0 counts every value.
    period
        Return periods: in years if the table has dates, or else in rows.
    lower
        Fit the lower tail.
    """
    check_outputs([output.report], [data])
    from tailwise.report.extremes import describe_tail

    frame, name, notes = (replace(reading, columns=[column]) if column else reading).read(data)
    if frame.shape[1] > 1:
        raise ValueError(f"Choose one series with --column: {name} has {list(frame)[:20]}.")
    sign = -1 if lower else 1
    run_length = "auto" if decluster is None else decluster
    try:
        tail = tw.fit_tail(sign * frame, model, threshold and sign * threshold, run_length)
    except ValueError as error:
        raise ValueError(
            "--lower fits the negated series. In that: " * lower + str(error)
        ) from error
    findings = describe_tail(tail, f"{frame.columns[0]} in {name}", period, sign)
    findings.notes = notes
    if model == "gpd":
        clusters = f", parted by {tail.run} or more rows short of it" if tail.run else ""
        notes.append(f"Fitted the peaks beyond {sign * tail.threshold:.4g}{clusters}.")
    findings.settings = {"model": model, "threshold": sign * tail.threshold, "decluster": tail.run}
    emit(findings, output)
