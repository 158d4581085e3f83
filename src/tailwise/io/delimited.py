"""Delimited text of any size, a block of lines at a time."""

import io
import itertools
import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO, Any, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from tailwise.data.threads import results_in_order
from tailwise.io.cells import CLOCK
from tailwise.io.dialect import Dialect, find_encoding
from tailwise.io.grid import EMPTY_ROWS, MAX_TOTALS, SUMMARY, Batch, Grid, Numbered, sample_of
from tailwise.io.options import TableOptions

_BLOCK = 2**21  # characters parsed at once
_START = 2**16  # enough to tell the encoding and the dialect
_MAX_CELL_LINES = 1000
_CLOCK_NAME = re.compile(r"tim|h(ou|o|eu)?r|hh|zeit|clock|utc|gmt|start|end|dur|^[ht]$", re.I)
_MAX_THREADS = 8  # one reading thread can feed no more


class _Block(NamedTuple):
    text: str
    is_end: bool


class Text:
    """A text file that can be read more than once."""

    def __init__(self, opener: Callable[[], IO[bytes]], options: TableOptions) -> None:
        self._opener = opener
        with opener() as file:
            encoding = find_encoding(file.read(_START))
        if encoding is None:
            raise ValueError("It is not text in UTF-8, UTF-16 or cp1252. Save it as CSV in UTF-8.")
        self._encoding = encoding
        with self.open(options.skip_rows) as file:
            lines = [*itertools.islice(file, 20), *file.readlines(_START)[:200]]
        self.dialect = Dialect.of([line.rstrip("\n") for line in lines], options)
        last = lines[-20:]
        self.bytes_per_line = len("".join(last).encode(encoding, "replace")) / max(len(last), 1)

    def open(self, skip: int = 0) -> TextIO:
        """The text after `skip` lines, with one kind of line end."""
        file = io.TextIOWrapper(self._opener(), self._encoding, errors="replace")
        for _ in itertools.islice(iter(file.readline, ""), skip):
            pass
        return file

    def rows(self, skip: int = 0) -> Iterator[Numbered]:
        """Each row after `skip` lines."""
        with self.open(skip) as file:
            yield from self.dialect.rows(file, skip + 1)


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
        self.n_rows = max(self.n_rows, round(n_bytes / text.bytes_per_line))

    def batches(self, wanted: Collection[str], plain: dict[str, str]) -> Iterator[Batch]:
        """The wanted columns: the plain ones as floats where possible, the others as text."""
        line = self._first_line
        parse = partial(self._parse, self._conversion(wanted, plain))
        for block, table, n_lines in _ahead(parse, self._blocks()):
            if table is not None:
                yield self._without_empty_rows(Batch(table, line + np.arange(n_lines)), block)
            elif block.text:
                rows = list(self._text.dialect.rows(io.StringIO(block.text), line))
                yield self.batch(self._last_rows(rows, block) if block.is_end else rows, wanted)
            line += n_lines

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
        size = _BLOCK * min(1 + len(self.names) // 100, 16)
        with self._text.open(self._first_line - 1) as file:
            text = _read_block(file, size)
            while (following := _read_block(file, size)).strip() or len(following) >= size:
                yield _Block(text, is_end=False)
                text = following
        cut = _start_of_ending(text)
        if cut:
            yield _Block(text[:cut], is_end=False)
        yield _Block(text[cut:], is_end=True)

    def _conversion(self, wanted: Collection[str], plain: dict[str, str]) -> pa.csv.ConvertOptions:
        marks = list(plain.values())
        mark = max(".,", key=marks.count)
        words = self._options.missing_words
        return pa.csv.ConvertOptions(
            include_columns=list(wanted),
            column_types={n: pa.float64() if plain.get(n) == mark else pa.string() for n in wanted},
            null_values=[
                pad + case for w in words for case in (w, w.upper(), w.title()) for pad in ("", " ")
            ],
            decimal_point=mark,
            check_utf8=False,
        )

    def _parse(
        self, conversion: pa.csv.ConvertOptions, block: _Block
    ) -> tuple[_Block, pa.Table | None, int]:
        """The block, its table if that has a row for each line, and its number of lines."""
        dialect, text = self._text.dialect, block.text
        data = ("\n".join(map(dialect.tidy, text.split("\n"))) if dialect.gap else text).encode()
        n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        if block.is_end or self._hides_oddities(text):
            return block, None, n_lines
        try:
            table = pa.csv.read_csv(
                pa.BufferReader(data),
                pa.csv.ReadOptions(
                    column_names=self.names, block_size=len(data), use_threads=False
                ),
                pa.csv.ParseOptions(delimiter=dialect.delimiter, ignore_empty_lines=False),
                conversion,
            )
        except pa.ArrowInvalid:
            return block, None, n_lines
        return block, table if len(table) == n_lines else None, n_lines

    def _hides_oddities(self, block: str) -> bool:
        """Whether the block has lines that Arrow would take for data."""
        if "#" in block and (block.startswith("# ") or "\n# " in block):
            return True
        return '"' in block and not self._text.dialect.gap and ' "' in block

    def _without_empty_rows(self, batch: Batch, block: _Block) -> Batch:
        empty = np.ones(len(batch.table), bool)
        for column in batch.table.itercolumns():
            if column.type == pa.string():
                empty &= pa.compute.equal(pa.compute.utf8_trim_whitespace(column), "").to_numpy()
            else:
                empty &= column.is_null().to_numpy()
            if not empty.any():
                return batch
        lines = block.text.split("\n")
        padding = self._text.dialect.delimiter + " \t" + '"' * (len(self.names) > 1)
        empty[empty] = [not lines[i].strip(padding) for i in np.flatnonzero(empty)]
        if empty.any():
            self.notes[EMPTY_ROWS] = None
        return Batch(batch.table.filter(~empty), batch.places[~empty])

    def _last_rows(self, rows: list[Numbered], block: _Block) -> list[Numbered]:
        if rows and not block.text.endswith("\n"):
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


def _read_block(file: TextIO, size: int) -> str:
    """Whole lines, which do not end inside a quoted cell."""
    text = file.read(size) + file.readline()
    if '"' in text and text.count('"') % 2:
        for line in itertools.islice(iter(file.readline, ""), _MAX_CELL_LINES):
            text += line
            if line.count('"') % 2:
                break
    return text


def _start_of_ending(text: str) -> int:
    """Where the last few lines begin, if they may be more than plain rows."""
    filled = cut = len(text.rstrip('\n\t ,;|"'))
    for _ in range(MAX_TOTALS + 2):
        cut = text.rfind("\n", 0, max(cut, 0))
    ending = text[cut + 1 :]
    if text.find("\n", filled) == len(text) - 1 and not SUMMARY.search(ending):
        return len(text)
    return 0 if ending.count('"') % 2 else cut + 1
