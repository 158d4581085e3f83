"""Least-squares levels and lines through columns with gaps."""

from itertools import pairwise

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel


@kernel
def fit_lines(values: Array, times: Array, sloped: bool) -> tuple[Array, Array]:
    """Each column's level at the first row, and its slope. An empty column's level is NaN."""
    count, lean, total, spread, moment = np.zeros((5, values.shape[1]))
    for row in range(len(values)):
        for column in range(values.shape[1]):
            known = values[row, column] == values[row, column]
            count[column] += known
            lean[column] += known * (times[row] - times[0])
            total[column] += values[row, column] if known else 0.0
    centres, means = lean / count, total / count
    for row in range(len(values) if sloped else 0):
        for column in range(values.shape[1]):
            if values[row, column] == values[row, column]:
                offset = times[row] - times[0] - centres[column]
                spread[column] += offset * offset
                moment[column] += offset * (values[row, column] - means[column])
    slopes = moment / np.maximum(spread, 1e-300)
    return means - slopes * centres, slopes


def pieces(values: Array, times: Array, sloped: bool, cuts: Array | tuple[int, ...] = ()) -> Array:
    """The fitted values, with a new level or line from each of the `cuts`."""
    fitted = np.empty(values.shape)
    for start, stop in pairwise(sorted({0, *cuts, len(values)})):
        own = times[start:stop]
        levels, slopes = fit_lines(np.ascontiguousarray(values[start:stop]), own, sloped)
        np.multiply.outer(own - own[0], slopes, out=fitted[start:stop])
        fitted[start:stop] += levels
    return fitted


@kernel
def block_means(values: Array, size: int) -> Array:
    """The means of each `size` rows in turn. A block that is half gaps is a gap."""
    sums, counts = np.zeros((2, len(values) // size, values.shape[1]))
    for row in range(len(sums) * size):
        block = row // size
        for column in range(values.shape[1]):
            known = values[row, column] == values[row, column]
            sums[block, column] += values[row, column] if known else 0.0
            counts[block, column] += known
    return np.where(2 * counts > size, sums / counts, np.nan)
