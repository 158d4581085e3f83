"""The maximiser of a cumulant function on a sphere, for samples and exact families alike.

A point is s = rθ: its length is the radius and its direction the pattern.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from tailwise.data.blocks import Array

SAME_PATTERN = 0.99  # signed cosine: θ and -θ are different patterns
_SAME_PATH = 0.9999


class Cumulant(Protocol):
    """A centred cumulant function G, through its derivatives at one point."""

    def gradient(self, point: Array, /) -> Array:
        """The mean under the exponential tilt."""

    def hessian(self, point: Array, /) -> Array:
        """The covariance under the tilt."""


def lengths(points: Array) -> Array:
    """The length of each row."""
    return np.sqrt(np.einsum("...i,...i->...", points, points))


def unit(points: Array) -> Array:
    """Each row at length one."""
    return points / lengths(points)[..., None]


def degrees_between(a: Array, b: Array) -> Array:
    """The angle between matching rows."""
    return np.degrees(2 * np.arcsin(np.minimum(lengths(unit(a) - unit(b)) / 2, 1)))


def distinct(points: Array, cosine: float = SAME_PATTERN) -> Array:
    """The positions of the rows that are not close to an earlier one."""
    directions = unit(points)
    close = directions @ directions.T > cosine
    return np.flatnonzero(close.argmax(axis=0) == np.arange(len(points)))


def ascend(
    step: Callable[[Array, Array], Array],
    starts: Array,
    *,
    tolerance: float,
    max_steps: int,
    merge: bool = False,
) -> Array:
    """Repeat ``step(points, which)`` until each point moves less than `tolerance` radians.

    The step turns each point towards the gradient there, which never lowers a convex G at a fixed
    radius. `which` numbers the starts still moving. `merge` drops those that catch up with another.
    """
    points = starts.copy()
    moving, alive = np.arange(len(points)), np.ones(len(points), bool)
    for count in range(max_steps):
        before = points[moving]
        points[moving] = after = step(before, moving)
        moving = moving[lengths(after - before) > tolerance * lengths(after)]
        if merge and count % 2:
            living = np.flatnonzero(alive)
            alive[:] = False
            alive[living[distinct(points[living], _SAME_PATH)]] = True
            moving = moving[alive[moving]]
        if len(moving) == 0:
            break
    return points[alive]


def curvatures(cumulant: Cumulant, point: Array) -> Array:
    """The second derivatives of G along the sphere, relative: all negative at a maximum."""
    _, bend = _on_sphere(cumulant, point)
    return np.linalg.eigvalsh(bend)


def stationary_point(cumulant: Cumulant, direction: Array, radius: float) -> Array | None:
    """Follow a principal axis outward by Newton's method. None if its branch ends first."""
    for reach in radius * np.linspace(0.1, 1, 10):
        for _ in range(30):
            slope, bend = _on_sphere(cumulant, reach * direction)
            turn = np.linalg.lstsq(bend, slope, rcond=1e-12)[0]
            direction = unit(direction - turn / np.maximum(1, 5 * lengths(turn)))
            if lengths(turn) < 1e-8:
                break
        else:
            return None
    return direction


def _on_sphere(cumulant: Cumulant, point: Array) -> tuple[Array, Array]:
    """The gradient and Hessian of G across the direction of `point`, over the tilted mean."""
    direction, gradient = unit(point), cumulant.gradient(point)
    tilted_mean = direction @ gradient
    across = np.eye(len(point)) - np.outer(direction, direction)
    spread = across @ cumulant.hessian(point) @ across
    return across @ gradient / tilted_mean, lengths(point) * spread / tilted_mean - np.eye(
        len(point)
    )
