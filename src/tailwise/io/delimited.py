"""Delimited text of any size, a block of lines at a time."""

import io
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import IO, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from tailwise.io.dialect import Dialect, find_encoding
from tailwise.io.grid import EMPTY_ROWS, Batch, Grid, Numbered, sample_of
from tailwise.io.options import TableOptions

_BLOCK = 2**23  # characters parsed at once
_START = 2**16  # bytes that tell the encoding
_DIALECT_LINES = 200
_MAX_CELL_LINES = 1000
_LAST_LINES = 5  # these may be totals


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
            lines = list(itertools.islice(file, _DIALECT_LINES))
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

    Arrow parses each block on all cores. A block that it turns down, or whose rows are not its
    lines, goes through `Grid`'s row checks, which mend it or name the line at fault.
    """

    def __init__(self, text: Text, n_bytes: float, options: TableOptions) -> None:
        super().__init__(sample_of(text.rows(options.skip_rows)), options, "Line")
        self._text = text
        self.n_rows = max(self.n_rows, round(n_bytes / text.bytes_per_line))

    def batches(self, wanted: Collection[str], plain: dict[str, str]) -> Iterator[Batch]:
        """The wanted columns: the plain ones as floats where possible, the others as text."""
        line = self._first_line
        conversion = self._conversion(wanted, plain)
        with self._text.open(line - 1) as file:
            block = _read_block(file)
            while block:
                following = _read_block(file)
                ending = ""
                if not following.strip() and len(following) < _BLOCK:
                    block, ending = _split_ending(block)
                if block:
                    batch, n_lines = self._parse(block, line, conversion)
                    line += n_lines
                    yield batch
                if ending:
                    yield self.batch(self._last_rows(ending, line), wanted)
                block = following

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

    def _parse(self, block: str, line: int, conversion: pa.csv.ConvertOptions) -> tuple[Batch, int]:
        """The block's rows, and its number of lines."""
        dialect = self._text.dialect
        tidy = "\n".join(map(dialect.tidy, block.split("\n"))) if dialect.gap else block
        data = tidy.encode()
        n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        try:
            table = pa.csv.read_csv(
                pa.BufferReader(data),
                pa.csv.ReadOptions(column_names=self.names, block_size=self._share(len(data))),
                pa.csv.ParseOptions(delimiter=dialect.delimiter, ignore_empty_lines=False),
                conversion,
            )
        except pa.ArrowInvalid:
            table = None
        if table is None or len(table) != n_lines or self._hides_oddities(block):
            rows = dialect.rows(io.StringIO(block), line)
            return self.batch(rows, conversion.include_columns), n_lines
        return self._without_empty_rows(Batch(table, line + np.arange(n_lines)), block), n_lines

    def _share(self, n_bytes: int) -> int:
        """Bytes for one thread's task. Each costs a set-up for every column."""
        return max(2**19, n_bytes // pa.cpu_count() + 1 if len(self.names) > 100 else 0)

    def _hides_oddities(self, block: str) -> bool:
        """Whether the block has lines that Arrow would take for data."""
        if "#" in block and (block.startswith("# ") or "\n# " in block):
            return True
        return '"' in block and not self._text.dialect.gap and ' "' in block

    def _without_empty_rows(self, batch: Batch, block: str) -> Batch:
        empty = np.ones(len(batch.table), bool)
        for column in sorted(batch.table.columns, key=lambda column: column.type == pa.string()):
            if column.type == pa.string():
                empty &= pa.compute.equal(pa.compute.utf8_trim_whitespace(column), "").to_numpy()
            else:
                empty &= column.is_null().to_numpy()
            if not empty.any():
                return batch
        lines = block.split("\n")
        padding = self._text.dialect.delimiter + " \t" + '"' * (len(self.names) > 1)
        empty[empty] = [not lines[i].strip(padding) for i in np.flatnonzero(empty)]
        if empty.any():
            self.notes[EMPTY_ROWS] = None
        return Batch(batch.table.filter(~empty), batch.places[~empty])

    def _last_rows(self, ending: str, line: int) -> list[Numbered]:
        rows = list(self._text.dialect.rows(io.StringIO(ending), line))
        shortest = min(len(cells[-1]) for cells in self.sample[:-1] or self.sample)
        if not ending.endswith("\n") and 0 < len("".join(rows[-1][1][-1:])) < shortest:
            self.notes[f"Line {rows[-1][0]:,} may be cut short: it has no line end."] = None
        return self.without_totals(rows, note=True)


def _read_block(file: TextIO) -> str:
    """Whole lines, which do not end inside a quoted cell."""
    block = file.read(_BLOCK) + file.readline()
    if '"' in block and block.count('"') % 2:
        for line in itertools.islice(iter(file.readline, ""), _MAX_CELL_LINES):
            block += line
            if line.count('"') % 2:
                break
    return block


def _split_ending(block: str) -> tuple[str, str]:
    """The last block without its last few lines, and those lines."""
    cut = len(block.rstrip('\n\t ,;|"'))
    for _ in range(_LAST_LINES):
        cut = block.rfind("\n", 0, max(cut, 0))
    if '"' in block and block.count('"', cut + 1) % 2:
        cut = -1
    return block[: cut + 1], block[cut + 1 :]
