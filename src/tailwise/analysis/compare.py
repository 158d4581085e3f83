"""Whether groups of rows differ."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.analysis.loading import is_path, load, require_columns
from tailwise.analysis.outcome import Outcome
from tailwise.change.compare import compare
from tailwise.change.comparison import Comparison, WindowComparison
from tailwise.data.checks import check_between
from tailwise.io.options import TableOptions
from tailwise.io.roles import listed
from tailwise.report.comparison import describe_comparison, describe_windows
from tailwise.stats.cleaning_notes import describe_all


def compare_groups(
    a: Any,
    b: Any = None,
    *more: Any,
    method: str = "auto",
    every: Any = None,
    alpha: float = 0.05,
    reading: TableOptions | None = None,
) -> Outcome[Comparison | WindowComparison]:
    """Do what ``tailwise compare`` does: test whether groups differ, and say in which columns.

    Parameters
    ----------
    a, b, *more : container or path
        The groups. The others need the columns of `a`.
    method : {"auto", "hotelling", "density_ratio"}, default "auto"
        As for `compare`.
    every : int, str or timedelta, optional
        As for `compare`.
    alpha : float, default 0.05
        The p-value below which the groups are said to differ.
    reading : TableOptions, optional
        How to read paths.

    Returns
    -------
    Outcome
        Its `result` is the `Comparison`, or with `every` the `WindowComparison`.

    Examples
    --------
    >>> import numpy as np
    >>> before, after = np.random.default_rng(0).normal(size=(2, 100, 3))
    >>> compare_groups(before, after + [0, 1, 0]).findings.verdict[1]
    'The difference lies mostly in 1.'
    """
    check_between("alpha", alpha, 0, 1)
    sources = (a, *more) if b is None else (a, b, *more)
    if method == "auto" and all(map(is_path, sources)):
        reading = replace(reading or TableOptions(), categories=True)
    groups = [load(source, reading, f"group {i}") for i, source in enumerate(sources, 1)]
    if all(map(is_path, sources)):
        for frame, name, _ in groups:
            if method == "auto":
                _restore_empty_columns(frame, list(groups[0].data))
            require_columns(name, list(frame), frame.attrs["notes"], list(groups[0].data))
    result = compare(*(group.data for group in groups), method=method, every=every)
    describe = describe_comparison if every is None else describe_windows
    findings = describe(result, [group.name for group in groups], alpha)
    for group, bad in zip(groups, result.set_aside, strict=True):
        findings.notes += [*group.notes, *(f"{group.name}: {note}" for note in describe_all(bad))]
    if result.ignored:
        ignored = listed(list(map(str, result.ignored)))
        findings.notes.append(f"Set aside as ids, dates or free text: {ignored}.")
    findings.settings = {"method": method, "alpha": alpha, "every": every}
    return Outcome(result, findings)


def _restore_empty_columns(frame: Any, wanted: list[Any]) -> None:
    """The reader leaves out a column without values, but one that has emptied is drift."""
    said = " ".join(note for note in frame.attrs["notes"] if note.startswith("Set aside as empty"))
    for column in wanted:
        if column not in frame and repr(column) in said:
            frame[column] = np.nan
