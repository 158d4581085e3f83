"""The groups of a comparison, as tables in time order and as stacked columns."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.change.series import as_series
from tailwise.data.blocks import Array
from tailwise.data.checks import require_rows
from tailwise.data.gaps import check_magnitudes
from tailwise.data.identifiers import is_number_id, is_text_id
from tailwise.data.layout import Layout, Table, flatten
from tailwise.data.limits import require_memory
from tailwise.stats.cleaning import BadCells

LEAST_ROWS = 3


class Stacked(NamedTuple):
    """The rows of several tables, one after another. Arrays are columns by rows."""

    names: pd.Index  # numeric columns first
    values: Array
    codes: Array  # of categories, with -1 for a gap
    categories: list[Array]  # what each column's codes stand for

    def take(self, rows: Array) -> "Stacked":
        """Some of the rows."""
        values, codes = self.values.take(rows, axis=1), self.codes.take(rows, axis=1)
        return self._replace(values=values, codes=codes)


def read_groups(
    sources: list[Any], *, categories: bool
) -> tuple[list[Table], tuple[list[BadCells], ...], tuple[Any, ...]]:
    """Each group in time order, its fill values, and the columns left out as ids or free text.

    Without `categories`, text is refused and rows that have no value are dropped.
    """
    first = flatten(sources[0], vector=True, categories=categories)
    tables = [first, *(first.layout.match(other, "compare", vector=True) for other in sources[1:])]
    require_memory(8 * sum(table.values.nbytes for table in tables), "compare", "Use fewer rows.")
    series, found = [], []
    for number, table in enumerate(tables, 1):
        table, bad = as_series(table, "compare")
        if not categories and (empty := np.isnan(table.values).all(axis=1)).any():
            table = table.take(~empty)
        require_rows(len(table.values), LEAST_ROWS, f"Group {number}")
        check_magnitudes(table)
        series.append(table)
        found.append(bad)
    ignored = _identifiers(series) if categories else ()
    if len(ignored) == first.values.shape[1] + len(first.categories):
        raise ValueError("There is no column of numbers or categories to compare.")
    return [_without(table, ignored) for table in series], tuple(found), ignored


def _identifiers(tables: list[Table]) -> tuple[Any, ...]:
    """The columns of ids, dates and free text. Text counts only if it is so in every group."""
    first = tables[0]
    names = first.layout.names or []
    numbers = zip(
        names if len(names) + len(first.categories) > 1 else (), first.values.T, strict=False
    )
    ids = [name for name, cells in numbers if is_number_id(name, cells)]
    texts = [n for n in first.categories if all(is_text_id(n, t.categories[n]) for t in tables)]
    return (*ids, *texts)


def _without(table: Table, names: tuple[Any, ...]) -> Table:
    if not names:
        return table
    columns = table.layout.columns()
    kept = ~columns.isin(names)
    layout = Layout(int(kept.sum()), columns[kept].tolist())
    text = {name: cells for name, cells in table.categories.items() if name not in names}
    return replace(table, values=table.values[:, kept], layout=layout, categories=text)


def stack(tables: list[Table]) -> Stacked:
    """Join tables that have the same columns."""
    names, text = tables[0].layout.columns(), list(tables[0].categories)
    count = sum(len(table.values) for table in tables)
    values, codes = np.empty((len(names), count)), np.empty((len(text), count), int)
    np.concatenate([table.values.T for table in tables], axis=1, out=values)
    categories = []
    for row, name in zip(codes, text, strict=True):
        row[:], found = pd.factorize(np.concatenate([table.categories[name] for table in tables]))
        categories.append(found)
    return Stacked(pd.Index([*names, *text]) if text else names, values, codes, categories)
