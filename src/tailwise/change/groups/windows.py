"""The drift test of each window against a reference."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.change.comparison import WindowComparison
from tailwise.change.groups.combine import holm
from tailwise.change.groups.drift import find_drift
from tailwise.change.groups.reading import LEAST_ROWS, stack
from tailwise.change.groups.spans import window_starts
from tailwise.data.layout import Table
from tailwise.stats.cleaning import BadCells


def compare_windows(
    tables: list[Table], every: Any, bad: tuple[list[BadCells], ...], ignored: tuple[Any, ...]
) -> WindowComparison:
    """Compare the last table's windows with the first table, or with its own first window."""
    later, stacked = tables[-1], stack(tables)
    starts = window_starts(later, every)
    sizes = np.diff(starts, append=len(later.values))
    if len(tables) == 1:
        # A record that starts late in a calendar window would leave too thin a reference.
        skipped = starts.searchsorted(max(np.median(sizes) / 2, LEAST_ROWS))
        starts, sizes = starts[skipped:], sizes[skipped:]
        if not len(starts):
            raise ValueError(f"The rows make only one window of {every!r}. Use a shorter one.")
    if sizes.max() < LEAST_ROWS:
        raise ValueError(f"No window of {every!r} has {LEAST_ROWS} rows. Use a longer one.")
    offset = len(tables[0].values) if len(tables) > 1 else 0
    n_reference = offset or int(starts[0])

    overall = np.full(len(starts), np.nan)
    effects, p_values = np.full((2, len(starts), len(stacked.names)), np.nan)
    leading: list[tuple[Any, float, str]] = [(None, np.nan, "")] * len(starts)
    for at in np.flatnonzero(sizes >= LEAST_ROWS):
        rows = np.r_[:n_reference, offset + starts[at] : offset + starts[at] + sizes[at]]
        overall[at], columns, _ = find_drift(stacked.take(rows), [n_reference, sizes[at]])
        effects[at], p_values[at] = columns.effects, columns.p_values
        # Of the columns that changed, if any did, the one that changed most.
        most = np.lexsort((columns.effects, columns.changes != ""))[-1]
        leading[at] = stacked.names[most], columns.effects[most], columns.changes[most]

    labels, adjusted = later.index[starts].to_flat_index().rename("window"), holm(overall)
    table = pd.DataFrame(leading, labels, ["column", "effect", "change"])
    table.insert(0, "rows", sizes)
    table.insert(1, "p_value", adjusted)
    return WindowComparison(
        float(np.nanmin(adjusted)),
        table,
        pd.DataFrame(effects, labels, stacked.names),
        pd.DataFrame(np.maximum(p_values, adjusted[:, None]), labels, stacked.names),
        n_reference,
        bad,
        ignored,
    )
