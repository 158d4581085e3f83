"""A table as one matrix: its numbers, adjusted for any context, and then codes for its text."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, spread_sample
from tailwise.data.identifiers import is_number_id, is_text_id
from tailwise.data.layout import Layout, Table
from tailwise.expected.adjustment import Adjustment
from tailwise.expected.odds import GAP, UNSEEN
from tailwise.stats.skew import usual_departures


@dataclass(frozen=True)
class Encoding:
    """What becomes of each column of a table."""

    layout: Layout  # with the categories that are judged
    levels: list[list[Any]]  # of each of those, commonest first
    adjustment: Adjustment | None
    unused: list[Any]  # ids, dates and free text

    @classmethod
    def fit(cls, table: Table) -> tuple[Encoding, Table]:
        """The encoding, and the reference with its ids left out and its numbers adjusted."""
        ids = _numeric_ids(table)
        unused, table = table.layout.in_use()[ids].tolist(), table.keep_columns(~ids)
        levels = {name: _levels(name, cells) for name, cells in table.categories.items()}
        unused += [name for name in levels if not levels[name]]
        layout = replace(table.layout, categories=tuple(name for name in levels if levels[name]))
        if table.labels is not None:  # later rows need not have the unused text
            inputs = tuple(name for name in layout.inputs if levels.get(name, True))
            layout = replace(layout, inputs=inputs)
        if not (table.values.shape[1] or layout.categories):
            raise ValueError(f"Nothing can be judged in {unused}. Add numbers or categories.")
        adjustment = None
        if (table.given or table.groups is not None) and len(graded := _graded(table)):
            adjustment, values = Adjustment.fit(table, graded)
            table = table.with_values(values)
        return cls(layout, [levels[name] for name in layout.categories], adjustment, unused), table

    @property
    def without_text(self) -> Layout:
        """The layout of rows that come as plain numbers, whose categories are then gaps."""
        has_context = self.layout.given or self.layout.by is not None
        return replace(self.layout, categories=(), inputs=self.layout.inputs if has_context else ())

    def codes(self, table: Table) -> Array:
        """Rows by categories. A table without its text has gaps there."""
        codes = np.full((table.values.shape[0], len(self.levels)), GAP)
        for column, name in enumerate(self.layout.categories if table.categories else ()):
            places, found = pd.factorize(table.categories[name])
            known = pd.Index(self.levels[column], object).get_indexer(found)
            codes[:, column] = np.append(np.where(known < 0, UNSEEN, known), GAP)[places]
        return codes

    def encode(self, table: Table) -> Table:
        """The table with the matrix as its values."""
        values = self.adjustment.apply(table) if self.adjustment else table.values
        if self.levels:
            values = np.hstack([np.asarray(values), self.codes(table)])
        return table.with_values(values)

    def decode(self, matrix: Array, table: Table) -> Array:
        """A matrix for the table's rows, in the data's units and words."""
        numbers, codes = np.hsplit(matrix, [table.values.shape[1]])
        numbers = self.adjustment.invert(numbers, table) if self.adjustment else numbers
        pairs = zip(self.levels, codes.T.astype(int), strict=True)
        words = [np.fromiter(levels, object)[column] for levels, column in pairs]
        return np.column_stack([numbers, *words])


def _levels(name: Any, cells: Array) -> list[Any]:
    """A category's levels, commonest first; none for ids, dates and free text."""
    if is_text_id(name, cells):
        return []
    places, found = pd.factorize(cells)
    counts = np.bincount(places[places >= 0])
    return found[np.lexsort((found.astype(str), -counts))].tolist()


def _numeric_ids(table: Table) -> Array:
    """Named columns of whole numbers that are called ids, or that count the rows."""
    names = table.layout.in_use()
    ids = np.zeros(len(names), bool)
    if table.layout.names is None or len(names) + len(table.categories) < 2:
        return ids
    sample = spread_sample(table.values, 200)
    for at in np.flatnonzero((sample == sample.round()).all(axis=0)):
        ids[at] = is_number_id(names[at], np.asarray(table.values[:, at]))
    return ids


def _graded(table: Table) -> Array:
    """The columns that have a level and a spread, as flags and those mostly of one value do not."""
    values = np.asarray(table.values)
    is_tied = usual_departures(values) > 0
    return np.flatnonzero((pd.DataFrame(values).nunique().to_numpy() > 2) & ~is_tied)
