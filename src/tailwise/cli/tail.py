"""``tailwise tail``."""

from typing import Literal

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
    from tailwise.analysis.tail import assess_tail

    outcome = assess_tail(
        data,
        column=column,
        model=model,
        threshold=threshold,
        decluster="auto" if decluster is None else decluster,
        periods=period,
        side="lower" if lower else "upper",
        reading=reading.table_options(),
    )
    emit(outcome.findings, output)
