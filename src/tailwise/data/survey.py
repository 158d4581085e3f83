"""A first look at each column of a field: its gaps, mean and range, and undeclared fill values."""

import re
from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Table
from tailwise.data.tiles import fold_tiles

_SENTINEL = re.compile(r"-9|-?99+(\.9+)?|-?3276[678]|65535|-?[\d.]+e\+(1[5-9]|[23]\d)")
_ABSURD = 30  # a lone value this many ranges from all others is no measurement, whatever its digits


class Survey(NamedTuple):
    """One entry a column. Columns with no value have a NaN range."""

    counts: Array
    means: Array
    lows: Array
    highs: Array

    @property
    def varies(self) -> Array:
        """False for land, be it stored as gaps or as a constant."""
        return self.highs > self.lows


def survey(table: Table) -> Survey:
    """Summarise the columns in one pass. Infinite values and fill values are refused."""
    counts, sums, lows, highs = fold_tiles(_summarise, table.values, 0, _merge).T
    if np.isinf(lows).any() or np.isinf(highs).any():
        count_missing(table)
    result = Survey(counts, sums / np.maximum(counts, 1), lows, highs)
    if result.varies.any():
        _refuse_fill_value(table, result)
    return result


def _summarise(tile: Array, *_: slice) -> Array:
    ones = np.ones(len(tile), tile.dtype)
    counts, sums = np.full(tile.shape[1], float(len(tile))), ones @ tile
    if np.isnan(sums).any():
        known = ~np.isnan(tile)
        counts, sums = known.sum(axis=0, dtype=float), ones @ np.where(known, tile, 0)
        tile = np.where(known, tile, np.nan)  # fmin passes over quiet NaNs only
    return np.column_stack([counts, sums, np.fmin.reduce(tile), np.fmax.reduce(tile)])


def _merge(a: Array, b: Array) -> Array:
    return np.column_stack(
        [a[:, :2] + b[:, :2], np.fmin(a[:, 2], b[:, 2]), np.fmax(a[:, 3], b[:, 3])]
    )


def _refuse_fill_value(table: Table, columns: Survey) -> None:
    """A fill value is the lowest or highest of all, and lies far from every other value."""
    lows, highs = (np.where(columns.varies, ends, np.nan) for ends in (columns.lows, columns.highs))
    typical_range = np.nanmedian(highs - lows)
    for ends, column in ((lows, np.nanargmin(lows)), (highs, np.nanargmax(highs))):
        value = ends[column]
        sentinel = _SENTINEL.fullmatch(f"{value:.6g}")
        if not sentinel and highs[column] - lows[column] < _ABSURD * typical_range:
            continue
        low, high = _range_without(table, value, columns.varies)
        if max(low - value, value - high) > (high - low) * (1 if sentinel else _ABSURD) > 0:
            row = table.index[int(np.argmax(np.asarray(table.values[:, column]) == value))]
            raise ValueError(
                f"{value:.6g} in {table.layout.describe(column)}, at {row}, looks like a fill "
                f"value: all others lie between {low:.4g} and {high:.4g}. Declare it with "
                f"--fill={value:.6g} (fill_values= when reading), or make it NaN."
            )


def _range_without(table: Table, value: float, in_use: Array) -> tuple[float, float]:
    def summarise(tile: Array, *_: slice) -> Array:
        return _summarise(np.where(tile == value, np.nan, tile))

    others = fold_tiles(summarise, table.values, 0, _merge)[in_use]
    return np.nanmin(others[:, 2]), np.nanmax(others[:, 3])
