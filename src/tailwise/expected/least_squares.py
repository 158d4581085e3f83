"""Least squares on a sparse design, for many columns at once: robust, or with blocks held out."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from tailwise.data.blocks import Array, spread_sample
from tailwise.stats.scale import robust_scales

RIDGE = 1e-4  # of a row's weight: settles coefficients that no row, or two terms, would decide
# Residuals are clipped at these many robust deviations in turn. That closes in on the median,
# and then takes one efficient step from it.
_CLIPS = (48, 12, 4, *[1.5] * 10, 3)
_NOISIER = 0.85  # quantile
_CONVERGED = 0.1  # robust deviations


def robust_fit(design: sparse.csr_array, targets: Array, ridge: Array) -> tuple[Array, Array]:
    """Huber's regression by modified residuals, so that all columns share one factorisation.

    Returns the coefficients, and targets of which they are the plain least-squares fit: those
    given, with outliers drawn in and gaps filled.
    """
    solve = _factorised(design.T @ design + sparse.diags_array(ridge))
    coefficients = solve(design.T @ np.nan_to_num(winsorised(targets)))
    fitted, clips = design @ coefficients, list(_CLIPS)
    while True:
        clip, scales = clips.pop(0), robust_scales(residuals := targets - fitted)
        if not clips:  # the noisier part of a cycle must not be clipped as outliers are
            sizes = np.nan_to_num(np.abs(spread_sample(residuals, 5000)))
            scales = np.maximum(scales, np.quantile(sizes, _NOISIER, axis=0))
        steps = np.nan_to_num(residuals.clip(-clip * scales, clip * scales))
        coefficients += solve(design.T @ steps)
        if not clips:
            return coefficients, fitted + steps
        before, fitted = fitted, design @ coefficients
        if clip == _CLIPS[-2] and (np.abs(fitted - before) <= _CONVERGED * scales).all():
            clips = clips[-1:]


def held_out_fit(design: sparse.csr_array, targets: Array, folds: Array) -> Array:
    """Each row's prediction by least squares on the rows of the other folds."""
    n_folds, size = int(folds.max()) + 1, design.shape[1]
    # With its own copy of the coefficients for each fold, one factorisation serves them all.
    places = design.indices + size * np.repeat(folds, np.diff(design.indptr))
    apart = sparse.csr_array((design.data, places, design.indptr), (len(folds), n_folds * size))
    whole = design.T @ design + RIDGE * sparse.eye_array(size)
    solve = _factorised(sparse.kron(sparse.eye_array(n_folds), whole, "csr") - apart.T @ apart)
    return apart @ solve(np.tile(design.T @ targets, (n_folds, 1)) - apart.T @ targets)


def winsorised(values: Array) -> Array:
    """The columns, with cells far beyond all but one in a hundred drawn in."""
    ordered = np.sort(values[:: len(values) // 5000 + 1], axis=0)  # gaps come last
    counts, columns = (ordered == ordered).sum(axis=0), np.arange(values.shape[1])
    ranks = np.minimum(counts // 100 + 1, counts // 2)
    low, high = ordered[ranks, columns], ordered[counts - 1 - ranks, columns]
    reach = np.where(high > low, high - low, np.inf)
    return values.clip(low - reach, high + reach)


def _factorised(normal: sparse.sparray) -> Callable[[Array], Array]:
    return splu(sparse.csc_array(normal), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve
