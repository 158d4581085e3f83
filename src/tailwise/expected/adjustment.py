"""Rows in no order, with what their given columns and their group account for taken out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.layout import Table
from tailwise.expected.given import Given, given_families
from tailwise.expected.regression import N_FOLDS, Regression, fit_regression
from tailwise.expected.terms import Axis, Features, Term
from tailwise.stats.scale import medians, robust_scales
from tailwise.stats.skew import LogScales

_LEAST_GROUP = 8  # smaller groups are pooled, since their own level would be too unsure
_PRIOR_ROWS = 10  # a group's spread leans on the usual one as on so many rows


@dataclass(frozen=True)
class Adjustment:
    """Each column's level and spread. The last group pools the small ones and any new one."""

    columns: Array
    scales: LogScales
    given: list[Given]
    regression: Regression
    groups: list[Any]
    offsets: Array
    spreads: Array

    @classmethod
    def fit(cls, table: Table, columns: Array) -> tuple[Adjustment, Array]:
        """The model of these `columns`, and the values as fits without each row adjust them."""
        raw, count = np.asarray(table.values, float), table.values.shape[0]
        scales = LogScales.fit(raw[:, columns])
        values = scales.apply(raw[:, columns])
        given = [Given.of(name, table.given[name]) for name in table.layout.given]
        sizes = pd.Series(table.groups, dtype=object).value_counts()
        groups = sorted(sizes.index[sizes >= _LEAST_GROUP], key=str)
        blank = np.zeros((len(groups) + 1, len(columns)))
        model = cls(columns, scales, given, Regression(blank[0], []), groups, blank, blank + 1)
        features, codes = model._features(table), model._codes(table)
        term = Term("group", (Axis.categories("group", len(blank)),)) if groups else None
        folds = np.random.default_rng(0).permutation(count) % N_FOLDS
        fit = fit_regression(
            features | {"group": codes}, values, given_families(given), folds, term
        )
        offsets, residuals = blank if fit.offsets is None else fit.offsets, fit.residuals
        if not (codes == len(groups)).any():
            offsets[-1] = 0
        spreads = _group_spreads(residuals, codes, offsets)
        model = replace(model, regression=fit.regression, offsets=offsets, spreads=spreads)
        return model, model._placed(raw, residuals / spreads[codes])

    def apply(self, table: Table) -> Array:
        """The adjusted values; NaN where a given value is missing, or far outside the reference."""
        raw, (levels, spreads) = np.asarray(table.values, float), self._expect(table)
        return self._placed(raw, (self.scales.apply(raw[:, self.columns]) - levels) / spreads)

    def invert(self, adjusted: Array, table: Table) -> Array:
        """Adjusted values of the table's rows, in the data's units."""
        levels, spreads = self._expect(table)
        values = self.scales.invert(levels + spreads * adjusted[:, self.columns])
        return self._placed(adjusted, values)

    def _expect(self, table: Table) -> tuple[Array, Array]:
        codes = self._codes(table)
        levels = self.regression.predict(self._features(table), len(codes))
        return levels + self.offsets[codes], self.spreads[codes]

    def _features(self, table: Table) -> Features:
        return {each.feature: each.encode(table.given[each.name])[0] for each in self.given}

    def _codes(self, table: Table) -> Array:
        if table.groups is None:
            return np.zeros(table.values.shape[0], int)
        return pd.Index(self.groups, object).get_indexer(table.groups) % (len(self.groups) + 1)

    def _placed(self, rows: Array, values: Array) -> Array:
        rows = rows.copy()
        rows[:, self.columns] = values
        return rows


def _group_spreads(residuals: Array, codes: Array, offsets: Array) -> Array:
    """Groups by columns. The pool's rows may lie as far apart as the groups do."""
    usual = robust_scales(residuals)
    usual[usual == 0] = 1
    priors = np.tile(usual, (len(offsets), 1))
    priors[-1] = np.hypot(usual, robust_scales(offsets - medians(offsets)))
    logs = np.log(priors)
    for code, places in pd.Series(codes).groupby(codes).indices.items():
        own, weight = robust_scales(residuals[places]), len(places) / (len(places) + _PRIOR_ROWS)
        logs[code] += weight * np.log(np.where(own > 0, own / priors[code], 1))
    return np.exp(logs)
