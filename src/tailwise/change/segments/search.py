"""Optimal partitioning under any cost that a split cannot raise."""

from typing import Any

import numpy as np

from tailwise.change.costs.base import Uncompiled, fill_costs
from tailwise.data.blocks import Array
from tailwise.data.threads import kernel

_TIDY_EVERY = 8
_SLEEP_MARGIN = 0.4  # a start sleeps once it trails the best by this share of the penalty


def best_changes(sums: Any, edges: Array, penalty: float, min_size: int) -> Array:
    """The inner `edges` that minimise the cost of the segments plus `penalty` for each change.

    A segment spans at least `min_size` edges.
    """
    sums = sums._replace(shortest=min_size) if isinstance(sums, Uncompiled) else sums
    n_allowed = (np.arange(len(edges)) - min_size + 1).clip(0)
    return edges[backtrack(_for(sums, _partition)(sums, edges, n_allowed, penalty))]


def split_gains(sums: Any, count: int, cuts: Array) -> Array:
    """How much of the cost of `count` rows each of the `cuts` saves."""
    starts, stops = np.r_[0, 0 * cuts, cuts], np.r_[count, cuts, 0 * cuts + count]
    costs = _for(sums, _costs)(sums, starts, stops)
    return costs[0] - costs[1:].reshape(2, -1).sum(axis=0)


def _for(sums: Any, function: Any) -> Any:
    """The kernel, or for the user's own cost the same code as plain Python."""
    return function.py_func if isinstance(sums, Uncompiled) else function


@kernel
def _costs(sums: Any, starts: Array, stops: Array) -> Array:
    costs = np.empty(len(starts))
    fill_costs(sums, starts, stops, 0, len(starts), costs)
    return costs


@kernel
def backtrack(previous: Array) -> Array:
    """The changes on the path that ends at the last edge, given each edge's best predecessor."""
    path = np.empty(len(previous), np.int64)
    first, edge = len(path), previous[-1]
    while edge > 0:
        first -= 1
        path[first], edge = edge, previous[edge]
    return path[first:]


@kernel
def _partition(sums: Any, edges: Array, n_allowed: Array, penalty: float) -> Array:
    """Each edge's best predecessor.

    Since C(s, t) ≥ C(s, u) + C(u, t), a start that trails by a whole penalty at u never wins again.
    That alone prunes nothing while nothing changes. So starts that trail by less sleep in groups:
    their best total at u, plus C(u, t), bounds them all, and they wake only if that bound wins.
    The groups lie at the front of `pool`, in falling order of size; the rest is awake.
    """
    count = len(edges)
    entry, previous = np.zeros(count), np.zeros(count, np.int64)  # the cost of starting at an edge
    pool, spare = np.empty(count, np.int64), np.empty(count, np.int64)
    starts, stops = np.empty(count + 64, np.int64), np.empty(count + 64, np.int64)
    costs = np.empty(count + 64)
    group_edge, group_best, group_first = (
        np.zeros(64, np.int64),
        np.zeros(64),
        np.zeros(65, np.int64),
    )
    size = n_groups = n_entered = np.int64(0)
    for end in range(1, count):
        while n_entered < n_allowed[end]:
            pool[size] = n_entered
            size += entry[n_entered] < np.inf
            n_entered += 1
        best, winner, awake, done = np.inf, 0, group_first[n_groups], size
        while awake < done:
            for i in range(awake, done):
                starts[i], stops[i] = edges[pool[i]], edges[end]
            for group in range(n_groups):
                starts[done + group], stops[done + group] = group_edge[group], edges[end]
            fill_costs(sums, starts, stops, awake, done + n_groups, costs)
            for i in range(awake, done):
                if entry[pool[i]] + costs[i] < best:
                    best, winner = entry[pool[i]] + costs[i], pool[i]
            for group in range(n_groups - 1, -1, -1):
                if group_best[group] + costs[done + group] < best:
                    n_groups = np.int64(group)
            awake, done = group_first[n_groups], awake
        entry[end], previous[end] = best + penalty, winner
        if end % _TIDY_EVERY or size == 0:
            continue

        while n_groups and group_first[n_groups] - group_first[n_groups - 1] <= 2 * (size - awake):
            n_groups -= 1
            awake = group_first[n_groups]
        newest = n_entered - 1
        for i in range(awake, size):
            starts[i], stops[i] = edges[pool[i]], edges[newest]
        fill_costs(sums, starts, stops, awake, size, costs)
        asleep, n_kept, least = awake, 0, np.inf
        for i in range(awake, size):
            start = pool[i]
            total = entry[start] + costs[i]
            if start == newest or total <= entry[newest] - (1 - _SLEEP_MARGIN) * penalty:
                spare[n_kept] = start
                n_kept += 1
            elif total <= entry[newest]:
                pool[asleep], least = start, min(least, total)
                asleep += 1
        for i in range(n_kept):
            pool[asleep + i] = spare[i]
        size = asleep + n_kept
        if asleep > awake:
            group_edge[n_groups], group_best[n_groups] = edges[newest], least
            n_groups += 1
            group_first[n_groups] = asleep
    return previous
