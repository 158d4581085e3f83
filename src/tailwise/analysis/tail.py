"""How far one series of a table can go."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.analysis.loading import is_path, load
from tailwise.analysis.outcome import Outcome
from tailwise.data.layout import Layout, flatten
from tailwise.io.options import TableOptions
from tailwise.report.tails import describe_tail
from tailwise.stats.cleaning_notes import describe_all
from tailwise.tails.fit import Tail, fit_tail


def assess_tail(
    data: Any,
    *,
    column: Any = None,
    model: str = "gpd",
    threshold: float | None = None,
    decluster: Any = "auto",
    periods: Sequence[float] | None = None,
    side: str = "upper",
    reading: TableOptions | None = None,
) -> Outcome[Tail]:
    """Do what ``tailwise tail`` does: fit one tail of a series, and give its return levels.

    Parameters
    ----------
    data : container or path
    column : label, optional
        The series, if a file or frame has several.
    model, threshold, decluster, side
        As for `fit_tail`.
    periods : list of float, optional
        Return periods: in years if the rows are dated, or else in rows.
    reading : TableOptions, optional
        How to read a path.

    Returns
    -------
    Outcome
        Its `result` is the `Tail`.

    Examples
    --------
    >>> series = np.random.default_rng(0).uniform(2, 10, 5000)
    >>> round(assess_tail(series, side="lower").result.bound, 1)
    2.0
    """
    if is_path(data) and column is not None:
        reading, column = replace(reading or TableOptions(), columns=[column]), None
    data, name, notes = load(data, reading)
    if column is None:
        rows = flatten(data, vector=True)
    else:
        rows = Layout(1, [column]).match(data, "The tail")
    names = rows.layout.columns().tolist()
    if len(names) > 1:
        raise ValueError(f"Choose one series with --column: {name} has {names[:20]}.")
    series = pd.DataFrame(np.asarray(rows.values), rows.index, names)
    tail = fit_tail(series, model, threshold, decluster, side=side)
    findings = describe_tail(tail, f"{names[0]} in {name}", periods)
    findings.notes = notes + describe_all(tail.set_aside)
    if model == "gpd":
        clusters = f", parted by {tail.run} or more rows short of it" if tail.run else ""
        findings.notes.append(f"Fitted the peaks beyond {tail.threshold:.4g}{clusters}.")
    findings.settings = {"model": model, "threshold": tail.threshold, "decluster": tail.run}
    return Outcome(tail, findings)
