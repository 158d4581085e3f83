"""Searching without a tree: for a few queries, or for data so spread out that nothing prunes."""

from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel, thread_map
from tailwise.neighbors.exact import NOBODY, distance, insert
from tailwise.neighbors.screen import ROUNDING, Screen

_QUERIES, _ROWS = 512, 1024  # one tile of products


def defeats_trees(rows: Array) -> bool:
    """Whether rows are wide, and their nearest neighbours hardly nearer than any others."""
    if rows.shape[1] < 100:
        return False
    sample = rows[:: max(len(rows) // 1000, 1)]
    sample = Screen.of(sample, rotate=False).apply(sample)
    lengths = np.einsum("ij,ij->i", sample, sample)
    squares = lengths[::16, None] + lengths - 2 * sample[::16] @ sample.T
    nearest = np.sort(squares, axis=1)[:, min(1, len(sample) - 1)]
    return bool(np.median(nearest) > 0.25 * np.median(squares))


def scan_directly(rows: Array, queries: Array, k: int, manhattan: Any) -> tuple[Array, Array]:
    """Measure every pair in float64."""
    distances, indices = _empty_lists(len(queries), k)
    _sift(rows, queries, (0, len(rows)), None, 1.0, np.zeros(0), -1, distances, indices, manhattan)
    return distances if manhattan else np.sqrt(distances), indices


def scan_by_products(
    rows: Array, screen: Screen, screened: Array, queries: Array | None, k: int
) -> tuple[Array, Array]:
    """Screen by |q|² + |x|² - 2 q·x, less the most that float32 can have added to it."""
    own, shrink = queries is None, 1 - 4 * (rows.shape[1] + 4) * ROUNDING
    queries = rows if queries is None else queries
    distances, indices = _empty_lists(len(queries), k)
    lengths = (shrink / 2 * np.einsum("ij,ij->i", screened, screened, dtype=float)).astype("f4")

    def search(first: int) -> None:
        at = slice(first, first + _QUERIES)
        points = screened[at] if own else screen.apply(queries[at])
        offsets = shrink / 2 * np.einsum("ij,ij->i", points, points, dtype=float) - 1e-15
        for start in range(0, len(rows), _ROWS):
            span = (start, min(start + _ROWS, len(rows)))
            halves = points @ screened[slice(*span)].T
            np.subtract(lengths[slice(*span)], halves, out=halves)
            lists = (first if own else -1, distances[at], indices[at])
            _sift(rows, queries[at], span, halves, screen.scale**2 / 2, offsets, *lists, None)

    thread_map(search, range(0, len(queries), _QUERIES))
    return np.sqrt(distances, out=distances), indices


def _empty_lists(count: int, k: int) -> tuple[Array, Array]:
    return np.full((count, k), np.inf), np.full((count, k), NOBODY)


@kernel
def _sift(
    rows: Array,
    queries: Array,
    span: tuple[int, int],
    screened: Array | None,
    scale: float,
    offsets: Array,
    first_own: int,
    distances: Array,
    indices: Array,
    manhattan: Any,
) -> None:
    """Offer a span of rows to each query. `screened` plus `offsets` is below `scale` times true."""
    k = distances.shape[1]
    for query in range(len(queries)):
        limit = np.inf
        for place in range(np.uint64(span[1] - span[0])):
            if screened is not None and screened[query, place] > limit:
                continue
            row = span[0] + np.int64(place)
            value = distance(queries, query, rows, row, manhattan)
            if value <= distances[query, k - 1] and (first_own < 0 or row != first_own + query):
                insert(distances, indices, query, k, value, row)
            if screened is not None:
                limit = distances[query, k - 1] * scale - offsets[query]
