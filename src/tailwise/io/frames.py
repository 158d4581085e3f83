"""Batches of cells to frames of numbers, refusing by its place any cell that does not fit."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tailwise.data.blocks import Array
from tailwise.io.cells import as_numbers, as_text, is_number, mostly_amounts, not_a_number
from tailwise.io.clock import Clock
from tailwise.io.grid import Batch, Source
from tailwise.io.options import TableOptions, is_fill
from tailwise.io.roles import TRUTHS, Roles, listed

_DISTINCT = 200  # cells of a text column that are looked at in each batch


class Converter:
    """Reads every batch of one table in the same way."""

    def __init__(self, source: Source, options: TableOptions) -> None:
        self.roles = roles = Roles(source, options)
        self.notes = roles.notes
        self._place, self._options = source.place, options
        self._missing = pa.array(options.missing_words, pa.string())
        self._extras = [*roles.categories, *filter(None, [roles.labels])]
        wanted = [*roles.measurements, *roles.time, *self._extras, *roles.doubtful]
        self.wanted = list(dict.fromkeys(wanted))
        self._clock = None
        if roles.time:
            mark = roles.marks.get(next(iter(roles.time)))
            self._clock = Clock(roles.time, roles.cells, roles.texts, options, mark)
            self.notes.insert(0, f"Took the time from {listed([*roles.time])}{self._clock.how}.")

    def values(self, batch: Batch, out: Array) -> None:
        """Write the measurements to `out`, a column to each of its rows."""
        for name in self.roles.doubtful:
            self._refuse_late_numbers(batch, name)
        for name, row in zip(self.roles.measurements, out, strict=True):
            row[:] = self._numbers(batch, name).to_numpy()
            if self._options.fill_values:
                row[is_fill(row, self._options.fill_values)] = np.nan

    def extras(self, batch: Batch) -> dict[str, pd.Series]:
        """The columns that follow the measurements: the categories, and then the labels."""
        return {name: self._extra(batch, name).to_pandas() for name in self._extras}

    def index(self, batch: Batch, first_row: int) -> pd.Index:
        """The time of each row, or else its number."""
        if self._clock is None:
            return pd.RangeIndex(first_row, first_row + len(batch.table), name="row")
        names = self._clock.columns
        index = self._clock.read([batch.table[name] for name in names])
        if index.hasnans:
            row = int(index.isna().argmax())
            cell = " ".join(as_text(batch.table[name])[row].as_py() for name in names)
            raise ValueError(
                f"{self._place} {batch.places[row]:,}: {cell[:40]!r} in {listed(names)} is not a "
                f"time{self._clock.how}. Correct it, give --time-format, or leave the column out "
                "with --ignore."
            )
        return index.rename(self._clock.name)

    def _extra(self, batch: Batch, name: str) -> pa.ChunkedArray:
        if name in self.roles.numbers:
            return self._numbers(batch, name)
        cells = as_text(batch.table[name])
        if name == self.roles.labels or name in self.roles.kept:  # a group may well be called NA
            return pc.if_else(pc.equal(cells, ""), None, cells)
        return self._without_missing(cells)

    def _without_missing(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.if_else(pc.is_in(pc.utf8_lower(cells), self._missing), None, cells)

    def _numbers(self, batch: Batch, name: str) -> pa.ChunkedArray:
        column, mark = batch.table[name], self.roles.marks.get(name, self._options.decimal)
        kind = column.type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            return as_numbers(column, mark)
        cells = self._without_missing(as_text(column))
        if name in self.roles.flags:
            truths = pc.index_in(pc.utf8_lower(cells), pa.array(TRUTHS)).cast(pa.string())
            cells = pc.coalesce(truths, cells)
        numbers = as_numbers(cells, mark, self.roles.units.get(name))
        if numbers.null_count > cells.null_count:
            row = pc.index(pc.xor(numbers.is_null(), cells.is_null()), True).as_py()
            hint = " If this row names the columns, pass --header." * (name == "1" and not row)
            fault = not_a_number(cells[row].as_py(), name)
            raise ValueError(f"{self._place} {batch.places[row]:,}: {fault}{hint}")
        return numbers

    def _refuse_late_numbers(self, batch: Batch, name: str) -> None:
        """A sensor that was out of service at the top of the file looks like text there."""
        cells = as_text(batch.table[name])
        distinct = self._without_missing(cells.unique()[:_DISTINCT]).drop_null().to_pylist()
        if mostly_amounts(set(distinct)) and (number := next(filter(is_number, distinct), None)):
            row = pc.index(cells, number).as_py()
            words = listed(list(dict.fromkeys(self.roles.cells[name])))
            raise ValueError(
                f"{self._place} {batch.places[row]:,}: column {name!r} has numbers such as "
                f"{number!r}, after {words}. Declare the words with --missing, or leave the "
                "column out with --ignore."
            )
