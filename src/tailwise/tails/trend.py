"""Whether to test for a trend, and whether to keep it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from tailwise.data.blocks import Array
from tailwise.data.checks import check_choice
from tailwise.stats.autoregression import Autoregression
from tailwise.tails.climate import YEAR, are_distinct
from tailwise.tails.model import Model
from tailwise.tails.record import Record

CLEAR_TREND = 0.025  # a trend below this p-value is fitted unasked: half of 5%, for a margin
_LEAST_YEARS = 10  # in fewer, a trend cannot be told from a few warm years
_LEAST_YEARS_IF_ASKED = 3


@dataclass(frozen=True)
class TrendRule:
    """A trend is kept if its p-value is below `limit`."""

    limit: float

    @classmethod
    def of(cls, trend: Any, record: Record, *, fixed_threshold: bool = False) -> "TrendRule":
        """From the argument `trend`. To name the year as a covariate is to ask for a trend."""
        check_choice("trend", trend, ("auto", True, False))
        if YEAR in record.covariates:
            if trend is False:
                raise ValueError("The year is a covariate, but trend=False. Leave one of them out.")
            trend = True
        if trend is True and record.times is None:
            raise ValueError('A trend needs dates, or whole numbers under the name "year".')
        auto = 0 if fixed_threshold else CLEAR_TREND
        return cls(auto if trend == "auto" else np.inf if trend else 0)

    def can_test(self, n_years: Array, with_year: pd.DataFrame) -> Array:
        """Whether records with values in so many years can show a trend beside their covariates."""
        if self.is_forced:
            return n_years >= _LEAST_YEARS_IF_ASKED
        return (n_years >= _LEAST_YEARS) & are_distinct(with_year)

    @property
    def is_forced(self) -> bool:
        """Whether the trend is kept whatever its p-value."""
        return self.limit > 1


def other_covariates(record: Record) -> pd.DataFrame:
    """Those besides the year."""
    return record.covariates.drop(columns=YEAR, errors="ignore")


def trend_p(moving: Model, residuals: Array, dispersion: float = 1) -> Array:
    """The likelihood-ratio test, allowing for years that resemble their neighbours.

    `residuals` are years by series, and `dispersion` is the factor by which the yearly counts of
    events vary more than Poisson ones.
    """
    dependence = np.maximum(Autoregression.fit(residuals).correlation_times, 1)
    return special.chdtrc(1, moving.trend_deviance() / dependence / max(dispersion, 1))
