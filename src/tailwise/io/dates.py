"""Cells to dates. A cell that holds none gives NaT."""

import re
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tailwise.data.blocks import Array
from tailwise.io.cells import DATE

DAY = 86400
YEAR_LAST = r"^(?P<a>\d\d?)[-/. ](?P<b>\d\d?)[-/. ](?P<year>\d{4}|\d\d)\b"
SHORT_YEAR = (
    r"^(?P<head>(?:[A-Za-z]{3,9},? )?\d\d?(?:[-/. ]\d\d?[-/. ]|[-/. ]*[A-Za-z]{3,9}[-/., ]*))"
    r"(?P<year>\d\d)(?P<tail>$|[ ,T])"
)
_BARE_HOUR = r"^(\S*\d[-/.]\S+|.* \d{4})[T ]+(\d\d?)$"
_END_OF_DAY = r"([T ])24(:00(?::00(?:\.0+)?)?(?:$|[^:.\d]))"
_LAST_START = 39  # a record that begins in "40" is of the last century, not of the future
_USUAL_PIVOT = 69  # as in POSIX


def from_stored(stamps: pa.Array) -> pd.Index:
    """Arrow's dates or time stamps, in UTC if they have a zone."""
    return pd.DatetimeIndex(stamps.cast(pa.timestamp("us"), safe=False).to_numpy())


def from_pattern(cells: pa.Array, pattern: str) -> pd.Index:
    """Dates by a strftime pattern."""
    cells, ends_day = _without_hour_24(cells)
    dates = pd.to_datetime(cells.to_pandas(), format=pattern, errors="coerce", utc=True)
    return later(pd.DatetimeIndex(dates).tz_localize(None), DAY * ends_day)


def from_text(cells: pa.Array, dayfirst: bool | None, pivot: int | None) -> pd.Index:
    """Dates in any usual spelling, with offsets turned into UTC. See `find_pivot` for `pivot`."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return from_stored(cells.cast(pa.timestamp("us", zone)))
    is_early = pc.less(_part(cells, SHORT_YEAR, "year"), _USUAL_PIVOT if pivot is None else pivot)
    if is_early.null_count < len(cells):
        spelled = (pc.replace_substring_regex(cells, SHORT_YEAR, rf"\1{c}\2\3") for c in (20, 19))
        cells = pc.if_else(is_early.fill_null(False), *spelled)
    if dayfirst is not None:
        iso = r"\3-\2-\1" if dayfirst else r"\3-\1-\2"
        cells = pc.replace_substring_regex(cells, YEAR_LAST, iso)
    cells = pc.replace_substring_regex(cells, r"^(\d{4}) (\d\d?) (\d\d?)\b", r"\1-\2-\3")
    cells, ends_day = _without_hour_24(pc.replace_substring_regex(cells, _BARE_HOUR, r"\1 \2:00"))
    texts = cells.to_pandas()
    if texts[:1].str.contains("Q").any():
        for quarter in range(4):
            texts = texts.str.replace(f"-?Q{quarter + 1}$", f"-{3 * quarter + 1:02}", regex=True)
    dates = pd.Series(pd.NaT, texts.index, "M8[us]")
    texts = texts[texts.str.match(r"(?i).*\d\d.*") & ~texts.str.match(YEAR_LAST)]
    for spelling in ("ISO8601", None, "mixed"):  # from the fastest to the most lenient
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            parsed = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True).dropna()
        dates[parsed.index] = parsed.dt.tz_localize(None).dt.as_unit("us")
        if len(parsed) == len(texts):
            break
        # A lenient parser would swap an impossible month with the day.
        texts = texts.drop(parsed.index)
        texts = texts[~texts.str.match(r"\d{4}\D(1[3-9]|[2-9]\d)")]
        texts = texts[np.array([bool(DATE.fullmatch(text)) for text in texts], bool)]
    return later(pd.DatetimeIndex(dates), DAY * ends_day)


def from_parts(year: Array, month: Any = 1, day: Any = 1) -> pd.Index:
    """Days from their numbers."""
    parts = np.array(np.broadcast_arrays(year, month, day), float).T
    valid = ((parts == parts.round()) & (parts >= 1) & (parts <= [9999, 12, 31])).all(axis=1)
    year, month, day = np.where(valid[:, None], parts, 1).astype(int).T
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    days[~valid | (days.astype("M8[M]") != months)] = "NaT"
    return pd.DatetimeIndex(days.astype("M8[us]"))


def from_digits(n_digits: int, values: Array) -> pd.Index:
    """Numbers such as 202401 or 2024013123: the year, and then two digits for each unit."""
    n_pairs = n_digits // 2 - 2
    year, pairs = values // 100**n_pairs, unpacked(values, n_pairs)
    year[(year < 1700) | (year >= 2200)] = np.nan
    days = from_parts(year, *pairs[:2])
    return later(days, seconds_of_day(*pairs[2:]) + np.where(values % 1, np.nan, 0))


def from_count(origin: str, seconds_each: float, digits: int, values: Array) -> pd.Index:
    """Ticks since `origin`, to so many decimal `digits` of a second."""
    seconds = values * seconds_each
    seconds = np.where((seconds > 0) & (seconds < 1e10), seconds, np.nan)  # within 300 years
    return later(pd.DatetimeIndex([origin]).repeat(len(values)), seconds.round(digits))


def unpacked(values: Array, n_pairs: int) -> list[Array]:
    """The last pairs of digits of each number."""
    return [values // 100**power % 100 for power in reversed(range(n_pairs))]


def seconds_of_day(hour: Any = 0, minute: Any = 0, second: Any = 0) -> Array:
    """NaN for a time that no clock shows. The day's end may be 24:00."""
    seconds = 3600 * hour + 60 * minute + second
    valid = (hour >= 0) & (minute >= 0) & (minute < 60) & (second >= 0) & (second <= 60)
    return np.where(valid & (seconds <= DAY), seconds, np.nan)


def later(dates: pd.Index, seconds: Array) -> pd.Index:
    """The dates, so many seconds on."""
    ticks = (np.asarray(seconds) * 1e6).round().astype("m8[us]")
    return pd.DatetimeIndex(dates.as_unit("us").to_numpy() + ticks)


def is_dayfirst(pieces: Iterable[pa.Array]) -> bool | None:
    """The order of day and month in the first date that shows it."""
    for cells in pieces:
        first, second = (_part(cells, YEAR_LAST, name).drop_null().to_numpy() for name in "ab")
        telling = np.flatnonzero((first > 12) != (second > 12))
        if len(telling):
            return bool(first[telling[0]] > 12)
    return None


def may_be_year_first(cells: list[str]) -> bool:
    """Whether dates such as 24-01-30 change more at their end than at their start."""
    dates = [date for cell in cells if (date := re.match(YEAR_LAST, cell))]
    starts, ends = ({date[part] for date in dates} for part in ("a", "year"))
    return (
        len(ends) > len(starts)
        and all(len(end) == 2 and end <= "31" for end in ends)
        and max(map(int, starts)) > 12
    )


def find_pivot(pieces: Iterable[pa.Array], pattern: str) -> int:
    """The least two-digit year of the 1900s, chosen so that the years form one stretch."""
    found: Collection[int] = {
        year for cells in pieces for year in _part(cells, pattern, "year").unique().to_pylist()
    } - {None}
    if len(found) == 100:
        raise ValueError("Its two-digit years span a century or more. Write them in full.")
    years = np.array(sorted(found))
    start = int(years[np.diff(years, prepend=years[-1] - 100).argmax()])
    return start if start > _LAST_START or years[-1] >= _USUAL_PIVOT else 100


def _part(cells: pa.Array, pattern: str, name: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(cells, pattern), name).cast(pa.int16())


def _without_hour_24(cells: pa.Array) -> tuple[pa.Array, Array]:
    """The cells with 00:00 for 24:00, and where that was."""
    changed = pc.replace_substring_regex(cells, _END_OF_DAY, r"\100\2")
    return changed, pc.not_equal(cells, changed).to_numpy()
