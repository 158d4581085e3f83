"""The time column: finding it, and reading its spellings."""

import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tailwise.data.blocks import Array
from tailwise.io.cells import CLOCK, DATE, MONTHS

_STAMP = re.compile(r"(time|date)[ _]?(stamp|time)|date|datum|epoch|unix[ _]?time", re.I)
_YEAR = re.compile(r"year|yr|yyyy|jahr", re.I)
_ELAPSED = re.compile(
    r"(t|ts|time|zeit|elapsed|day|week|month)([ _]*[(\[].*|_(m?s|sec|min|h))?", re.I
)
_CALENDAR = ("month|mon|mo|mm|seas|season", "day|dy|dd", "hour|hr|hh", "minute|min")
_MONTH_NUMBERS = {
    spelling: month
    for month, name in enumerate(MONTHS, 1)
    for spelling in (name, str(month), f"{month:02}", "djfmamjjasondj"[month - 1 : month + 2])
}
_YEAR_LAST = r"^(?P<a>\d\d?)[-/. ](?P<b>\d\d?)[-/. ](?P<year>\d{4}|\d\d)\b"
_BARE_HOUR = r"^(\S*\d[-/.]\S+|.* \d{4})[T ]+(\d\d?)$"
_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)$")


class Time(NamedTuple):
    """The columns that tell the time, and how: as a "date", "calendar" parts or a "number"."""

    columns: list[str]
    kind: str


def find_time(
    cells: dict[str, list[str]], numbers: dict[str, Array], chosen: str | None
) -> Time | None:
    """The time column, from the first cells of each column and the values of the numeric ones."""
    names = list(cells)
    candidates = names if chosen is None else [chosen]
    for name in candidates:
        if name not in numbers and _mostly(DATE, cells[name]):
            clocks = [n for n in names[names.index(name) + 1 :][:1] if _mostly(CLOCK, cells[n])]
            return Time([name, *(() if ":" in cells[name][0] else clocks)], "date")
    for name in candidates:
        if name in numbers and _YEAR.fullmatch(name) and (parts := _calendar_parts(cells)):
            return Time([name, *parts], "calendar")
    if chosen is not None:
        return Time([chosen], "number" if chosen in numbers else "date")
    found = [name for name in numbers if _tells_time(name, numbers[name], name == names[0])]
    return Time(found[:1], "number") if found and len(numbers) > 1 else None


def is_time_name(name: str) -> bool:
    """Whether a time column might be called so."""
    return any(pattern.fullmatch(name) for pattern in (_STAMP, _YEAR, _ELAPSED))


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells[:50]) > len(cells[:50])


def _calendar_parts(cells: dict[str, list[str]]) -> list[str]:
    """The month, day, hour and minute columns, as far as they go."""
    parts: list[str] = []
    for pattern in _CALENDAR:
        name = next((name for name in cells if re.fullmatch(pattern, name, re.I)), None)
        if name is None or not all(
            cell.isdecimal() if parts else cell[:3].lower() in _MONTH_NUMBERS
            for cell in cells[name]
        ):
            break
        if name.lower().startswith("seas") and any(map(str.isdecimal, cells[name])):
            break  # seasons 1 to 4 are not months
        parts.append(name)
    return parts


def _tells_time(name: str, values: Array, is_first: bool) -> bool:
    """A column called "time" may well be a measured duration, unless it is in order."""
    if len(values) < 2 or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    in_order = values[0] != values[-1] and bool((steps >= 0).all() or (steps < 0).all())
    if _YEAR.fullmatch(name):
        return in_order or bool(steps.all() and len(set(values)) == len(values))
    if name == "1" and is_first:
        return bool(1500 <= values[0] <= 2100 and (steps == 1).all() and len(steps) > 3)
    if _ELAPSED.fullmatch(name) and name != "T":
        return in_order and (name.lower().startswith("time") or (is_first and len(steps) > 3))
    return bool(_STAMP.fullmatch(name))


def number_reader(name: str, sample: Array) -> tuple[str, Callable[[Array], pd.Index]] | None:
    """What the numbers of a time column stand for, and their reader, if they are dates."""
    if not len(sample):
        return None
    low, high, whole = sample.min(), sample.max(), not (sample % 1).any()
    dated = bool(re.search("dat[eu]", name, re.I))
    for spelling, digits in (("%Y%m", 6), ("%Y%m%d", 8), ("%Y%m%d%H%M", 12), ("%Y%m%d%H%M%S", 14)):
        read = partial(_from_digits, spelling)
        years = low / 10 ** (digits - 4) >= 1700 and high / 10 ** (digits - 4) < 2200
        if whole and years and (dated or digits > 6) and not read(sample).hasnans:
            return "dates written as digits", read
    for unit, per_second in (("seconds", 1), ("milliseconds", 1e3), ("µs", 1e6), ("ns", 1e9)):
        if low / per_second > 6e8 and high / per_second < 4e9:
            return f"{unit} since 1970, in UTC", partial(_since, "1970", 1e6 / per_second, "us")
    if dated and low > 10_000 and high < 70_000:
        return "spreadsheet dates", partial(_since, "1899-12-30", 86400, "s")
    return None


def _since(origin: str, ticks_each: float, tick: str, values: Array) -> pd.Index:
    ticks = (values * ticks_each).round().astype(f"m8[{tick}]")
    return pd.DatetimeIndex(np.datetime64(origin, "us") + ticks)


def _from_digits(spelling: str, values: Array) -> pd.Index:
    return pd.to_datetime(values.astype(int).astype(str), format=spelling, errors="coerce")


def from_calendar(year: pa.Array, month: pa.Array, *finer: pa.Array) -> pd.Index:
    """Dates from their parts as text. A season such as DJF is dated by its middle month."""
    months = month.to_pandas().str[:3].str.lower().str.rstrip(".").map(_MONTH_NUMBERS)
    parts = {"year": pd.to_numeric(year.to_pandas(), errors="coerce"), "month": months, "day": 1}
    for unit, part in zip(("day", "hour", "minute"), finer, strict=False):
        parts[unit] = pd.to_numeric(part.to_pandas(), errors="coerce")
    return pd.DatetimeIndex(pd.to_datetime(pd.DataFrame(parts), errors="coerce"))


def has_two_readings(cells: list[str]) -> bool:
    """Whether the dates begin with a day and a month, in some order."""
    return any(re.match(_YEAR_LAST, cell) for cell in cells)


def may_be_year_first(cells: list[str]) -> bool:
    """Whether dates such as 24-01-30 change more at their end than at their start."""
    dates = [date for cell in cells if (date := re.match(_YEAR_LAST, cell))]
    starts, ends = ({date[part] for date in dates} for part in ("a", "year"))
    return (
        len(ends) > len(starts)
        and all(len(end) == 2 and end <= "31" for end in ends)
        and max(map(int, starts)) > 12
    )


def has_zone(cells: list[str]) -> bool:
    """Whether the times carry an offset from UTC."""
    return any(map(_ZONE.search, cells[:5]))


def is_dayfirst(pieces: Iterable[pa.Array]) -> bool | None:
    """The order of day and month in the first date that shows it."""
    for cells in pieces:
        parts = pc.extract_regex(cells, _YEAR_LAST).drop_null()
        first, second = (pc.struct_field(parts, name).cast(pa.int8()).to_numpy() for name in "ab")
        telling = np.flatnonzero((first > 12) != (second > 12))
        if len(telling):
            return bool(first[telling[0]] > 12)
    return None


def from_text(cells: pa.Array, dayfirst: bool | None) -> pd.Index:
    """Dates in any spelling, with NaT for cells that hold none. Offsets are turned into UTC."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return from_stored(cells.cast(pa.timestamp("us", zone)))
    if dayfirst is not None:
        for year, century in ((r"\d{4}", ""), (r"69|[7-9]\d", "19"), (r"\d\d", "20")):
            spelled = rf"^(\d\d?)[-/. ](\d\d?)[-/. ]({year})\b"
            iso = century + (r"\3-\2-\1" if dayfirst else r"\3-\1-\2")
            cells = pc.replace_substring_regex(cells, spelled, iso)
    cells = pc.replace_substring_regex(cells, r"^(\d{4}) (\d\d?) (\d\d?)\b", r"\1-\2-\3")
    cells = pc.replace_substring_regex(cells, _BARE_HOUR, r"\1 \2:00")
    texts = cells.to_pandas()
    if texts[:1].str.contains("Q").any():
        for quarter in range(4):
            texts = texts.str.replace(f"-?Q{quarter + 1}$", f"-{3 * quarter + 1:02}", regex=True)
    dates = pd.Series(pd.NaT, texts.index, "M8[us]")
    texts = texts[texts.str.match(r"(?i).*\d\d.*") & ~texts.str.match(_YEAR_LAST)]
    for spelling in ("ISO8601", None, "mixed"):  # from the fastest to the most lenient
        if spelling != "ISO8601":
            # A lenient parser would swap an impossible month with the day.
            texts = texts[~texts.str.match(r"\d{4}\D(1[3-9]|[2-9]\d)")]
            texts = texts[np.array([bool(DATE.fullmatch(text)) for text in texts], bool)]
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            parsed = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True).dropna()
        dates[parsed.index] = parsed.dt.tz_localize(None).dt.as_unit("us")
        texts = texts.drop(parsed.index)
    return pd.DatetimeIndex(dates)


def from_stored(stamps: pa.Array) -> pd.Index:
    """Arrow's dates or time stamps, in UTC if they have a zone."""
    return pd.DatetimeIndex(stamps.cast(pa.timestamp("us"), safe=False).to_numpy())
