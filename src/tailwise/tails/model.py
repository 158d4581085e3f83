"""The fitted laws of a batch of series, in the data's units and as upper tails."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize, special

from tailwise.data.blocks import Array
from tailwise.data.checks import check_between
from tailwise.tails.climate import Climate, Climates
from tailwise.tails.likelihood import (
    SHAPE_LIMITS,
    SHAPE_MARGIN,
    Likelihood,
    level_at,
    log_rate_at,
    shape_of,
)

EVENTS_FOR_VERDICT = 25
_LOG_NEVER = 30.0  # a chance, or a ratio of two, beyond e to this power is infinite
_BY_SERIES = ("parameters", "baseline", "unit", "pace", "defaults", "gaussian_shape", "trend_p")


@dataclass(frozen=True)
class Model:
    """The likelihood sees each value less a linear `baseline`, in multiples of `unit`.

    For peaks the baseline is the threshold, and the likelihood's unit of time is the mean time
    between events. Methods take one argument a series.
    """

    kind: str  # "gpd" or "gev"
    likelihood: Likelihood
    climates: Climates
    parameters: Array
    baseline: Array  # coefficients of the design
    unit: Array
    pace: Array  # events a year, or an observation
    defaults: Array  # the covariates of the climate that is meant when none is named
    gaussian_shape: Array  # what a Gaussian tail would show at the level of these events
    trend_p: Array
    tail_share: Any = 1.0  # of the events; less where the values may not be maxima at all

    def take(self, rows: Array) -> Model:
        """Some of the series, or one of them several times."""
        parts = {name: getattr(self, name)[rows] for name in _BY_SERIES}
        return replace(self, likelihood=self.likelihood.take(rows), **parts)

    @property
    def n_events(self) -> Array:
        """The number of peaks or maxima."""
        return self.likelihood.counts.sum(axis=1)

    @property
    def shape(self) -> Array:
        """The shape ξ."""
        return shape_of(self.parameters)

    @property
    def failed(self) -> Array:
        """Whether the search ended at a limit of the shape, where the likelihood has no maximum."""
        return np.abs(self.shape[:, None] - SHAPE_LIMITS).min(axis=1) < SHAPE_MARGIN

    @property
    def log_likelihood(self) -> Array:
        """For stationary peaks it is that of the Pareto law, without the Poisson count's share."""
        return self._height + self.n_events * ((self.kind == "gpd") - np.log(self.unit))

    @property
    def slopes(self) -> Array:
        """The change in the location for one unit of each covariate."""
        coefficients = self.baseline + self.unit[:, None] * self.parameters[:, :-2]
        return coefficients[:, 1:] / self.climates.spreads

    @property
    def location(self) -> Array:
        """The GEV law's location, or the threshold, in the default climate."""
        return self.threshold(None) if self.kind == "gpd" else self._level(self.pace, None)

    @property
    def scale(self) -> Array:
        """The scale at `location`."""
        beyond = self.location - self._level(self.pace, None)
        return self.unit * np.exp(self.parameters[:, -2]) + self.shape * beyond

    def threshold(self, at: Climate) -> Array:
        """The level below which the fit says nothing."""
        if self.kind == "gev":
            return np.full(len(self.unit), -np.inf)
        return self._in_units(0, self._design(at))

    def verdicts(self) -> Array:
        """By likelihood-ratio tests of the shape, at 2.5% on either side."""
        rival = np.where(self.shape > 0, 0, self.gaussian_shape)
        clear = self.likelihood.maximum(rival)[1] < self._cuts(0.95)
        cases = {
            "too few events": self.n_events < EVENTS_FOR_VERDICT,
            "bounded": clear & (self.shape < rival),
            "unbounded": clear & (self.shape > 0) & ~self.failed,
            "undecided": self.n_events * self.tail_share >= EVENTS_FOR_VERDICT,
        }
        return np.select(list(cases.values()), list(cases), "too few events")

    def trend_deviance(self) -> Array:
        """Twice the log likelihood that is lost without the last covariate, which is the year."""
        points = self.likelihood
        drift = (self.baseline[:, -1] / self.unit)[:, None] * points.design[:, -1]
        values = points.values + drift
        stretch = np.maximum(np.abs(drift).max(axis=1), 1)  # keeps the values of order one
        steady = replace(points, values=values / stretch[:, None], design=points.design[:, :-1])
        height = steady.maximum()[1] - self.n_events * np.log(stretch)
        return 2 * np.maximum(self._height - height, 0)

    def shape_interval(self, confidence: float) -> tuple[float, float]:
        """Of a model of one series."""
        cut, best = self._cuts(confidence)[0], self.shape[0]

        def slack(shape: float) -> float:
            return 1 if shape == best else self.likelihood.maximum(np.array([shape]))[1][0] - cut

        def end(limit: float) -> float:
            near = limit - np.sign(limit) * SHAPE_MARGIN
            if abs(best - limit) < SHAPE_MARGIN or slack(near) >= 0:
                return limit
            return float(optimize.brentq(slack, best, near, xtol=1e-5))

        return end(SHAPE_LIMITS[0]), end(SHAPE_LIMITS[1])

    def level(self, period: Array, at: Climate) -> Array:
        """The level that is passed once in `period`; NaN if it is below the threshold."""
        return self._if_covered(self._level(self._rate(period), at), at)

    def level_interval(self, period: Array, at: Climate, confidence: float) -> Array:
        """The low and the high ends of `level`."""
        ends = self._level_ends(self._rate(period) / self.pace, at, confidence)[1]
        levels = self._in_units(np.sinh(ends), self._design(at))
        return self._if_covered(np.where(self.failed, np.nan, levels), at)

    def chance(self, value: Array, at: Climate, against: Climate = None) -> Array:
        """One over the return period of `value`, or the ratio of two such if given `against`."""
        log_chance = self._log_chance(value, at, against)
        return np.exp(log_chance(self.parameters, np.arange(len(value))))

    def chance_interval(
        self, value: Array, at: Climate, against: Climate, confidence: float
    ) -> Array:
        """The low and the high ends of `chance`."""
        log_chance = self._log_chance(value, at, against)

        def squashed(parameters: Array, rows: Array) -> Array:
            return np.arcsinh(log_chance(parameters, rows).clip(-_LOG_NEVER, _LOG_NEVER))

        # Beyond the end of a tail the chance is flat at zero, and shows no way to go.
        # So searches also start from the longest and the shortest tails that the data allows.
        rare = np.full(len(value), np.exp(-_LOG_NEVER / 3))
        starts = [self.parameters, *self._level_ends(rare, against or at, confidence)[0]]
        lows, highs = np.stack([self._ends(squashed, x, confidence)[1] for x in starts], axis=1)
        logs = np.sinh([np.fmin.reduce(lows), np.fmax.reduce(highs)])
        logs = np.where(np.abs(logs) > _LOG_NEVER - 1, np.copysign(np.inf, logs), logs)
        return np.where(self.failed, np.nan, np.exp(logs))

    @property
    def _height(self) -> Array:
        return self.likelihood.expand(self.parameters, np.arange(len(self.unit)))[0]

    def _cuts(self, confidence: float) -> Array:
        check_between("level", confidence, 0, 1)
        return self._height - special.chdtri(1, 1 - confidence) / 2

    def _design(self, at: Climate) -> Array:
        return self.climates.design_at(at, self.defaults)

    def _in_units(self, standard: Array | float, design: Array) -> Array:
        return (self.baseline * design).sum(axis=1) + self.unit * standard

    def _if_covered(self, levels: Array, at: Climate) -> Array:
        return np.where(levels < self.threshold(at), np.nan, levels)

    def _rate(self, period: Array) -> Array:
        return -np.log1p(-1 / period) if self.kind == "gev" else 1 / period

    def _level(self, rate: Array, at: Climate) -> Array:
        design = self._design(at)
        return self._in_units(level_at(self.parameters, design, rate / self.pace), design)

    def _level_ends(self, rate: Array, at: Climate, confidence: float) -> tuple[Array, Array]:
        design = self._design(at)

        def squashed(parameters: Array, rows: Array) -> Array:
            return np.arcsinh(level_at(parameters, design[rows], rate[rows]))

        return self._ends(squashed, self.parameters, confidence)

    def _log_chance(
        self, value: Array, at: Climate, against: Climate
    ) -> Callable[[Array, Array], Array]:
        designs = [self._design(at), *([] if against is None else [self._design(against)])]
        standards = [(value - self._in_units(0, design)) / self.unit for design in designs]

        def log_chance(parameters: Array, rows: Array) -> Array:
            with np.errstate(all="ignore"):
                logs = [
                    log_rate_at(parameters, design[rows], standard[rows]) + np.log(self.pace[rows])
                    for design, standard in zip(designs, standards, strict=True)
                ]
                if self.kind == "gev":
                    logs = [np.log(-np.expm1(-np.exp(log))) for log in logs]
                return logs[0] - sum(logs[1:])

        return log_chance

    def _ends(
        self, quantity: Callable[[Array, Array], Array], start: Array, confidence: float
    ) -> tuple[Array, Array]:
        """The parameters at the low and high ends of a quantity's interval, and those ends."""
        twice, ways = np.tile(np.arange(len(start)), 2), np.repeat([-1, 1], len(start))
        points, ends = self.likelihood.take(twice).farthest(
            lambda parameters, rows: ways[rows] * quantity(parameters, twice[rows]),
            start[twice],
            self._cuts(confidence)[twice],
        )
        return points.reshape(2, *start.shape), (ways * ends).reshape(2, -1)


def gaussian_shape(rarity: Array) -> Array:
    """The shape that a Gaussian tail shows beyond the level that this share of its values pass."""
    return -1 / (3 + special.ndtri(np.minimum(rarity, 0.5)) ** 2) * (rarity < 1)
