"""What to expect of each cell of a table, given the other cells of its row.

Numbers become broken lines, and categories become indicators. One inverse of their scatter matrix
then holds an additive ridge regression for every number, and a linear discriminant for every
category, so the cost hardly grows with the number of columns that are predicted.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.data.blocks import Array
from tailwise.expected.odds import Odds
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.folds import contiguous_folds
from tailwise.stats.moments import Moments
from tailwise.stats.skew import usual_departures

_N_FOLDS = 5
_KNOTS = (0.5, 0.1, 0.9)  # quantiles at which a line may bend, as far as there are rows for it
_ROWS_A_FEATURE = 20
_MOST_FEATURES = 800  # of each kind; the fit takes time as their cube
_RIDGE = 1.0  # rows: a level that is seen once gets half of its effect
_REACH = 0.002  # beyond this share of its ends a number predicts no more, so it cannot spread blame
_GROSS = 6  # a row with a residual of so many deviations is not learned from
_DEPARTURE = 3  # deviations at most, for a usual entry in a column that is mostly zero
_LEAST_SPREAD = 0.05  # of the column's own; closer relations are left to the detectors of rows


class Cells(NamedTuple):
    """Rows by columns."""

    expected: Array  # of the numbers, within their known range
    residuals: Array  # in deviations; NaN for a gap
    log_odds: Array  # rows by the levels of all categories


@dataclass(frozen=True)
class Basis:
    """Rows as features. Codes count from the commonest level, which has no indicator."""

    cloud: Ellipsoid  # of the numbers, to standardise them and fill their gaps
    limits: Array
    knots: Array
    sizes: Array  # how many indicators each category has
    shares: Array  # their means, which stand in for a gap or a new level

    @classmethod
    def fit(cls, numbers: Array, codes: Array) -> Basis:
        """Of complete numbers, and codes that are negative for no known level."""
        count, width = numbers.shape
        cloud = Ellipsoid.from_moments(Moments.of(numbers))
        standard = (numbers - cloud.mean) / cloud.scales
        room = min(count // _ROWS_A_FEATURE, _MOST_FEATURES) // max(width, 1) - 1
        knots = np.quantile(standard, _KNOTS, axis=0)[: max(room, 0)]
        tallies = [np.bincount(column[column >= 0], minlength=1)[1:] for column in codes.T]
        every = np.sort(np.concatenate([[0], *tallies]))[::-1]
        least = max(every[min(_MOST_FEATURES, len(every) - 1)], 1)
        sizes = np.array([np.count_nonzero(tally > least) for tally in tallies], int)
        shares = np.concatenate([[], *(t[:n] / count for t, n in zip(tallies, sizes, strict=True))])
        limits = np.quantile(standard, [_REACH, 1 - _REACH], axis=0)
        return cls(cloud, limits, knots, sizes, shares)

    def lines(self, numbers: Array) -> Array:
        """Each number, and then how far it is past each of its knots."""
        filled = self.cloud.fill(numbers)[0]
        standard = ((filled - self.cloud.mean) / self.cloud.scales).clip(*self.limits)
        return np.hstack([standard, *(np.maximum(standard - knot, 0) for knot in self.knots)])

    def indicators(self, codes: Array) -> sparse.csr_array:
        """One feature a level, and then one a category that marks no known level."""
        starts, n_levels = np.cumsum(self.sizes) - self.sizes, self.sizes.sum()
        is_known = (codes >= 0) & (codes <= self.sizes)
        places = np.where(is_known, starts + codes - 1, n_levels + np.arange(len(starts)))
        ends = np.append(0, np.count_nonzero(codes, axis=1).cumsum())
        shape = len(codes), n_levels + len(starts)
        return sparse.csr_array((np.ones(ends[-1]), places[codes != 0], ends), shape)

    @cached_property
    def levels(self) -> sparse.csr_array:
        """Takes `indicators` to the levels alone."""
        count, owners = len(self.shares), np.repeat(np.arange(len(self.sizes)), self.sizes)
        means = sparse.csr_array(
            (self.shares, (owners, np.arange(count))), (len(self.sizes), count)
        )
        return sparse.vstack([sparse.eye_array(count), means], "csr")


@dataclass(frozen=True)
class CellModel:
    """Linear functions of a `Basis`: first each number's mean, then each level's log odds."""

    basis: Basis
    constants: Array
    slopes: Array
    effects: Array
    spreads: Array
    odds: Odds

    @classmethod
    def fit(cls, numbers: Array, codes: Array, lag: int) -> tuple[CellModel, Cells]:
        """The model, and what fits without each row and its `lag` neighbours make of that row."""
        basis, odds = Basis.fit(numbers, codes), Odds.count(codes)
        odds = odds.limited(basis.sizes)
        lines, marks = basis.lines(numbers), basis.indicators(codes)
        design = np.hstack([np.ones((len(lines), 1)), lines, (marks @ basis.levels).toarray()])
        blank = cls(basis, np.empty(0), np.empty(0), np.empty(0), np.ones(numbers.shape[1]), odds)
        products = design.T @ design
        departures = usual_departures(numbers) / basis.cloud.scales
        floors = np.maximum(departures / _DEPARTURE, _LEAST_SPREAD)
        for _ in range(2):
            residuals = np.abs(blank._solved(products)._cells(numbers, lines, marks).residuals)
            gross = (residuals > _GROSS * _spreads(residuals, floors)).any(axis=1) & (
                design[:, 0] > 0
            )
            products -= design[gross].T @ design[gross]
            design[gross] = 0
        parts = []
        for test, barred in contiguous_folds(len(design), lag, _N_FOLDS):
            model = blank._solved(products - design[barred].T @ design[barred])
            parts.append(model._cells(numbers[test], lines[test], marks[test]))
        expected, residuals, log_odds = map(np.concatenate, zip(*parts, strict=True))
        spreads, odds = _spreads(np.abs(residuals), floors), odds.tempered(log_odds, codes)
        model = replace(blank._solved(products), spreads=spreads, odds=odds)
        return model, Cells(expected, residuals / spreads, log_odds)

    def predict(self, numbers: Array, codes: Array) -> Cells:
        """What is expected of these rows, whose numbers may have gaps."""
        return self._cells(numbers, self.basis.lines(numbers), self.basis.indicators(codes))

    def _cells(self, numbers: Array, lines: Array, marks: sparse.csr_array) -> Cells:
        cloud, width = self.basis.cloud, numbers.shape[1]
        outputs = lines @ self.slopes + marks @ self.effects + self.constants
        expected = cloud.mean + cloud.scales * outputs[:, :width]
        residuals = (numbers - expected) / (cloud.scales * self.spreads)
        bounded = expected.clip(*(cloud.mean + cloud.scales * self.basis.limits))
        return Cells(bounded, residuals, outputs[:, width:])

    def _solved(self, products: Array) -> CellModel:
        """With the coefficients for these sums of products, whose first feature is a constant."""
        count, width = max(products[0, 0], 1), len(self.spreads)
        means, n_lines = products[0, 1:] / count, width * (1 + len(self.basis.knots))
        scatter = products[1:, 1:] - count * np.outer(means, means) + _RIDGE * np.eye(len(means))
        precision = count * np.linalg.inv(scatter)
        weights, constants = [], []
        for column in range(width):
            own = np.arange(column, n_lines, width)
            slopes = -precision[:, own] @ np.linalg.inv(precision[np.ix_(own, own)])[:, :1]
            slopes[own] = 0
            weights.append(slopes)
            constants.append(means[column] - means @ slopes)
        starts = n_lines + np.cumsum(self.basis.sizes) - self.basis.sizes
        for start, size, n_told in zip(starts, self.basis.sizes, self.odds.sizes, strict=True):
            own = np.arange(start, start + size)
            levels = np.eye(n_told, size, -1) - means[own]
            between = precision[np.ix_(own, own)] - count * np.linalg.inv(scatter[np.ix_(own, own)])
            slopes = -precision[:, own] @ levels.T
            slopes[own] = 0
            weights.append(slopes)
            constants.append(-np.vecdot(levels @ between, levels) / 2 - means @ slopes)
        slopes, effects = np.split(np.hstack(weights), [n_lines])
        effects = self.basis.levels @ effects
        return replace(self, constants=np.concatenate(constants), slopes=slopes, effects=effects)


def _spreads(sizes: Array, floors: Array) -> Array:
    """Each column's root mean square, with its largest 3% drawn in."""
    drawn_in = np.minimum(sizes, np.quantile(sizes, 0.97, axis=0))
    return np.maximum(np.sqrt(np.mean(drawn_in**2, axis=0)), floors)
