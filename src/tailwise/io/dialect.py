"""Lines to cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tailwise.io.options import TableOptions

MAX_COLUMNS = 200_000
_DELIMITERS = "\t;|,"  # where two fit, the earlier is the likelier: commas also occur in numbers
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<!\S)[-+]?\d+,\d+(?:[eE][-+]?\d+)?(?!\S)")
_WIDE_GAP = re.compile(r"\s{2,}")
_NUMBERS_A_SPACE_APART = re.compile(r"(?<!\S)[-+]?[\d.,]+(?:[eE][-+]?\d+)? [-+]?[\d.]")


@dataclass(frozen=True)
class Dialect:
    """How cells are parted: by a character, or by runs of at least `gap` spaces."""

    delimiter: str
    gap: int = 0

    @classmethod
    def of(cls, lines: list[str], options: TableOptions) -> "Dialect":
        """The dialect of the first lines of a table."""
        if options.delimiter not in (None, " "):
            return cls(str(options.delimiter))
        text = "\n".join(line for line in lines if line.strip() and not line.startswith("# "))
        bare = _QUOTED.sub("x", text)
        spaced = re.search(r"\d +[-+]?\d", bare) or options.decimal == ","
        one_name = re.match(r"[^\W\d][^,\n]*\n", bare)  # over numbers such as 1,5
        if (spaced or one_name) and "," not in _DECIMAL_COMMA.sub("", bare):
            bare = bare.replace(",", ".")
        lines = bare.split("\n")
        counts = [sum(map(line.count, _DELIMITERS)) for line in lines]
        usual = commonest(counts)
        if usual and not options.delimiter:
            typical = [line for line, n in zip(lines, counts, strict=True) if n == usual]
            sniffer = csv.Sniffer()
            sniffer.preferred = list(_DELIMITERS)
            marks = "\n".join(re.sub(f"[^{_DELIMITERS}]+", "x", line) for line in typical[:20])
            try:
                return cls(sniffer.sniff(marks, _DELIMITERS).delimiter)
            except csv.Error:
                raise ValueError("Its delimiter is unclear. Name it with --delimiter.") from None
        widths = {len(_WIDE_GAP.split(line.strip())) for line in lines}
        n_words = [len(line.split()) for line in lines]
        spaces_in_cells = widths != set(n_words) and (widths != {1} or commonest(n_words) == 1)
        if len(widths) == 1 and spaces_in_cells and not _NUMBERS_A_SPACE_APART.search(bare):
            return cls("\t", gap=2)  # single spaces then belong to names and dates
        return cls(" ", gap=1)

    def tidy(self, line: str) -> str:
        """The line with one delimiter in the place of each run of spaces."""
        if not self.gap:
            return line
        return self.delimiter.join(line.split() if self.gap == 1 else _WIDE_GAP.split(line.strip()))

    def delimited(self, block: bytes) -> tuple[bytes | memoryview, str]:
        """Many lines with one character between their cells, which may keep padding, and that."""
        if not self.gap:
            return block, self.delimiter
        if b'"' in block:  # padding would hide a quote
            return "\n".join(map(self.tidy, block.decode().split("\n"))).encode(), self.delimiter
        codes = np.frombuffer(block := block.replace(b"\t", b" "), np.uint8)
        is_text = codes > ord(" ")
        if self.gap == 1 and block == block.strip(b" ") and (is_text[1:] | is_text[:-1]).all():
            return block, " "
        is_blank, is_start = codes == ord(" "), np.zeros(len(codes), bool)
        np.logical_and(is_blank[1:], is_text[:-1], is_start[1:])
        if self.gap > 1:
            is_start[:-1] &= is_blank[1:]
        trailing = np.flatnonzero(is_blank[:-1] & (codes[1:] < ord(" ")))
        while len(trailing):  # blanks at the end of a line part nothing
            is_start[trailing] = False
            trailing = trailing[(trailing > 0) & is_blank[trailing - 1]] - 1
        return (codes - is_start.view(np.uint8)).data, "\x1f"  # the code below that of a space

    def split(self, line: str) -> list[str]:
        """The cells of one line, with any padding."""
        line = self.tidy(line)
        if '"' not in line:
            return line.split(self.delimiter)
        return next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))

    def rows(self, lines: Iterable[str], first: int) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells. A quoted cell may run over several lines."""
        reader = csv.reader(
            map(self.tidy, lines), delimiter=self.delimiter, skipinitialspace=True, strict=True
        )
        number = first
        try:
            for cells in reader:
                if len(cells) > MAX_COLUMNS:
                    raise ValueError(
                        f"Line {number:,} has {len(cells):,} cells, and the limit is "
                        f"{MAX_COLUMNS:,}. Store the table with a row for each observation."
                    )
                yield number, [cell.strip() for cell in cells]
                number = first + reader.line_num
        except csv.Error:
            raise ValueError(
                f"Line {number:,} has a quote that does not end with its cell, or a cell beyond "
                f"the limit of {csv.field_size_limit():,} characters. Correct it."
            ) from None


def commonest(counts: list[int]) -> int:
    """The most frequent of the counts; of two as frequent, the larger."""
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)
