"""The one neighbour engine: it picks a path by the data, and shares the queries among threads."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_choice, check_count
from tailwise.data.gaps import all_finite, count_missing
from tailwise.data.layout import Table, flatten
from tailwise.data.limits import gather, require_memory
from tailwise.data.threads import thread_map
from tailwise.neighbors import scan
from tailwise.neighbors.screen import Screen, margins
from tailwise.neighbors.search import Scratch, count_within, find_nearest
from tailwise.neighbors.tree import Tree, build, locate
from tailwise.neighbors.walk import Queries

_FEW_QUERIES = 24  # so few are answered sooner than a tree is built
_SPAN = 512


class NeighborIndex:
    """Rows prepared for many exact searches. Equally near rows come in their own order.

    Parameters
    ----------
    rows : ndarray
        Finite values, rows by columns. They are not copied, and must not change.
    metric : {"euclidean", "manhattan"}, default "euclidean"

    Examples
    --------
    >>> import tailwise as tw
    >>> index = tw.NeighborIndex([[0.0], [1.0], [3.0]])
    >>> index.nearest([[2.5]], k=2)
    (array([[0.5, 1.5]]), array([[2, 1]]))
    >>> index.count_within([[2.5]], radius=1.5)
    array([2])
    """

    def __init__(self, rows: Any, metric: str = "euclidean") -> None:
        check_choice("metric", metric, ("euclidean", "manhattan"))
        self.rows = _plain(rows)
        self.metric = metric

    def nearest(self, queries: Any = None, k: int = 5) -> tuple[Array, Array]:
        """Find the `k` nearest rows to each query.

        Parameters
        ----------
        queries : array-like, optional
            Rows by columns. By default each indexed row, which is then not its own neighbour.
        k : int, default 5

        Returns
        -------
        distances : ndarray
            Queries by neighbours, nearest first.
        positions : ndarray of int
            Among `rows`.
        """
        own = queries is None
        _check_k(k, len(self.rows), own)
        queries = self.rows if own else _plain(queries, self.rows.shape[1])
        require_memory(16 * k * len(queries), "The neighbours' list", "Ask for fewer.")
        if self._scans:
            return scan.scan_by_products(self.rows, *self._flat, None if own else queries, k)
        results = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        self._search(find_nearest, None if own else queries, k + own, results)
        return results

    def count_within(self, queries: Any, radius: float) -> Array:
        """How many rows lie at `radius` or nearer, for each query.

        Parameters
        ----------
        queries : array-like
            Rows by columns.
        radius : float

        Returns
        -------
        ndarray of int
            One count a query.
        """
        check_between("radius", radius, 0)
        queries = _plain(queries, self.rows.shape[1])
        limit, scale = float(radius), self._tree[0].scale
        if not self._manhattan:  # the largest square whose root rounds to the radius or less
            squares = limit**2 + np.spacing(limit**2) * np.arange(-2, 3)
            limit, scale = squares[np.sqrt(squares.clip(0)) <= limit].max(), scale**2
        counts = np.zeros(len(queries), np.int64)
        self._search(count_within, queries, 1, (limit, min(limit * scale, 1e38)), counts)
        return counts

    def __getstate__(self) -> dict[str, Any]:
        """The rows alone: the rest is rebuilt on first use."""
        return {"rows": self.rows, "metric": self.metric}

    @property
    def _manhattan(self) -> bool | None:
        return self.metric == "manhattan" or None

    @cached_property
    def _scans(self) -> bool:
        return not self._manhattan and scan.defeats_trees(self.rows)

    @cached_property
    def _flat(self) -> tuple[Screen, Array]:
        screen = Screen.of(self.rows, rotate=False)
        return screen, screen.apply(self.rows)

    @cached_property
    def _tree(self) -> tuple[Screen, Tree]:
        count, width = self.rows.shape
        screen = Screen.of(self.rows, not self._manhattan and 3 < width <= min(count / 4, 2000))
        return screen, build(_plain(self.rows), screen)

    def _search(self, search: Callable[..., None], rows: Array | None, k: int, *out: Any) -> None:
        screen, tree = self._tree
        if rows is None:
            order = np.arange(len(tree.rows))
            queries = Queries(tree.rows, tree.screened, order, order)
        else:
            screened, homes = screen.apply(rows), np.empty(len(rows), np.int64)
            cuts = [slice(at, at + 32 * _SPAN) for at in range(0, len(rows), 32 * _SPAN)]
            thread_map(lambda cut: locate(tree, screened[cut], homes[cut]), cuts)
            order = homes.argsort()
            queries = Queries(rows, screened, order, homes[order])
        count, width = len(order), tree.rows.shape[1]
        step, bounds = _SPAN * (1 + count // (64 * _SPAN)), margins(width, self._manhattan)

        def run(first: int) -> None:
            span = (first, min(first + step, count))
            search(tree, queries, span, bounds, Scratch.of(width, k), *out, self._manhattan)

        thread_map(run, range(0, count, step))


def kneighbors(reference: Any, queries: Any = None, k: int = 5) -> tuple[Array, Array]:
    """The `k` nearest reference rows to each query, by Euclidean distance.

    The result is that of direct float64 subtraction, and equally near rows come in their own
    order. To search one reference many times, keep a `NeighborIndex`.

    Parameters
    ----------
    reference : array, frame or DataArray
    queries : array, frame or DataArray, optional
        By default the reference itself, with each row left out of its own list.
    k : int, default 5

    Returns
    -------
    distances, indices : ndarray
        Queries by `k`, nearest first.

    Examples
    --------
    >>> import tailwise as tw
    >>> tw.kneighbors([[0.0], [1.0], [3.0]], k=1)[1].ravel()
    array([1, 0, 1])
    """
    table = flatten(reference)
    index = NeighborIndex(_complete(table))
    if queries is None:
        return index.nearest(None, k)
    rows = _complete(table.layout.match(queries, "kneighbors"))
    if len(rows) > _FEW_QUERIES:
        return index.nearest(rows, k)
    _check_k(k, len(index.rows), own=False)
    return scan.scan_directly(index.rows, _plain(rows), k, None)


def _complete(table: Table) -> Array:
    rows = gather(table.values, "A neighbour search")
    if not all_finite(rows):
        column = count_missing(table).argmax()
        place = f"row {np.isnan(rows[:, column]).argmax()}, {table.layout.describe(column)}"
        raise ValueError(f"Missing value (NaN) in {place}. Fill it, or leave the row out.")
    return rows


def _plain(rows: Any, width: int | None = None) -> Array:
    """The one kind of array that the kernels are compiled for."""
    rows = np.asarray(rows, float, order="C")
    if rows.ndim != 2 or rows.shape[1] != (width or rows.shape[1]) or not all_finite(rows):
        raise ValueError(f"Expected finite rows of {width or 'some'} columns, got {rows.shape}.")
    return rows if rows.flags.writeable else rows.copy()


def _check_k(k: int, count: int, own: bool) -> None:
    check_count("k", k)
    if k + own > count:
        raise ValueError(f"k={k} needs at least {k + own} reference rows, but there are {count}.")
