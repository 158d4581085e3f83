"""The top of a table: titles, column names, units, and where the data begin."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from tailwise.io.cells import CLOCK, DATE, is_number
from tailwise.io.dialect import commonest
from tailwise.io.options import TableOptions

Cells = list[str]

_TOP = 200  # rows searched for the header
_MAX_UNIT_ROWS = 2
_YEAR = re.compile(r"(1[5-9]|2[01])\d\d")


class Header(NamedTuple):
    """The names, and the positions of their row (if any) and of the first row of data."""

    names: list[str]
    position: int | None
    start: int


def find_header(rows: list[Cells], options: TableOptions) -> Header:
    """Find the header among the first rows of a table, none of which is empty."""
    width = commonest([len(row) for row in rows[len(rows) // 2 :]])
    body = [row for row in rows[len(rows) // 2 :] if len(row) == width][-20:]
    missing = options.missing_words
    valued = [j for j, cells in enumerate(zip(*body, strict=True)) if _holds_values(cells, missing)]
    valued = valued or list(range(width))

    def tally(row: Cells) -> tuple[int, int]:
        """How many values and how many words stand where values belong."""
        cells = [row[j] for j in valued if j < len(row) and row[j].lower() not in missing]
        values = sum(map(_is_value, cells))
        return values, len(cells) - values

    def is_data(row: Cells) -> bool:
        values, words = tally(row)
        return len(row) == width and not is_comment(row, width) and values >= words

    def is_solid_data(row: Cells) -> bool:
        return is_data(row) and 2 * tally(row)[0] > len(valued)

    top = rows[:_TOP]
    solid = next((i for i, row in enumerate(top) if is_solid_data(row)), len(top))
    candidates = [
        i
        for i, row in enumerate(top[: solid + 1])
        if _spans(row, width) and (tally(row)[1] > tally(row)[0] or _names_by_number(row, body))
    ]
    if options.header and not candidates:
        candidates = [next((i for i, row in enumerate(top) if _spans(row, width)), 0)]
    if options.header is False or not candidates:
        start = next((i for i, row in enumerate(top) if is_data(row)), 0)
        return Header([str(j + 1) for j in range(width)], None, start)

    def merit(i: int) -> tuple[bool, bool, int]:
        """Group names above the header and units below it have gaps and repeats."""
        names = _uncommented(rows[i])
        distinct = min(len(set(names) - {""}) + (not names[0]), width)
        return len(names) <= width + 1, not is_comment(rows[i], width), distinct

    position = max(candidates, key=merit)
    start = position + 1
    for row in rows[start : start + _MAX_UNIT_ROWS]:
        values, words = tally(row)
        if values or not words:
            break
        start += 1
    return Header(_fit(_uncommented(rows[position]), body, width), position, start)


def is_comment(row: Cells, width: int) -> bool:
    """Whether the row is a remark. A cell such as #N/A or #12 does not make it one."""
    return row[0].startswith("#") and (len(row) != width or row[0].startswith("# "))


def _is_value(cell: str) -> bool:
    return bool(is_number(cell) or DATE.fullmatch(cell) or CLOCK.fullmatch(cell))


def _holds_values(cells: tuple[str, ...], missing: frozenset[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in missing]
    return 2 * sum(map(_is_value, present)) >= len(present) > 0


def _spans(row: Cells, width: int) -> bool:
    """Whether the row is wide enough to name the columns, as a title is not."""
    filled = sum(map(bool, _uncommented(row)))
    return 2 * filled > width or (len(row) == width == 2 and not row[0])


def _names_by_number(row: Cells, body: list[Cells]) -> bool:
    """Whether numbers serve as names: stations, wavelengths, years, or pandas's 0, 1, 2."""
    first, below = row[0], body[-1][0]
    if first and not _is_value(first) and _is_value(below):
        numbers = [float(cell) for cell in row[1:] if cell.replace(".", "", 1).isdecimal()]
        rising = len(numbers) > 1 and all(a < b for a, b in itertools.pairwise(numbers))
        if bool(DATE.fullmatch(below)) or (rising and first.isalpha() and len(first) != 2):
            return row is not body[0] and not any(map(DATE.fullmatch, row))
    names = row if first.isdecimal() else row[1:]
    if len(names) < 2 or not (names[0] == "0" or _YEAR.fullmatch(names[0])):
        return False
    counted = names == [str(int(names[0]) + j) for j in range(len(names))]
    unlike_data = len(names) > 3 or not any(cell.isdecimal() for cell in body[-1][-len(names) :])
    return counted and unlike_data


def _uncommented(row: Cells) -> Cells:
    """NumPy writes its header as a comment."""
    if row[0] == "#" and len(row) > 1:
        return row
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
        stamps = [j for j in range(1, width) if DATE.fullmatch(f"{last[j - 1]} {last[j]}")]
        if stamps:  # a space parts the date from its time of day
            names = [*names[: stamps[0]], "time of day", *names[stamps[0] :]]
        elif firsts[0].isdecimal() and firsts == [
            str(int(firsts[0]) + i) for i in range(len(body))
        ]:
            names = ["rownames", *names]  # as R writes them
        elif len(set(firsts)) == len(firsts) and not any(map(is_number, firsts)):
            names = ["rownames", *names]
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
