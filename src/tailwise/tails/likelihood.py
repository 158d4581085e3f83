"""One likelihood for peaks over a threshold and for block maxima, with its profile intervals.

Events pass a base level at some rate Λ, by excesses that follow a generalised Pareto law with
survival function S. Peaks seen over a duration E have the log likelihood n log Λ - Λ E + Σ log f.
Block maxima, whose law exp(-Λ S) is the generalised extreme value law, have the same with E = Σ S.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from tailwise.data.blocks import Array
from tailwise.stats import pareto

SHAPE_LIMITS = (-1.0, 2.0)  # below -1 the likelihood has no maximum


class Estimate(NamedTuple):
    """Parameters, with the rate that suits the other two best."""

    log_likelihood: float
    shape: float
    scale: float
    rate: float

    def excess(self, frequency: Array | float) -> Array:
        """The excess that events pass with this frequency."""
        return self.scale * pareto.excess_at(self.rate / frequency, self.shape)


@dataclass(frozen=True)
class Likelihood:
    """Of excesses whose mean is one, so that nothing depends on units."""

    excesses: Array
    duration: float | None  # None for block maxima

    def maximum(self) -> Estimate:
        """The most likely parameters."""
        shapes, step = np.linspace(*SHAPE_LIMITS, 7, retstep=True)
        rough = max(map(self._profile, shapes))
        around = np.clip([rough.shape - step, rough.shape + step], *SHAPE_LIMITS)
        fine = optimize.minimize_scalar(lambda x: -self._profile(x).log_likelihood, bounds=around)
        return max(rough, self._profile(fine.x))

    def shape_range(self, best: Estimate, cut: float) -> tuple[float, float]:
        """The shapes at which the log likelihood can reach `cut`."""

        def slack(shape: float) -> float:
            return self._profile(shape).log_likelihood - cut

        low, high = (
            limit if slack(limit) >= 0 else optimize.brentq(slack, best.shape, limit, xtol=1e-5)
            for limit in SHAPE_LIMITS
        )
        return float(low), float(high)

    def excess_ranges(self, best: Estimate, cut: float, frequencies: Array) -> Array:
        """For each frequency, the least and greatest excess among parameters that reach `cut`."""
        ridge = [self._profile(x) for x in np.linspace(*self.shape_range(best, cut), 7)[1:-1]]
        return np.array(
            [[self._farthest(ridge, cut, f, way) for way in (-1, 1)] for f in frequencies]
        )

    def _farthest(self, ridge: list[Estimate], cut: float, frequency: float, way: int) -> float:
        def shortfall(point: Array) -> float:
            estimate = self._at(*point)
            slack = (estimate.log_likelihood - cut) / len(self.excesses)
            if not (slack > 0 and SHAPE_LIMITS[0] <= point[0] <= SHAPE_LIMITS[1]):
                return 1e300
            # The rate uses up what slack is left: log x - (x - 1) = -slack.
            factor = -special.lambertw(-np.exp(-1 - slack), -1 if way > 0 else 0).real
            return -way * float(np.arcsinh(estimate.excess(frequency / factor)))

        starts = [(e.shape, np.log(e.scale - self._least_scale(e.shape))) for e in ridge]
        start = min(np.array(starts), key=shortfall)
        simplex = start + np.eye(3, 2) * [0.5, 1] / np.sqrt(len(self.excesses))
        options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-5}
        found = optimize.minimize(shortfall, start, method="Nelder-Mead", options=options)
        return float(np.sinh(-way * found.fun))

    def _profile(self, shape: float) -> Estimate:
        found = optimize.minimize_scalar(
            lambda x: -self._at(shape, x).log_likelihood, bounds=(-9, 3)
        )
        return self._at(shape, found.x)

    def _least_scale(self, shape: float) -> float:
        """A bounded tail must end beyond the largest excess."""
        return max(-shape * float(self.excesses.max()), 0)

    def _at(self, shape: float, log_room: float) -> Estimate:
        count, scale = len(self.excesses), self._least_scale(shape) + np.exp(max(log_room, -20))
        logs = pareto.log_survival(self.excesses / scale, shape)
        rate = count / (self.duration or np.exp(logs).sum())
        value = count * (np.log(rate / scale) - 1) + (1 + shape) * logs.sum()
        return Estimate(float(value), float(shape), float(scale), float(rate))
