"""Many p-values as one, and each adjusted for the rest. NaN stands for a test that was not made."""

import numpy as np
from scipy import special

from tailwise.data.blocks import Array


def simes(p_values: Array, weights: Array | float = 1.0) -> Array:
    """Simes's p-value along the first axis. Tests that say the same thing cost nothing extra."""
    order = np.argsort(p_values, axis=0)
    shares = np.take_along_axis(weights * ~np.isnan(p_values), order, axis=0).cumsum(axis=0)
    ratios = np.take_along_axis(p_values, order, axis=0) * shares[-1:] / np.maximum(shares, 1e-9)
    return np.fmin.reduce(ratios, axis=0, initial=np.nan)


def holm(p_values: Array, untested: int = 0) -> Array:
    """Holm's adjusted p-values, which bound the chance of any false finding among them."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    remaining = untested + np.count_nonzero(~np.isnan(p_values)) - np.arange(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * remaining).clip(max=1)
    return adjusted


def as_chi_squared(p_values: Array, freedom: int) -> Array:
    """The χ² values that have these p-values."""
    return special.chdtri(freedom, p_values.clip(1e-300))
