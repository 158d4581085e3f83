"""The cycles of a series, which would pass for dependence and crowd its extremes together."""

import numpy as np
from scipy import sparse

from tailwise.data.blocks import Array, spread_places
from tailwise.expected.least_squares import RIDGE, robust_fit
from tailwise.expected.period import find_period
from tailwise.expected.terms import Axis, Term

_PARTS = 12  # of a cycle: the months of a year
_CYCLE = Term("a cycle", (Axis.cycle("phase", 1.0, _PARTS),))
_LEAST_YEARS = 2  # to tell a yearly cycle from a drift
_FITTED_ROWS = 20_000
_HALF_DAY = 0.5 / 365.25


def yearly_phases(times: Array | None) -> list[Array]:
    """Each row's share of its year, in a list that is empty if no yearly cycle could show."""
    return [] if times is None or np.ptp(times) < _LEAST_YEARS else [(times + _HALF_DAY) % 1]


def without_cycles(values: Array, times: Array | None) -> tuple[Array, list[Array]]:
    """The values less a yearly cycle, a trend and any period in rows; and each cycle's phases."""
    residuals = values / (np.nanmax(np.abs(values)) or 1)
    residuals -= np.nanmedian(residuals)
    if (phases := yearly_phases(times)) and times is not None:
        line = (times - times.mean())[:, None] / np.ptp(times)
        design = sparse.hstack([_CYCLE.design({"phase": phases[0]}), line], "csr")
        residuals = _residuals(residuals, design)
    if period := find_period(residuals[:, None]):
        phases.append(np.arange(len(values)) / period % 1)
        residuals = _residuals(residuals, _CYCLE.design({"phase": phases[-1]}))
    return residuals, phases


def _residuals(values: Array, design: sparse.csr_array) -> Array:
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[spread_places(len(rows), _FITTED_ROWS)]
    coefficients = robust_fit(design[rows], values[rows, None], np.full(design.shape[1], RIDGE))[0]
    return values - design @ coefficients[:, 0]


def concentration(phases: list[Array], extreme: Array, known: Array) -> Array:
    """For each column, how many times likelier an extreme is in its own season than at large."""
    factors = np.ones(extreme.shape[1])
    for phase in phases:
        parts = (phase * _PARTS).astype(int) == np.arange(_PARTS)[:, None]
        counts, sizes = parts @ extreme.astype(float), parts @ known.astype(float)
        # Pairs of distinct extremes, so that chance alone gives one.
        pairs, total = (
            (counts * (counts - 1) / np.maximum(sizes, 1)).sum(axis=0),
            counts.sum(axis=0),
        )
        factors *= np.maximum(pairs * sizes.sum(axis=0) / np.maximum(total * (total - 1), 1), 1)
    return factors
