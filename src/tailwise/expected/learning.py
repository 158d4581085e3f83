"""Fitting an `Expectation` to a reference, with residuals as new rows would have them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.expected import cycles, fleet
from tailwise.expected.counters import Counters
from tailwise.expected.drift import choose_gains, smoothed
from tailwise.expected.given import Given, given_families
from tailwise.expected.level import Level
from tailwise.expected.model import Expectation, Residuals
from tailwise.expected.modes import Modes
from tailwise.expected.outages import outages
from tailwise.expected.period import find_period, period_family
from tailwise.expected.phase import PhaseTracker
from tailwise.expected.regression import Family, Fit, Regression, fit_regression
from tailwise.expected.series import Series
from tailwise.expected.spread import Spread
from tailwise.expected.terms import Axis, Features, Term
from tailwise.expected.wear import Wear
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.ellipsoid import column_scales
from tailwise.stats.scale import medians, resolutions, root_mean_squares

_MOST_REFITS = 3
_FITTED_ROWS = 20_000
_EXACT = 1e-9  # of a column's spread: a residual below this is rounding error


class Settings(NamedTuple):
    """What the expected value may follow."""

    given: list[Given]
    step: float  # seconds from row to row; NaN without dates
    cycles: Collection[str]  # of the clock
    period: float | None  # of a cycle in rows: zero to look for one, None for none
    flags: Array  # true for the columns that are to be left as they are
    earlier: Expectation | None  # before rows were accepted, which have no say in what drifts


class Learned(NamedTuple):
    """An expectation, and the reference's held-out residuals under it."""

    expectation: Expectation
    residuals: Residuals
    varying: Array  # false for flags and constants, and for counters of constant step
    outages: Array  # the cells that were set aside


class _Explained(NamedTuple):
    """What the clock, the given columns, the group and the mode account for."""

    fit: Fit
    tracker: PhaseTracker | None
    profile: Regression | None
    modes: Modes | None
    labels: Array | None  # each row's mode
    errors: Array
    features: Features
    families: list[Family]


def learn(series: Series, settings: Settings) -> Learned:
    """Fit; and while sensors show outages that the given columns do not explain, fit without."""
    learned = _learn(series, settings)
    driven, given = np.zeros(series.values.shape[1], bool), {g.feature for g in settings.given}
    for term, columns, _ in learned.expectation.regression.effects:
        driven[columns] |= term.axes[0].feature in given
    if learned.expectation.counters:
        driven[learned.expectation.counters.columns] = False
    for _ in range(_MOST_REFITS * driven.any()):  # the grossest hide the rest
        found = learned.outages.copy()
        residuals = learned.expectation.without_modes(learned.residuals)
        parts = residuals.standard, series.values, residuals.expected
        found[:, driven] |= outages(*(part[:, driven] for part in parts))
        if np.array_equal(found, learned.outages):
            break
        rest = replace(series, values=np.where(found, np.nan, series.values))
        learned = _learn(rest, settings)._replace(outages=found)
    return learned


def _learn(series: Series, settings: Settings) -> Learned:
    values, counters = series.values, Counters.find(series.values, series.runs)
    if counters:
        steps = [
            counters.steps(values[r], series.elapsed[r], counters.start()) for r in series.runs
        ]
        values = np.concatenate([rows for rows, _ in steps])
    centres = medians(values)
    varying = (np.fmin.reduce(values) < np.fmax.reduce(values)) & ~settings.flags
    explained = _explain(series, np.where(varying, values, centres), settings)
    errors, offsets = np.where(varying, explained.errors, 0), explained.fit.offsets

    gains, paths = (
        (settings.earlier.level.gains if settings.earlier else choose_gains(errors, series.runs)),
        np.zeros(values.shape),
    )
    for gain in np.unique(gains[gains > 0]):
        for run in series.runs:
            paths[run, gains == gain] = smoothed(errors[run, gains == gain], gain)
    noise = errors - paths
    sizes = column_scales(centres, root_mean_squares(values - centres) * varying)
    floors = np.where(settings.flags, 1, np.where(varying, _EXACT, 1) * sizes)
    coarse = [family[:4] for family in explained.families]  # a spread is harder to see
    context = explained.labels, explained.features, coarse, series.folds
    spread, scales = Spread.fit(noise, floors, *context)
    deviations, times = root_mean_squares(noise), np.ones(len(gains))
    if offsets is not None or gains.any():
        times = np.maximum(Autoregression.fit(noise[:_FITTED_ROWS]).correlation_times, 1)
    level = Level(gains, gains * deviations, 1 / np.mean(scales**-2.0, axis=0), times)

    errors, standard = np.where(varying, errors, values - centres), np.empty(values.shape)
    for run in series.runs:
        state = paths[run.start].copy(), np.zeros(len(gains))
        rows = errors[run], scales[run], series.elapsed[run]
        paths[run], standard[run] = level.follow(*rows, *state)
    levels, doubts = _starts(series, paths)
    expected, wear, ends = series.values - errors + paths, None, levels.copy()
    if offsets is not None:
        levels[:-1] += (offsets := offsets * varying)
        doubts = np.hypot(doubts, fleet.offset_doubts(series, offsets, times * deviations**2))
        errors += offsets[series.row_groups]
        standard += fleet.offset_errors(series, times) * (varying & (gains == 0))
        wear = Wear.find(offsets / medians(scales))
    if wear:
        standard -= np.concatenate([wear.follow(standard[r], wear.start()) for r in series.runs])
    parts = explained.fit.regression, explained.tracker, explained.profile, explained.modes
    expectation = Expectation(counters, *parts, spread, level, wear, levels - ends, levels, doubts)
    residuals = Residuals(expected, scales, standard, errors, explained.labels)
    return Learned(expectation, residuals, varying, np.zeros(values.shape, bool))


def _explain(series: Series, values: Array, settings: Settings) -> _Explained:
    # Given columns come first, since they are causes and the clock is not.
    families, trend = given_families(settings.given), None
    find_modes = _mode_finder(series, resolutions(values), settings.earlier)
    features = series.features
    if "clock" in features:
        families += (timed := cycles.families(features["clock"], settings.step, settings.cycles))
        trend = cycles.trend_term(features["clock"], timed) if timed else None
    fit, modes = _regress(series, values, find_modes, families, trend)
    errors, profile = fit.residuals, None
    if tracker := _tracker(series, errors, settings.period):
        phases = [tracker.phases(errors[run], tracker.start()) for run in series.runs]
        features = features | {"phase": np.concatenate(phases)}
        families.append(period_family(tracker.period))
        profile, errors, _ = fit_regression(features, errors, families[-1:], series.folds)
        modes = find_modes(errors)
    labels = modes.assign(errors) if modes else None
    errors = errors - modes.centres[labels] if modes else errors
    return _Explained(fit, tracker, profile, modes, labels, errors, features, families)


def _mode_finder(
    series: Series, grains: Array, earlier: Expectation | None
) -> Callable[[Array], Modes | None]:
    """A level that had drifted on by the time of an accepted stretch is no new mode."""
    steady = np.ones(len(grains), bool)
    if earlier:
        steady = earlier.level.gains == 0
        steady |= earlier.modes.directions.any(axis=1) if earlier.modes else False
    return lambda errors: Modes.find(np.where(steady, errors, 0), grains, series.stretches)


def _regress(
    series: Series,
    values: Array,
    find_modes: Callable[[Array], Modes | None],
    families: list[Family],
    trend: Term | None,
) -> tuple[Fit, Modes | None]:
    """The regression and the modes of its residuals, each fitted clear of the other."""
    features, groups = series.features, None
    if series.groups is not None:
        features = features | {"group": series.row_groups.astype(float)}
        groups = Term("the group", (Axis.categories("group", max(series.groups) + 1),))
    fit = fit_regression(features, values, families, series.folds, groups, trend)
    modes = find_modes(fit.residuals)
    for _ in range(2 * bool(families or groups)):
        if not modes:
            break
        centres = modes.centres[modes.assign(fit.residuals)]
        centres -= medians(centres)
        fit = fit_regression(features, values - centres, families, series.folds, groups, trend)
        fit = fit._replace(residuals=fit.residuals + centres)
        modes = find_modes(fit.residuals)
    if fit.offsets is not None and series.groups is not None:
        fit = fit._replace(offsets=fit.offsets[: max(series.groups) + 1])
    return fit, modes


def _tracker(series: Series, errors: Array, period: float | None) -> PhaseTracker | None:
    if period is None:
        return None
    longest = errors[series.runs[int(np.argmax(series.lengths))]]
    found = period or find_period(longest)
    return PhaseTracker.fit(longest, found, insist=bool(period)) if found else None


def _starts(series: Series, paths: Array) -> tuple[Array, Array]:
    """Where each group's moving level ended, and last zero for a new group; and their doubts.

    New rows need not follow on, so a stream may find its level anywhere that it has been.
    """
    groups = series.groups or [0] * len(series.runs)
    ends = np.zeros((max(groups) + 1 + (series.groups is not None), paths.shape[1]))
    for run, group in zip(series.runs, groups, strict=True):
        ends[group] = paths[run.stop - 1]
    doubts = np.abs(paths - ends[series.row_groups]).max(axis=0) / 2
    return ends, np.tile(doubts, (len(ends), 1))
