"""Whether the correlations between columns differ between groups."""

from typing import NamedTuple

import numpy as np

from tailwise.change.groups.blocks import Blocks
from tailwise.change.groups.combine import holm
from tailwise.data.blocks import Array

_MOST_SCORES = 2000  # the work grows with their square
_MOST_PAIRS = 64  # only those that moved most are tested, though all count in the adjustment
_LEAST_ROWS = 10  # in each group, for a correlation to be near enough to normal


class Relations(NamedTuple):
    """The pairs of scores that were tested."""

    pairs: Array  # two rows of positions
    correlations: Array  # groups by pairs
    p_values: Array  # adjusted for all pairs; NaN if a group gives no correlation


def compare_relations(scores: Array, columns: Array, blocks: Blocks) -> Relations:
    """Test the correlations of scores by rows. `columns` says which column each score is from.

    Each group is centred and scaled by itself, so a column that only shifts changes no relation.
    """
    scores, columns = scores[:_MOST_SCORES], columns[:_MOST_SCORES]
    known = ~np.isnan(scores)
    centred = np.where(known, scores, 0)
    for rows in blocks.groups:
        part, present = centred[:, rows], known[:, rows]
        part -= part.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True).clip(1)
        part *= present
    pairs = np.array(np.nonzero(columns[:, None] < columns))
    n_pairs = pairs.shape[1]
    if not n_pairs:
        return Relations(pairs, np.empty((len(blocks.groups), 0)), np.empty(0))
    if n_pairs > _MOST_PAIRS:
        moves = np.ptp([_fisher(centred[:, rows], pairs) for rows in blocks.groups], axis=0)
        pairs = pairs[:, np.argpartition(-moves, _MOST_PAIRS)[:_MOST_PAIRS]]
    used, places = np.unique(pairs, return_inverse=True)
    parts = [
        _block_sums(centred[used, rows], known[used, rows], places, blocks.length)
        for rows in blocks.groups
    ]
    sums, counts = map(np.vstack, zip(*parts, strict=True))
    # These pairs were picked for moving most, as the slow ones do, even where they hide it.
    correlations, p_values, _ = blocks.test(sums, counts, alike=True)
    return Relations(pairs, correlations, holm(p_values, untested=n_pairs - len(p_values)))


def _fisher(centred: Array, pairs: Array) -> Array:
    """Fisher's z of each pair's correlation; NaN where a score is constant."""
    products = centred @ centred.T
    lengths = np.sqrt(np.where(products.diagonal() > 1e-12, products.diagonal(), np.nan))
    return np.arctanh((products[*pairs] / lengths[pairs].prod(axis=0)).clip(-0.999, 0.999))


def _block_sums(centred: Array, known: Array, pairs: Array, length: int) -> tuple[Array, Array]:
    """One group's sums and counts, of a score whose mean is the correlation over shared rows."""
    first, second = pairs
    values, present = _in_blocks(centred, length), _in_blocks(known, length)
    products = (values @ values.mT)[:, first, second]
    shared = (present @ present.mT)[:, first, second]
    squares = (values**2 @ present.mT)[:, pairs, pairs[::-1]]
    totals, size = squares.sum(axis=0), shared.sum(axis=0)
    usable = (totals.min(axis=0) > 1e-12) & (size >= _LEAST_ROWS)
    totals = totals.clip(1e-12)
    products /= np.sqrt(totals.prod(axis=0))
    correlations = products.sum(axis=0)
    # Each block's influence on the correlation, which sums to zero.
    influence = products - correlations * np.mean(squares / totals, axis=1)
    return usable * (size * influence + shared * correlations), usable * shared


def _in_blocks(scores: Array, length: int) -> Array:
    """Blocks by scores by rows. Zeros fill the last block."""
    width, count = scores.shape
    padded = np.zeros((width, count + -count % length))
    padded[:, :count] = scores
    return padded.reshape(width, -1, length).swapaxes(0, 1)
