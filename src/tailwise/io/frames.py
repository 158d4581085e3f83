"""Batches of cells to frames of numbers, refusing by its place any cell that does not fit."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tailwise.data.blocks import Array
from tailwise.io import times
from tailwise.io.cells import not_a_number, to_number
from tailwise.io.grid import Batch, Source
from tailwise.io.options import TableOptions, is_fill
from tailwise.io.roles import Roles, as_text, listed


class Converter:
    """Reads every batch of one table in the same way."""

    def __init__(self, source: Source, options: TableOptions) -> None:
        self.roles = roles = Roles(source, options)
        self.notes = roles.notes
        self._place, self._options = source.place, options
        self._dayfirst = options.dayfirst
        self._read_numbers: Callable[[Array], pd.Index] | None = None
        time_columns = roles.time.columns if roles.time else []
        self._extras = [*roles.categories, *filter(None, [roles.labels])]
        self.wanted = list(dict.fromkeys([*roles.measurements, *time_columns, *self._extras]))
        if roles.time:
            self.notes.insert(
                0, f"Took the time from {listed(time_columns)}{self._settle_time(roles.time)}."
            )

    def values(self, batch: Batch, out: Array) -> None:
        """Write the measurements to `out`, a column to each of its rows."""
        for name, row in zip(self.roles.measurements, out, strict=True):
            row[:] = self._numbers(batch, name).to_numpy()
            if self._options.fill_values:
                row[is_fill(row, self._options.fill_values)] = np.nan

    def extras(self, batch: Batch) -> dict[str, pd.Series]:
        """The columns that follow the measurements: the categories, and then the labels."""
        return {name: self._extra(batch, name).to_pandas() for name in self._extras}

    def _extra(self, batch: Batch, name: str) -> pa.ChunkedArray:
        if name in self.roles.numbers:
            return self._numbers(batch, name)
        cells = as_text(batch.table[name])
        if name == self.roles.labels or name in self.roles.kept:  # a group may well be called NA
            return pc.if_else(pc.equal(cells, ""), None, cells)
        return self._without_missing(cells)

    def _without_missing(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        absent = pc.is_in(pc.utf8_lower(cells), pa.array(self._options.missing_words, pa.string()))
        return pc.if_else(absent, None, cells)

    def index(self, batch: Batch, first_row: int) -> pd.Index:
        """The time of each row, or else its number."""
        if self.roles.time is None:
            return pd.RangeIndex(first_row, first_row + len(batch.table), name="row")
        names, kind = self.roles.time
        index = self._times(batch, names, kind)
        if index.hasnans:
            row = int(index.isna().argmax())
            cell = " ".join(as_text(batch.table[name])[row].as_py() for name in names)
            raise ValueError(
                f"{self._place} {batch.places[row]:,}: {cell[:40]!r} in {listed(names)} is not a "
                f"time{self._order()}. Correct it, or leave the column out with --ignore."
            )
        return index.rename("time" if kind == "calendar" else names[0])

    def _order(self) -> str:
        return {True: " (day first)", False: " (month first)", None: ""}[self._dayfirst]

    def _settle_time(self, time: times.Time) -> str:
        """Decide what the cells leave open, and say how."""
        name = time.columns[0]
        cells = self.roles.cells[name]
        if time.kind == "number":
            reader = times.number_reader(name, self.roles.numbers[name])
            self._read_numbers = reader[1] if reader else None
            return f", as {reader[0]}" if reader else ", as plain numbers"
        if not times.has_two_readings(cells):
            self._dayfirst = None
        elif self._dayfirst is None:
            if times.may_be_year_first(cells):
                raise ValueError(
                    f"The dates in column {name!r}, such as {cells[0]!r}, could be year first. "
                    "If so, write the year in full; if not, pass --dayfirst."
                )
            self._dayfirst = times.is_dayfirst(self.roles.texts(name))
            if self._dayfirst is None:
                raise ValueError(
                    f"The dates in column {name!r}, such as {cells[0]!r}, could be day first or "
                    "month first. Say which with --dayfirst or --no-dayfirst."
                )
        return self._order() + ", in UTC" * times.has_zone(cells)

    def _times(self, batch: Batch, names: list[str], kind: str) -> pd.Index:
        if kind == "number":
            values = self._numbers(batch, names[0]).to_numpy()
            if not np.isfinite(values).all():
                return pd.Index(np.where(np.isfinite(values), values, np.nan))
            if self._read_numbers:
                return self._read_numbers(values).as_unit("us")
            whole = not (values % 1).any() and not (self.roles.numbers[names[0]] % 1).any()
            return pd.Index(values.astype(int) if whole else values)
        columns = [batch.table[name] for name in names]
        if len(columns) == 1 and pa.types.is_temporal(columns[0].type):
            return times.from_stored(columns[0])
        texts = list(map(as_text, columns))
        if kind == "calendar":
            return times.from_calendar(*texts).as_unit("us")
        return times.from_text(pc.binary_join_element_wise(*texts, " "), self._dayfirst)

    def _numbers(self, batch: Batch, name: str) -> pa.ChunkedArray:
        column, mark = batch.table[name], self.roles.marks.get(name, self._options.decimal)
        kind = column.type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            return column if kind == pa.float64() else column.cast(pa.float64(), safe=False)
        cells = self._without_missing(as_text(column))
        if mark != ",":
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.float64())
        distinct = cells.unique().drop_null()
        numbers = [to_number(cell, mark) for cell in distinct.to_pylist()]
        if None in numbers:
            stray = distinct[numbers.index(None)]
            row = pc.index(cells, stray).as_py()
            hint = " If this row names the columns, pass --header." * (name == "1" and not row)
            raise ValueError(
                f"{self._place} {batch.places[row]:,}: {not_a_number(stray.as_py(), name)}{hint}"
            )
        return pa.array(numbers, pa.float64()).take(pc.index_in(cells, distinct))
