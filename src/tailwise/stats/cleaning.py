"""Setting aside the bad cells of a reference: fill values, outages and wild cells."""

import functools
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from tailwise.data.blocks import Array, Rows, is_lazy
from tailwise.data.layout import Table
from tailwise.stats import suspects
from tailwise.stats.triage import triage

ALL = ("fill", "outage", "wild")
WITHOUT_WILD = ("fill", "outage")  # for directions, where a long row is as good as a short one
_MIN_ROWS = 10  # fewer cells say nothing of a column's tail or runs
_BATCH_CELLS = 2**24  # suspect columns are read this many cells at a time
_ROWS_A_COLUMN = 10  # with these, false findings in 1% of columns cost one row in a thousand
_SHARED_RATIO = 30  # where units are shared, a wild cell lies this many of the widest spreads out


class BadCells(NamedTuple):
    """Cells of one column that were set aside as gaps.

    Attributes
    ----------
    column : label
    kind : {"fill", "outage", "wild"}
        A code for a missing reading, a run of one value, or a value far from all others.
    n_cells : int
    value : float
        The value in the first of the cells.
    first_row : label

    Examples
    --------
    >>> BadCells("flow", "fill", 3, -999.0, 17).describe()
    "Set aside 3 cells of column 'flow' as a fill value: -999, first at row 17."
    """

    column: Any
    kind: str
    n_cells: int
    value: float
    first_row: Any

    def describe(self) -> str:
        """Say what was set aside.

        Returns
        -------
        str
            One sentence.
        """
        cells = "1 cell" if self.n_cells == 1 else f"{self.n_cells:,} cells"
        reason = {
            "fill": "as a fill value:",
            "outage": "as an outage: stuck at",
            "wild": "as far from all others:",
        }[self.kind]
        where = f"{'at' if self.n_cells == 1 else 'first at'} row {self.first_row}"
        return f"Set aside {cells} of column {self.column!r} {reason} {self.value:.6g}, {where}."


class _Found(NamedTuple):
    column: int
    kind: str
    rows: Array
    value: float


def set_aside(
    table: Table, *, kinds: Collection[str] = ALL, same_units: bool = False, start: int = 0
) -> tuple[Table, list[BadCells]]:
    """The table with its bad cells of these `kinds` as NaN, and what they were.

    Rows are in time order if they have one. A table without bad cells is returned as it is, and
    so is a sparse one. One pass picks the suspect columns, and only those are read again.
    With `same_units`, a wild cell must be far out for every column, not only for its own.
    Rows before `start` are evidence only, and are left as they are.
    """
    rows = table.values
    if issparse(rows) or 0 in rows.shape:
        return table, []
    with np.errstate(over="ignore", invalid="ignore"):
        found = list(_search(rows, kinds, same_units, start))
    if not found:
        return table, []
    labels = table.layout.in_use().tolist()
    findings = [
        BadCells(labels[column], kind, len(at), value, table.index[at[:1]].tolist()[0])
        for column, kind, at, value in found
    ]
    return table.with_values(_blank(rows, found)), findings


def _search(rows: Rows, kinds: Collection[str], same_units: bool, start: int) -> Iterator[_Found]:
    suspect = _suspect_columns(rows, kinds, same_units)
    # Each false finding costs a row, so wide tables call for more evidence in each column.
    caution = max(_ROWS_A_COLUMN * rows.shape[1] / rows.shape[0], 1)
    frozen = np.zeros(rows.shape[0], bool)
    if rows.shape[1] > 1 and suspect["outage"].all():
        frozen = suspects.outage_cells(_row_keys(rows), caution)
    finders = suspects.fill_cells, suspects.outage_cells, suspects.wild_cells
    for position, column in _columns(rows, np.flatnonzero(np.any([*suspect.values()], axis=0))):
        known = np.flatnonzero(np.isfinite(column))
        for kind, find in zip(ALL, finders, strict=True):
            if not suspect[kind][position] or len(known) < (2 if kind == "fill" else _MIN_ROWS):
                continue
            bad = find(column[known], caution) | (frozen[known] if kind == "outage" else False)
            cells, known = known[bad & (known >= start)], known[~bad]
            if len(cells):
                yield _Found(position, kind, cells, float(column[cells[0]]))


def _suspect_columns(rows: Rows, kinds: Collection[str], same_units: bool) -> dict[str, Array]:
    """For each kind, the columns that may hold it."""
    ends, reaches, spreads, far, rests = triage(rows)
    varies = ends[0] < ends[1]
    if same_units:
        far &= reaches / _SHARED_RATIO > np.fmax.reduce(spreads)
    suspect = {
        "fill": varies & (far | suspects.has_fill_digits(ends).any(axis=0)),
        "outage": rests,
        "wild": varies & far,
    }
    return {kind: columns & (kind in kinds) for kind, columns in suspect.items()}


def _columns(rows: Rows, positions: Array) -> Iterator[tuple[int, Array]]:
    """Each of these columns in memory, a few at a time."""
    size = max(_BATCH_CELLS // rows.shape[0], 1)
    for start in range(0, len(positions), size):
        batch = positions[start : start + size]
        columns = np.asarray(rows[:, batch], float, order="F").T
        yield from zip(batch.tolist(), columns, strict=True)


def _row_keys(rows: Rows) -> Array:
    """One number a row, equal for equal rows. A logger that hangs freezes every column at once."""
    keys = np.zeros(rows.shape[0], np.uint64)
    for _, column in _columns(rows, np.arange(rows.shape[1])):
        keys = (keys ^ (keys >> 29) ^ column.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return keys


def _blank(rows: Rows, found: list[_Found]) -> Rows:
    at = np.concatenate([cells.rows for cells in found])
    columns = np.repeat([cells.column for cells in found], [len(cells.rows) for cells in found])
    if is_lazy(rows):
        return rows.map_blocks(functools.partial(_blank_block, at, columns), dtype=rows.dtype)
    rows = rows.copy(order="K")
    rows[at, columns] = np.nan
    return rows


def _blank_block(at: Array, columns: Array, block: Array, block_info: Any = None) -> Array:
    (top, bottom), (left, right) = block_info[0]["array-location"]
    inside = (top <= at) & (at < bottom) & (left <= columns) & (columns < right)
    block = block.copy()
    block[at[inside] - top, columns[inside] - left] = np.nan
    return block
