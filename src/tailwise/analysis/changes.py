"""When the behaviour of a series changed, its cycles apart."""

from typing import Any

import pandas as pd

from tailwise.analysis.loading import load
from tailwise.analysis.outcome import Outcome
from tailwise.change.segmenter import Segmenter
from tailwise.change.series import as_series
from tailwise.data.calendar import is_dated
from tailwise.data.checks import require_rows
from tailwise.data.layout import flatten
from tailwise.expected.cycles import PERIODS
from tailwise.io.options import TableOptions
from tailwise.report.change import describe_segments
from tailwise.stats.cleaning_notes import describe_all


def find_changes(
    data: Any,
    *,
    model: str = "auto",
    alpha: float = 0.05,
    penalty: float | None = None,
    min_size: int = 5,
    n_changes: int | None = None,
    keep_cycle: bool = False,
    reading: TableOptions | None = None,
) -> Outcome[Segmenter]:
    """Do what ``tailwise changes`` does: remove any cycles, and segment what is left.

    Parameters
    ----------
    data : container or path
    model, alpha, penalty, min_size, n_changes
        As for `Segmenter`.
    keep_cycle : bool, default False
        Do not remove cycles.
    reading : TableOptions, optional
        How to read a path.

    Returns
    -------
    Outcome
        Its `result` is the `Segmenter`, fitted to the rows in time order.

    Examples
    --------
    >>> import numpy as np
    >>> series = np.random.default_rng(0).normal(size=200) + 6 * (np.arange(200) >= 120)
    >>> find_changes(series).findings.verdict[0]
    'The behaviour changed once.'
    """
    data, name, notes = load(data, reading)
    rows, bad = as_series(flatten(data, vector=True), "A search for changes")
    notes += describe_all(bad)
    frame = pd.DataFrame(rows.values, rows.index, rows.layout.columns(), copy=True)
    require_rows(len(frame), 2 * min_size, "A change", "Lower --min-size.")
    # With a penalty, a Segmenter removes only the cycles that are named.
    named = list(PERIODS) if is_dated(frame.index) else None
    cycles = None if keep_cycle else "auto" if penalty is None else named
    segmenter = Segmenter(model, alpha, penalty, min_size, n_changes=n_changes, cycles=cycles)
    segmenter.fit(frame)
    notes += [f"Removed {' and '.join(c)} from {key!r}." for key, c in segmenter.cycles_.items()]
    notes += [f"Judged the running total {key!r} by its rate." for key in segmenter.counters_]
    segmenter.set_aside_ = [*bad, *segmenter.set_aside_]
    findings = describe_segments(segmenter, frame, name)
    findings.notes, findings.settings = notes, segmenter.get_params()
    return Outcome(segmenter, findings)
