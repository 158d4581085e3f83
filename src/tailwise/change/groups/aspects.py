"""The ways in which one column can differ between groups: level, spread, shape, shares and gaps."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from tailwise.change.groups.blocks import Blocks
from tailwise.change.groups.combine import as_chi_squared, simes
from tailwise.data.blocks import Array

TAIL = 0.01  # the share of all values that counts as a tail
_LEAST_COUNT = 5  # a rarer category or tail could show nothing, and would only dilute the rest
_MOST_LEVELS = 256  # rarer categories are pooled, which bounds the work
_RELATED_LEVELS = 3  # the commonest categories stand for their column in relations
_BATCH_CELLS = 2**17  # the scores of this many cells stay in the cache
_SURE = 0.01  # an aspect with a p-value below this may be the one that describes its column
_ASPECTS = ("level", "rank", "spread", "skew", "tails", "low", "high", "missing")
_WEIGHTS = np.array([6, 2, 3, 1, 1, 1, 1, 2])[:, None]  # shifts and spreads are the usual changes


class Numbers(NamedTuple):
    """Numeric columns."""

    p_values: Array
    effects: Array
    aspects: list[str]  # the one that changed most
    levels: Array  # columns by rows: standardised with outliers pulled in, and 0 in a gap
    ranks: Array  # columns by rows: from -1 to 1, and NaN in a gap


class Categories(NamedTuple):
    """One column of categories."""

    p_value: float
    effect: float
    shares: pd.DataFrame  # categories by groups, the one that moved most first; None is a gap
    scored: Array  # the commonest categories
    scores: Array  # those by rows: 0 or 1, and NaN in a gap


def compare_numbers(columns: Array, blocks: Blocks) -> Numbers:
    """Test every aspect of `columns`, which are columns by rows, with NaN for a gap."""
    width, count = columns.shape
    levels, ranks = np.empty((2, width, count))
    sums, counts = np.empty((2, len(blocks.starts), len(_ASPECTS), width))
    step = max(_BATCH_CELLS // count, 1)
    for first in range(0, width, step):
        batch = slice(first, first + step)
        gaps = np.isnan(columns[batch])
        levels[batch] = _levels(columns[batch], gaps, blocks)
        ranks[batch] = _ranks(columns[batch], gaps)
        scores = [levels[batch], *_rank_scores(ranks[batch], gaps), gaps]
        sums[:, :, batch] = np.stack([blocks.sums(score) for score in scores], axis=1)
        ranks[batch][gaps] = np.nan
    counts[:] = blocks.lengths[:, None, None]
    counts[:, :-1] -= sums[:, -1:]
    tests = blocks.test(*(array.reshape(len(array), -1) for array in (sums, counts)))
    means = tests.means.reshape(len(blocks.groups), len(_ASPECTS), width)
    p_values = tests.p_values.reshape(len(_ASPECTS), width)
    # A level is in deviations within the groups. The floor keeps a constant that moves finite.
    sizes = blocks.totals(counts[:, 0])
    between = np.sum(sizes * means[:, 0] ** 2, axis=0) / np.maximum(sizes.sum(axis=0), 1)
    means[:, 0] /= np.sqrt(np.maximum(1 - between, 1e-6))
    means[:, -3:] = _arcsine(means[:, -3:])
    effects = np.nan_to_num(np.ptp(means, axis=0))
    sure = p_values <= np.fmax(np.fmin.reduce(p_values), _SURE)
    # A shift also moves the other scores, so the usual changes are told in preference.
    told = np.where(sure, effects * np.sqrt(_WEIGHTS), -1).argmax(axis=0)
    aspects = [_ASPECTS[at] for at in told]
    return Numbers(simes(p_values, _WEIGHTS), effects.max(axis=0), aspects, levels, ranks)


def compare_categories(codes: Array, names: Array, blocks: Blocks) -> Categories:
    """Test the share of each category and of gaps, alone and together. A gap's code is -1."""
    frequencies = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    common = np.argsort(-frequencies, kind="stable")[:_MOST_LEVELS]
    common = common[frequencies[common] >= _LEAST_COUNT]
    labels = pd.Index([*names[common], "(rare categories)", None], dtype=object)
    places = np.full(len(names) + 1, len(common))
    places[common], places[-1] = np.arange(len(common)), len(common) + 1
    codes, n_blocks = places[codes], len(blocks.starts)
    cells = np.repeat(np.arange(n_blocks), blocks.lengths) * len(labels) + codes
    sums = np.bincount(cells, minlength=n_blocks * len(labels)).reshape(n_blocks, -1)
    counts = np.tile(blocks.lengths[:, None], len(labels))
    counts[:, :-1] -= sums[:, -1:]
    shares, p_values, _ = blocks.test(sums, counts)

    # Pearson's statistic, from terms that allow for dependence, sees many small moves.
    contrasts, tested = len(shares) - 1, np.flatnonzero(~np.isnan(p_values[:-1]))
    if len(tested) > 2:
        rest = 1 - sums[:, tested].sum(axis=0) / counts[:, 0].sum()
        pearson = rest @ as_chi_squared(p_values[tested], contrasts)
        together = special.chdtrc(contrasts * (len(tested) - 1), pearson)
        p_values = np.array([together, simes(p_values)])
    effects = np.nan_to_num(np.ptp(_arcsine(shares), axis=0))
    # Effects that are equal but for rounding keep their order.
    order = np.argsort(-effects.round(9), kind="stable")
    leading = np.arange(min(_RELATED_LEVELS, len(common), max(len(tested) - 1, 0)))
    scores = np.where(codes == len(labels) - 1, np.nan, codes == leading[:, None])
    table = pd.DataFrame(shares.T[order], labels[order])
    return Categories(float(simes(p_values)), effects.max(), table, names[common[leading]], scores)


def _arcsine(shares: Array) -> Array:
    """Shares on the scale of Cohen's h, where a difference is in standard deviations."""
    return 2 * np.arcsin(np.sqrt(shares))


def _levels(columns: Array, gaps: Array, blocks: Blocks) -> Array:
    """Standardised values, clipped to a range that holds the bulk of every group.

    Ranks cannot tell a shift of 3 deviations from one of 30, and dependent rows need that.
    """
    low, high = np.full((2, len(columns), 1), np.nan)
    for rows in blocks.groups:
        ordered = np.sort(columns[:, rows])
        last = np.maximum(np.count_nonzero(~gaps[:, rows], axis=1, keepdims=True) - 1, 0)
        tenth = np.minimum(-(-last // 10), last // 2)
        lower, upper = (np.take_along_axis(ordered, at, axis=1) for at in (tenth, last - tenth))
        # For Gaussian values these lie 3.8 deviations from the mean.
        low, high = np.fmin(low, 2 * lower - upper), np.fmax(high, 2 * upper - lower)
    known = np.maximum(np.count_nonzero(~gaps, axis=1, keepdims=True), 1)
    levels = columns.clip(low, high) - low
    levels[gaps] = 0
    levels -= levels.sum(axis=1, keepdims=True) / known
    levels[gaps] = 0
    deviations = np.sqrt(np.vecdot(levels, levels)[:, None] / known)
    return levels / np.where(deviations > 0, deviations, 1)


def _ranks(columns: Array, gaps: Array) -> Array:
    """Mid-ranks within each column, scaled to lie between -1 and 1, and 0 in a gap."""
    width, count = columns.shape
    # Sorting is several times as fast without NaN.
    filled = np.where(gaps, np.inf, columns)
    order = (filled.argsort() + count * np.arange(width)[:, None]).ravel()
    ordered = filled.ravel()[order]
    is_first = np.r_[True, ordered[1:] != ordered[:-1]]
    is_first[::count] = True
    firsts = np.flatnonzero(is_first)
    ties, ranks = np.diff(firsts, append=len(order)), np.empty(columns.shape)
    ranks.ravel()[order] = np.repeat(2 * firsts + ties, ties)
    ranks -= 2 * count * np.arange(width)[:, None]
    ranks /= np.maximum(np.count_nonzero(~gaps, axis=1, keepdims=True), 1)
    ranks -= 1
    ranks[gaps] = 0
    return ranks


def _rank_scores(ranks: Array, gaps: Array) -> list[Array]:
    """Legendre's polynomials of unit variance, as in Neyman's smooth test, and the two tails."""
    squares, known = ranks**2, ~gaps
    edge = 1 - 2 * TAIL if TAIL * ranks.shape[1] >= _LEAST_COUNT else 1
    return [
        3**0.5 * ranks,
        5**0.5 / 2 * (3 * squares - known),
        7**0.5 / 2 * ranks * (5 * squares - 3),
        3 / 8 * (squares * (35 * squares - 30) + 3 * known),
        ranks < -edge,
        ranks > edge,
    ]
