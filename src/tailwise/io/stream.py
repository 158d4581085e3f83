"""Rows from a live stream, each as soon as its line has arrived."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.io.cells import CLOCK, DATE, decimal_mark, is_number, not_a_number, to_number
from tailwise.io.dialect import Dialect, find_encoding
from tailwise.io.header import distinct_names
from tailwise.io.options import TableOptions, is_fill
from tailwise.io.roles import listed, match_column
from tailwise.io.times import is_time_name


class Row(NamedTuple):
    """A line of data: its time as written, if any, and its cells in the order asked for."""

    line_number: int
    time: str | None
    values: Array
    texts: tuple[str | None, ...] = ()


class Malformed(NamedTuple):
    """A line that could not be read."""

    line_number: int
    reason: str


def read_rows(
    stream: Any, names: Sequence[Any], options: TableOptions | None = None, text: Sequence[Any] = ()
) -> Iterator[Row | Malformed]:
    r"""Read the columns `names` from a binary stream, never waiting beyond the current line.

    A header is optional and may be repeated. Without one, the numbers on a line are taken in order.
    Those of `names` that are also in `text` are kept as written, apart from the values.

    Examples
    --------
    >>> for row in read_rows(io.BytesIO(b"b;a\n1,5;2\n3\n"), ["a", "b"]):
    ...     print(row)
    Row(line_number=2, time=None, values=array([2. , 1.5]), texts=())
    Malformed(line_number=3, reason='Expected 2 cells and found 1.')
    """
    options = options or TableOptions()
    parser = _Parser([str(name) for name in names], [name in text for name in names], options)
    buffered = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
    first_line = b"".join(buffered.peek(1).partition(b"\n")[:2])
    lines = io.TextIOWrapper(buffered, find_encoding(first_line) or "utf_8", errors="replace")
    try:
        for number, line in enumerate(lines, 1):
            try:
                if number > options.skip_rows and (row := parser.parse(line.rstrip("\n"))):
                    yield Row(number, *row)
            except (ValueError, csv.Error) as error:
                yield Malformed(number, str(error))
    finally:
        if not lines.closed:  # the stream stays the caller's to close
            lines.detach()
            if buffered is not stream:
                buffered.detach()


_Cells = tuple[str | None, Array, tuple[str | None, ...]]  # a row, less its line number


class _Layout(NamedTuple):
    dialect: Dialect
    width: int
    positions: list[int]
    time: list[int]


class _Parser:
    """Learns the layout from the header or the first good line, and then holds lines to it."""

    def __init__(self, names: list[str], is_text: list[bool], options: TableOptions) -> None:
        self._names, self._options = names, options
        self._text = [place for place, flag in enumerate(is_text) if flag]
        self._numeric = [place for place, flag in enumerate(is_text) if not flag]
        self._layout: _Layout | None = None
        self._header: list[str] | None = None
        self._mark = options.decimal
        self._fresh = True  # no row has been read under this layout

    def parse(self, line: str) -> _Cells | None:
        """The line's time, values and texts, or None if it is a header, a comment or empty."""
        if self._layout and not self._fresh:
            try:
                return self._row(self._layout, line)
            except ValueError:
                if self._is_not_data(line):
                    return None
                raise
        if self._is_not_data(line):
            return None
        layout = self._layout or self._layout_without_header(line)
        if layout.dialect.gap and len(layout.dialect.split(line)) != layout.width:
            # A header's spaces say little about the spaces in the rows.
            layout = layout._replace(dialect=Dialect.of([line], self._options))
        layout = layout._replace(time=self._time_positions(layout, line))
        row = self._row(layout, line)
        self._layout, self._fresh = layout, False
        return row

    def _row(self, layout: _Layout, line: str) -> _Cells | None:
        cells = layout.dialect.split(line)
        if len(cells) != layout.width and (len(cells) < layout.width or any(cells[layout.width :])):
            raise ValueError(f"Expected {layout.width} cells and found {len(cells)}.")
        chosen = [cells[layout.positions[place]] for place in self._numeric]
        try:
            values = list(map(float, chosen))
            plain = self._mark != "," and math.isfinite(sum(values)) and line[0] != "#"
        except ValueError:
            plain = False
        if not plain:
            if not "".join(cells).strip() or line.startswith("# "):
                return None
            values = self._numbers([cell.strip() for cell in chosen])
        elif self._mark is None and "." in "".join(chosen):
            self._mark = "."
        row = np.array(values)
        if self._options.fill_values:
            row[is_fill(row, self._options.fill_values)] = np.nan
        texts = tuple(cells[layout.positions[place]].strip() or None for place in self._text)
        return " ".join([cells[position].strip() for position in layout.time]) or None, row, texts

    def _numbers(self, cells: list[str]) -> list[float]:
        mark, values = self._mark or decimal_mark(cells), []
        for place, cell in zip(self._numeric, cells, strict=True):
            name, absent = self._names[place], cell.lower() in self._options.missing_words
            value = math.nan if absent else to_number(cell, mark)
            if value is None:
                raise ValueError(not_a_number(cell, name))
            if math.isinf(value):
                raise ValueError(f"The value in column {name!r} is infinite.")
            values.append(value)
        self._mark = mark
        return values

    def _is_not_data(self, line: str) -> bool:
        """Whether the line is empty, a comment or a header. A header sets the layout."""
        if not line.strip(' \t,;|"'):
            return True
        bare = line.lstrip("\ufeff").removeprefix("# ")
        dialect = Dialect.of([bare], self._options)
        header = distinct_names(dialect.split(bare))
        found = [match_column(name, header) for name in self._names]
        if self._options.header is False or self._could_be_values(header):
            return line.startswith("#")
        if all(found):
            positions = [header.index(str(name)) for name in found]
            self._layout = _Layout(dialect, len(header), positions, [])
            self._header, self._fresh = header, True
        elif any(name and not is_number(name) for name in found) and not line.startswith("#"):
            lacking = [name for name, match in zip(self._names, found, strict=True) if not match]
            # The rows under it must not be read by position.
            self._layout, self._header, self._fresh = None, header, True
            raise ValueError(f"The header lacks {listed(lacking)}.")
        return all(found) or line.startswith("#")

    def _could_be_values(self, cells: list[str]) -> bool:
        """Where the names are numbers, a row of data may happen to hold them all."""
        if not all(map(is_number, self._names)) or cells == self._header:
            return False
        return self._layout is not None or self._are_positions(len(cells))

    def _are_positions(self, width: int) -> bool:
        """Whether the names are those given to the columns of a file without a header."""
        return all(name.isdecimal() and 0 < int(name) <= width for name in self._names)

    def _layout_without_header(self, line: str) -> _Layout:
        if self._header:
            raise ValueError("It stands under a header that lacks some of the model's columns.")
        dialect, names = Dialect.of([line], self._options), self._names
        cells = [cell.strip() for cell in dialect.split(line)]
        while len(cells) > len(names) + 1 and not cells[-1]:
            cells.pop()
        options = self._options
        aside = {*options.ignore, options.time, options.labels}
        positions = [
            j
            for j, cell in enumerate(cells)
            if self._may_be_asked(cell) and str(j + 1) not in aside
        ]
        if len(cells) == len(names):
            positions = list(range(len(names)))
        elif len(positions) > len(names) and self._are_positions(len(cells)):
            positions = [int(name) - 1 for name in names]
        if len(positions) != len(names):
            raise ValueError(
                f"It has {len(positions)} numbers, and the model has {len(names)} columns. "
                "Send a header line first, or leave columns out by number with --ignore."
            )
        return _Layout(dialect, len(cells), positions, [])

    def _may_be_asked(self, cell: str) -> bool:
        """Whether a cell under no header may belong to one of the columns asked for."""
        if self._text:
            return not (DATE.fullmatch(cell) or CLOCK.fullmatch(cell))
        return is_number(cell) or cell.lower() in self._options.missing_words

    def _time_positions(self, layout: _Layout, line: str) -> list[int]:
        cells = [cell.strip() for cell in layout.dialect.split(line)][: layout.width]
        header = self._header or [str(j + 1) for j in range(layout.width)]
        if chosen := match_column(self._options.time or "", header):
            return [header.index(chosen)]
        others = [j for j in range(len(cells)) if j not in layout.positions]
        for j in others:
            if DATE.fullmatch(cells[j]):
                return [j, j + 1] if j + 1 in others and CLOCK.fullmatch(cells[j + 1]) else [j]
        return [j for j in others if is_time_name(header[j]) or CLOCK.fullmatch(cells[j])][:1]
