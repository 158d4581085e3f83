"""Rows of text cells as a table, whether they came from lines or from a sheet."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from tailwise.data.blocks import Array
from tailwise.io.cells import MONTHS, spelled
from tailwise.io.header import Cells, distinct_names, find_header, is_comment
from tailwise.io.options import TableOptions

Numbered = tuple[int, Cells]

EMPTY_ROWS = "Skipped the empty rows."
SUMMARY = re.compile(r"((grand )?totals?|sum|summe|mean|average):?", re.I)
MAX_TOTALS = 3
MAX_EMPTY_ROWS = 1_100_000  # a spreadsheet may write all of its 1,048,576 rows
TOO_EMPTY = f"It has more than the limit of {MAX_EMPTY_ROWS:,} empty rows. Remove them."
_SAMPLE_CELLS, _MIN_SAMPLE_ROWS = 10_000, 40
_STORED_SAMPLE_CELLS = 2000  # typed columns have no header or decimal mark to be worked out


class Batch(NamedTuple):
    """Consecutive rows, and the place of each in the file."""

    table: pa.Table
    places: Array


class Source(Protocol):
    """A table in some format, before its columns are understood."""

    names: list[str]
    sample: list[Cells]  # the first rows
    n_rows: int  # may be an estimate
    most_rows: int  # to make room for
    notes: dict[str, None]  # an ordered set, as the file may be read twice
    place: str  # what `Batch.places` count
    keys: Sequence[str]  # columns that the format itself sets apart from the measurements
    index: Sequence[str]  # those of them that label the rows

    def batches(self, wanted: Collection[str], plain: dict[str, str]) -> Iterator[Batch]:
        """The wanted columns, as text or as stored.

        `plain` gives the decimal mark of those that may be parsed as numbers on the way.
        """


class Stored:
    """A table of numbers in memory, of which the first column is the time."""

    place = "Time step"

    def __init__(self, table: pa.Table, notes: list[str]) -> None:
        self.names = distinct_names(table.column_names)
        self._table = table.rename_columns(self.names)
        self.n_rows = self.most_rows = len(table)
        self.sample = first_rows(table.slice(0, sample_size(len(self.names))))
        self.notes = dict.fromkeys(notes)
        self.keys: Sequence[str] = ()
        self.index: Sequence[str] = ()

    def batches(self, wanted: Collection[str], plain: dict[str, str]) -> Iterator[Batch]:
        """The wanted columns."""
        yield Batch(self._table.select(list(wanted)), 1 + np.arange(self.n_rows))


class Grid:
    """A table whose rows are all in memory, as text."""

    keys: Sequence[str] = ()
    index: Sequence[str] = ()

    def __init__(self, rows: list[Numbered], options: TableOptions, place: str) -> None:
        self.place = place
        self.notes: dict[str, None] = {}
        self._options = options
        top = sample_of(row for row in rows if row[0] > options.skip_rows)
        if not top:
            raise ValueError("It is empty.")
        self.names, position, start = find_header([cells for _, cells in top], options)
        self._header = None if position is None else top[position][1]
        skipped = [row for i, row in enumerate(top[:start]) if i != position]
        if skipped:
            self._note_skipped(skipped[0], "above the data", len(skipped) - 1)
        if position is None:
            self.notes["There is no header, so the columns are numbered from 1."] = None
        self.sample = [cells for _, cells in self.checked(self.without_totals(top[start:]))]
        if not self.sample:
            raise ValueError("It has no rows of data.")
        self._first_line = top[start - 1][0] + 1 if start - 1 == position else top[start][0]
        self._rows = [row for row in rows if row[0] >= self._first_line]
        self.n_rows = self.most_rows = len(self._rows)

    def batches(self, wanted: Collection[str], plain: dict[str, str]) -> Iterator[Batch]:
        """The wanted columns, as text."""
        yield self.batch(self.without_totals(self._rows, note=True), wanted)

    def batch(self, rows: Iterable[Numbered], wanted: Collection[str]) -> Batch:
        """The wanted columns of these rows."""
        rows = list(self.checked(rows))
        columns = {
            name: pa.array([cells[j] for _, cells in rows], pa.string())
            for j, name in enumerate(self.names)
            if name in wanted
        }
        return Batch(pa.table(columns), np.array([number for number, _ in rows], int))

    def checked(self, rows: Iterable[Numbered]) -> Iterator[Numbered]:
        """The rows of data. One with too few or too many cells is refused."""
        width = len(self.names)
        for number, cells in rows:
            if self._is_empty(cells):
                self.notes[EMPTY_ROWS] = None
            elif is_comment(cells, width):
                self.notes["Skipped the comments, which begin with #."] = None
            elif cells == self._header:
                self.notes["Skipped repeats of the header."] = None
            elif len(cells) < width or any(cells[width:]):
                raise ValueError(
                    f"{self.place} {number:,} has {len(cells)} cell{'s' * (len(cells) > 1)}, but "
                    f"the table has {width} column{'s' * (width > 1)}. Correct or remove it, "
                    "or see --skip-rows, --delimiter and --decimal."
                )
            else:
                yield number, cells[:width]

    def without_totals(self, rows: list[Numbered], note: bool = False) -> list[Numbered]:
        """The last rows of the table, less the totals that a spreadsheet has below them."""
        used = [i for i, (_, cells) in enumerate(rows) if not self._is_empty(cells)]
        totals: list[Numbered] = []
        while used and SUMMARY.fullmatch(next(filter(None, rows[used[-1]][1]), "")):
            totals.append(rows[used.pop()])
        if len(totals) > MAX_TOTALS:  # such words are this table's data
            return rows
        if note and totals:
            self._note_skipped(totals[-1], "below the data", len(totals) - 1)
        return rows[: used[-1] + 1] if used else []

    def _is_empty(self, cells: Cells) -> bool:
        """In a table of one column, a quoted empty cell is a missing value."""
        return not any(cells) and (not cells or len(self.names) > 1)

    def _note_skipped(self, row: Numbered, where: str, more: int) -> None:
        text = " ".join(filter(None, row[1]))[:40]
        others = f" and {more} more" * (more > 0)
        self.notes[f"Skipped {self.place.lower()} {row[0]:,} ({text!r}){others} {where}."] = None

    def unstack_months(self) -> None:
        """Turn a table with a row a year and a column a month into one monthly series."""
        if not self.is_year_by_month():
            return
        self._rows = [
            (number, [f"{cells[0]}-{month:02}-01", cells[month]])
            for number, cells in self.checked(self._rows)
            for month in range(1, 13)
        ]
        self.names = ["time", "value"]
        self.n_rows = self.most_rows = len(self._rows)
        self.sample = [cells for _, cells in self._rows]
        self.notes = {note: None for note in self.notes if note.startswith("Skipped")}
        self.notes["Read the years by months as one monthly series, 'value'."] = None

    def is_year_by_month(self) -> bool:
        """Whether the columns are a year and its twelve months, and none was asked for."""
        options, years = self._options, [cells[0] for cells in self.sample]
        if (
            options.time
            or options.ignore
            or options.labels
            or options.long
            or set(options.columns or ()) - {"value"}
        ):
            return False
        months = [name[:3].lower() for name in self.names[1:13]] == MONTHS
        if not months and (self._header or len(self.names) != 13):
            return False
        first = int(years[0]) if re.fullmatch(r"(1[5-9]|20)\d\d", years[0]) else None
        return first is not None and years == [str(first + i) for i in range(max(len(years), 3))]


def filled(rows: Iterable[Numbered]) -> Iterator[Numbered]:
    """The rows that hold anything."""
    n_empty = 0
    for row in rows:
        if any(row[1]):
            yield row
        elif (n_empty := n_empty + 1) > MAX_EMPTY_ROWS:
            raise ValueError(TOO_EMPTY)


def sample_of(rows: Iterable[Numbered]) -> list[Numbered]:
    """Enough of the first rows to tell what each column holds."""
    sample, n_cells = [], 0
    for row in filled(rows):
        sample.append(row)
        n_cells += len(row[1])
        if n_cells > _SAMPLE_CELLS and len(sample) >= _MIN_SAMPLE_ROWS:
            break
    return sample


def sample_size(width: int) -> int:
    """The number of stored rows in a sample."""
    return max(_MIN_SAMPLE_ROWS, _STORED_SAMPLE_CELLS // width)


def first_rows(table: pa.Table) -> list[Cells]:
    """Stored rows as a sample of text."""
    columns = [map(spelled, column.to_pylist()) for column in table.columns]
    return list(map(list, zip(*columns, strict=True)))


def transposed(rows: list[Numbered], options: TableOptions) -> list[Numbered]:
    """Columns as rows, numbered so that none is skipped again."""
    rows = [row for row in rows if row[0] > options.skip_rows and any(row[1])]
    for number, cells in rows:
        if len(cells) != len(rows[0][1]):
            raise ValueError(
                f"Row {number:,} has {len(cells)} cells and the first has {len(rows[0][1])}, so "
                "--transpose cannot apply. Leave titles out with --skip-rows."
            )
    columns = zip(*(cells for _, cells in rows), strict=True)
    return list(enumerate(map(list, columns), options.skip_rows + 1))
