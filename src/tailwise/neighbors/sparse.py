"""Exact neighbours among sparse rows of unit length, by their products."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, issparse

from tailwise.data.blocks import Array, Rows

_TILE_CELLS = 2**22


def dense(rows: Rows) -> Array:
    """Sparse rows as an array, and others as they are."""
    return rows.toarray() if issparse(rows) else rows


@dataclass(frozen=True)
class SparseIndex:
    """The searches of `NeighborIndex`, on the parts of a compressed sparse row matrix."""

    data: Array
    indices: Array
    indptr: Array
    width: int

    @classmethod
    def of(cls, rows: Rows) -> SparseIndex:
        """The rows, none of which is all zeros, scaled to unit length."""
        rows = csr_array(rows, dtype=float)
        lengths = np.sqrt(rows.multiply(rows).sum(axis=1))
        data = rows.data / np.repeat(lengths, np.diff(rows.indptr))
        return cls(data, rows.indices.copy(), rows.indptr.copy(), rows.shape[1])

    @cached_property
    def rows(self) -> csr_array:
        """The matrix."""
        return csr_array((self.data, self.indices, self.indptr), (len(self.indptr) - 1, self.width))

    def nearest(self, queries: csr_array | None, k: int) -> tuple[Array, Array]:
        """Distances and positions, nearest first. Without queries, of each row's `k` others."""
        own, queries = queries is None, self.rows if queries is None else queries
        if not 0 < k <= self.rows.shape[0] - own:
            raise ValueError(f"k must be from 1 to {self.rows.shape[0] - own}, not {k}.")
        distances, places = np.empty((queries.shape[0], k)), np.empty((queries.shape[0], k), int)
        for span, tile in self._tiles(queries):
            if own:
                np.fill_diagonal(tile[:, span], np.inf)
            near = np.sort(tile.argpartition(k - 1)[:, :k])
            order = np.take_along_axis(tile, near, 1).argsort(kind="stable")
            places[span] = np.take_along_axis(near, order, 1)
            distances[span] = np.take_along_axis(tile, places[span], 1)
        return distances, places

    def count_within(self, queries: csr_array, radius: float) -> Array:
        """How many rows lie at `radius` or nearer, for each query."""
        counts = np.empty(queries.shape[0], int)
        for span, tile in self._tiles(queries):
            counts[span] = (tile <= radius).sum(axis=1)
        return counts

    @cached_property
    def _columns(self) -> csr_array:
        return self.rows.T.tocsr()

    def _tiles(self, queries: csr_array) -> Iterator[tuple[slice, Array]]:
        step = _TILE_CELLS // self.rows.shape[0] + 1
        for start in range(0, queries.shape[0], step):
            cosines = (queries[start : start + step] @ self._columns).toarray()
            yield slice(start, start + step), np.sqrt(np.maximum(2 - 2 * cosines, 0))
