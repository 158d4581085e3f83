"""Mahalanobis distances of reference rows from Gaussians fitted without them."""

import numpy as np

from tailwise.data.blocks import Array, Rows, map_blocks
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.folds import contiguous_folds, training_summaries
from tailwise.stats.moments import Moments

N_FOLDS = 20


def leave_one_out(distances: Array, count: int) -> Array:
    """Turn each row's T² in a fit of `count` rows into its T² in a fit of the others."""
    slack = distances * (-count / (count - 1) ** 2)
    slack += 1
    np.maximum(slack, 1e-12, out=slack)
    slack /= count**2 * (count - 2) / (count - 1) ** 3
    return np.divide(distances, slack, out=slack)


def put_back_in(distance: float, count: int) -> float:
    """The inverse of `leave_one_out`."""
    return distance * (count - 1) ** 3 / (count * (count * (count - 2) + distance * (count - 1)))


def block_distances(rows: Rows, gap: int, n_axes: int | None, *, wide: bool) -> Array:
    """Score contiguous blocks, each under the Gaussian of the rows more than `gap` away from it."""
    count = rows.shape[0]
    folds = list(contiguous_folds(count, gap, N_FOLDS if rows.size > 5000 else 3 * N_FOLDS))
    if wide:
        fits = (Ellipsoid.from_wide(rows[fold.training_rows(count)], n_axes) for fold in folds)
    else:
        rests = training_summaries(Moments.of_block, Moments.merge, rows, folds)
        fits = (Ellipsoid.from_moments(rest, n_axes) for rest in rests)
    scores = [map_blocks(fit.distances, rows[f.test]) for fit, f in zip(fits, folds, strict=True)]
    return np.asarray(np.concatenate(scores))
