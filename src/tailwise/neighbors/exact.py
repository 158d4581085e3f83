"""Direct float64 distances, which have the last word in every search.

Kernels take `manhattan` as None or True, so that each metric compiles to its own code. Euclidean
distances stay squared until they are handed out.
"""

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel

NOBODY = np.iinfo(np.int64).max


@kernel
def distance(a: Array, i: int, b: Array, j: int, manhattan: bool | None) -> float:
    """Between row `i` of `a` and row `j` of `b`."""
    total = 0.0
    for column in range(a.shape[1]):
        step = a[i, column] - b[j, column]
        total += step * step if manhattan is None else abs(step)
    return total


@kernel
def insert(distances: Array, indices: Array, query: int, size: int, value: float, row: int) -> bool:
    """Put a row in a query's sorted list of `size`, if it belongs. Ties go to the earlier row."""
    slot, k = size, distances.shape[1]
    while slot > 0 and (
        value < distances[query, slot - 1]
        or (value == distances[query, slot - 1] and row < indices[query, slot - 1])
    ):
        if slot < k:
            distances[query, slot] = distances[query, slot - 1]
            indices[query, slot] = indices[query, slot - 1]
        slot -= 1
    if slot < k:
        distances[query, slot], indices[query, slot] = value, row
    return slot < k


@kernel
def link_copies(bits: Array, table: Array, following: Array, copies: Array) -> None:
    """Chain equal rows in `following`, and count each chain in `copies` at its first row.

    `table` is a hash table of -1s, whose length is a power of two.
    """
    for row in range(len(bits) - 1, -1, -1):
        key = 0
        for column in range(bits.shape[1]):
            key = (key ^ (key >> 29) ^ bits[row, column]) * 0x2545F4914F6CDD1D
        slot = ((key ^ (key >> 32)) * 0x2545F4914F6CDD1D >> 32) & (len(table) - 1)
        while table[slot] >= 0:
            other, column = table[slot], 0
            while column < bits.shape[1] and bits[row, column] == bits[other, column]:
                column += 1
            if column == bits.shape[1]:
                copies[row], copies[other] = copies[other] + 1, 0
                break
            slot = (slot + 1) & (len(table) - 1)
        following[row], table[slot] = table[slot], row
