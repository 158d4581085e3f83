"""The generalised Pareto law, fitted to the peaks of one series over a threshold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.checks import check_choice, check_count
from tailwise.expected.least_squares import winsorised
from tailwise.stats.dependence import cluster_peaks, decorrelation_lag
from tailwise.tails.climate import YEAR, Climates
from tailwise.tails.cycles import concentration, without_cycles
from tailwise.tails.exposure import by_month, season_seen
from tailwise.tails.likelihood import Likelihood, log_rate_at
from tailwise.tails.maxima import LEAST_DISTINCT, LEAST_EVENTS
from tailwise.tails.model import Model, gaussian_shape
from tailwise.tails.record import Record
from tailwise.tails.trend import TrendRule, other_covariates, trend_p
from tailwise.tails.years import closed_seasons, is_closed, spans

_MOST_EXCEEDING = 0.2  # of the values: beyond that share, they are no tail
# With less room than this, every season has its one long cluster, whose peak looks bounded.
_RUNS_AN_EVENT = 9
_WHOLE_YEAR = 0.995  # leap years make a complete one a little more or less than one
_FEWEST_WANTED = 30  # a short record without seasons keeps enough events for a verdict


class Selection(NamedTuple):
    """The peaks over a threshold that is `height` plus `slopes` times the covariates."""

    rows: Array
    excesses: Array
    height: float
    slopes: pd.Series
    rarity: float  # the share of values that pass the threshold, in the season of the peaks
    spans: Array  # each row's; those of a year add up to the share of the peaks' season it saw


class TooFewEventsError(ValueError):
    """There are not enough peaks to fit."""


@dataclass(frozen=True)
class Peaks:
    """One series, with what it takes to pick and fit its peaks."""

    values: Array
    labels: pd.Index
    phases: list[Array]  # in each cycle
    years: Array | None
    months: Array | None
    spans: Array  # the time that each row stands for; zero for a gap
    covariates: pd.DataFrame
    run: int
    sign: int  # for messages, since `values` are negated for a lower tail

    @classmethod
    def of(cls, record: Record, values: Array, decluster: Any, sign: int) -> Peaks:
        """Rows that are out of season are dropped, so that they are not taken for gaps."""
        known, labels, covariates = ~np.isnan(values), record.table.index, other_covariates(record)
        times, years, lengths = record.times, None, known * 1.0
        months = record.months()
        if times is not None:
            closed = closed_seasons(times[known])
            kept = known | ~is_closed(times, closed)
            values, labels, covariates = values[kept], labels[kept], covariates[kept]
            times, years = times[kept], record.years(known)[kept]
            lengths = spans(times, closed) * known[kept]
            months = None if months is None else months[kept]
        residuals, phases = without_cycles(values, times)
        run = _run_length(residuals[~np.isnan(values)], decluster)
        return cls(values, labels, phases, years, months, lengths, covariates, run, sign)

    def fit(self, threshold: float | None, rule: TrendRule) -> tuple[Selection, Model]:
        """A threshold that is not given follows the location, so that all climates have events."""
        covariates, p_value = self.covariates, np.array([np.nan])
        with_year = covariates.assign(**{YEAR: 0 if self.years is None else self.years})
        n_years = with_year[YEAR][~np.isnan(self.values)].nunique()
        fit = None
        if rule.can_test(np.array(n_years), with_year):
            selection, moving = self._first_fit(threshold, with_year)
            residuals = self._yearly_residuals(moving, selection, with_year)
            p_value = trend_p(moving, residuals[:, None], float(np.mean(residuals**2)))
            if p_value[0] < rule.limit:
                fit, covariates = (selection, moving), with_year
        elif rule.is_forced:
            raise TooFewEventsError(f"A trend cannot be fitted to {n_years} year(s). Leave it out.")
        selection, model = fit or self._first_fit(threshold, covariates)
        if len(selection.slopes):  # the tail need not move as the mean does
            selection = self._select(None, pd.Series(model.slopes[0], covariates.columns))
            model = self._fit(selection, covariates)
        return selection, replace(model, trend_p=p_value)

    def _first_fit(
        self, threshold: float | None, covariates: pd.DataFrame
    ) -> tuple[Selection, Model]:
        """Unless it is given, the threshold moves as the mean does."""
        slopes, known = pd.Series(dtype=float), ~np.isnan(self.values)
        if threshold is None and covariates.shape[1]:
            climates, values = Climates.of(covariates[known]), self.values[known]
            design = climates.design(covariates[known].to_numpy(float))
            line = np.linalg.lstsq(design, winsorised(values[:, None] - np.median(values)))[0]
            slopes = pd.Series(line[1:, 0] / climates.spreads, covariates.columns)
        selection = self._select(threshold, slopes)
        return selection, self._fit(selection, covariates)

    def _shift(self, slopes: pd.Series) -> Array:
        given = self.covariates.assign(**{YEAR: self.years})[slopes.index]
        return given.to_numpy(float) @ slopes.to_numpy()

    def _select(self, height: float | None, slopes: pd.Series) -> Selection:
        values = self.values - self._shift(slopes)
        known = ~np.isnan(values)

        def crowding(level: float) -> float:
            return concentration(self.phases, (values > level)[:, None], known[:, None])[0]

        if automatic := height is None:
            height = _choose_threshold(values, self.run, 1)
            # Only the values of the extreme season compete, so only they count.
            if (factor := crowding(height)) > 1:
                height = _choose_threshold(values, self.run, factor)
        rows = cluster_peaks(values, height, self.run)
        distinct = len(np.unique(self.values[rows]))
        if len(rows) < LEAST_EVENTS or distinct < LEAST_DISTINCT:
            beyond, move = ("above", "Lower") if self.sign > 0 else ("below", "Raise")
            level = self.sign * (height + np.nanmean(self._shift(slopes)))
            own = self.sign * self.values[known]
            raise TooFewEventsError(
                f"There are {len(rows)} events {beyond} {level:g}, with {distinct} distinct "
                f"values, and a tail needs at least {LEAST_EVENTS} with {LEAST_DISTINCT} distinct "
                f"values. The data runs from {own.min():g} to {own.max():g}. "
                + ("Use a longer or finer record." if automatic else f"{move} the threshold.")
            )
        rarity = np.mean(values[known] > height) * crowding(height)
        excesses = _spread_ties(values[rows] - height) if automatic else values[rows] - height
        return Selection(rows, excesses, height, slopes, rarity, self._exposure(rows))

    def _exposure(self, rows: Array) -> Array:
        """The spans, scaled in each incomplete year by how much of the peaks' season it saw."""
        if self.years is None or self.months is None:
            return self.spans
        observed = by_month(self.spans[:, None], self.years, self.months)
        peaks = np.bincount(self.months[rows], minlength=12)[:, None]
        seen = season_seen(observed, self._whole_months(observed), peaks)[:, 0]
        plain = observed.sum(axis=(1, 2))
        factors = np.where(plain < _WHOLE_YEAR, seen / np.where(plain > 0, plain, 1), 1)
        return self.spans * factors[np.unique(self.years, return_inverse=True)[1]]

    @staticmethod
    def _whole_months(observed: Array) -> Array:
        """The most that is seen of each month, scaled to add up to a year."""
        most = observed.max(axis=0)
        return most / most.sum()

    def _fit(self, selection: Selection, covariates: pd.DataFrame) -> Model:
        rows, excesses, known = selection.rows, selection.excesses, ~np.isnan(self.values)
        climates, given = Climates.of(covariates[known]), covariates.to_numpy(float)
        slopes = selection.slopes.reindex(covariates.columns, fill_value=0).to_numpy()
        # The threshold is watched for so long in each distinct climate.
        watched = pd.Series(selection.spans[known])
        if climates.names:
            watched = watched.groupby(list(given[known].T)).sum()
            places, lengths = watched.index.to_frame().to_numpy(), watched.to_numpy()
        else:
            places, lengths = given[:1], np.array([watched.sum()])
        unit, pace = excesses.mean(), len(rows) / lengths.sum()
        likelihood = peak_likelihood(
            excesses / unit, lengths * pace, climates.design(np.r_[given[rows], places])
        )
        baseline = np.r_[selection.height + climates.centres @ slopes, slopes * climates.spreads]
        defaults = climates.centres.copy()
        if YEAR in covariates:
            defaults[-1] = given[known, -1].max()
        gaussian = gaussian_shape(np.array(selection.rarity))
        rest = (np.array([part]) for part in (baseline, unit, pace, defaults, gaussian, np.nan))
        return Model("gpd", likelihood, climates, likelihood.maximum()[0], *rest)

    def _yearly_residuals(
        self, model: Model, selection: Selection, covariates: pd.DataFrame
    ) -> Array:
        """Each year's count of events against the model's, in Poisson standard deviations."""
        known = selection.spans > 0
        design = model.climates.design(covariates.to_numpy(float)[known])
        expected, counts = np.zeros((2, len(known)))
        rates = model.pace * np.exp(log_rate_at(model.parameters, design, 0))
        expected[known], counts[selection.rows] = selection.spans[known] * rates, 1
        yearly = pd.DataFrame({"counts": counts, "expected": expected}).groupby(self.years).sum()
        counts, expected = yearly[yearly["expected"] > 0].to_numpy().T
        # The floor keeps one event in a year that expects next to none from outweighing the rest.
        return (counts - expected) / np.sqrt(np.maximum(expected, expected.mean() / 4))


def peak_likelihood(excesses: Array, exposures: Array, design: Array) -> Likelihood:
    """Of one series. `design` has a row for each excess, and then one for each exposure."""
    values, weights = np.r_[excesses, 0 * exposures], np.r_[0 * excesses, exposures]
    is_event = np.arange(len(values)) < len(excesses)
    return Likelihood(values[None], is_event[None], weights[None], design)


def _run_length(residuals: Array, decluster: Any) -> int:
    if not (isinstance(decluster, str) or decluster is True):
        check_count("decluster", decluster or 0, 0)
        return int(decluster or 0)
    check_choice("decluster", decluster, ("auto", True))
    # Longer runs merge separate events, whose peaks then look bounded.
    return -(-decorrelation_lag(residuals[:, None]) // 3)


def _spread_ties(excesses: Array) -> Array:
    """Spread equal excesses evenly over the interval that was rounded to them.

    Left as they are, ties at the top look like the end of the tail.
    """
    levels, level_of, counts = np.unique(excesses, return_inverse=True, return_counts=True)
    step = np.diff(levels, prepend=-levels[0]).min()
    order = pd.Series(np.random.default_rng(0).random(len(excesses)))  # so that none is a trend
    ranks = order.groupby(level_of).rank().to_numpy()
    return excesses + step * ((ranks - 0.5) / counts[level_of] - 0.5)


def _choose_threshold(values: Array, run: int, crowding: float) -> float:
    """Lower thresholds add bias and higher ones noise; about √n events balance the two."""
    known = values[~np.isnan(values)]
    wanted = 2 * np.sqrt(len(known) / crowding)
    shares = np.geomspace(_MOST_EXCEEDING, min(wanted / len(known), _MOST_EXCEEDING), 25)
    room = max(len(known) / max(_RUNS_AN_EVENT * run, 1), _FEWEST_WANTED) / crowding
    wanted = min(wanted, room)
    levels = np.quantile(known, 1 - shares)
    # Rounded values stand for intervals, so the threshold goes halfway between two of them.
    steps = np.unique(known[known >= np.quantile(known, 1 - _MOST_EXCEEDING, method="lower")])
    places = np.searchsorted(steps, levels, "right")
    places = places.clip(max=max(len(steps) - LEAST_DISTINCT, 1)).clip(max=len(steps) - 1)
    levels = (steps[np.maximum(places - 1, 0)] + steps[places]) / 2

    def n_clusters(level: float) -> int:
        return int(np.sum(np.diff(np.flatnonzero(values > level), prepend=-run - 1) > run))

    return float(next((level for level in levels if n_clusters(level) <= wanted), levels[-1]))
