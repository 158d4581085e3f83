"""Rows from a live stream, each as soon as its line has arrived.

The header and the first row are described as the top of a file is. Only the choice of columns is
the stream's own, since a model says which it needs.
"""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tailwise.data.blocks import Array
from tailwise.io.cells import (
    CLOCK,
    DATE,
    decimal_mark,
    is_number,
    is_value,
    not_a_number,
    to_number,
)
from tailwise.io.clock import Clock
from tailwise.io.dialect import Dialect
from tailwise.io.grid import Grid
from tailwise.io.header import distinct_names
from tailwise.io.long import TAG
from tailwise.io.options import TableOptions, is_fill
from tailwise.io.roles import find_column, listed, match_column
from tailwise.io.text import MAX_LINE, TOO_LONG, find_encoding
from tailwise.io.times import Time, find_time, is_time_name

_LONG = (
    "Live rows cannot be in long format, since a time step is not known to be complete until later "
    "ones arrive. Send a column for each tag."
)


class Row(NamedTuple):
    """A line of data: its time as written, if any, and its cells in the order asked for.

    `words` stood in the place of numbers, which are now NaN. `date` is set if dates were asked for
    and the time is one; or else `undated` says why not.
    """

    line_number: int
    time: str | None
    values: Array
    texts: tuple[str | None, ...] = ()
    words: tuple[str, ...] = ()
    date: pd.Timestamp | None = None
    undated: str | None = None


class Malformed(NamedTuple):
    """A line that could not be read."""

    line_number: int
    reason: str


def read_rows(
    stream: Any,
    names: Sequence[Any],
    options: TableOptions | None = None,
    text: Sequence[Any] = (),
    dated: bool = False,
) -> Iterator[Row | Malformed]:
    r"""Read the columns `names` from a binary stream, never waiting beyond the current line.

    A header is optional and may be repeated. Without one, the numbers on a line are taken in order.
    Those of `names` that are also in `text` are kept as written, apart from the values.

    Examples
    --------
    >>> good, bad = read_rows(io.BytesIO(b"b;a\n1,5;2\n3\n"), ["a", "b"])
    >>> good.values, bad
    (array([2. , 1.5]), Malformed(line_number=3, reason='Expected 2 cells and found 1.'))
    """
    options = options or TableOptions()
    if options.long:
        raise ValueError(_LONG)
    wanted = _Wanted({str(name): name in text for name in names}, options, dated)
    header: str | None = None
    table: _Table | None = None
    for number, line in enumerate(_lines(stream, options.encoding), 1):
        try:
            if line is None:
                raise ValueError(TOO_LONG)
            if number <= options.skip_rows or not line.strip(' \t,;|"'):
                continue
            if table and (row := table.clean_row(number, line)):
                yield row
            elif wanted.is_header(line, header, is_first=not (table or header)):
                header, table = line, None
                wanted.require_in(line)
            elif not line.startswith("#") or (table and table.could_hold(line)):
                current = table or _Table(header, line, wanted)
                row = current.row(number, line)
                if row.words and not (table or header or row.time):
                    raise ValueError(f"It has {row.words[0]!r} in the place of a number.")
                table = current
                yield row
        except (ValueError, csv.Error) as error:
            yield Malformed(number, str(error))


def _lines(stream: Any, encoding: str | None) -> Iterator[str | None]:
    """None stands for a line that is too long, which is never held whole."""
    buffered = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
    encoding = encoding or find_encoding(b"".join(buffered.peek(1).partition(b"\n")[:2]))
    file = io.TextIOWrapper(buffered, encoding or "utf_8", errors="replace")
    try:
        while line := file.readline(MAX_LINE + 1):
            yield line.rstrip("\n").lstrip("\ufeff") if len(line) <= MAX_LINE else None
            while len(line) > MAX_LINE and not line.endswith("\n"):
                line = file.readline(MAX_LINE + 1)
    finally:
        if not file.closed:  # the stream stays the caller's to close
            file.detach()
            if buffered is not stream:
                buffered.detach()


class _Wanted(NamedTuple):
    """The model's columns, and whether each is text."""

    names: dict[str, bool]
    options: TableOptions
    dated: bool

    def is_header(self, line: str, header: str | None, is_first: bool) -> bool:
        """Whether the line names any of the columns, or a column of tags."""
        if self.options.header is False or line == header:
            return line == header
        cells = self._cells(line)
        found = [name for name in self.names if match_column(name, cells)]
        if all(map(is_number, self.names)):  # a row of data may happen to hold such names
            return is_first and len(found) == len(self.names) and not self.are_positions(len(cells))
        if line.startswith("#"):
            return len(found) == len(self.names)
        has_date = any(map(DATE.fullmatch, cells))
        if has_date and any(not is_number(name) for name in found):
            raise ValueError(_LONG)
        return not all(map(is_number, found)) or (
            is_first and any(map(TAG.fullmatch, cells)) and not any(map(is_value, cells))
        )

    def require_in(self, header: str) -> None:
        """Refuse a header that lacks some of the columns."""
        cells = self._cells(header)
        if lacking := [name for name in self.names if not match_column(name, cells)]:
            is_long = len(lacking) == len(self.names) and any(map(TAG.fullmatch, cells))
            raise ValueError(_LONG if is_long else f"The header lacks {listed(lacking)}.")

    def are_positions(self, width: int) -> bool:
        """Whether the names are those given to the columns of a file without a header."""
        return all(name.isdecimal() and 0 < int(name) <= width for name in self.names)

    def in_order(self, cells: dict[str, str]) -> list[str]:
        """Their places in a line under no header."""
        options = self.options
        aside = {*options.ignore, *options.time, options.labels}
        free = [
            n
            for n, c in cells.items()
            if n not in aside and not DATE.fullmatch(c) and not CLOCK.fullmatch(c)
        ]
        numeric = [
            n for n in free if is_number(cells[n]) or cells[n].lower() in options.missing_words
        ]
        for choice in (free, numeric):
            while len(choice) > len(self.names) and not cells[choice[-1]]:
                choice.pop()
            if len(choice) == len(self.names):
                return choice
        if len(numeric) > len(self.names) and self.are_positions(len(cells)):
            return list(self.names)
        raise ValueError(
            f"It has {len(numeric)} numbers, and the model has {len(self.names)} columns. "
            "Send a header line first, or leave columns out by number with --ignore."
        )

    def _cells(self, line: str) -> list[str]:
        bare = line.removeprefix("# ")
        return distinct_names(Dialect.of([bare], self.options).split(bare))


class _Table:
    """What the header, if any, and the first row say about the rows that follow."""

    def __init__(self, header: str | None, line: str, wanted: _Wanted) -> None:
        self._options = options = replace(wanted.options, header=header is not None, skip_rows=0)
        head = [line] if header is None else [header.removeprefix("# "), line]
        self._dialect = Dialect.of(head, options)
        grid = Grid(list(self._dialect.rows(head, 1)), options, "Line")
        cells = dict(zip(grid.names, grid.sample[0], strict=True))
        if header is None:
            names = wanted.in_order(cells)
        else:
            wanted.require_in(header)
            if "rownames" in cells and "rownames" not in header:
                raise ValueError("It has one cell more than the header.")
            names = [find_column(name, grid.names, "the model") for name in wanted.names]
        while header and grid.names[-1].startswith("Unnamed: ") and not cells[grid.names[-1]]:
            grid.names.pop()  # rows may or may not end in a delimiter
        places = {name: place for place, name in enumerate(grid.names)}
        chosen = list(zip(wanted.names.items(), names, strict=True))
        self._numeric = {own: places[name] for (own, is_text), name in chosen if not is_text}
        self._text = [places[name] for (_, is_text), name in chosen if is_text]
        self._time = _time_of({n: c for n, c in cells.items() if n not in names}, options)
        self._time_places = [places[name] for name in self._time]
        self._width, self._mark, self._is_dated = len(places), options.decimal, wanted.dated
        self._clock: Clock | None = None

    def could_hold(self, line: str) -> bool:
        """Whether a line that begins with # is a row, such as one that begins with #N/A."""
        return not line.startswith("# ") and len(self._dialect.split(line)) == self._width

    def clean_row(self, number: int, line: str) -> Row | None:
        """The row, if it is surely one: every cell is a number or a missing value."""
        with suppress(ValueError):
            if line[0] != "#" and not (row := self.row(number, line)).words:
                return row
        return None

    def row(self, number: int, line: str) -> Row:
        """The row, with a gap for each word that stands in the place of a number."""
        cells = self._dialect.split(line)
        if len(cells) < self._width or "".join(cells[self._width :]).strip():
            raise ValueError(f"Expected {self._width} cells and found {len(cells)}.")
        plain = [cells[place] for place in self._numeric.values()]
        with suppress(ValueError):  # most rows need only Python's float
            if self._mark != "," and math.isfinite(sum(values := list(map(float, plain)))):
                self._mark = self._mark or ("." if "." in "".join(plain) else None)
                return self._finished(number, cells, values)
        cells = [cell.strip() for cell in cells]
        chosen = {name: cells[place] for name, place in self._numeric.items()}
        mark, values, words = self._mark or decimal_mark(chosen.values()), [], []
        for name, cell in chosen.items():
            value = (
                math.nan if cell.lower() in self._options.missing_words else to_number(cell, mark)
            )
            if value is None and (is_number(cell) or not any(map(is_value, cells))):
                raise ValueError(not_a_number(cell, name))
            if value is not None and math.isinf(value):
                raise ValueError(f"The value in column {name!r} is infinite.")
            values.append(math.nan if value is None else value)
            words += [cell[:40]] * (value is None)
        self._mark = mark
        return self._finished(number, cells, values, tuple(words))

    def _finished(
        self, number: int, cells: list[str], values: list[float], words: tuple[str, ...] = ()
    ) -> Row:
        numbers = np.array(values)
        if self._options.fill_values:
            numbers[is_fill(numbers, self._options.fill_values)] = np.nan
        texts = tuple([cells[place].strip() or None for place in self._text])
        parts = [cells[place].strip() for place in self._time_places]
        row = Row(number, " ".join(parts) or None, numbers, texts, words)
        if not (self._is_dated and row.time):
            return row
        try:
            return row._replace(date=self._date(parts))
        except ValueError as error:
            return row._replace(undated=str(error))

    def _date(self, parts: list[str]) -> pd.Timestamp:
        """The first time that leaves nothing open settles how all later ones are read."""
        columns = {n: pa.chunked_array([[part]]) for n, part in zip(self._time, parts, strict=True)}
        cells = {name: column.to_pylist() for name, column in columns.items()}
        clock = self._clock or Clock(
            self._time, cells, lambda n: [columns[n]], self._options, self._mark
        )
        date = clock.read(list(columns.values()))[0]
        if not isinstance(date, pd.Timestamp):
            raise ValueError(f"Cannot read {' '.join(parts)[:40]!r} as a date. See --time-format.")
        self._clock = None if clock.zone else clock  # the next row may be in summer time
        return date


def _time_of(cells: dict[str, str], options: TableOptions) -> Time:
    """One row cannot show that numbers are in order, so there a name must do."""
    columns = {name: [cell] for name, cell in cells.items()}
    values = {name: to_number(cell, decimal_mark([cell])) for name, cell in cells.items()}
    numbers = {name: np.array([value]) for name, value in values.items() if value is not None}
    chosen = [name for given in options.time if (name := match_column(given, list(cells)))]
    likely = [name for name, cell in cells.items() if is_time_name(name) or CLOCK.fullmatch(cell)]
    return find_time(columns, numbers, chosen) or find_time(columns, numbers, likely[:1])
