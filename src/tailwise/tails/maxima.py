"""The generalised extreme value law, fitted to each year's maximum of many series at once."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.tails.climate import YEAR, Climates
from tailwise.tails.cycles import concentration, yearly_phases
from tailwise.tails.exposure import by_month, season_seen
from tailwise.tails.likelihood import Likelihood, log_rate_at
from tailwise.tails.model import Model, gaussian_shape
from tailwise.tails.record import Record
from tailwise.tails.trend import TrendRule, other_covariates, trend_p

LEAST_EVENTS, LEAST_DISTINCT = 5, 3
_LEAST_COVERAGE = 0.8  # of the extremes' season, for a year's maximum to count
_WELL_COVERED = 0.9  # the quantile of the years' coverage that stands for a complete year


@dataclass(frozen=True)
class Maxima:
    """Blocks by series, with NaN for a block that does not count."""

    values: Array
    labels: pd.Index
    dated: bool
    covariates: pd.DataFrame  # each block's means
    rarity: Array  # one over the number of values that compete for a maximum
    partial: Array  # blocks that were left out, for want of values

    @classmethod
    def of(cls, record: Record, values: Array) -> Maxima:
        """Rows that are undated, or one a year, are maxima already.

        The series share their years, so they must be of one group of `Record.alike_in_years`.
        """
        known, covariates, dated = ~np.isnan(values), other_covariates(record), True
        if record.times is None:
            labels, dated = record.table.index, False
        else:
            labels = pd.Index(record.years(known.max(axis=1)), name=YEAR)
        if not dated or record.is_annual:
            # An annual value may be no maximum at all, and must not pass for bounded if Gaussian.
            rarity = np.full(values.shape[1], 0.5 if dated else 1)
            return cls(values, labels, dated, covariates, rarity, np.zeros_like(known))
        years = pd.DataFrame(values).groupby(labels)
        highest, counts = years.max(), years.count()
        maxima = highest.to_numpy()
        # Against the usual year, since some records cover one season only.
        usual = counts.where(counts > 0).median().to_numpy()
        full = counts.to_numpy() >= _LEAST_COVERAGE * usual
        if (months := record.months()) is not None:
            extreme = values >= highest.where(full).median().to_numpy()
            full = _saw_the_season(known, extreme, labels.to_numpy(), months)
        # A partial year that holds the record has seen its extreme, and must not hide it.
        full |= maxima > np.where(full, maxima, -np.inf).max(axis=0)
        typical = highest.where(full).median().to_numpy()
        rarity = concentration(yearly_phases(record.times), values >= typical, known) / usual
        means, partial = covariates.groupby(labels).mean(), ~full & ~np.isnan(maxima)
        return cls(
            np.where(full, maxima, np.nan), highest.index, True, means, rarity.clip(0, 0.5), partial
        )

    def fit(self, rule: TrendRule) -> list[tuple[Array, Model]]:
        """The series without a trend and those with one, each as their positions and their model.

        Series with too few maxima are in neither.
        """
        counts = np.count_nonzero(~np.isnan(self.values), axis=0)
        distinct = 1 + np.count_nonzero(np.diff(np.sort(self.values, axis=0), axis=0) > 0, axis=0)
        needed = LEAST_EVENTS + self.covariates.shape[1] + rule.is_forced
        columns = np.flatnonzero((counts >= needed) & (distinct >= LEAST_DISTINCT))
        if not len(columns):
            return []
        steady = self._fit(columns, self.covariates)
        if not self.dated:
            return [(columns, steady)]
        with_year = self.covariates.assign(**{YEAR: self.labels})
        if not len(tested := np.flatnonzero(rule.can_test(counts[columns], with_year))):
            return [(columns, steady)]
        moving = self._fit(columns[tested], with_year)
        points = moving.likelihood
        residuals = log_rate_at(moving.parameters, points.design[:, None], points.values.T)
        residuals = np.where(points.counts.T, residuals, np.nan)
        steady.trend_p[tested] = p_values = trend_p(moving, residuals)
        clear = np.flatnonzero(p_values < rule.limit)
        rest = np.setdiff1d(np.arange(len(columns)), tested[clear])
        batches = [
            (columns[rest], steady.take(rest)),
            (columns[tested[clear]], replace(moving, trend_p=p_values).take(clear)),
        ]
        return [batch for batch in batches if len(batch[0])]

    def _fit(self, columns: Array, covariates: pd.DataFrame) -> Model:
        values = self.values.T[columns]
        known, given = ~np.isnan(values), np.nan_to_num(covariates.to_numpy(float))
        climates = Climates.of(covariates.dropna())
        design, counts = climates.design(given), known.sum(axis=1)
        # Measured from a least-squares line, the values are of order one however strong a trend.
        origin = np.nanmin(values, axis=1, keepdims=True)
        values = np.where(known, values - origin, 0)
        normal = np.einsum("mn,ni,nj->mij", known, design, design, optimize=True)
        baseline = np.einsum("mij,mj->mi", np.linalg.pinv(normal), values @ design)
        residuals = known * (values - baseline @ design.T)
        unit = np.maximum(np.abs(residuals).sum(axis=1) / counts, 1e-9 * values.max(axis=1))
        baseline[:, :1] += origin
        likelihood = Likelihood(residuals / unit[:, None], known, known, design)
        defaults = known @ given / counts[:, None]
        if YEAR in covariates:
            defaults[:, -1] = np.where(known, given[:, -1], -np.inf).max(axis=1)
        pace, gaussian = np.ones(len(unit)), gaussian_shape(self.rarity[columns])
        best, untested = likelihood.maximum()[0], np.full(len(unit), np.nan)
        return Model(
            "gev", likelihood, climates, best, baseline, unit, pace, defaults, gaussian, untested
        )


def _saw_the_season(known: Array, extreme: Array, years: Array, months: Array) -> Array:
    """Whether each year of each series is observed for enough of the season of its extremes."""
    counts = by_month(known, years, months)
    # The median of the years in which a month is seen at all: those sort after the zeros.
    middle = (np.count_nonzero(counts == 0, axis=0) + len(counts)) // 2
    middle = middle.clip(max=len(counts) - 1)
    usual = np.take_along_axis(np.sort(counts, axis=0), middle[None], axis=0)
    seen = season_seen(counts, usual[0], by_month(extreme, years, months).sum(axis=0))
    return (seen > 0) & (seen >= _LEAST_COVERAGE * np.quantile(seen, _WELL_COVERED, axis=0))
