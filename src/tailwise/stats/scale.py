"""Centres and spreads of columns that may hold gaps and outliers."""

import numpy as np

from tailwise.data.blocks import Array, spread_sample

_SAMPLE_ROWS = 5000


def medians(values: Array) -> Array:
    """Each column's median, from a sample of a long table; zero for an empty column."""
    ordered = np.sort(spread_sample(values, _SAMPLE_ROWS), axis=0)  # gaps come last
    counts, columns = (ordered == ordered).sum(axis=0), np.arange(values.shape[1])
    return np.nan_to_num(ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2


def root_mean_squares(values: Array) -> Array:
    """Each column's distance from zero, gaps aside; zero for an empty column."""
    known = values == values
    cells = np.where(known, values, 0)
    return np.sqrt(np.einsum("ij,ij->j", cells, cells) / np.maximum(known.sum(axis=0), 1))


def robust_scales(residuals: Array) -> Array:
    """Each column's standard deviation if it is Gaussian, from the median distance from zero.

    Where most cells are all but zero, a share of the distance of the others stands in.
    """
    sizes = np.abs(spread_sample(residuals, _SAMPLE_ROWS))
    filled = np.nan_to_num(sizes)
    upper = np.partition(filled, rank := len(sizes) * 3 // 4, axis=0)[rank]
    others = np.where(upper > 1e-6 * filled.mean(axis=0), upper, filled.mean(axis=0))
    return np.maximum(1.4826 * medians(sizes), 0.2 * others)


def resolutions(values: Array) -> Array:
    """The usual step between neighbouring values that each column takes; zero for a constant."""
    steps = np.diff(np.sort(spread_sample(values, _SAMPLE_ROWS), axis=0), axis=0)
    return medians(np.where(steps > 0, steps, np.nan))
