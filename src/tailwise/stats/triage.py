"""One quick pass over a table that picks the columns which may hold bad cells."""

import functools
from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array, Rows, reduce_blocks
from tailwise.stats.suspects import MIN_RUN, WILD_RATIO

_LEAP = 0.8 * WILD_RATIO  # with room for the error in a sample's median
_PROBES = 2048  # places at which runs are looked for; one that falls between two weighs nothing
_SAMPLE_CELLS = 2**16  # the spreads need only be rough
_LEAST_SAMPLE = 32
_DECILE_OVER_QUARTILE = 1.9  # for a Gaussian
_WIDE_ROW = 2048  # NumPy reduces rows of this many cells at the speed of memory


class Triage(NamedTuple):
    """One entry a column; NaN for an empty one."""

    ends: Array  # the lowest values, and the highest
    reaches: Array  # the distance from the median to the farther end
    spreads: Array  # the usual distance to a decile, which a quarter of bad cells cannot stretch
    leaps: Array  # whether the distances seen beyond that have a gap as wide as a wild cell's
    rests: Array  # whether one value was seen in four rows running


class _Seen(NamedTuple):
    ends: Array
    rests: Array
    sample: Array
    block_ends: Array  # a sample of the tails, which shows that a heavy one has no gap


def triage(rows: Rows) -> Triage:
    """Summarise the columns of dense rows, in memory or in Dask."""
    count, width = rows.shape
    size = max(_SAMPLE_CELLS // width, _LEAST_SAMPLE)
    # Four equal cells in a row, looked for at every third row, meet every run of MIN_RUN.
    look = functools.partial(_look, max(MIN_RUN - 3, count // _PROBES), -(-count // size))
    seen = reduce_blocks(look, functools.partial(_merge, 2 * size), rows)
    ordered = np.sort(seen.sample, axis=0)
    ordered[1:][ordered[1:] == ordered[:-1]] = np.nan  # each value counts once, as in `suspects`
    ordered.sort(axis=0)  # gaps go last
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=0) - 1, 0)
    inset = np.minimum(-(-last // np.array([[10], [4]])), last // 2)
    places = np.array([*inset, last // 2, *(last - inset)])
    low, lower, centre, high, upper = np.take_along_axis(ordered, places, axis=0)
    spreads = np.minimum(high - low, _DECILE_OVER_QUARTILE * (upper - lower)) / 2
    reaches = np.abs(seen.ends - centre).max(axis=0)
    leaps = ~(reaches / _LEAP <= spreads)  # negated, so that a sample of gaps leaves it true
    values = np.concatenate([part[:, leaps] for part in (seen.ends, seen.block_ends, ordered)])
    distances = np.sort(np.fmax(np.abs(values - centre[leaps]), spreads[leaps]), axis=0)
    leaps[leaps] = ~(distances[1:] / _LEAP <= distances[:-1]).all(axis=0)
    return Triage(seen.ends, reaches, spreads, leaps, seen.rests)


def _look(probe_step: int, sample_step: int, block: Array) -> _Seen:
    stop = max(len(block) - 3, 0)
    first, *later = (block[shift : stop + shift : probe_step] for shift in range(4))
    rests = np.all([probe == first for probe in later], axis=0).any(axis=0)
    ends = _ends(block)
    return _Seen(ends, rests, block[::sample_step].copy(), ends)


def _ends(block: Array) -> Array:
    width = block.shape[1]
    fold = min(_WIDE_ROW // width, len(block)) if block.flags.c_contiguous else 0
    if fold > 1:
        whole = len(block) - len(block) % fold
        wide = block[:whole].reshape(-1, fold * width)
        folded = [end.reduce(wide).reshape(-1, width) for end in (np.fmin, np.fmax)]
        block = np.concatenate([*folded, block[whole:]])
    return np.array([np.fmin.reduce(block), np.fmax.reduce(block)])


def _merge(most: int, a: _Seen, b: _Seen) -> _Seen:
    ends = np.array([np.fmin(a.ends[0], b.ends[0]), np.fmax(a.ends[1], b.ends[1])])
    joined = np.concatenate([a.sample, b.sample]), np.concatenate([a.block_ends, b.block_ends])
    return _Seen(ends, a.rests | b.rests, *(rows[:: 1 + len(rows) // most] for rows in joined))
