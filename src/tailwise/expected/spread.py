"""The spread to expect about the expected value, which may follow the mode, the clock or a load."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tailwise.data.blocks import Array, spread_sample
from tailwise.expected.least_squares import winsorised
from tailwise.expected.regression import Regression, fit_regression
from tailwise.expected.terms import Features
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.moments import Moments
from tailwise.stats.scale import root_mean_squares

if TYPE_CHECKING:
    from tailwise.expected.explaining import Explained

_LEAST_SHARE = 0.25  # of a column's usual spread: a calm stretch of the reference may be luck
_LEFT_FREE = 0.1  # of a column's variance, given the others
_FINEST = 4  # of each family's resolutions: a spread is harder to see than a mean
_PRIOR_ROWS = 20  # a mode's own spread counts as much as the common one after so many rows


@dataclass(frozen=True)
class Spread:
    """A standard deviation for each mode and column, times a factor from a regression."""

    by_mode: Array
    roots: Regression | None  # of the factor's square root, which is nearly Gaussian

    @classmethod
    def fit(
        cls, errors: Array, floors: Array, explained: Explained, folds: Array
    ) -> tuple[Spread, Array]:
        """The spread of `errors`, never below `floors`, and each row's as if it were held out."""
        modes, features = explained.labels, explained.features
        errors = winsorised(errors)
        common = np.maximum(root_mean_squares(errors), floors)
        by_mode = common[None]
        if modes is not None:
            counts = np.bincount(modes)[:, None]
            own = np.array([root_mean_squares(errors[modes == m]) for m in range(len(counts))])
            pooled = (counts * own**2 + _PRIOR_ROWS * common**2) / (counts + _PRIOR_ROWS)
            by_mode = np.maximum(np.sqrt(pooled), _LEAST_SHARE * common)
        scales = cls(by_mode, None).scales(features, modes, len(errors))
        roots = np.sqrt(np.abs(errors) / scales)
        roots /= np.maximum(np.nanmean(roots, axis=0), 1e-6)
        roots[:, _tied(errors)] = 1
        fit = fit_regression(features, roots, [f[:_FINEST] for f in explained.families], folds)
        if not fit.regression.effects:
            return cls(by_mode, None), scales
        held_out = roots - fit.residuals
        return cls(by_mode, fit.regression), scales * _factors(held_out)

    def scales(self, features: Features, modes: Array | None, count: int) -> Array:
        """Each cell's standard deviation, as rows by columns."""
        scales = self.by_mode.repeat(count, axis=0) if modes is None else self.by_mode[modes]
        return scales * _factors(self.roots.predict(features, count)) if self.roots else scales


def _tied(errors: Array) -> Array:
    """Which columns the others all but fix. A factor of its own would break that relation."""
    sample = np.nan_to_num(spread_sample(errors, 5000))
    if len(sample) < 5 * sample.shape[1]:
        return np.zeros(sample.shape[1], bool)
    cloud = Ellipsoid.from_moments(Moments.of(sample))
    return ((cloud.root_precision() * cloud.scales[:, None]) ** 2).sum(axis=1) > 1 / _LEFT_FREE


def _factors(roots: Array) -> Array:
    return np.maximum(np.where(roots == roots, roots, 1), np.sqrt(_LEAST_SHARE)) ** 2
