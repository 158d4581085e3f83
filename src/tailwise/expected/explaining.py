"""What the given columns, the cycles, the machine and the mode explain of a reference."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.expected import cycles
from tailwise.expected.given import Given, given_families
from tailwise.expected.model import Expectation
from tailwise.expected.modes import Modes
from tailwise.expected.period import find_period, period_family
from tailwise.expected.phase import PhaseTracker
from tailwise.expected.regression import Family, Fit, Regression, fit_regression
from tailwise.expected.series import Series
from tailwise.expected.terms import Axis, Features, Term
from tailwise.stats.scale import medians, resolutions


class Settings(NamedTuple):
    """What the expected value may follow."""

    given: list[Given]
    step: float  # seconds from row to row; NaN without dates
    cycles: Collection[str]  # of the clock
    period: float | None  # of a cycle in rows: zero to look for one, None for none
    flags: Array  # true for the columns that are to be left as they are
    earlier: Expectation | None  # before rows were accepted, which have no say in what drifts


class Explained(NamedTuple):
    """What the clock, the given columns, the group and the mode account for."""

    fit: Fit
    tracker: PhaseTracker | None
    profile: Regression | None
    modes: Modes | None
    labels: Array | None  # each row's mode
    errors: Array
    features: Features
    families: list[Family]


def explain(series: Series, values: Array, settings: Settings) -> Explained:
    """Fit each in turn to what the one before has left."""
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
        phases = [
            tracker.phases(errors[run], series.elapsed[run], tracker.start()) for run in series.runs
        ]
        features = features | {"phase": np.concatenate(phases)}
        families.append(period_family(tracker.period))
        profile, errors, _ = fit_regression(features, errors, families[-1:], series.folds)
        modes = find_modes(errors)
    labels = modes.assign(errors) if modes else None
    errors = errors - modes.centres[labels] if modes else errors
    return Explained(fit, tracker, profile, modes, labels, errors, features, families)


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
