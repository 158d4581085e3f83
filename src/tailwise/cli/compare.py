"""``tailwise compare``."""

from pathlib import Path
from typing import Literal

import tailwise as tw
from tailwise.cli.options import (
    DEFAULT_OUTPUT,
    DEFAULT_READING,
    Output,
    Reading,
    Source,
    require_columns,
)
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
    from tailwise.data.checks import check_between
    from tailwise.report.change import describe_comparison

    check_between("--alpha", alpha, 0, 1)
    frames, names, notes = zip(*map(reading.read, [a, b, *more]), strict=True)
    for frame, name in zip(frames, names, strict=True):
        require_columns(name, list(frame), frame.attrs["notes"], list(frames[0]))
    findings = describe_comparison(tw.compare(*frames, method=method), list(names), alpha)
    findings.notes = [note for each in notes for note in each]
    findings.settings = {"method": method, "alpha": alpha}
    emit(findings, output)
