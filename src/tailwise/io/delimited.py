"""Delimited text of any size, a block of lines at a time."""

import io
import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from tailwise.data.threads import results_in_order
from tailwise.io.cells import CLOCK
from tailwise.io.dialect import Dialect
from tailwise.io.grid import (
    EMPTY_ROWS,
    MAX_EMPTY_ROWS,
    MAX_TOTALS,
    SUMMARY,
    TOO_EMPTY,
    Batch,
    Grid,
    Numbered,
    sample_of,
)
from tailwise.io.options import TableOptions
from tailwise.io.text import Text

_BLOCK = 2**22  # bytes parsed at once
_CLOCK_NAME = re.compile(r"tim|h(ou|o|eu)?r|hh|zeit|clock|utc|gmt|start|end|dur|^[ht]$", re.I)
_LINES_A_ROW = 10  # allowed besides the empty rows, for double spacing and cells of several lines
_MAX_PADDING = 32  # spaces before a missing value, beyond which its block is read slowly
_MAX_THREADS = 8  # one reading thread can feed no more


class _Block(NamedTuple):
    data: bytes
    is_end: bool


class Delimited(Grid):
    """A text table of which only the top is in memory.

    Arrow parses a block on each core. A block that it turns down, or whose rows are not its
    lines, goes through `Grid`'s row checks, which mend it or name the line at fault.
    """

    def __init__(self, text: Text, n_bytes: float, options: TableOptions) -> None:
        super().__init__(sample_of(text.rows(options.skip_rows)), options, "Line")
        self._text = text
        if self._header and text.dialect == Dialect(" ", gap=1):
            self._refuse_shifted_names()
        if text.encoding == "cp1252" and not options.encoding:
            self.notes["Read it as cp1252. If names look wrong, give its --encoding."] = None
        self.n_rows = max(self.n_rows, round(n_bytes / text.bytes_per_line))
        self.most_rows = int(1.2 * self.n_rows)

    def batches(self, wanted: Collection[str], plain: dict[str, str]) -> Iterator[Batch]:
        """The wanted columns: the plain ones as floats where possible, the others as text."""
        line, n_rows = self._first_line, 0
        parse = partial(self._parse, self._conversion(wanted, plain))
        for block, table, n_lines in _ahead(parse, self._blocks()):
            if table is not None:
                batch = self._without_empty_rows(Batch(table, line + np.arange(n_lines)), block)
            else:
                rows = self._text.dialect.rows(io.StringIO(block.data.decode(), None), line)
                batch = self.batch(self._last_rows(rows, block) if block.is_end else rows, wanted)
            line, n_rows = line + n_lines, n_rows + len(batch.table)
            if line - self._first_line > MAX_EMPTY_ROWS + _LINES_A_ROW * n_rows:
                raise ValueError(TOO_EMPTY)
            yield batch

    def _refuse_shifted_names(self) -> None:
        """A space in a name and another in a time stamp leave the counts equal."""
        for name, cell in zip(self.names, self.sample[0], strict=True):
            if CLOCK.fullmatch(cell) and not _CLOCK_NAME.search(name):
                raise ValueError(
                    f"The name {name!r} stands over {cell!r}, so some names seem to hold spaces. "
                    "Put those in quotes, or number the columns with --no-header."
                )

    def _blocks(self) -> Iterator[_Block]:
        # Each block costs a set-up for every column.
        size = _BLOCK * min(1 + len(self.names) // 200, 8)
        blocks = self._text.blocks(self._first_line - 1, size)
        data = next(blocks, b"")
        for following in blocks:
            if len(following) >= size or not following.isspace():
                yield _Block(data, is_end=False)
                data = following
        cut = _start_of_ending(data)
        if cut:
            yield _Block(data[:cut], is_end=False)
        if cut < len(data):
            yield _Block(data[cut:], is_end=True)

    def _conversion(self, wanted: Collection[str], plain: dict[str, str]) -> pa.csv.ConvertOptions:
        marks = list(plain.values())
        mark = max(".,", key=marks.count)
        words = self._options.missing_words
        nulls = {p + case for w in words for case in (w, w.upper(), w.title()) for p in ("", " ")}
        if self._text.dialect.gap:
            seen = {cell for row in self.sample for cell in row if cell.lower() in words}
            nulls |= {" " * n + word for word in (*seen, "NA") for n in range(_MAX_PADDING)}
        return pa.csv.ConvertOptions(
            include_columns=list(wanted),
            column_types={n: pa.float64() if plain.get(n) == mark else pa.string() for n in wanted},
            null_values=list(nulls),
            decimal_point=mark,
            check_utf8=False,
        )

    def _parse(
        self, conversion: pa.csv.ConvertOptions, block: _Block
    ) -> tuple[_Block, pa.Table | None, int]:
        """The block, its table if that has a row for each line, and its number of lines."""
        data, delimiter = self._text.dialect.delimited(block.data)
        n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        is_mostly_empty = len(data) < max(n_lines * len(self.names), 1)  # Arrow would fill them
        if block.is_end or is_mostly_empty or self._hides_oddities(block.data):
            return block, None, n_lines
        try:
            table = pa.csv.read_csv(
                pa.BufferReader(data),
                pa.csv.ReadOptions(
                    column_names=self.names, block_size=len(data), use_threads=False
                ),
                pa.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
                conversion,
            )
        except pa.ArrowInvalid:
            return block, None, n_lines
        return block, table if len(table) == n_lines else None, n_lines

    def _hides_oddities(self, block: bytes) -> bool:
        """Whether the block has lines that Arrow would take for data."""
        if b"#" in block and (block.startswith(b"# ") or b"\n# " in block):
            return True
        return b'"' in block and not self._text.dialect.gap and b' "' in block

    def _without_empty_rows(self, batch: Batch, block: _Block) -> Batch:
        empty = np.ones(len(batch.table), bool)
        for column in batch.table.itercolumns():
            if column.type == pa.string():
                empty &= pa.compute.equal(pa.compute.utf8_trim_whitespace(column), "").to_numpy()
            elif column.null_count:
                empty &= column.is_null().to_numpy()
            else:
                return batch
            if not empty.any():
                return batch
        lines = block.data.decode().split("\n")
        padding = self._text.dialect.delimiter + " \t\r" + '"' * (len(self.names) > 1)
        empty[empty] = [not lines[i].strip(padding) for i in np.flatnonzero(empty)]
        if empty.any():
            self.notes[EMPTY_ROWS] = None
        return Batch(batch.table.filter(~empty), batch.places[~empty])

    def _last_rows(self, ending: Iterator[Numbered], block: _Block) -> list[Numbered]:
        rows = [row for row in ending if row[1]]
        if rows and not block.data.endswith(b"\n"):
            line, cells = rows[-1]
            shortest = min(len(row[-1]) for row in self.sample[:-1] or self.sample)
            if cells and 0 < len(cells[-1]) < shortest:
                self.notes[f"Line {line:,} may be cut short: it has no line end."] = None
        return self.without_totals(rows, note=True)


def _ahead(function: Callable[[Any], Any], items: Iterator[Any]) -> Iterator[Any]:
    """``map`` on Arrow's number of threads, never more than a few items ahead of its reader."""
    n_threads = min(pa.cpu_count(), _MAX_THREADS)
    with ThreadPoolExecutor(n_threads) as pool:
        yield from results_in_order((pool.submit(function, item) for item in items), n_threads + 1)


def _start_of_ending(data: bytes) -> int:
    """Where the last few lines begin, if they may be more than plain rows."""
    filled = cut = len(data.rstrip(b'\r\n\t ,;|"'))
    for _ in range(MAX_TOTALS + 2):
        cut = data.rfind(b"\n", 0, max(cut, 0))
    ending = data[cut + 1 :]
    if data.find(b"\n", filled) == len(data) - 1 and not SUMMARY.search(ending.decode()):
        return len(data)
    return 0 if ending.count(b'"') % 2 else cut + 1
