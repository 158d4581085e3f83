"""Fitting an `Expectation` to a reference, with residuals as new rows would have them."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.expected import fleet
from tailwise.expected.counters import Counters
from tailwise.expected.drift import choose_gains, smoothed
from tailwise.expected.explaining import Settings, explain
from tailwise.expected.level import Level
from tailwise.expected.model import Expectation, Residuals
from tailwise.expected.outages import outages
from tailwise.expected.series import Series
from tailwise.expected.spread import Spread
from tailwise.expected.wear import Wear
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.ellipsoid import column_scales
from tailwise.stats.scale import medians, root_mean_squares

_MOST_REFITS = 3
_FITTED_ROWS = 20_000
_EXACT = 1e-9  # of a column's spread: a residual below this is rounding error


class Learned(NamedTuple):
    """An expectation, and the reference's held-out residuals under it."""

    expectation: Expectation
    residuals: Residuals
    varying: Array  # false for flags and constants, and for counters of constant step
    outages: Array  # the cells that were set aside


def learn(series: Series, settings: Settings) -> Learned:
    """Fit; and while sensors show outages that the given columns do not explain, fit without."""
    learned = _learn(series, settings)
    driven = learned.expectation.regression.driven_by([each.feature for each in settings.given])
    if learned.expectation.counters:
        driven[learned.expectation.counters.columns] = False
    for refit in range(_MOST_REFITS * driven.any()):  # the grossest hide the rest
        found = learned.outages.copy()
        residuals = learned.expectation.without_modes(learned.residuals)
        parts = residuals.standard, series.values, residuals.expected
        found[:, driven] |= outages(*(part[:, driven] for part in parts), is_first=refit == 0)
        if np.array_equal(found, learned.outages):
            break
        rest = replace(series, values=np.where(found, np.nan, series.values))
        learned = _learn(rest, settings)._replace(outages=found)
    return learned


def _learn(series: Series, settings: Settings) -> Learned:
    counters, values = _with_steps(series)
    centres = medians(values)
    varying = (np.fmin.reduce(values) < np.fmax.reduce(values)) & ~settings.flags
    explained = explain(series, np.where(varying, values, centres), settings)
    errors = np.where(varying, explained.errors, 0)

    gains = settings.earlier.level.gains if settings.earlier else choose_gains(errors, series.runs)
    rough_levels = _smoothed(errors, gains, series.runs)
    noise, times = errors - rough_levels, np.ones(len(gains))
    if series.groups is not None or gains.any():
        times = np.maximum(Autoregression.fit(noise[:_FITTED_ROWS]).correlation_times, 1)
    sizes = column_scales(centres, root_mean_squares(values - centres) * varying)
    floors = np.where(settings.flags, 1, np.where(varying, _EXACT, 1) * sizes)
    factors = fleet.spread_factors(series, noise, times)
    spread, scales = Spread.fit(noise / factors[series.row_groups], floors, explained, series.folds)
    scales *= factors[series.row_groups]
    level = Level.of(gains, noise, scales, times)

    deviations = np.where(varying, errors, values - centres)
    levels, standard = _follow(level, series, deviations, scales, rough_levels)
    expected = series.values - deviations + levels
    offsets, wear = np.zeros(factors.shape), None
    starts, doubts = _starts(series, levels, len(factors))
    if explained.fit.offsets is not None:
        offsets[:-1] = explained.fit.offsets * varying
        long_run = times * (root_mean_squares(noise) * factors) ** 2
        doubts = np.hypot(doubts, fleet.offset_doubts(series, offsets[:-1], long_run))
        standard += fleet.offset_errors(series, times) * (varying & (gains == 0))
        wear = Wear.find(offsets[:-1] / medians(scales))
    if wear:
        standard -= np.concatenate([wear.follow(standard[r], wear.start()) for r in series.runs])
    expectation = Expectation(
        counters=counters,
        regression=explained.fit.regression,
        tracker=explained.tracker,
        profile=explained.profile,
        modes=explained.modes,
        spread=spread,
        level=level,
        wear=wear,
        offsets=offsets,
        factors=factors,
        levels=starts + offsets,
        doubts=doubts,
    )
    deviations += offsets[series.row_groups]
    residuals = Residuals(expected, scales, standard, deviations, explained.labels)
    return Learned(expectation, residuals, varying, np.zeros(values.shape, bool))


def _with_steps(series: Series) -> tuple[Counters | None, Array]:
    """The counters, and the values with each counter's steps in its place."""
    if not (counters := Counters.find(series.values, series.elapsed, series.runs)):
        return None, series.values
    runs = ((series.values[run], series.elapsed[run]) for run in series.runs)
    return counters, np.concatenate([counters.steps(*run, counters.start())[0] for run in runs])


def _smoothed(errors: Array, gains: Array, runs: list[slice]) -> Array:
    """The levels as they would be with no gate, which needs the spread that they leave."""
    levels = np.zeros(errors.shape)
    for gain, run in itertools.product(np.unique(gains[gains > 0]), runs):
        levels[run, gains == gain] = smoothed(errors[run, gains == gain], gain)
    return levels


def _follow(
    level: Level, series: Series, deviations: Array, scales: Array, rough_levels: Array
) -> tuple[Array, Array]:
    """`Level.follow` on each run, from a level that is in no doubt."""
    levels, standard = np.empty(deviations.shape), np.empty(deviations.shape)
    for run in series.runs:
        state = level.start(rough_levels[run.start], 0 * level.gains)
        levels[run], standard[run] = level.follow(
            deviations[run], scales[run], series.elapsed[run], state
        )
    return levels, standard


def _starts(series: Series, levels: Array, n_groups: int) -> tuple[Array, Array]:
    """Where each group's moving level ended, which is zero for a new group; and their doubts.

    New rows need not follow on, so a stream may find its level anywhere that it has been.
    """
    ends = np.zeros((n_groups, levels.shape[1]))
    for run in series.runs:
        ends[series.row_groups[run.start]] = levels[run.stop - 1]
    doubts = np.abs(levels - ends[series.row_groups]).max(axis=0) / 2
    return ends, np.tile(doubts, (n_groups, 1))
