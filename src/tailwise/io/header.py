"""The top of a table: titles, column names, units, and where the data begin."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from tailwise.io.cells import DATE, is_number, is_value
from tailwise.io.dialect import commonest
from tailwise.io.options import TableOptions

Cells = list[str]

_TOP = 200  # rows searched for the header
_MAX_UNIT_ROWS = 2
_UNIT = re.compile(
    r"[(\[].*|.*[°%/²³].*|units?|deg.*|[µumckMG]?(m|g|s|l|V|A|W|Wh|Pa|Hz|N|J|bar)"
    r"|[CFKh-]|min|sec|psi|rpm|pp[mb]|hPa|in|ft|lbs?|UTC|[A-Z]{3}|yyyy.*"
)
_NUMBER_WITHIN = re.compile(r"\d[.,．]\d|[\s<>~]\d+$")
_YEAR = re.compile(r"(1[5-9]|2[01])\d\d")


class Header(NamedTuple):
    """The names, and the positions of their row (if any) and of the first row of data."""

    names: list[str]
    position: int | None
    start: int


def find_header(rows: list[Cells], options: TableOptions) -> Header:
    """Find the header among the first rows of a table, none of which is empty."""
    body, top = _Body(rows, options.missing_words), rows[:_TOP]
    end = next((i + 1 for i, row in enumerate(top) if body.is_surely_data(row)), len(top))
    wide = [i for i in range(end) if body.is_spanned_by(top[i])]
    candidates = [i for i in wide if body.is_named_by(top[i])]
    if options.header:
        candidates = candidates or wide[:1] or [0]
    if options.header is False or not candidates:
        starts = (
            i for i, row in enumerate(top) if body.could_be_data(row) or all(map(is_value, row))
        )
        start = next(starts, 0)
        return Header([str(j + 1) for j in range(body.width)], None, start)
    position = max(candidates, key=lambda i: body.merit(top[i], i))
    below = rows[position + 1 : position + 1 + _MAX_UNIT_ROWS]
    start = position + 1 + len(list(itertools.takewhile(body.has_units_in, below)))
    return Header(_fit(_uncommented(rows[position]), body.rows, body.width), position, start)


class _Body:
    """Rows from well below any header, against which the top rows are judged."""

    def __init__(self, rows: list[Cells], missing: frozenset[str]) -> None:
        lower = rows[len(rows) // 2 :]
        self.width = commonest([len(row) for row in lower])
        self.rows = [row for row in lower if len(row) == self.width][-20:]
        self._missing = missing
        columns = list(zip(*self.rows, strict=True))
        self._n_used = sum(map(any, columns))
        valued = [j for j, cells in enumerate(columns) if _holds_values(cells, missing)]
        self._valued = valued or list(range(self.width))
        self._has_values = bool(valued)

    def could_be_data(self, row: Cells) -> bool:
        values, words = self._tally(row)
        return len(row) == self.width and not is_comment(row, self.width) and values >= len(words)

    def is_surely_data(self, row: Cells) -> bool:
        return self.could_be_data(row) and 2 * self._tally(row)[0] > len(self._valued)

    def is_spanned_by(self, row: Cells) -> bool:
        """Whether the row is wide enough to name the columns, as a title is not."""
        return 2 * (sum(map(bool, row)) + (not row[0])) > self._n_used

    def is_named_by(self, row: Cells) -> bool:
        values, words = self._tally(row)
        return len(words) > values or self._is_named_by_numbers(row)

    def has_units_in(self, row: Cells) -> bool:
        values, words = self._tally(row)
        if not words:
            return set(row) <= {"", "-"}
        return self._has_values and not values and not any(map(_NUMBER_WITHIN.search, words))

    def merit(self, row: Cells, position: int) -> tuple[bool, bool, int, int]:
        """Group names above the header and units below it tend to have gaps and repeats."""
        names = _uncommented(row)
        fits = not any(names[self.width + (names[0] == "#") :])
        distinct = min(len(set(names) - {""}) + (not names[0]), self.width)
        # Over one or two columns a title is as wide as the header, so the lower row wins.
        unlike_names = any(_UNIT.fullmatch(name) or _NUMBER_WITHIN.search(name) for name in names)
        lower_wins = self._n_used < 3 and self._has_values and not unlike_names
        return fits, not is_comment(row, self.width), distinct, position * lower_wins

    def _tally(self, row: Cells) -> tuple[int, Cells]:
        """Where values belong: how many there are, and the words that stand there instead."""
        cells = [row[j] for j in self._valued if j < len(row)]
        present = [cell for cell in cells if cell.lower() not in self._missing]
        words = [cell for cell in present if not is_value(cell)]
        return len(present) - len(words), words

    def _is_named_by_numbers(self, row: Cells) -> bool:
        """Stations beside a date column, wavelengths, years, or pandas's 0, 1, 2."""
        last = self.rows[-1]
        worded = row[0].lower() not in self._missing and not is_value(row[0])
        if worded and DATE.fullmatch(last[0]) and not re.search(r"\d\d", row[0]):
            return not any(map(DATE.fullmatch, row))
        names = row if row[0].isdecimal() else row[1:]
        if len(names) < 2 or not all(map(str.isdecimal, names)):
            return False
        steps = {int(b) - int(a) for a, b in itertools.pairwise(names)}
        fractions = not any(cell.isdecimal() for row in self.rows for cell in row[-len(names) :])
        if steps == {1} and (names[0] == "0" or _YEAR.fullmatch(names[0])):
            return fractions or len(names) > 3
        return fractions and min(steps) > 0 and (worded or len(names) > 3) and len(self.rows) > 4


def is_comment(row: Cells, width: int) -> bool:
    """Whether the row is a remark. A cell such as #N/A or #12 does not make it one."""
    return row[0].startswith("#") and (len(row) != width or row[0].startswith("# "))


def _holds_values(cells: tuple[str, ...], missing: frozenset[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in missing]
    return 2 * sum(map(is_value, present)) >= len(present) > 0


def _uncommented(row: Cells) -> Cells:
    """NumPy writes its header as a comment."""
    return [row[0].removeprefix("# "), *row[1:]]


def _fit(names: Cells, body: list[Cells], width: int) -> list[str]:
    """One distinct name for each column."""
    if len(names) == width + 1 and names[0] == "#":
        names = names[1:]
    if not any(names[width:]):
        names = names[:width]
    if len(names) < width and not any(cell for row in body for cell in row[len(names) :]):
        names = names + [""] * (width - len(names))
    if len(names) == width - 1:
        last, firsts = body[-1], [row[0] for row in body]
        start = int(firsts[0]) if firsts[0].isdecimal() else 0
        counted = firsts == [str(start + i) for i in range(max(len(firsts), 2))]
        clocks = [j for j in range(1, width) if ":" in last[j]]
        stamps = [j for j in clocks if DATE.fullmatch(f"{last[j - 1]} {last[j]}")]
        if stamps:  # a space parts the date from its time of day
            names = [*names[: stamps[0]], "time of day", *names[stamps[0] :]]
        elif counted or (len(set(firsts)) == len(firsts) and not any(map(is_number, firsts))):
            names = ["rownames", *names]  # R leaves their column unnamed
    return distinct_names(names)


def distinct_names(names: Cells) -> list[str]:
    """A column without a name is called as pandas calls it, and a repeat gets a number."""
    seen: Counter[str] = Counter()
    result = []
    for j, name in enumerate(names):
        name = " ".join(name.split()) or f"Unnamed: {j}"
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
