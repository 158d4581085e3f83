"""Newton's method for many small problems at once, one problem a row."""

from collections.abc import Callable

import numpy as np

from tailwise.data.blocks import Array

Expansion = tuple[Array, Array, Array]  # values, gradients and Hessians
Objective = Callable[[Array, Array], Expansion]  # of points, and of the problems that they are for

_MOST_STEPS = 150
_DIFFERENCE = 1e-4  # balances rounding and truncation in a second difference


def maximise(objective: Objective, start: Array, tolerance: float = 1e-9) -> tuple[Array, Array]:
    """Each problem's nearest maximum, and its height. NaN marks a point outside the domain.

    Coordinates should be of order one, since no step is longer than that.
    """
    points, rows = start.copy(), np.arange(len(start))
    with np.errstate(all="ignore"):
        heights, gradients, hessians = objective(points, rows)
        steps, gains = _steps(gradients, hessians)
        for _ in range(_MOST_STEPS):
            if not len(rows := np.flatnonzero(gains > tolerance)):
                break
            trials = points[rows] + steps[rows]
            reached, gradients, hessians = objective(trials, rows)
            rose = reached > heights[rows]
            moved, stuck = rows[rose], rows[~rose]
            points[moved], heights[moved] = trials[rose], reached[rose]
            steps[moved], gains[moved] = _steps(gradients[rose], hessians[rose])
            steps[stuck] /= 3
            gains[stuck] /= 3
    return points, heights


def _steps(gradients: Array, hessians: Array) -> tuple[Array, Array]:
    """Newton steps that lead uphill whatever the curvature, and the gain that each promises."""
    scales = np.sqrt(np.abs(np.einsum("mii->mi", hessians))) + 1e-12
    balanced = np.nan_to_num(hessians / scales[:, None] / scales[..., None], posinf=0, neginf=0)
    curvatures, axes = np.linalg.eigh(balanced)
    along = np.einsum("mij,mi->mj", axes, gradients / scales) / (np.abs(curvatures) + 1e-12)
    steps = np.einsum("mij,mj->mi", axes, along) / scales
    steps /= np.maximum(np.abs(steps).max(axis=1, keepdims=True), 1)
    return steps, np.einsum("mi,mi->m", steps, gradients)


def differentiate(function: Callable[[Array], Array], points: Array) -> Expansion:
    """By central differences. `function` takes points with any leading dimensions."""
    size = points.shape[1]
    moves = _DIFFERENCE / 2 * np.eye(size)
    sums, differences = moves[:, None] + moves, moves[:, None] - moves
    shifted = points + np.array([sums, -sums, differences])[..., None, :]
    ahead, behind, across = function(shifted)
    gradients = np.einsum("iim->mi", ahead - behind) / (2 * _DIFFERENCE)
    hessians = (ahead + behind - across - across.swapaxes(0, 1)).T / _DIFFERENCE**2
    return across[0, 0], gradients, hessians
