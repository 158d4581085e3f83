"""The spread to expect about the expected value, which may follow the mode, the clock or a load."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array
from tailwise.expected.least_squares import winsorised
from tailwise.expected.regression import Family, Regression, fit_regression
from tailwise.expected.terms import Features
from tailwise.stats.scale import root_mean_squares

_LEAST_SHARE = 0.25  # of a column's usual spread: a calm stretch of the reference may be luck
_PRIOR_ROWS = 20  # a mode's own spread counts as much as the common one after so many rows


@dataclass(frozen=True)
class Spread:
    """A standard deviation for each mode and column, times a factor from a regression."""

    by_mode: Array
    roots: Regression | None  # of the factor's square root, which is nearly Gaussian

    @classmethod
    def fit(
        cls,
        errors: Array,
        floors: Array,
        modes: Array | None,
        features: Features,
        families: Sequence[Family],
        folds: Array,
    ) -> tuple[Spread, Array]:
        """The spread of `errors`, never below `floors`, and each row's as if it were held out."""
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
        fit = fit_regression(features, roots, families, folds)
        if not fit.regression.effects:
            return cls(by_mode, None), scales
        held_out = np.nan_to_num(roots - fit.residuals, nan=1)
        return cls(by_mode, fit.regression), scales * _factors(held_out)

    def scales(self, features: Features, modes: Array | None, count: int) -> Array:
        """Each cell's standard deviation, as rows by columns."""
        scales = self.by_mode.repeat(count, axis=0) if modes is None else self.by_mode[modes]
        return scales * _factors(self.roots.predict(features, count)) if self.roots else scales


def _factors(roots: Array) -> Array:
    return np.maximum(roots, np.sqrt(_LEAST_SHARE)) ** 2
