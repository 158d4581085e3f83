"""What is no change: uneven sampling, cycles, and the climb of a counter."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from tailwise.change.segments.lines import pieces
from tailwise.change.segments.waves import slow_wave
from tailwise.data.blocks import Array
from tailwise.data.calendar import clock_seconds, is_dated, seconds
from tailwise.expected.counters import Counters
from tailwise.expected.cycles import DAY, PERIODS, clock_features, families
from tailwise.expected.least_squares import winsorised
from tailwise.expected.period import find_period, period_family
from tailwise.expected.regression import N_FOLDS, Family, fit_regression
from tailwise.expected.terms import Features
from tailwise.stats.scale import medians, resolutions

_MONTH = 27 * DAY
_LEAST_YEARS = 1.9  # in fewer, one step can pass for the seasons
_PERIOD_ROWS = 20_000  # as many as the search for a period reads
_EVEN = 0.12  # steps within this share of the usual one are even, as months are
_ROUGHER = 1.25  # the usual step grows by less than this when a true cycle is taken out
_JUDGED_ROWS = 5000
_ACCUMULATES = -0.25  # steps of a noisy line have a lag-1 correlation of -0.5, and a total's of 0


def read_times(index: pd.Index) -> Array:
    """Each row's time, in usual steps. Rows count as evenly spaced unless their labels rise."""
    rows = np.arange(len(index), dtype=float)
    if isinstance(index, pd.RangeIndex) or not (is_dated(index) or index.dtype.kind in "fiu"):
        return rows
    times = seconds(index) if is_dated(index) else index.to_numpy(float, na_value=np.nan)
    if is_dated(index) and np.median(np.diff(times)) > _MONTH:  # the calendar is the clock
        dates: Any = index
        times = np.asarray(12 * dates.year + dates.month + (dates.day - 1) / 31, float)
    steps = np.diff(times)
    if not (steps > 0).all() or np.allclose(steps, step := np.median(steps), _EVEN, 0):
        return rows
    return (times - times[0]) / step


def remove_cycles(
    values: Array, index: pd.Index, names: Collection[str], period: float | None
) -> dict[int, list[str]]:
    """Take each column's cycles out of `values`, and return their names by column."""
    removed: dict[int, list[str]] = {}
    if names and is_dated(index) and not index.hasnans:
        clock = clock_seconds(index)
        steps = np.diff(clock)
        if np.ptp(clock) < _LEAST_YEARS * PERIODS["year"]:
            names = [name for name in names if name != "year"]
        step = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
        if step < np.inf and (timed := families(clock, step, names)):
            longest = max(PERIODS[n] for n in names if families(clock, step, [n])) / step
            _remove(values, clock_features(clock), timed, longest, removed)
    if period == 0:
        period = find_period(_without_level(first := values[:_PERIOD_ROWS], len(first) / 4))
        if not period and not removed and (wave := slow_wave(values)):
            values -= wave[1]
            name = f"a wave of {wave[0]:.3g} rows"
            return {column: [name] for column in np.flatnonzero(wave[1].any(axis=0)).tolist()}
    if period:
        phases = {"phase": np.arange(len(values), dtype=float)}
        _remove(values, phases, [period_family(period)], period, removed)
    return removed


def _remove(
    values: Array,
    features: Features,
    cycles: list[Family],
    period: float,
    removed: dict[int, list[str]],
) -> None:
    count = len(values)
    folds = np.arange(count) * N_FOLDS // count
    model = fit_regression(features, _without_level(values, period), cycles, folds).regression
    if model.effects:
        cycle = model.predict(features, count)
        cycle -= cycle.mean(axis=0)
        # Jumps that only roughly keep a period would come out as pairs of false ones.
        steps = [
            medians(np.abs(np.diff(rows[:_JUDGED_ROWS], axis=0)))
            for rows in (values, values - cycle)
        ]
        helps = (steps[1] <= _ROUGHER * steps[0] + resolutions(values)) | ("clock" in features)
        for column in np.flatnonzero(helps).tolist():
            if follows := model.follows(column):
                values[:, column] -= cycle[:, column]
                removed.setdefault(column, []).extend(follows)


def _without_level(values: Array, period: float) -> Array:
    """Less the moving average over a period, so that no trend or step passes for a cycle."""
    size = int(np.clip(round(period), 2, len(values)))
    values = values - medians(values)
    values = values - pieces(winsorised(values), np.arange(len(values), dtype=float), True)
    parts = np.nan_to_num(winsorised(values)), (values == values).astype(float)
    sums, shares = (ndimage.uniform_filter1d(part, size, axis=0) for part in parts)
    whole = np.arange(len(values)).clip(size // 2, len(values) - (size + 1) // 2)
    return values - (sums / np.maximum(shares, 1e-9))[whole]


def counters_as_rates(values: Array, times: Array) -> Array:
    """Replace each running total in `values` by its rate, and return which columns they are."""
    counters = Counters.find(values, np.ones(len(values)), [slice(None)])
    if counters is None:
        return np.empty(0, int)
    steps = counters.steps(values, np.ones(len(values)), counters.start())[0][:, counters.columns]
    rates = steps / np.diff(times, prepend=np.nan)[:, None]
    ranks = pd.DataFrame(rates).rank().to_numpy()
    ranks = np.nan_to_num(ranks - medians(ranks))
    low, high = np.nanquantile(rates, [0.1, 0.9], axis=0)
    is_total = np.vecdot(ranks[1:].T, ranks[:-1].T) > _ACCUMULATES * (ranks**2).sum(axis=0)
    is_total &= high > low  # `steps` has evened out those that differ by rounding
    values[:, counters.columns[is_total]] = rates[:, is_total]
    values[0, counters.columns[is_total]] = values[1, counters.columns[is_total]]  # has no step
    return counters.columns[is_total]
