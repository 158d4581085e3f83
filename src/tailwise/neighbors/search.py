"""The two searches of a tree: the k nearest rows, and the count of rows within a radius."""

from typing import Any, NamedTuple, Self

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel
from tailwise.neighbors.exact import distance, insert
from tailwise.neighbors.tree import START, STOP, STRIP, Tree
from tailwise.neighbors.walk import Queries, gather_group, measure_strip, next_leaf
from tailwise.stats.lanes import LANES, first_lane, load, splat, store

_CANDIDATES = 512


class Scratch(NamedTuple):
    """One thread's working memory, for one group of queries at a time."""

    group: Array
    stack: Array
    found: Array  # screened distances to the current strip
    least: Array  # the k least of them so far
    candidates: Array  # rows that passed some lane's limit
    screened: Array  # and their screened distances
    distances: Array  # each lane's exact list
    indices: Array
    sizes: Array

    @classmethod
    def of(cls, width: int, k: int) -> Self:
        """Working memory for `k` neighbours in `width` columns."""
        lanes = np.empty((width + STRIP + k + _CANDIDATES + 1, LANES), np.float32).ravel()
        aligned = lanes[-lanes.ctypes.data % 64 // 4 :][: lanes.size - LANES].reshape(-1, LANES)
        group, rest = aligned[:width], aligned[width:]
        whole = np.empty(128 + _CANDIDATES + LANES, np.int64)
        return cls(
            group=group,
            stack=whole[:128],
            found=rest[:STRIP],
            least=rest[STRIP : STRIP + k],
            candidates=whole[128:-LANES],
            screened=rest[STRIP + k :],
            distances=np.empty((LANES, k)),
            indices=np.empty((LANES, k), np.int64),
            sizes=whole[-LANES:],
        )


@kernel
def find_nearest(
    tree: Tree,
    queries: Queries,
    span: tuple[int, int],
    margins: tuple[float, float],
    scratch: Scratch,
    results: tuple[Array, Array],
    manhattan: Any,
) -> None:
    """Fill in the results for a span of the queries' order.

    If `scratch` is for one neighbour more than the results, the queries are the tree's own rows.
    """
    group, found, least, k = scratch.group, scratch.found, scratch.least, len(scratch.least)
    for first in range(span[0], span[1], LANES):
        last = min(first + LANES, span[1])
        slack = gather_group(queries, first, last, group, manhattan) * splat(margins[1])
        _start_lists(tree, queries, first, last, scratch, manhattan)
        limits = load(least, k - 1) * splat(margins[0]) + slack
        scratch.stack[0], depth, waiting = 0, 1, 0
        while True:
            leaf, depth = next_leaf(tree, group, limits, scratch.stack, depth, manhattan)
            if leaf < 0 or waiting > _CANDIDATES // 2:
                _decide(tree, queries, first, last, scratch, waiting, limits, manhattan)
                waiting = 0
            if leaf < 0:
                break
            stop = tree.nodes[leaf, STOP]
            for strip in range(tree.nodes[leaf, START], stop, STRIP):
                if not measure_strip(tree.screened, strip, group, limits, found, manhattan):
                    continue
                before = waiting
                for row in range(strip, min(strip + STRIP, stop)):
                    scratch.candidates[waiting] = row
                    store(scratch.screened, waiting, load(found, row - strip))
                    waiting += (load(found, row - strip) <= limits) != 0
                for place in range(before, waiting):
                    for _ in range(min(tree.copies[scratch.candidates[place]], k)):
                        _keep_least(least, load(scratch.screened, place))
                limits = load(least, k - 1) * splat(margins[0]) + slack
        _hand_out(tree, queries, first, last, scratch, results, manhattan)


@kernel
def count_within(
    tree: Tree,
    queries: Queries,
    span: tuple[int, int],
    margins: tuple[float, float],
    scratch: Scratch,
    limit: tuple[float, float],
    counts: Array,
    manhattan: Any,
) -> None:
    """Add to `counts` the rows within a limit, given as true and as screened."""
    group, found = scratch.group, scratch.found
    for first in range(span[0], span[1], LANES):
        last = min(first + LANES, span[1])
        slack = gather_group(queries, first, last, group, manhattan) * splat(margins[1])
        possible = splat(limit[1] * margins[0]) + slack
        certain = splat(limit[1] / margins[0]) - slack
        scratch.stack[0], depth = 0, 1
        while True:
            leaf, depth = next_leaf(tree, group, possible, scratch.stack, depth, manhattan)
            if leaf < 0:
                break
            stop = tree.nodes[leaf, STOP]
            for strip in range(tree.nodes[leaf, START], stop, STRIP):
                if not measure_strip(tree.screened, strip, group, possible, found, manhattan):
                    continue
                for row in range(strip, min(strip + STRIP, stop)):
                    inside = load(found, row - strip) <= certain
                    lanes = (load(found, row - strip) <= possible) & ((1 << last - first) - 1)
                    while lanes:
                        lane, lanes = first_lane(lanes), lanes & (lanes - 1)
                        query = queries.order[first + lane]
                        if inside >> lane & 1 or (
                            distance(queries.rows, query, tree.rows, row, manhattan) <= limit[0]
                        ):
                            counts[query] += tree.copies[row]


@kernel
def _start_lists(
    tree: Tree, queries: Queries, first: int, last: int, scratch: Scratch, manhattan: Any
) -> None:
    """Any k rows bound the k-th distance. Those about a query's home bound it well."""
    k, count = len(scratch.least), len(tree.rows)
    for lane in range(LANES):
        place = min(first + lane, last - 1)
        bound, home = 0.0 if k <= count else np.inf, min(queries.homes[place], count - k)
        for row in range(max(home, 0), home + k):
            step = distance(queries.screened, queries.order[place], tree.screened, row, manhattan)
            bound = max(bound, step)
        scratch.least[0, lane], scratch.sizes[lane] = bound, 0
    for slot in range(1, k):
        store(scratch.least, slot, load(scratch.least, 0))


@kernel
def _keep_least(least: Array, values: Any) -> None:
    """Insert into each lane's sorted list."""
    lower = splat(0)
    for slot in range(len(least)):
        held = load(least, slot)
        store(least, slot, min(held, max(lower, values)))
        lower = held


@kernel
def _decide(
    tree: Tree,
    queries: Queries,
    first: int,
    last: int,
    scratch: Scratch,
    waiting: int,
    limits: Any,
    manhattan: Any,
) -> None:
    """Measure exactly the candidates that are still within their limits."""
    distances, indices, sizes = scratch.distances, scratch.indices, scratch.sizes
    for place in range(waiting):
        row = scratch.candidates[place]
        lanes = (load(scratch.screened, place) <= limits) & ((1 << last - first) - 1)
        while lanes:
            lane, lanes = first_lane(lanes), lanes & (lanes - 1)
            value = distance(queries.rows, queries.order[first + lane], tree.rows, row, manhattan)
            copy = tree.origins[row]
            while copy >= 0 and insert(distances, indices, lane, sizes[lane], value, copy):
                sizes[lane] = min(sizes[lane] + 1, distances.shape[1])
                copy = tree.following[copy] if tree.copies[row] > 1 else -1


@kernel
def _hand_out(
    tree: Tree,
    queries: Queries,
    first: int,
    last: int,
    scratch: Scratch,
    results: tuple[Array, Array],
    manhattan: Any,
) -> None:
    """Write out the lists. A row of the tree answers for all its copies, each less itself."""
    distances, indices = results
    own = len(scratch.least) > distances.shape[1]
    for lane in range(last - first):
        query = queries.order[first + lane]
        owner = tree.origins[query] if own else query
        while owner >= 0:
            skipped = 0
            for slot in range(distances.shape[1]):
                skipped |= own and scratch.indices[lane, slot] == owner
                value = scratch.distances[lane, slot + skipped]
                distances[owner, slot] = np.sqrt(value) if manhattan is None else value
                indices[owner, slot] = scratch.indices[lane, slot + skipped]
            owner = tree.following[owner] if own and tree.copies[query] > 1 else -1
