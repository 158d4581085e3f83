"""Optimal partitioning of one column's mean, by functional pruning."""

import numpy as np

from tailwise.change.segments.search import backtrack
from tailwise.data.blocks import Array
from tailwise.data.threads import kernel


def best_level_changes(values: Array, penalty: float, min_size: int) -> Array:
    """The changes that minimise the squared errors of centred values plus `penalty` for each."""
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return backtrack(_partition(sums, values.min(), values.max(), penalty, min_size)).copy()


@kernel
def _partition(sums: Array, lowest: float, highest: float, penalty: float, min_size: int) -> Array:
    """Each row's best predecessor.

    The range of possible levels is cut into pieces, each owned by the start that is best for a
    last segment at that level. A new start takes the levels at which it beats the owner, and a
    start that owns none is forgotten. About log n pieces remain.
    """
    count = len(sums)
    entry, previous = np.empty(count), np.zeros(count, np.int64)
    owners, tops = np.empty((2, 2 * count), np.uint64), np.empty((2, 2 * count))  # barely touched
    entry[0], owners[0, 0], tops[0, 0] = 0.0, 0, highest
    now, n_pieces, winner = 0, 1, np.uint64(0)
    for end in range(min_size, count):
        new = end - min_size
        if new >= min_size:
            then, now, made, bottom, taken = now, 1 - now, 0, lowest, False
            for piece in range(n_pieces):
                owner, top = owners[then, piece], tops[then, piece]
                size, total = new - np.int64(owner), sums[new] - sums[owner]
                lead = entry[new] - entry[owner]
                worst = max(bottom * (size * bottom - 2 * total), top * (size * top - 2 * total))
                if worst <= lead and not taken:
                    owners[now, made], tops[now, made] = owner, top  # most pieces stay whole
                    made, bottom = made + 1, top
                    continue
                mean = total / size
                room = lead / size + mean * mean
                reach = np.sqrt(max(room, 0.0))
                low, high = (
                    max(bottom, mean - reach),
                    min(top, mean + reach),
                )  # what the owner keeps
                if room >= 0 and low <= high:
                    if taken or low > bottom:
                        owners[now, made], tops[now, made] = new, low
                        made += 1
                    owners[now, made], tops[now, made] = owner, high
                    made += 1
                taken, bottom = room < 0 or low > high or high < top, top
            owners[now, made], tops[now, made] = new, highest
            n_pieces = made + taken
        best = entry[winner] - (sums[end] - sums[winner]) ** 2 / (end - np.int64(winner))
        for piece in range(n_pieces):
            owner = owners[now, piece]
            square = (sums[end] - sums[owner]) ** 2
            if owner != winner and square > (entry[owner] - best) * (end - np.int64(owner)):
                best, winner = entry[owner] - square / (end - np.int64(owner)), owner
        entry[end], previous[end] = best + penalty, winner
    return previous
