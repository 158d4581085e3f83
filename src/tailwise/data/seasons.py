"""Seasons, as sets of calendar months."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.calendar import as_dates, is_dated

Season = str | int | Iterable[str | int]

# Spelt out, since the standard library's follow the locale.
_MONTHS = re.findall(
    r"\w+", "january february march april may june july august september october november december"
)
_INITIALS = "".join(name[0] for name in _MONTHS)


def in_season(dates: Any, season: Season) -> Array:
    """Which dates, of any calendar, lie in `season`: see `season_months`. A missing one is out."""
    dates = as_dates(dates if isinstance(dates, pd.Index) else pd.Index(np.asarray(dates)))
    if not is_dated(dates):
        raise ValueError("A season needs dated rows. Give the dates, or leave the season out.")
    return np.isin(dates.month, season_months(season))


def season_months(season: Season) -> list[int]:
    """The months, 1 to 12, of "DJF", "June", "Nov-Mar", "6,7,8" or a list of names or numbers."""
    parts = season if isinstance(season, Iterable) and not isinstance(season, str) else [season]
    words = [word for part in parts for word in re.findall(r"[^\s,]+", str(part).lower())]
    months = [_months(word) for word in words]
    if not months or not all(months):
        raise ValueError(
            f"{season!r} is not a season. Give the initials of consecutive months, such as DJF, "
            "or months by name or number, such as Jun,Jul or 11-3."
        )
    return list(dict.fromkeys(month for run in months for month in run))


def _months(word: str) -> list[int]:
    """The months that one word stands for; none if it is unknown or ambiguous."""
    first, dash, last = word.partition("-")
    start, end = _month(first), _month(last if dash else first)
    if start and end:
        return _run(start, (end - start) % 12 + 1)
    starts = [at + 1 for at in range(12) if (_INITIALS[at:] + _INITIALS[:at]).startswith(word)]
    return _run(starts[0], len(word)) if len(starts) == 1 else []


def _month(word: str) -> int | None:
    for number, name in enumerate(_MONTHS, 1):
        if word.lstrip("0") == str(number) or (len(word) >= 3 and name.startswith(word)):
            return number
    return None


def _run(start: int, count: int) -> list[int]:
    return [(start + step - 1) % 12 + 1 for step in range(count)]
