"""Choosing the changes when the noise is unknown: searches propose, and the likelihood decides."""

import itertools
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from tailwise.change.segments.costs import MEANVAR, TREND, Cost
from tailwise.change.segments.fit import (
    Column,
    Fit,
    fit_column,
    is_louder,
    local_gain,
    pieces,
    whiten,
)
from tailwise.change.segments.penalty import Penalty, column_weights
from tailwise.change.segments.screen import promising_ranks
from tailwise.change.segments.search import best_changes
from tailwise.change.series import clip_spikes
from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression

_SCREENED_FROM = 2000
_PENALTY_STEPS = (0.5, 1.0, 2.0, 4.0)


class Candidate(NamedTuple):
    """Some changes, and each column's fit to them."""

    changes: Array
    fits: list[Fit]


class Problem(NamedTuple):
    """Varying columns of centred values, and the segments that may be cut from them."""

    columns: list[Column]
    edges: Array  # 0, each later row that has a value, and the number of rows
    model: int
    min_size: int

    def fit(self, changes: Array) -> Candidate:
        """Fit each column's pieces and noise."""
        return Candidate(changes, [fit_column(c, changes, self.model) for c in self.columns])

    def matrix(self, vectors: list[Array]) -> Array:
        """One vector a column over its known cells, as rows with gaps."""
        values = np.full((self.edges[-1], len(vectors)), np.nan)
        for position, (column, vector) in enumerate(zip(self.columns, vectors, strict=True)):
            values[column.rows, position] = vector
        return values

    def cost(self, fits: list[Fit]) -> Cost:
        """The segment cost under the noise of `fits`, in units of deviance."""
        values, whitened, floors = [], [], []
        for column, fit in zip(self.columns, fits, strict=True):
            # The line's own step carries it over a gap, which the last known value would not.
            steps = np.diff(fit.line, prepend=fit.line[0]) / np.diff(column.rows, prepend=-1)
            noise = whiten(column.rows, column.values - fit.line, fit.phi)
            whitened.append((noise + fit.line - fit.phi * (fit.line - steps)) / fit.scale)
            values.append(column.values / fit.scale)
            floors.append(max(column.floor, column.grain) / fit.scale**2)
        phi = np.array([fit.phi for fit in fits])
        return Cost.of(
            self.model, self.matrix(values), np.array(floors), phi, self.matrix(whitened)
        )

    def search(self, cost: Cost, penalties: list[float]) -> list[Array]:
        """The best changes under each penalty; in a long series, among the promising rows."""
        ranks = np.arange(len(self.edges))
        if len(ranks) > max(_SCREENED_FROM, 4 * self.min_size):
            ranks = promising_ranks(cost, self.edges, min(penalties), self.min_size)
        return [best_changes(cost, self.edges[ranks], ranks, p, self.min_size) for p in penalties]


def choose(problem: Problem, alpha: float) -> Array:
    """The changes of best penalised likelihood, which are none with chance 1 - alpha in noise."""
    count, none = len(problem.edges) - 1, np.empty(0, np.int64)
    if not problem.columns or count < 2 * problem.min_size:
        return none
    if problem.model != MEANVAR:
        columns = [
            c._replace(values=clip_spikes(c.values, problem.min_size)) for c in problem.columns
        ]
        problem = problem._replace(columns=columns)
    weights = column_weights(problem.matrix([column.values for column in problem.columns]))
    unchanged = problem.fit(none)
    phi = np.array([fit.phi for fit in unchanged.fits])
    lines = zip(problem.columns, unchanged.fits, strict=True)
    noise = Autoregression.fit(problem.matrix([c.values - f.line for c, f in lines]))
    # The search assumes AR(1) noise, so a time below that model's would overstate its gains.
    times = np.maximum(noise.correlation_times, (1 + phi) / (1 - phi)).clip(1, count)
    price = partial(Penalty.at_level, alpha, problem.model, count, problem.min_size)
    best = _climb(problem, unchanged, price(phi, times, weights))
    if problem.model != MEANVAR:
        best = _without_noisy_changes(problem, best, price(phi, times, weights).each)
    if not len(best.changes) or all(_looks_gaussian(fit.innovations) for fit in best.fits):
        return best.changes
    independent = price(np.zeros_like(phi), np.ones_like(phi), weights)
    return best.changes if _ranks_change(problem, best, independent.each) else none


def _climb(problem: Problem, unchanged: Candidate, penalty: Penalty) -> Candidate:
    """Search under the noise of the last fit, and refit, for as long as the likelihood rises.

    Changes that are not yet fitted pass for serial dependence, and hide. So a second climb starts
    from short segments, which take up any change.
    """

    def score(candidate: Candidate) -> float:
        return sum(fit.deviance for fit in candidate.fits) + penalty.of(len(candidate.changes))

    best, seen = unchanged, {unchanged.changes.tobytes()}
    length = int(np.clip(np.sqrt(len(problem.edges)), 6, 100))
    for current in (unchanged, problem.fit(problem.edges[length:-length:length])):
        reached = np.inf
        for _ in range(5):
            penalties = [penalty.each * step for step in _PENALTY_STEPS]
            found = {c.tobytes(): c for c in problem.search(problem.cost(current.fits), penalties)}
            fresh = [changes for key, changes in found.items() if key not in seen]
            seen.update(found)
            if not fresh:
                break
            current = min(map(problem.fit, fresh), key=score)
            best = min(best, current, key=score)
            if score(current) > reached - 1:
                break
            reached = score(current)
    return best


def _without_noisy_changes(problem: Problem, best: Candidate, penalty: float) -> Candidate:
    """Where the noise is above its average, a change must stand out from the noise there."""

    def stands(start: int, change: int, stop: int) -> bool:
        pairs = zip(problem.columns, best.fits, strict=True)
        gains = (local_gain(c, start, change, stop, problem.model) for c in problem.columns)
        return not any(is_louder(*pair, start, stop) for pair in pairs) or sum(gains) > penalty

    changes = best.changes.tolist()
    for _ in range(3):
        kept = [0]
        for change, stop in itertools.pairwise([*changes, problem.edges[-1]]):
            if stands(kept[-1], change, stop):
                kept.append(change)
        changes = kept[1:]
    return best if len(changes) == len(best.changes) else problem.fit(np.array(changes, np.int64))


def _looks_gaussian(innovations: Array) -> bool:
    """Whether skewness and excess kurtosis are both within chance."""
    squares, count = innovations * innovations, len(innovations)
    skewness, kurtosis = squares @ innovations / count, squares @ squares / count - 3
    return abs(skewness) < 2.5 * np.sqrt(6 / count) and kurtosis < 2.5 * np.sqrt(24 / count)


def _ranks_change(problem: Problem, best: Candidate, penalty: float) -> bool:
    """Whether a change also shows in normal scores, which are Gaussian whatever the noise is."""
    rng, scores = np.random.default_rng(0), []
    for (rows, values, _, grain), fit in zip(problem.columns, best.fits, strict=True):
        count = len(rows)
        values = values + np.sqrt(grain) * rng.standard_normal(count)  # parts the ties
        line = pieces(rows, values, np.array([0, count]), fit.phi, problem.model == TREND)
        normal = np.empty(count)
        normal[whiten(rows, values - line, fit.phi).argsort()] = special.ndtri(
            (np.arange(count) + 0.5) / count
        )
        scores.append(normal)
    cost = Cost.of(problem.model, problem.matrix(scores), np.full(len(scores), 1e-3))
    return len(problem.search(cost, [penalty])[0]) > 0
