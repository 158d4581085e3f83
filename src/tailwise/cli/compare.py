"""``tailwise compare``."""

from pathlib import Path
from typing import Literal

from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Output, Reading, Source
from tailwise.cli.output import check_outputs, emit


def run(
    a: Source,
    b: Source | None = None,
    /,
    *more: Path,
    method: Literal["auto", "hotelling", "density_ratio"] = "auto",
    every: str | None = None,
    alpha: float = 0.05,
    reading: Reading = DEFAULT_READING,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Test whether groups of rows differ, and say in which columns.

    Parameters
    ----------
    a
        The first group. The others need its columns.
    b
        The second group.
    more
        Further groups.
    method
        auto tests each column's distribution, categories and gaps, and the relations between
        columns. hotelling compares means only, and density_ratio the joint distribution of numbers.
    every
        Compare each window of B with A, or each window of A with its first. A window is a number
        of rows, or a span such as 6h, 7D or month.
    alpha
        The p-value below which the groups are said to differ.
    """
    check_outputs([output.report], [a, b, *more])
    from tailwise.analysis.compare import compare_groups

    outcome = compare_groups(
        a, b, *more, method=method, every=every, alpha=alpha, reading=reading.table_options()
    )
    emit(outcome.findings, output)
