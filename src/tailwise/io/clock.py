"""How the time columns of one table are read, in a file or on a live stream."""

import datetime
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tailwise.data.blocks import Array
from tailwise.io import dates
from tailwise.io.cells import CLOCK, as_numbers, as_text
from tailwise.io.options import TableOptions
from tailwise.io.times import MONTH_NUMBERS, STAMP, Time
from tailwise.io.zones import find_zone

Reader = Callable[[Array], pd.Index]

_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)$")
_TWO_DIGITS = r"^(?P<year>\d\d?)$"
_UNIX_UNITS = {"seconds": 1, "milliseconds": 1e3, "µs": 1e6, "ns": 1e9}
_UNIX_SPAN = (6e8, 4e9)  # 1989 to 2096
_SERIAL_SPAN, _RECENT_SERIAL_SPAN = (10_000, 70_000), (25_569, 55_000)  # 1927-2091 and 1970-2050
_SPREADSHEET = "spreadsheet dates", partial(dates.from_count, "1899-12-30", dates.DAY, 0)
_DAY_STEPS = (0.125, 0.25, 0.5, 1, 7, 30, 31)
_CHANCE_DATES = 20  # so few Unix times may all spell valid dates by chance


class Clock:
    """Settles what the first cells leave open, or raises ValueError with the option that does.

    `whole(name)` gives all of a column's cells, for what only they can show. `mark` is the decimal
    mark, and `how` tells the user what was settled.
    """

    def __init__(
        self,
        time: Time,
        cells: dict[str, list[str]],
        whole: Callable[[str], Iterable[pa.Array]],
        options: TableOptions,
        mark: str | None,
    ) -> None:
        self.columns, self.how = list(time), ""
        self._units, self._mark = list(time.values()), mark
        self._pattern = options.time_format if "%" in (options.time_format or "") else None
        self._dayfirst: bool | None = None
        self._pivot: int | None = None
        self.zone: datetime.tzinfo | None = None
        self._read_numbers: Reader | None = None
        name, first = self.columns[0], cells[self.columns[0]]
        self.name = "time" if self._units[0] == "year" else name
        hours = [cell for n in time if time[n] == "hour" for cell in cells[n] if cell.isdecimal()]
        digits = max((len(cell) + (int(cell) > 24) for cell in hours), default=0)
        self._clock_pairs = 1 + (digits > 2) + (digits > 5)  # as in 23, 2359 and 235959
        if self._pattern:
            self.how = f", as {self._pattern}"
        elif self._units[0] == "number":
            values = self._numbers(pa.chunked_array([first], pa.string()))
            values = values[np.isfinite(values)]
            kind, self._read_numbers = _number_reader(name, values, options.time_format)
            self.how, self._are_whole = f", as {kind}", not (values % 1).any()
        elif options.time_format:
            raise ValueError(f"--time-format {options.time_format} needs one column of numbers.")
        else:
            self._settle_order(name, first, whole, options.dayfirst)
            if self._units[0] == "year":
                self._settle_century(whole, name, first)
            elif first and re.match(dates.SHORT_YEAR, first[0]):
                self._pivot = dates.find_pivot(whole(name), dates.SHORT_YEAR)
            if any(map(_ZONE.search, first[:5])):
                if options.keep_zone and len(time) == 1:
                    self.zone = find_zone(whole(name), self._from_text)
                self.how += "" if self.zone else ", in UTC"

    def read(self, columns: list[pa.ChunkedArray]) -> pd.Index:
        """The time of each row, or NaT or NaN where it has none."""
        if self._pattern:
            return dates.from_pattern(_joined(columns), self._pattern)
        parts = dict(zip(self._units, columns, strict=False))
        hours = as_text(parts["hour"]) if "hour" in parts else None
        has_clock = hours is not None and bool(CLOCK.match(hours[0].as_py()))
        if "date" in parts and has_clock:
            return self._from_text(_joined(columns))
        days = self._days(parts)
        if hours is None or not isinstance(days, pd.DatetimeIndex):
            return days
        if has_clock:
            return self._from_text(_joined([pa.chunked_array([days.strftime("%Y-%m-%d")]), hours]))
        finer = [self._numbers(parts[unit]) for unit in ("minute", "second") if unit in parts]
        hour, n_pairs = self._numbers(hours), self._clock_pairs
        clock = [hour // 100 ** (n_pairs - 1), *dates.unpacked(hour, n_pairs - 1)]
        return dates.later(days, dates.seconds_of_day(*(clock if n_pairs > 1 else [hour, *finer])))

    def _days(self, parts: dict[str, pa.ChunkedArray]) -> pd.Index:
        if (column := parts.get("date")) is not None:
            is_stored = pa.types.is_temporal(column.type)
            return dates.from_stored(column) if is_stored else self._from_text(as_text(column))
        if "number" in parts:
            values = self._numbers(parts["number"])
            if self._read_numbers:
                return self._read_numbers(values)
            return pd.Index(
                values.astype(int) if self._are_whole and not (values % 1).any() else values
            )
        year = self._numbers(parts["year"])
        if self._pivot is not None:
            year = year + np.where(year < self._pivot, 2000, 1900)
        if "day of year" in parts:
            day = self._numbers(parts["day of year"])
            days = dates.later(dates.from_parts(year), dates.DAY * (day - 1))
            return days.where(days.year == year)
        # A season such as DJF is dated by its middle month.
        names = as_text(parts["month"]).to_pandas().str[:3].str.lower().str.rstrip(".")
        day = self._numbers(parts["day"]) if "day" in parts else np.ones(1)
        return dates.from_parts(year, names.map(MONTH_NUMBERS).to_numpy(float), day)

    def _from_text(self, cells: pa.ChunkedArray) -> pd.Index:
        read: Any = dates.from_text(cells, self._dayfirst, self._pivot)
        return read.tz_localize("UTC").tz_convert(self.zone) if self.zone else read

    def _numbers(self, column: pa.ChunkedArray) -> Array:
        values = as_numbers(column, self._mark).to_numpy()
        return np.where(np.isfinite(values), values, np.nan)

    def _settle_century(
        self, whole: Callable[[str], Iterable[pa.Array]], name: str, cells: list[str]
    ) -> None:
        """A model's years count from 1, so only years that all have two digits are short."""
        lengths = (pc.utf8_length(piece).to_numpy() for piece in whole(name))
        if len(cells[0]) == 2 and all((each == 2).all() for each in lengths):
            self._pivot = dates.find_pivot(whole(name), _TWO_DIGITS)

    def _settle_order(
        self,
        name: str,
        cells: list[str],
        whole: Callable[[str], Iterable[pa.Array]],
        dayfirst: bool | None,
    ) -> None:
        if not any(re.match(dates.YEAR_LAST, cell) for cell in cells):
            return
        doubt = f"The dates in column {name!r}, such as {cells[0]!r}, could be"
        if dayfirst is None and dates.may_be_year_first(cells):
            raise ValueError(
                f"{doubt} year first. If so, give --time-format, such as %y-%m-%d; "
                "if not, pass --dayfirst."
            )
        self._dayfirst = dates.is_dayfirst(whole(name)) if dayfirst is None else dayfirst
        if self._dayfirst is None:
            raise ValueError(
                f"{doubt} day first or month first. Say which with --dayfirst or --no-dayfirst."
            )
        self.how = " (day first)" if self._dayfirst else " (month first)"


def _joined(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*map(as_text, columns), " ")


def _number_reader(name: str, sample: Array, stated: str | None) -> tuple[str, Reader | None]:
    """What the numbers of a time column stand for, and their reader if they are dates."""
    if stated == "number" or not len(sample):
        return "plain numbers", None
    if stated == "spreadsheet":
        return _SPREADSHEET
    is_date = bool(re.search("dat[eu]", name, re.I))
    if not stated and (read := _digits_reader(sample, is_date)):
        return "dates written as digits", read
    for unit, per_second in _UNIX_UNITS.items():
        seconds = sample / per_second
        if seconds.max() < _UNIX_SPAN[1] and (stated or seconds.min() > _UNIX_SPAN[0]):
            read = partial(dates.from_count, "1970", 1 / per_second, 6)
            return f"{unit} since 1970, in UTC", read
    is_serial = _within(sample, _SERIAL_SPAN if is_date else _RECENT_SERIAL_SPAN)
    # A counter has few decimals, while hours and minutes are endless decimals of a day.
    is_fine, steps = (sample.round(3) != sample).any(), np.diff(np.unique(sample))
    is_serial = is_serial and (
        is_date or is_fine or (len(steps) > 0 and np.median(steps) in _DAY_STEPS)
    )
    seconds = sample * dates.DAY
    is_on_seconds = is_fine and (abs(seconds - seconds.round()) < 0.1).all()
    if is_serial and (is_date or is_on_seconds or STAMP.fullmatch(name)):
        return _SPREADSHEET
    is_packed = is_date and sample.min() > _SERIAL_SPAN[0]
    if is_packed or (is_serial and re.match("time|zeit", name, re.I)):
        raise ValueError(
            f"The numbers in column {name!r}, such as {sample[0]:.15g}, may or may not be dates. "
            "Say with --time-format: a pattern such as %y%m%d, or spreadsheet, unix or number."
        )
    return "plain numbers", None


def _digits_reader(sample: Array, is_date: bool) -> Reader | None:
    """Where most are valid, the others are faults in the file, to be refused by their line."""
    n_digits = len(f"{np.median(sample):.0f}")
    if n_digits not in (6, 8, 10, 12, 14) or (n_digits == 6 and not is_date):
        return None
    if n_digits == 10 and not is_date and sample[0] < 1.9e9 and len(set(sample)) < _CHANCE_DATES:
        return None
    read = partial(dates.from_digits, n_digits)
    return read if read(sample).notna().mean() > 0.9 else None


def _within(values: Array, span: tuple[float, float]) -> bool:
    return bool(span[0] < values.min() and values.max() < span[1])
