"""Setting aside the bad cells of a reference: fill values, outages and wild cells."""

import functools
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from tailwise.data.blocks import Array, Rows, is_lazy, reduce_blocks
from tailwise.data.layout import Table
from tailwise.stats import suspects

ALL = ("fill", "outage", "wild")
_FINDERS = {
    "fill": suspects.fill_cells,
    "outage": suspects.outage_cells,
    "wild": suspects.wild_cells,
}
_MIN_ROWS = 10  # fewer cells say nothing of what a column can account for
_PROBES = 2048  # places at which a long table is sampled; a run between two of them weighs nothing
_BATCH_CELLS = 2**24  # suspect columns are read this many cells at a time
_WIDE_ROW = 2048  # NumPy reduces rows of this many cells at the speed of memory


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


def set_aside(table: Table, *, kinds: Collection[str] = ALL) -> tuple[Table, list[BadCells]]:
    """The table with its bad cells of these `kinds` as NaN, and what they were.

    Rows are in time order if they have one. A table without bad cells is returned as it is, and
    so is a sparse one. One pass picks the suspect columns, and only those are read again.
    """
    rows = table.values
    if issparse(rows) or rows.shape[0] < _MIN_ROWS:
        return table, []
    with np.errstate(over="ignore", invalid="ignore"):
        found = list(_search(rows, kinds))
    if not found:
        return table, []
    labels = table.layout.columns()
    labels = (labels if table.layout.mask is None else labels[table.layout.mask]).tolist()
    findings = [
        BadCells(labels[column], kind, len(at), value, table.index[at[:1]].tolist()[0])
        for column, kind, at, value in found
    ]
    return table.with_values(_blank(rows, found)), findings


def _search(rows: Rows, kinds: Collection[str]) -> Iterator[_Found]:
    far, resting = _suspect_columns(rows, kinds)
    frozen = np.zeros(rows.shape[0], bool)
    if len(resting) > 1 and resting.all():
        frozen = suspects.outage_cells(_row_keys(rows))
    for position, column in _columns(rows, np.flatnonzero(far | resting)):
        known = np.flatnonzero(np.isfinite(column))
        for kind, find in _FINDERS.items():
            if kind not in kinds or len(known) < _MIN_ROWS:
                continue
            if kind == "outage":
                bad = find(column[known]) | frozen[known]
            elif far[position]:
                bad = find(column[known])
            else:
                continue
            if bad.any():
                yield _Found(position, kind, known[bad], float(column[known[bad][0]]))
                known = known[~bad]


def _suspect_columns(rows: Rows, kinds: Collection[str]) -> tuple[Array, Array]:
    """Which columns may hold a far value, and which a run of one value."""
    # Four equal cells in a row, looked for at every third row, meet every run of MIN_RUN.
    step, stop = max(suspects.MIN_RUN - 3, rows.shape[0] // _PROBES), rows.shape[0] - 3
    probes = [rows[shift : stop + shift : step] for shift in range(4 if "outage" in kinds else 1)]
    if is_lazy(rows):
        probes = np.asarray(np.stack(probes))
    resting = np.zeros(rows.shape[1], bool)
    if "outage" in kinds:
        resting = np.all([probe == probes[0] for probe in probes[1:]], axis=0).any(axis=0)
    ordered = np.sort(probes[0], axis=0)  # gaps go last
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=0) - 1, 0)
    low, centre, high = (ordered[last * tenths // 10, np.arange(len(last))] for tenths in (1, 5, 9))
    ends = reduce_blocks(_ends, _merge_ends, rows)
    ratio = suspects.WILD_RATIO if "wild" in kinds else suspects.ABSURD_RATIO
    near = np.abs(ends - centre).max(axis=0) / ratio <= (high - low) / 2
    return (~near | suspects.has_fill_digits(ends).any(axis=0)) & (ends[0] < ends[1]), resting


def _ends(block: Array) -> Array:
    """The lowest and the highest value of each column, passing over gaps."""
    width = block.shape[1]
    fold = max(_WIDE_ROW // width, 1) if block.flags.c_contiguous else 1
    whole = len(block) - len(block) % fold
    wide = block[:whole].reshape(-1, fold * width)
    return np.array(
        [
            end.reduce(np.r_[end.reduce(wide, initial=np.nan).reshape(-1, width), block[whole:]])
            for end in (np.fmin, np.fmax)
        ]
    )


def _merge_ends(a: Array, b: Array) -> Array:
    return np.array([np.fmin(a[0], b[0]), np.fmax(a[1], b[1])])


def _columns(rows: Rows, positions: Array) -> Iterator[tuple[int, Array]]:
    """Each of these columns in memory, a few at a time."""
    size = max(_BATCH_CELLS // rows.shape[0], 1)
    for start in range(0, len(positions), size):
        batch = positions[start : start + size]
        columns = np.ascontiguousarray(np.asarray(rows[:, batch]).T, float)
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
