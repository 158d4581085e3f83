"""One cell of text: the spellings of numbers and dates."""

import re
from collections.abc import Iterable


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
      | (?:T|\s+)(?:[01]?\d|2[0-3]) )?
    """,
    re.I | re.X,
)


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def to_number(cell: str, decimal: str | None) -> float | None:
    """The cell's value, or None if it is no number under this decimal mark."""
    if not _NUMBER[decimal].fullmatch(cell):
        return None
    plain = cell.translate(_TO_PYTHON[decimal])
    return -float(plain[:-1]) if plain.endswith("-") else float(plain)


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
