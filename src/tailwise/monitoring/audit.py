"""A look at the reference before it is trusted: bad cells, gaps, stuck and duplicate sensors."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, spread_sample
from tailwise.data.checks import require_rows
from tailwise.data.gaps import check_magnitudes, count_missing
from tailwise.data.layout import Table, flatten
from tailwise.data.limits import gather
from tailwise.monitoring.checks.base import SPARSE
from tailwise.monitoring.stream import split_groups
from tailwise.stats import cleaning
from tailwise.stats.cleaning import BadCells
from tailwise.stats.scale import medians

_LEAST_ROWS = 20


class Finding(NamedTuple):
    """A row of a chart's `audit_`."""

    column: Any
    finding: str
    action: str


def read_reference(X: Any, given: Any = (), by: Any = None) -> Table:
    """The numeric, given and group columns of `X`. Other text is passed over."""
    table = flatten(X, vector=True, given=given, by=by, categories=True)
    layout = table.layout
    if layout.n_columns == 0:
        raise ValueError("The reference has no numeric column to watch.")
    inputs = tuple(name for name in layout.inputs if name not in layout.categories)
    layout = replace(layout, categories=(), inputs=inputs if layout.given or by is not None else ())
    return replace(table, layout=layout, categories={})


def cleaned(table: Table, kinds: Collection[str] = cleaning.ALL) -> tuple[Table, list[BadCells]]:
    """A copy of the rows, group by group and in time order, with bad cells as gaps."""
    table = table.with_values(np.asarray(gather(table.values, "A chart's reference"), float))
    count_missing(table)  # refuses an infinite value
    table = table.in_time_order()
    if table.groups is not None:
        table = table.take(np.concatenate(list(split_groups(table).values())))
    table, bad_cells = cleaning.set_aside(table, kinds=kinds)
    check_magnitudes(table)
    if numbers := {name: cells for name, cells in table.given.items() if cells.dtype != object}:
        given = flatten(pd.DataFrame(numbers, table.labels))
        count_missing(given)
        given, fills = cleaning.set_aside(given, kinds=["fill"])
        table = replace(
            table, given=table.given | dict(zip(numbers, given.values.T.copy(), strict=True))
        )
        bad_cells += fills
    return table.with_values(np.array(table.values, order="C")), bad_cells


def audit(table: Table, owner: str) -> tuple[Table, list[Finding]]:
    """The table without the columns that have too few values, and what its columns show."""
    count, names = len(table.values), table.layout.columns().tolist()
    require_rows(count, _LEAST_ROWS, owner)
    missing = np.isnan(table.values)
    count -= int(np.sum(empty := missing.all(axis=1)))
    gaps = missing[~empty].sum(axis=0)
    watched = gaps <= SPARSE * count
    for column in np.flatnonzero(~watched)[gaps[~watched].argsort()]:
        # A sparse column is watched if enough rows have it together with the rest.
        shared = ~missing[:, watched].any(axis=1) & ~missing[:, column]
        watched[column] = shared.sum() >= _LEAST_ROWS + 3 * watched.sum()
    if not (count and watched.any()):
        raise ValueError("Every column of the reference is mostly gaps. Choose another reference.")
    require_rows(count, _LEAST_ROWS // 2, owner, "The others hold no values.")
    findings = [
        Finding(
            name, f"gaps in {n:,} of {count:,} rows", "not learned from" if used else "left out"
        )
        for name, n, used in zip(names, gaps.tolist(), watched, strict=True)
        if n
    ]
    table = table.keep_columns(watched)
    names = [name for name, used in zip(names, watched, strict=True) if used]
    stuck = np.fmin.reduce(table.values) == np.fmax.reduce(table.values)
    for name, is_stuck, twin in zip(names, stuck, _twins(table.values), strict=True):
        if is_stuck:
            findings.append(Finding(name, "stuck at one value", "any move is abnormal"))
        if twin >= 0:
            action = "an alarm is raised if the two stop agreeing"
            findings.append(Finding(name, f"duplicate of {names[twin]}", action))
    return table, findings


def _twins(rows: Array) -> Array:
    """For each column, an earlier one that says the same, or -1."""
    sample = spread_sample(rows, 2000)
    centred = np.nan_to_num(sample - medians(sample))
    centred -= centred.mean(axis=0)
    units = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    # Twins have the same sketch up to its sign, so no pair of columns need be compared.
    sketches = np.abs(np.random.default_rng(0).standard_normal((4, len(units))) @ units).round(5)
    _, firsts, groups = np.unique(sketches.T, axis=0, return_index=True, return_inverse=True)
    twins = firsts[groups.ravel()]
    return np.where((twins < np.arange(len(twins))) & units.any(axis=0), twins, -1)
