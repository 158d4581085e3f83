"""Simulated daily weather, and the true levels of its extremes."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from tests.simulate import ar1

# Each turns standard normal values into its own kind, of about unit spread.
TAILS = {
    "light": lambda z: z,
    "exponential": lambda z: -special.log_ndtr(-z),
    "heavy": lambda z: 4 * np.expm1(-0.2 * special.log_ndtr(-z)),  # Pareto, of shape 0.2
}
FIRST_YEAR = 1960
_TRUE_YEARS = 10_000


class Weather(NamedTuple):
    tail: str = "light"
    season: float = 3.0  # the amplitude of the yearly cycle
    phi: float = 0.7
    warming: float = 0.0  # from the first year to the last
    share: float = 1.0  # of the variance that is AR(1); the rest is white

    def _days(self, rng, phases):
        noise = np.sqrt(self.share) * ar1(rng, len(phases), self.phi)
        if self.share < 1:
            noise += np.sqrt(1 - self.share) * rng.standard_normal(len(phases))
        return TAILS[self.tail](noise) - self.season * np.cos(2 * np.pi * phases)

    def record(self, rng, years=60):
        dates = pd.date_range(str(FIRST_YEAR), f"{FIRST_YEAR + years - 1}-12-31", name="date")
        values = self._days(rng, dates.day_of_year.to_numpy() / 365.25)
        before_the_end = (FIRST_YEAR + years - 1 - dates.year.to_numpy()) / (years - 1)
        return pd.Series(values - self.warming * before_the_end, dates, name="heat")

    def level(self, period):
        """The level that is passed once in `period` years, in the last year's climate."""
        return np.quantile(_annual_maxima(self._replace(warming=0)), np.exp(-1 / period))


@functools.cache
def _annual_maxima(weather):
    phases = np.tile(np.arange(365) / 365, _TRUE_YEARS)
    return weather._days(np.random.default_rng(0), phases).reshape(-1, 365).max(axis=1)
