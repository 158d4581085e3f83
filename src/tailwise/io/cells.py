"""Cells of text: the spellings of numbers and dates."""

import re
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc


def _spelling(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}'’\xa0\u202f]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[ed][-+−]?\d+)?"
    return re.compile(rf"[-+−]?(?:{digits}|inf(?:inity)?)|\({digits}\)|{digits}-", re.I)


def _translation(decimal: str, grouping: str) -> dict[int, str | None]:
    marks = {decimal: ".", "−": "-", "(": "-", "d": "e", "D": "e"}
    return str.maketrans({**dict.fromkeys(f"{grouping}'’\xa0\u202f)"), **marks})


# By decimal mark. Until a file has shown its mark, a comma is taken for neither purpose.
_MARKS = {".": (".", ", "), ",": (",", ". "), None: (".", " ")}
_NUMBER = {mark: _spelling(*signs) for mark, signs in _MARKS.items()}
_TO_PYTHON = {mark: _translation(*signs) for mark, signs in _MARKS.items()}

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?", re.I)
DATE = re.compile(
    rf"""(?:[a-z]{{3,9}},?\s)?
    (?: \d{{4}}([-/.])\d\d?\1\d\d? | \d\d?([-/.])\d\d?\2(?:\d{{4}}|\d\d) | \d{{8}}T\d{{4,6}}Z?
      | \d\d?[ ]\d\d?[ ][12]\d{{3}} | [12]\d{{3}}[ ]\d\d?[ ]\d\d?
      | [12]\d{{3}}[-/](?:0[1-9]|1[012]) | \d\d?/[12]\d{{3}} | \d{{4}}-?Q[1-4]
      | \d\d?[-\s/.]*{_MONTH}[-\s/,]*(?:\d{{4}}|\d\d) | \d{{4}}[-\s]{_MONTH}(?:[-\s]\d\d?)?
      | {_MONTH}[-\s](?:\d\d?,?\s)?\d{{4}} )
    (?: (?:T|,?\s+){CLOCK.pattern.replace(" ", "[ ]")} \s?(?:Z|UTC|GMT)?(?:[-+]\d\d(?::?\d\d)?)?
      | (?:T|\s+)(?:[01]?\d|2[0-4]) )?
    """,
    re.I | re.X,
)
# A number with a currency, a unit or a bound: $5, 12.5 kg, 45% or <0.5; but not 3rd, 12A or 5 May.
_AMOUNT = re.compile(
    rf"""[<>≤≥~]?=?\s?[-+−]?(?P<before>[$€£¥])?\s?[-+−]?\d[\d.,]*
    (?: (?:\s|(?=[%°‰$€£¥µ]|[a-zA-Z]{{2}})|(?<=[.,]\d)|(?<=[.,]\d\d))
        (?!(?i:st|nd|rd|th|[ap]m|{_MONTH})$) (?P<after>[^\s\d.,:/+-]\S{{0,9}}) )?""",
    re.X,
)
LEVELS = 12  # as many whole amounts, such as "36 months", may be the levels of a category


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether the cell is a number, a date or a time of day."""
    return bool(is_number(cell) or DATE.fullmatch(cell) or CLOCK.fullmatch(cell))


def holds_measurements(cells: list[str]) -> bool:
    """Whether these cells are numbers, even if most are a few words such as "Bad"."""
    return mostly_numbers(cells) or mostly_amounts(set(cells))


def mostly_numbers(cells: list[str]) -> bool:
    """Whether at least half of these cells are bare numbers."""
    return 2 * sum(map(is_number, cells)) >= len(cells) > 0


def mostly_amounts(distinct: set[str]) -> bool:
    """Whether most of these different cells are numbers, bare or with a unit."""
    numbers = set(filter(is_number, distinct))
    amounts = numbers | {c for c in distinct if _AMOUNT.fullmatch(c) and not DATE.fullmatch(c)}
    is_graded = len(amounts) > LEVELS or any(re.search(r"\d[.,]\d", cell) for cell in amounts)
    return 2 * len(numbers) > len(distinct) or (is_graded and 2 * len(amounts) >= len(distinct))


def unit_of(cells: list[str]) -> str | None:
    """The unit or currency sign that most cells have. Any other is then refused as a word is."""
    units = [m["before"] or m["after"] for cell in cells[:50] if (m := _AMOUNT.fullmatch(cell))]
    unit = max(units, key=units.count, default=None)
    return None if unit is None or is_number(f"1{unit}") else unit


def to_number(cell: str, decimal: str | None) -> float | None:
    """The cell's value, or None if it is no number under this decimal mark."""
    if not _NUMBER[decimal].fullmatch(cell):
        return None
    plain = cell.translate(_TO_PYTHON[decimal])
    return -float(plain[:-1]) if plain.endswith("-") else float(plain)


def as_numbers(
    column: pa.ChunkedArray, mark: str | None, unit: str | None = None
) -> pa.ChunkedArray:
    """`to_number` for a column of any type, with null for None."""
    if column.type == pa.float64():
        return column
    if unit:
        column = pc.utf8_trim_whitespace(pc.replace_substring(column, unit, "", max_replacements=1))
    if mark != "," or pa.types.is_primitive(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64(), safe=False)
    cells = as_text(column)
    distinct = cells.unique()
    numbers = [to_number(cell, mark) for cell in distinct.to_pylist()]
    return pa.array(numbers, pa.float64()).take(pc.index_in(cells, distinct))


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells as text without padding, and empty where they are null."""
    return pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")


def spelled(value: object) -> str:
    """A stored value as text. A float never looks as if it had a thousands separator."""
    if not isinstance(value, float):
        return "" if value is None else str(value).strip()
    text = repr(value).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark in the first cell that can be read in one way only, as 1,5 can and 1,500 cannot."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if _NUMBER[mark].fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
    return None


def not_a_number(cell: str, column: str) -> str:
    """What is wrong with a cell that `to_number` turned down, and the remedy."""
    if is_number(cell):
        return (
            f"{cell!r} in column {column!r} may have a decimal mark or a thousands separator. "
            "Name the decimal mark with --decimal ',' or --decimal '.'."
        )
    return (
        f"{cell[:40]!r} in column {column!r} is not a number. Correct it, declare it with "
        "--missing, or leave the column out with --ignore."
    )
