"""One likelihood for peaks over a threshold and for block maxima, of many series at once.

Events pass a level y at the rate Λ(y) = (1 + ξ (y - μ) / σ)^(-1/ξ), where the location μ is linear
in the covariates. The log likelihood of this point process is Σ c log(-Λ'(y)) - Σ w Λ(y). A peak
has the count c = 1, and the threshold has the exposure w, the time for which it was watched. A
block maximum is both: an event, and a level that nothing passed for one block.

A row of parameters holds the coefficients of μ, then log σ, then the logit of ξ within its limits.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from tailwise.data.blocks import Array
from tailwise.stats import pareto
from tailwise.tails.newton import Expansion, differentiate, maximise

SHAPE_LIMITS = (-1.0, 2.0)  # below -1 the likelihood has no maximum
SHAPE_MARGIN = 1e-3  # a shape this near to a limit is at it
_LOW, _WIDTH = SHAPE_LIMITS[0], SHAPE_LIMITS[1] - SHAPE_LIMITS[0]
_LEAST_SHAPE = 1e-6  # stands for zero, where the derivatives are limits
_BARRIER_WEIGHTS = (0.3, 5, 100)  # times √n: from well inside a confidence region to its edge

Quantity = Callable[[Array, Array], Array]  # of parameters, and of the series that they are for


def shape_of(parameters: Array) -> Array:
    """The shape ξ."""
    return _LOW + _WIDTH * special.expit(parameters[..., -1])


def shape_parameter(shape: Array | float) -> Array:
    """The reverse of `shape_of`."""
    return special.logit((shape - _LOW) / _WIDTH)


def level_at(parameters: Array, design: Array, rate: Array | float) -> Array:
    """The level that is passed at this rate."""
    location = (parameters[..., :-2] * design).sum(axis=-1)
    return location + np.exp(parameters[..., -2]) * pareto.excess_at(1 / rate, shape_of(parameters))


def log_rate_at(parameters: Array, design: Array, level: Array | float) -> Array:
    """The log of the rate at which this level is passed."""
    excess = level - (parameters[..., :-2] * design).sum(axis=-1)
    return pareto.log_survival(excess * np.exp(-parameters[..., -2]), shape_of(parameters))


@dataclass(frozen=True)
class Likelihood:
    """Series by points, with values of order one. A point with no count or exposure is padding."""

    values: Array
    counts: Array
    exposures: Array
    design: Array  # points by coefficients of the location, the same for all series

    def take(self, rows: Array) -> Likelihood:
        """Some of the series."""
        return Likelihood(self.values[rows], self.counts[rows], self.exposures[rows], self.design)

    def maximum(self, shape: Array | None = None) -> tuple[Array, Array]:
        """The most likely parameters and their log likelihood, with each `shape` held if given."""
        start = np.zeros((len(self.values), self.design.shape[1] + 2))
        start[:, -1] = shape_parameter(0.0 if shape is None else shape)
        # Wide enough for every value to be well within the law's range.
        reach = np.maximum(-2 * shape_of(start)[:, None] * self.values, -self.values / 3)
        start[:, -2] = np.log(np.maximum(reach.max(axis=1), 1))
        if shape is None:
            return maximise(self.expand, start)

        def held(points: Array, rows: Array) -> Expansion:
            height, gradient, hessian = self.expand(np.c_[points, start[rows, -1]], rows)
            return height, gradient[:, :-1], hessian[:, :-1, :-1]

        points, heights = maximise(held, start[:, :-1], 1e-6)
        return np.c_[points, start[:, -1]], heights

    def farthest(self, quantity: Quantity, start: Array, cuts: Array) -> tuple[Array, Array]:
        """The parameters that make `quantity` greatest while the log likelihood reaches `cuts`.

        Also returns that greatest value, which is the end of a profile-likelihood interval.
        A log barrier keeps the search inside the region, whatever its shape.
        """

        def barrier(weights: Array, points: Array, rows: Array) -> Expansion:
            height, gradient, hessian = self.expand(points, rows)
            value, slope, bend = differentiate(lambda x: quantity(x, rows), points)
            slack, weight = height - cuts[rows], weights[rows]
            gradient /= slack[:, None]
            hessian = hessian / slack[:, None, None] - gradient[:, None] * gradient[..., None]
            return (
                np.log(slack) + weight * value,
                gradient + weight[:, None] * slope,
                hessian + weight[:, None, None] * bend,
            )

        points = start
        for factor in _BARRIER_WEIGHTS:
            weights = factor * np.sqrt(self.counts.sum(axis=1))
            points = maximise(partial(barrier, weights), points, 1e-3)[0]
        # A barrier's optimum falls short of the edge by one over its weight.
        return points, quantity(points, np.arange(len(points))) + 1 / weights

    def expand(self, parameters: Array, rows: Array) -> Expansion:
        """The log likelihood of these series, with its first and second derivatives."""
        counts, exposures, design = self.counts[rows], self.exposures[rows], self.design
        scale, shape = np.exp(parameters[:, -2:-1]), shape_of(parameters)[:, None]
        shape = np.where(np.abs(shape) < _LEAST_SHAPE, _LEAST_SHAPE, shape)
        z = (self.values[rows] - parameters[:, :-2] @ design.T) / scale
        # A threshold beyond the end of a bounded tail is never passed, and costs nothing.
        idle = (counts == 0) & ((exposures == 0) | ((shape < 0) & (shape * z <= -1)))
        z[idle] = 0
        logs = np.log1p(shape * z) / shape  # of 1 / Λ
        expected = exposures * ~idle * np.exp(-logs)
        n_events, total = counts.sum(axis=1), (counts * logs).sum(axis=1)
        height = -n_events * parameters[:, -2] - (1 + shape[:, 0]) * total - expected.sum(axis=1)

        # Each point's term is f, and the letters after it name derivatives by z and by ξ (x).
        logs_z = 1 / (1 + shape * z)
        ratio = z * logs_z
        logs_x = (ratio - logs) / shape
        f_logs = expected - counts * (1 + shape)
        f_z = f_logs * logs_z
        f_zz = -(expected + f_logs * shape) * logs_z**2
        f_zx = -(expected * logs_x + f_logs * ratio + counts) * logs_z
        f_xx = -(expected * logs_x + 2 * counts) * logs_x - f_logs * (ratio**2 + 2 * logs_x) / shape
        by_shape = (f_logs * logs_x).sum(axis=1) - total
        mixed, size = f_zz * z + f_z, design.shape[1]

        share = special.expit(parameters[:, -1])
        stretch = _WIDTH * share * (1 - share)
        gradient = np.c_[-f_z @ design / scale, -(f_z * z).sum(1) - n_events, by_shape * stretch]
        hessian = np.empty((len(z), size + 2, size + 2))
        pairs = (design[:, None] * design[..., None]).reshape(len(design), -1)
        hessian[:, :-2, :-2] = (f_zz @ pairs / scale**2).reshape(-1, size, size)
        hessian[:, -2, :-2] = hessian[:, :-2, -2] = mixed @ design / scale
        hessian[:, -1, :-2] = hessian[:, :-2, -1] = -f_zx @ design * stretch[:, None] / scale
        hessian[:, -2, -2] = (mixed * z).sum(axis=1)
        hessian[:, -1, -2] = hessian[:, -2, -1] = -(f_zx * z).sum(axis=1) * stretch
        hessian[:, -1, -1] = (f_xx.sum(axis=1) * stretch + by_shape * (1 - 2 * share)) * stretch
        return height, gradient, hessian
