"""The design matrices of the cycles that `anomalies` removes."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, spread_places
from tailwise.data.calendar import clock_seconds, decimal_years, is_dated
from tailwise.data.layout import Table
from tailwise.expected import cycles as clock_cycles
from tailwise.expected.period import find_period, period_family
from tailwise.expected.regression import N_FOLDS, Family, fit_regression
from tailwise.expected.terms import Features
from tailwise.patterns.lines import line_p_values

Cycle = str | float
Cycles = Cycle | Sequence[Cycle]
MonthCount = tuple[float, float]  # the first stamp and the step, in twelfths of a year

_HARMONICS = 4
_MONTHLY, _ANNUAL = 27 / 366, 0.8  # steps in years; annual means are not always stamped alike
_KNOTS = {"day": 48, "week": 336, "rows": 512}  # at most: every cell is fitted to each knot
_YEARS = (12, 365.25)  # in rows that have lost their dates; a weak cycle escapes the search
_LINES, _LINE_LEVEL = 8, 1e-3  # harmonics tested, and the chance that noise shows one
_LEAST_ROWS = 16  # fewer show no cycle
_YEAR_NUMBERS = (1000, 3000)  # whole numbers in this range are years
_JITTER, _DRIFT = 0.15, 0.002  # in months: of a step from a whole number, and of the mean month
_PROBES = 32  # so many cells choose the cycles for all


def chosen_cycles(table: Table, cycles: Cycles) -> list[Cycle]:
    """`cycles` as a list of names and periods. "auto" keeps those that the rows show."""
    if isinstance(cycles, str) and cycles == "auto":
        return _found(table)
    chosen: list[Any] = list(cycles) if isinstance(cycles, list | tuple) else [cycles]
    for cycle in chosen:
        if not (float(cycle) >= 2 if isinstance(cycle, Real) else cycle in clock_cycles.PERIODS):
            raise ValueError(
                "cycles is 'auto', 'year', 'week', 'day' or a period of 2 rows or more, "
                f"not {cycle!r}."
            )
    return chosen


def cycle_design(table: Table, cycle: Cycle) -> Array:
    """Rows by terms, which span the constant too."""
    dates, count = table.labels, len(table.index)
    if not isinstance(cycle, str):
        if count < 2 * cycle:
            raise ValueError(
                f"A cycle of {cycle:g} rows needs two turns, but there are {count} rows."
            )
        places = table.in_time_order().in_given_order(np.arange(count, dtype=float))
        return _finest(period_family(cycle), {"phase": places}, _KNOTS["rows"])
    if cycle == "year":
        if is_annual(dates):
            return np.ones((count, 1))
        if not spans_two_years(dates):
            raise ValueError(
                "A seasonal cycle needs dates that span at least two years. "
                "For other cycles, pass cycles='day', 'week' or a period in rows."
            )
        return annual_terms(dates, step_in_years(dates), month_count(dates)).to_numpy(float)
    features, families = _clock_families(dates, cycle) if is_dated(dates) else ({}, [])
    if not families or np.ptp(features["clock"]) < 1.5 * clock_cycles.PERIODS[cycle]:
        raise ValueError(
            f"cycles={cycle!r} needs dated rows, several a {cycle}, that span two {cycle}s. "
            "Pass cycles='auto' or a period in rows."
        )
    return _finest(families[-1], features, _KNOTS[cycle])


def spans_two_years(dates: pd.Index | None) -> bool:
    """Whether a seasonal cycle can be told from the rest."""
    return is_dated(dates) and np.ptp(decimal_years(dates)) > 1.9


def holds_years(labels: pd.Index | None) -> bool:
    """Whether plain numbers are years: by name, or by value, as readers call them all "time"."""
    if labels is None or labels.dtype.kind not in "fiu":
        return False
    name = str(labels.name).lower()
    return name == "year" or (name == "time" and bool(labels.isin(range(*_YEAR_NUMBERS)).all()))


def is_annual(labels: Any) -> bool:
    """Whether the labels are whole years, with a row for each."""
    return holds_years(labels) and labels.is_unique and not (labels.to_numpy(float) % 1).any()


def in_years(labels: Any) -> Array:
    """Dates, or labels that `holds_years`, as decimal years."""
    return decimal_years(labels) if is_dated(labels) else labels.to_numpy(float)


def step_in_years(labels: Any) -> float:
    """The usual step between rows."""
    return float(np.median(np.diff(np.unique(in_years(labels)))))


def resolution(step: float) -> str:
    """Which kind of climatology rows of this step have."""
    kinds = {"years": _ANNUAL, "months": _MONTHLY, "days": 0.9 / 366}
    return next((kind for kind, least in kinds.items() if step > least), "hours")


def month_count(dates: Any) -> MonthCount | None:
    """How to count months of a mean length, whose stamps stray across the calendar's months."""
    if not is_dated(dates):
        return None
    times, first = np.unique(12 * decimal_years(dates), return_index=True)
    steps = np.diff(times)
    whole = np.round(steps)
    if not len(steps) or whole.min() < 1 or np.abs(steps - whole).max() > _JITTER:
        return None
    length = float(steps.sum() / whole.sum())
    by_calendar = np.diff(np.asarray(12 * dates.year + dates.month)[first])
    if abs(length - 1) > _DRIFT or np.array_equal(by_calendar, whole):
        return None
    return float(times[0]), length


def is_counted(dates: Any, count: MonthCount) -> bool:
    """Whether the dates fall on the stamps of `count`."""
    places = (12 * decimal_years(dates) - count[0]) / count[1]
    return bool(np.abs(places - np.round(places)).max() < 2 * _JITTER)


def annual_terms(dates: Any, step: float, count: MonthCount | None) -> pd.DataFrame:
    """The named terms of a climatology as the field defines it, in the dates' own calendar."""
    years, kind = in_years(dates), resolution(step)
    if kind == "years":
        return pd.DataFrame({"mean": np.ones(len(years))})
    if kind == "months":
        months = np.asarray(dates.month)
        if count is not None:
            places = np.round((12 * years - count[0]) / count[1]).astype(int)
            months = (round(count[0]) + places) % 12 + 1
        return pd.get_dummies(months, prefix="month")
    hours = pd.get_dummies(np.asarray(dates.hour) * (kind == "hours"), prefix="hour")
    angles = {k: 2 * np.pi * k * (years % 1) for k in range(1, _HARMONICS + 1)}
    waves = {f"{f.__name__}_{k}": f(a) for f in (np.cos, np.sin) for k, a in angles.items()}
    return hours.assign(**waves)


def _clock_families(dates: Any, cycle: str) -> tuple[Features, list[Family]]:
    clock = clock_seconds(dates)
    steps = np.diff(np.unique(clock))
    # Counted from the first row, the knots fall on the rows.
    features = clock_cycles.clock_features(clock) | {"clock": clock - clock.min()}
    return features, clock_cycles.families(clock, np.median(steps), [cycle]) if len(steps) else []


def _finest(family: Family, features: Features, most: int) -> Array:
    return [term for term in family if term.size <= most][-1].design(features).toarray()


def _found(table: Table) -> list[Cycle]:
    table = table.in_time_order()
    probes, count = _probes(table), len(table.index)
    if not probes.size or count < _LEAST_ROWS:
        return []
    if not is_dated(table.labels):
        return _period_in_rows(probes)
    candidates: dict[Cycle, list[Family]] = {}
    for cycle, length in clock_cycles.PERIODS.items():
        features, families = _clock_families(table.labels, cycle)
        if np.ptp(features["clock"]) > 1.9 * length and families:
            candidates[cycle] = families
    if not candidates:
        return []
    families = [family for each in candidates.values() for family in each]
    trend = clock_cycles.trend_term(features["clock"], families)
    fit = fit_regression(
        features, probes, families, np.arange(count) * N_FOLDS // count, None, trend
    )
    names = {effect.term.name for effect in fit.regression.effects}
    return [cycle for cycle, each in candidates.items() if each[0][0].name in names]


def _period_in_rows(probes: Array) -> list[Cycle]:
    """The lag at which undated rows repeat, or else a year of months or days, if it is a line."""
    count, found = len(probes), find_period(probes)
    times = np.linspace(-1, 1, count)[:, None]
    probes = (probes - times @ (times.T @ probes) / np.sum(times**2)) / probes.std(axis=0)
    for period in filter(None, (found, *_YEARS)):
        if count < 2 * period:
            continue
        harmonics = np.arange(1, min(period // 2, _LINES, count // 8) + 1, dtype=int)
        p_values = line_p_values(probes, np.arange(count), harmonics / period)
        tries = probes.shape[1] * (count if period == found else len(harmonics))
        if len(lines := harmonics[p_values < _LINE_LEVEL / tries]):
            period /= np.gcd.reduce(lines) if period == found else 1  # multiples repeat as well
            usual = (p for p in (*_YEARS, round(period)) if abs(p / period - 1) * count < p / 2)
            return [next(usual, float(period))]
    return []


def _probes(table: Table) -> Array:
    """A few cells that vary, spread over the field, with their gaps at the mean."""
    cells = np.asarray(table.values[:, spread_places(table.values.shape[1], 8 * _PROBES)], float)
    cells = cells[:, np.fmax.reduce(cells) > np.fmin.reduce(cells)]
    cells = cells[:, spread_places(cells.shape[1], _PROBES)]
    return np.nan_to_num(cells - np.nanmean(cells, axis=0))
