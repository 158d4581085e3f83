"""A robust additive model of each column, with the terms that predict held-out blocks better."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tailwise.data.blocks import Array, spread_places
from tailwise.expected.least_squares import RIDGE, held_out_fit, robust_fit, winsorised
from tailwise.expected.terms import Features, Term
from tailwise.stats.scale import medians, robust_scales

N_FOLDS = 10
_CHOOSING_ROWS, _ROWS_A_KNOT = 5000, 20
_OUTLIER = 2  # robust standard deviations
_CLEAR_GAIN = 0.2  # of the squared error: so much counts even if few blocks show it
_LEAST_GAIN = 0.005  # less is not worth a term, however certain

Family = Sequence[Term]  # one effect at several resolutions, coarsest first


class Effect(NamedTuple):
    """A term, fitted to the columns that follow it."""

    term: Term
    columns: Array
    coefficients: Array


@dataclass(frozen=True)
class Regression:
    """Each column's constant, plus the effects that it follows."""

    constants: Array
    effects: list[Effect]

    def predict(self, features: Features, count: int) -> Array:
        """Rows by columns; NaN where a column follows a feature that is missing."""
        predictions = np.empty((count, len(self.constants)))
        predictions[:] = self.constants
        for term, columns, coefficients in self.effects:
            predictions[:, columns] += term.evaluate(features, coefficients)
        return predictions

    def extrapolation(self, features: Features) -> Array | None:
        """How far the lines that run on beyond the reference move each prediction; None if not."""
        moves = None
        for term, columns, coefficients in self.effects:
            if held := term.held_within(features):
                steps = [term.evaluate(each, coefficients) for each in (features, features | held)]
                moves = np.zeros((len(steps[0]), len(self.constants))) if moves is None else moves
                moves[:, columns] += np.abs(steps[0] - steps[1])
        return moves

    def driven_by(self, features: Collection[str]) -> Array:
        """Whether each column follows any of these features."""
        driven = np.zeros(len(self.constants), bool)
        for term, columns, _ in self.effects:
            driven[columns] |= any(axis.feature in features for axis in term.axes)
        return driven

    def follows(self, column: int) -> list[str]:
        """The names of the column's effects."""
        return list(dict.fromkeys(e.term.name for e in self.effects if column in e.columns))


class Fit(NamedTuple):
    """A regression, and how it does on rows that it has not seen."""

    regression: Regression
    residuals: Array  # each row's, under a fit without its fold
    offsets: Array | None  # groups by columns; in `residuals`, but not in `regression`


def fit_regression(
    features: Features,
    targets: Array,
    families: Sequence[Family],
    folds: Array,
    groups: Term | None = None,
    trend: Term | None = None,
) -> Fit:
    """Choose each column's terms from `families`, and fit them together.

    `groups` gives each group an offset. `trend` is fitted, so that it cannot pass for a cycle,
    and then left in the residuals. A row with a missing feature is not learned from.
    """
    centres = medians(targets)
    known = np.flatnonzero(~np.isnan(sum(features.values(), np.zeros(len(targets)))))
    if len(known) < 2 * N_FOLDS or not (families or groups):
        return Fit(Regression(centres, []), targets - centres, None)
    data = _Data(features, targets - centres, folds).take(known)
    finest = max((term.size for family in families for term in family), default=0)
    size = max(_CHOOSING_ROWS, _ROWS_A_KNOT * max(finest, groups.size if groups else 0))
    sample = data.take(spread_places(len(known), size))
    always = [groups] if groups else []
    terms, follows = _choose(sample, families, always, trend)
    constants, coefficients, _, predictions = _fit_terms(data, terms, follows, trend, held_out=True)
    effects = [
        Effect(term, np.flatnonzero(columns), values[:, columns])
        for term, columns, values in zip(terms, follows, coefficients, strict=True)
    ]
    offsets = effects.pop(0).coefficients if groups else None
    if offsets is not None:  # an unknown group is to get the usual offset
        constants, offsets = constants + (usual := medians(offsets)), offsets - usual
    regression = Regression(centres + constants, effects)
    residuals = targets - regression.predict(features, len(targets))
    if groups and offsets is not None:
        residuals -= groups.evaluate(features, offsets)
    residuals[known] = data.targets - predictions
    return Fit(regression, residuals, offsets)


class _Data(NamedTuple):
    features: Features
    targets: Array
    folds: Array

    def take(self, rows: Array) -> _Data:
        features = {name: values[rows] for name, values in self.features.items()}
        return _Data(features, self.targets[rows], self.folds[rows])


def _choose(
    data: _Data, families: Sequence[Family], always: list[Term], trend: Term | None
) -> tuple[list[Term], list[Array]]:
    """The terms, and for each whether each column follows it."""
    terms, follows = list(always), [np.ones(data.targets.shape[1], bool) for _ in always]
    # Further rounds refine what later effects, or outliers, had hidden from the first.
    for is_first in (True, False, False):
        n_terms = len(terms)
        residuals = _fit_terms(data, terms, follows, trend, held_out=False)[2]
        if not is_first:
            limits = _OUTLIER * robust_scales(residuals)
            residuals = residuals.clip(-limits, limits)
        for family in families:
            term, columns = _best_term(data._replace(targets=residuals), family)
            if columns.any():
                terms, follows = [*terms, term], [*follows, columns]
                design = term.design(data.features)
                fitted = robust_fit(design, residuals[:, columns], np.full(term.size, RIDGE))[0]
                residuals[:, columns] -= design @ fitted
        if len(terms) == n_terms:
            break
    return terms, follows


def _best_term(data: _Data, family: Family) -> tuple[Term, Array]:
    """The family's term that best predicts held-out residuals, and the columns that it helps."""
    known, targets = ~np.isnan(data.targets), np.nan_to_num(winsorised(data.targets))
    by_fold = (data.folds == np.unique(data.folds)[:, None]).astype(float)

    def errors(design: sparse.csr_array) -> Array:
        return by_fold @ (known * (targets - held_out_fit(design, targets, data.folds)) ** 2)

    plain = errors(_ones(len(targets)))
    best, helped, most = family[0], np.zeros(targets.shape[1], bool), 0.0
    for term in family:
        gains = (plain - errors(term.design(data.features))) / (plain.mean(axis=0) + 1e-300)
        gain, doubt = gains.mean(axis=0), gains.std(axis=0) / np.sqrt(max(len(gains) - 1, 1))
        helps = gain > np.clip(2 * doubt, _LEAST_GAIN, _CLEAR_GAIN)
        merit = -np.log1p(-gain[helps].clip(max=1 - 1e-12)).sum()
        if merit > most + _LEAST_GAIN:
            best, helped, most = term, helps, merit
    return best, helped


def _fit_terms(
    data: _Data, terms: list[Term], follows: list[Array], trend: Term | None, *, held_out: bool
) -> tuple[Array, list[Array], Array, Array]:
    """Constants, each term's coefficients, residuals, and if asked held-out predictions."""
    count, width = data.targets.shape
    designs = [_ones(count), *(term.design(data.features) for term in terms)]
    coefficients = [np.zeros((design.shape[1], width)) for design in designs]
    residuals, predictions = np.empty((count, width)), np.empty((count, width))
    sets, members = np.unique([np.ones(width, bool), *follows], axis=1, return_inverse=True)
    for number, chosen in enumerate(sets.T):  # columns with the same terms are fitted together
        columns, parts = members.ravel() == number, np.flatnonzero(chosen)
        design = whole = sparse.hstack([designs[part] for part in parts], "csr")
        size = design.shape[1]
        if trend:
            whole = sparse.hstack([design, trend.design(data.features)], "csr")
        # The trend's stiffer ridge makes it yield to any term that says the same.
        ridge = np.where(np.arange(whole.shape[1]) < size, RIDGE, 1.0)
        solution, cleaned = robust_fit(whole, data.targets[:, columns], ridge)
        residuals[:, columns] = data.targets[:, columns] - whole @ solution
        drift = whole[:, size:] @ solution[size:]
        solution[0] += drift.mean(axis=0)
        edges = np.cumsum([designs[part].shape[1] for part in parts])
        for part, values in zip(parts, np.split(solution, edges), strict=False):
            coefficients[part][:, columns] = values
        if held_out:
            cleaned -= drift - drift.mean(axis=0)
            predictions[:, columns] = held_out_fit(design, cleaned, data.folds)
    return coefficients[0][0], coefficients[1:], residuals, predictions


def _ones(count: int) -> sparse.csr_array:
    return sparse.csr_array(np.ones((count, 1)))
