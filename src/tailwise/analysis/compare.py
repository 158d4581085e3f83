"""Whether groups of rows differ."""

from typing import Any

from tailwise.analysis.loading import is_path, load, require_columns
from tailwise.analysis.outcome import Outcome
from tailwise.change.compare import Comparison, compare
from tailwise.data.checks import check_between
from tailwise.io.options import TableOptions
from tailwise.report.comparison import describe_comparison
from tailwise.stats.cleaning_notes import describe_all


def compare_groups(
    a: Any,
    b: Any,
    *more: Any,
    method: str = "hotelling",
    alpha: float = 0.05,
    reading: TableOptions | None = None,
) -> Outcome[Comparison]:
    """Do what ``tailwise compare`` does: test whether groups differ, and say in which columns.

    Parameters
    ----------
    a, b, *more : container or path
        The groups. The others need the columns of `a`.
    method : {"hotelling", "density_ratio"}, default "hotelling"
        As for `compare`.
    alpha : float, default 0.05
        The p-value below which the groups are said to differ.
    reading : TableOptions, optional
        How to read paths.

    Returns
    -------
    Outcome
        Its `result` is the `Comparison`.

    Examples
    --------
    >>> import numpy as np
    >>> before, after = np.random.default_rng(0).normal(size=(2, 100, 3))
    >>> compare_groups(before, after + [0, 1, 0]).findings.verdict[1]
    'The difference lies mostly in 1.'
    """
    check_between("alpha", alpha, 0, 1)
    sources = (a, b, *more)
    groups = [load(source, reading, f"group {i}") for i, source in enumerate(sources, 1)]
    if all(map(is_path, sources)):
        for frame, name, _ in groups:
            require_columns(name, list(frame), frame.attrs["notes"], list(groups[0].data))
    result = compare(*(group.data for group in groups), method=method)
    findings = describe_comparison(result, [group.name for group in groups], alpha)
    for group, bad in zip(groups, result.set_aside, strict=True):
        findings.notes += [*group.notes, *(f"{group.name}: {note}" for note in describe_all(bad))]
    findings.settings = {"method": method, "alpha": alpha}
    return Outcome(result, findings)
