"""Any container as series in time order, with their years and covariates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.calendar import decimal_years, is_dated, require_dates
from tailwise.data.containers import is_field
from tailwise.data.layout import Layout, Table, flatten
from tailwise.data.limits import gather
from tailwise.data.seasons import Season, in_season
from tailwise.stats.cleaning import BadCells, set_aside
from tailwise.stats.suspects import WILD_RATIO
from tailwise.tails.climate import YEAR, is_year
from tailwise.tails.years import (
    ANNUAL_STEPS,
    closed_seasons,
    first_month,
    is_annual,
    is_regular,
    usual_step,
)

_COPIES_OF_A_CODE = 3  # a real record is not met exactly so often, far from all other values


@dataclass(frozen=True)
class Record:
    """A table in time order. Its rows may be lazy until `columns` reads them."""

    table: Table
    times: Array | None  # decimal years
    covariates: pd.DataFrame  # a row for each row
    year_start: int | None

    @classmethod
    def read(cls, data: Any, covariates: Any = None, year_start: int | None = None) -> Record:
        """Take the years from dates, or else from whole numbers under the name "year"."""
        table = _with_years(data)
        if (names := _column_names(covariates)) is not None:
            table, frame = _split(table, [name for name in names if not is_year(name)])
            if any(map(is_year, names)):
                frame[YEAR] = 0.0  # only the name counts: the years are the record's own
        else:
            frame = None
        if year_start is not None and not is_dated(table.labels):
            raise ValueError("year_start needs dates. Give the rows dates, or leave it out.")
        if year_start not in (None, *range(1, 13)):
            raise ValueError(f"year_start is a month from 1 to 12, not {year_start!r}.")
        table = _in_time_order(table)
        record = cls(table, _times(table.index), pd.DataFrame(), year_start)
        if frame is None:
            frame = record._align(covariates)
        elif table.order is not None:
            frame = frame.iloc[table.order]
        if np.isinf(frame.to_numpy(float)).any():
            raise ValueError("A covariate holds an infinite value. Make it a gap, or mend it.")
        return replace(record, covariates=frame.reset_index(drop=True))

    def only(self, name: Any) -> Record:
        """The record of one column."""
        names = self.table.layout.columns().tolist()
        _require_columns([name], names)
        values = self.table.values[:, [names.index(name)]]
        return replace(self, table=replace(self.table, values=values, layout=Layout(1, [name])))

    def in_season(self, season: Season) -> Record:
        """The record of some months."""
        rows = np.flatnonzero(in_season(self.table.index, season))
        table = self.table.take(rows)
        return Record(table, _times(table.index), self.covariates.iloc[rows], self.year_start)

    @property
    def is_annual(self) -> bool:
        """Whether there is one row a year."""
        return self.times is not None and is_annual(self.times)

    def months(self) -> Array | None:
        """Each row's month from 0, if the rows are dated and regular enough to show their gaps."""
        index: Any = self.table.index
        if self.times is None or not is_dated(index):
            return None
        regular = is_regular(self.times, closed_seasons(self.times))
        return np.asarray(index.month) - 1 if regular else None

    def alike_in_years(self, known: Array) -> list[Array]:
        """The positions of the columns of `known`, grouped by the month that begins their years."""
        if self.times is None or self.year_start or self.is_annual:
            return [np.arange(known.shape[1])]
        patterns = [column.tobytes() for column in np.packbits(known, axis=0).T]
        month_of = {
            pattern: first_month(closed_seasons(self.times[known[:, column]]))
            for pattern, column in dict(zip(patterns, range(len(patterns)), strict=True)).items()
        }
        starts = np.array([month_of[pattern] for pattern in patterns])
        return [np.flatnonzero(starts == start) for start in np.unique(starts)]

    def years(self, known: Array) -> Array:
        """Each row's year, named as the calendar year in which it ends. `known` marks rows."""
        assert self.times is not None
        index: Any = self.table.index
        if not is_dated(index):
            return index.to_numpy()
        start = self.year_start or first_month(closed_seasons(self.times[known]))
        return np.asarray(index.year) + ((np.asarray(index.month) >= start) & (start > 1))

    def columns(self, chosen: slice) -> tuple[Array, list[BadCells]]:
        """These series, with NaN for a fill value and wherever a covariate is missing.

        Any other value stays, since a wild one may be the record.
        """
        names = self.table.layout.columns()[chosen].tolist()
        values = np.asarray(gather(self.table.values[:, chosen], "A tail"), float)
        if np.isinf(values).any():
            name = names[np.isinf(values).any(axis=0).argmax()]
            raise ValueError(f"Column {name!r} holds an infinite value. Make it NaN, or mend it.")
        table = Table(values, self.table.labels, Layout(len(names), names))
        table, bad = set_aside(table, kinds=["fill"])
        codes = _repeated_codes(table.values) | _repeated_codes(-table.values)
        for column in np.flatnonzero(codes.any(axis=0)):
            rows = np.flatnonzero(codes[:, column])
            value, first = float(values[rows[0], column]), table.index[rows].tolist()[0]
            bad.append(BadCells(names[column], "fill", len(rows), value, first))
        unexplained = self.covariates.isna().to_numpy(bool).any(axis=1)
        return np.where(codes | unexplained[:, None], np.nan, table.values), bad

    def _align(self, covariates: Any) -> pd.DataFrame:
        """Match covariates to the rows: by year, month or label, and else by position."""
        covariates = pd.DataFrame(covariates) if isinstance(covariates, Mapping) else covariates
        other, index = _with_years(covariates), self.table.index
        names = other.layout.names or other.layout.columns().tolist()
        if is_field(covariates) and covariates.ndim == 1 and covariates.name:
            names = [covariates.name]
        frame = pd.DataFrame(np.asarray(other.values, float), columns=names)
        frame = frame.rename(columns=lambda name: YEAR if is_year(name) else name)
        if any(map(is_year, getattr(covariates, "columns", ()))):
            frame[YEAR] = 0.0  # only the name counts: the years are the record's own
        order = slice(None) if self.table.order is None else self.table.order
        has_labels = self.table.labels is not None and not isinstance(other.index, pd.RangeIndex)
        if not (has_labels or _times(other.index) is not None) or self.table.labels is None:
            if len(frame) != len(index):
                raise ValueError(
                    f"The covariates have {len(frame):,} rows and the series {len(index):,}. "
                    "Give them one row for each value, or dates to both."
                )
            return frame.iloc[order]
        if len(frame) == len(index) and other.index[order].equals(index):
            return frame.iloc[order]
        ours, theirs = self._keys(other.index)
        frame = frame.groupby(theirs).mean().reindex(ours)
        if not frame.notna().all(axis=1).any():
            raise ValueError("The covariates share no date or label with the series. Align them.")
        return frame

    def _keys(self, labels: Any) -> tuple[Any, Any]:
        """The labels of the rows and of the covariates, at the coarser of their resolutions."""
        index: Any = self.table.index
        if self.times is None or (times := _times(labels)) is None:
            return index, labels
        step = max(usual_step(np.sort(times)), usual_step(self.times))
        if step > ANNUAL_STEPS[0] or not (is_dated(index) and is_dated(labels)):
            return self.years(np.ones(len(index), bool)), np.floor(times).astype(int)
        if step > 27 / 366:
            ours, theirs = (np.asarray(12 * dates.year + dates.month) for dates in (index, labels))
            return ours, theirs
        return self.times, times


def _with_years(data: Any) -> Table:
    """A column of years is no series, and labels the rows unless they have dates."""
    dims = data.dims if is_field(data) and "time" not in data.dims else ()
    table = flatten(data, dim=next(filter(is_year, dims), None), vector=True)
    require_dates(table.labels)
    names = table.layout.names or []
    if len(names) > 1 and (name := next(filter(is_year, names), None)) is not None:
        rest, years = _split(table, [name])
        if _times(labels := pd.Index(years[name])) is not None:
            table = rest if is_dated(table.labels) else replace(rest, labels=labels)
    if not is_dated(table.labels) and _times(table.index) is not None:
        table = replace(table, labels=table.index.astype(int))
    return table


def _times(labels: pd.Index) -> Array | None:
    if is_dated(labels):
        return decimal_years(labels)
    if not (is_year(labels.name) and labels.dtype.kind in "fiu"):
        return None
    years = pd.Series(labels.to_numpy(float, na_value=np.nan))
    if (years % 1 != 0).any():
        return None
    rows = years.groupby(years)  # those of one year are spread evenly over it
    return (years + rows.cumcount() / rows.transform("size")).to_numpy()


def _in_time_order(table: Table) -> Table:
    if is_dated(table.labels) or not is_year(table.index.name):
        return table.in_time_order()
    if table.index.is_monotonic_increasing:
        return table
    order = np.argsort(table.index.to_numpy(), kind="stable")
    return replace(table.take(order), order=order)


def _column_names(covariates: Any) -> list[str] | None:
    """None if the covariates are values, and not names."""
    names = [covariates] if isinstance(covariates, str) else covariates
    names = [] if names is None else names
    is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    return list(dict.fromkeys(names)) if is_list else None


def _require_columns(names: list[Any], columns: list[Any]) -> None:
    if absent := [name for name in names if name not in columns]:
        raise ValueError(f"There is no column {absent[0]!r}. Choose from {columns[:20]}.")


def _split(table: Table, names: list[Any]) -> tuple[Table, pd.DataFrame]:
    """The table without these columns, and the columns."""
    columns = table.layout.names or []
    _require_columns(names, columns)
    if not names:
        return table, pd.DataFrame(index=range(len(table.index)))
    taken = np.asarray(table.values[:, [columns.index(name) for name in names]], float)
    rest = [name for name in columns if name not in names]
    values = table.values[:, np.flatnonzero([name not in names for name in columns])]
    table = replace(table, values=values, layout=Layout(len(rest), rest))
    return table, pd.DataFrame(taken, columns=names)


def _repeated_codes(values: Array) -> Array:
    """Copies of the greatest value, if it is far from all others: a fill value with odd digits."""
    top = values == np.fmax.reduce(values)
    for column in np.flatnonzero(top.any(axis=0) & (top.sum(axis=0) >= _COPIES_OF_A_CODE)):
        levels = np.unique(values[:, column])
        *others, code = levels[~np.isnan(levels)]
        far = len(others) > 2 and code - others[-1] > WILD_RATIO * (others[-1] - others[0])
        top[:, column] &= far
    return top & (top.sum(axis=0) >= _COPIES_OF_A_CODE)
