"""A first look at each column of a field: its gaps, mean and range."""

from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Table
from tailwise.data.tiles import fold_tiles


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
    """Summarise the columns in one pass. An infinite value is refused."""
    counts, sums, lows, highs = fold_tiles(_summarise, table.values, 0, _merge).T
    if np.isinf(lows).any() or np.isinf(highs).any():
        count_missing(table)
    return Survey(counts, sums / np.maximum(counts, 1), lows, highs)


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
