"""Which columns tell the time."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from tailwise.data.blocks import Array
from tailwise.io.cells import CLOCK, DATE, MONTHS

# What each column gives, in order: a "date", a "number" or a "year", and then finer units.
Time = dict[str, str]

STAMP = re.compile(r"(time|date)[ _]?(stamp|time)|date|datum|epoch|unix[ _]?time", re.I)
MONTH_NUMBERS = {
    spelling: month
    for month, name in enumerate(MONTHS, 1)
    for spelling in (name, str(month), f"{month:02}", "djfmamjjasondj"[month - 1 : month + 2])
}
_YEAR = re.compile(r"year|yr|yyyy|jahr", re.I)
_ELAPSED = re.compile(
    r"(t|ts|time|zeit|elapsed|day|week|month)([ _]*[(\[].*|_(m?s|sec|min|h))?", re.I
)
_NAMES = {
    "year": f"{_YEAR.pattern}|#?yy?",
    "month": "month|mon|mo|mm|mn|mth|m|monat|seas|season",
    "day": "day|dy|dd|da|d|tag",
    "day of year": "doy|j(ulian)?[ _]?day|day[ _]?of[ _]?year|yday",
    "hour": "hour|hr|hh|h|hhmm|hrmn|time|stunde|uhrzeit|hour[ _]?ending",
    "minute": "minute|min|mm|mn|mi",
    "second": "second|sec|ss",
}
_UNITS = [unit for unit in _NAMES if unit != "day of year"]
_AGAINST = 0.1  # of a clock's steps may run against the others; half of a measurement's do
_LARGEST = {"day": 31, "day of year": 366, "hour": 240_000, "minute": 59, "second": 60}


def find_time(
    cells: dict[str, list[str]], numbers: dict[str, Array], chosen: Sequence[str]
) -> Time:
    """The time columns, from the first cells of each column and the values of the numeric ones."""
    if len(chosen) > 1:
        return _as_given(chosen, numbers)
    names = list(cells)
    for name in chosen or names:
        if name not in numbers and _mostly(DATE, cells[name]):
            return _with_time_of_day({name: "date"}, cells)
    for name in chosen or names:
        if name in numbers and _is_named(name, "year") and (time := _calendar(name, cells)):
            return time if chosen else _unless_finer(time, cells)
    if chosen:
        return _from_numbers(chosen[0], cells) if chosen[0] in numbers else {chosen[0]: "date"}
    for name in numbers if len(numbers) > 1 else ():
        if _tells_time(name, numbers[name], name == names[0]):
            time = _from_numbers(name, cells)
            return _unless_finer(time, cells) if _YEAR.fullmatch(name) else time
    return {}


def is_time_name(name: str) -> bool:
    """Whether a time column might be called so."""
    return any(pattern.fullmatch(name) for pattern in (STAMP, _YEAR, _ELAPSED))


def _as_given(names: Sequence[str], numbers: dict[str, Array]) -> Time:
    """By their names if those are all known, or else from the largest unit to the smallest."""
    if len(names) > len(_UNITS):
        raise ValueError("--time takes at most a year, month, day, hour, minute and second.")
    named: Time = {}
    for unit in _NAMES:
        named |= dict.fromkeys(
            [n for n in names if n not in named and _is_named(n, unit)][:1], unit
        )
    if len(named) == len(names) and "year" in named.values():
        return named
    if names[0] in numbers and (numbers[names[0]] < 10_000).all():
        return dict(zip(names, _UNITS, strict=False))
    first = "number" if names[0] in numbers else "date"
    return dict(zip(names, [first, *_UNITS[3:]], strict=False))


def _from_numbers(name: str, cells: dict[str, list[str]]) -> Time:
    are_days = all(re.fullmatch(r"[12]\d{7}", cell) for cell in cells[name])
    return _with_time_of_day({name: "number"}, cells) if are_days else {name: "number"}


def _calendar(year: str, cells: dict[str, list[str]]) -> Time:
    """The year and its finer units, as far as they go."""
    time = {year: "year"}
    for units in (_UNITS[1:], ["day of year", *_UNITS[3:]]):
        if len(time) == 1:
            time = _with_units(time, units, cells)
    # Single letters name many other things, so it takes a whole date of them.
    is_clear = _YEAR.fullmatch(year) and min(map(len, time)) > 1
    return time if len(time) > (1 if is_clear else 2) else {}


def _with_time_of_day(time: Time, cells: dict[str, list[str]]) -> Time:
    """A clock in the next column; or a numbered hour, where the days repeat."""
    names, (name,) = list(cells), time
    if ":" in cells[name][0]:
        return time
    for following in names[names.index(name) + 1 :][:1]:
        if _mostly(CLOCK, cells[following]):
            return time | {following: "hour"}
    finer = _with_units(time, _UNITS[3:], cells)
    hours = [cells[n] for n, unit in finer.items() if unit == "hour"]
    is_hour = hours and (len(cells[name]) == 1 or _counts_within(hours[0], [cells[name]]))
    return finer if is_hour else time


def _with_units(time: Time, units: list[str], cells: dict[str, list[str]]) -> Time:
    for unit in units:
        found = [n for n in cells if n not in time and _is_named(n, unit) and _fit(cells[n], unit)]
        if not found or (found[0].lower().startswith("seas") and cells[found[0]][0].isdecimal()):
            break  # seasons 1 to 4 are not months
        time = time | {found[0]: unit}
    return time


def _fit(cells: list[str], unit: str) -> bool:
    if unit == "month":
        return bool(cells) and all(cell[:3].lower() in MONTH_NUMBERS for cell in cells)
    if unit == "hour" and _mostly(CLOCK, cells):
        return True
    wholes = [cell.partition(".")[0] if unit == "second" else cell for cell in cells]
    fitting = sum(cell.isdecimal() and int(cell) <= _LARGEST[unit] for cell in wholes)
    return all(map(str.isdecimal, wholes)) and 2 * fitting > len(cells)


def _unless_finer(time: Time, cells: dict[str, list[str]]) -> Time:
    """Refuse a time that repeats while the next column counts within it, under an unknown name."""
    names, columns = list(cells), [cells[name] for name in time]
    for name in names[max(map(names.index, time)) + 1 :][:1]:
        is_count = all(map(str.isdecimal, cells[name])) and not name.lower().endswith("id")
        if is_count and _counts_within(cells[name], columns):
            given = " ".join(time)
            raise ValueError(
                f"Many rows share their time, and {name!r} may be part of it. If so, list its "
                f"parts from the year down, as in --time {given} {name}; if not, pass "
                f"--time {given}."
            )
    return time


def _counts_within(counts: list[str], columns: list[list[str]]) -> bool:
    """Whether the columns mostly repeat, and meanwhile `counts` run one way, as a clock does."""
    pairs = itertools.pairwise(zip((cell.zfill(12) for cell in counts), *columns, strict=False))
    ways = [(b[0] > a[0]) - (b[0] < a[0]) for a, b in pairs if a[1:] == b[1:]]
    fewer, more = sorted([ways.count(1), ways.count(-1)])
    return 2 * len(ways) >= len(counts) and fewer < _AGAINST * more


def _is_named(name: str, unit: str) -> bool:
    return bool(re.fullmatch(_NAMES[unit], name, re.I))


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells[:50]) > len(cells[:50])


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
    return bool(STAMP.fullmatch(name))
