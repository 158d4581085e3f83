"""``tailwise compare``."""

from pathlib import Path
from typing import Literal

from tailwise.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, Output, Reading, Source
from tailwise.cli.output import check_outputs, emit


def run(
    a: Source,
    b: Source,
    /,
    *more: Path,
    method: Literal["hotelling", "density_ratio"] = "hotelling",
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
        hotelling compares means; density_ratio sees any difference of distribution.
    alpha
        The p-value below which the groups are said to differ.
    """
    check_outputs([output.report], [a, b, *more])
    from tailwise.analysis.compare import compare_groups

    outcome = compare_groups(
        a, b, *more, method=method, alpha=alpha, reading=reading.table_options()
    )
    emit(outcome.findings, output)
