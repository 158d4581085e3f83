"""``tailwise changes``."""

from typing import Literal

from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Output, Reading, Source
from tailwise.cli.output import check_outputs, emit


def run(
    data: Source,
    /,
    *,
    model: Literal["auto", "trend", "mean", "meanvar", "covariance", "counts"] = "auto",
    alpha: float = 0.05,
    penalty: float | None = None,
    min_size: int = 5,
    n_changes: int | None = None,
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
        What is steady between changes: a straight line, the mean, the mean and variance, the
        covariance or a rate. auto looks at level, slope, spread and relations.
    alpha
        The chance of finding any change in a series that has none.
    penalty
        Charge this much of the plain cost for each change, in place of --alpha.
    min_size
        The fewest rows between changes.
    n_changes
        Give the strongest so many changes, significant or not.
    keep_cycle
        Do not remove daily, weekly, yearly or other cycles.
    """
    check_outputs([output.report], [data])
    from tailwise.analysis.changes import find_changes

    outcome = find_changes(
        data,
        model=model,
        alpha=alpha,
        penalty=penalty,
        min_size=min_size,
        n_changes=n_changes,
        keep_cycle=keep_cycle,
        reading=reading.table_options(),
    )
    emit(outcome.findings, output)
