"""The value that a detector expects of each cell, given the other cells of its row."""

from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.gaps import complete_rows
from tailwise.stats.ellipsoid import Ellipsoid


def expected_values(detector: Any, rows: Array) -> Array:
    """Rows by the columns in use; NaN where the model has no such value."""
    # By name, so that a Gaussian model need not wait for the others to import Numba.
    for kind in type(detector).__mro__:
        if expect := _BY_MODEL.get(kind.__name__):
            return expect(detector, rows.astype(float, copy=False))
    return np.full(rows.shape, np.nan)


def conditional_means(fit: Ellipsoid, rows: Array) -> Array:
    """Each cell's mean under the Gaussian, given the other known cells of its row."""
    filled, gaps = fit.fill(rows)[0], np.isnan(rows)
    weights, isotropic = fit._precision()
    diagonal = np.tile(fit.axes**2 @ weights + isotropic, (len(rows), 1))
    # The precision of a row's known cells is the Schur complement of that of its gaps.
    gappy = np.flatnonzero(gaps.any(axis=1))
    patterns, kinds = np.unique(gaps[gappy], axis=0, return_inverse=True)
    for kind, pattern in enumerate(patterns):
        cross = (fit.axes * weights) @ fit.axes[pattern].T
        among_gaps = cross[pattern] + isotropic * np.eye(pattern.sum())
        shared = np.vecdot(cross, np.linalg.solve(among_gaps, cross.T).T)
        diagonal[gappy[kinds.ravel() == kind]] -= np.where(pattern, 0, shared)
    steps = fit.scales * fit._pull((filled - fit.mean) / fit.scales) / diagonal
    return np.where(gaps, filled, filled - steps)


def _within_modes(mixture: Any, rows: Array) -> Array:
    modes, means = mixture._log_joint(rows).argmax(axis=0), np.empty(rows.shape)
    for mode, fit in enumerate(mixture._mixture.ellipsoids()):
        means[modes == mode] = conditional_means(fit, rows[modes == mode])
    return means


def _mean_of_neighbours(detector: Any, rows: Array) -> Array:
    space, index, means = detector._space, detector._index, np.full(rows.shape, np.nan)
    points = space.embed(rows)
    known = complete_rows(points)
    nearest = index.rows[index.nearest(points[known], detector.n_neighbors_)[1]].mean(axis=1)
    steps = nearest - points[known]
    if space.metric == "cosine":
        steps *= np.linalg.norm(rows[known], axis=1, keepdims=True)
    steps = steps / space.map if space.map.ndim == 1 else steps @ np.linalg.pinv(space.map)
    means[known] = rows[known] + steps
    return means


def _along_nearest_direction(detector: Any, rows: Array) -> Array:
    directions = detector.mean_directions_[np.argmax(rows @ detector.mean_directions_.T, axis=1)]
    return directions * np.linalg.norm(rows, axis=1, keepdims=True)


_BY_MODEL = {
    "AutoDetector": lambda detector, rows: expected_values(detector.members_[0], rows),
    "Hotelling": lambda detector, rows: conditional_means(detector._ellipsoid, rows),
    "MixtureDensity": _within_modes,
    "NeighborDensity": _mean_of_neighbours,
    "VonMisesFisher": _along_nearest_direction,
    "MCFDetector": lambda detector, rows: np.tile(detector._mean, (len(rows), 1)),
}
