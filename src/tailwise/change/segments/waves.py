"""A cycle that comes round too few times to predict itself, but is plainly a sine wave."""

from itertools import pairwise

import numpy as np

from tailwise.change.costs import Cost, MeanCost, TrendCost
from tailwise.change.segments.lines import block_means, pieces
from tailwise.change.segments.search import split_gains
from tailwise.change.segments.wandering import RESOLVED
from tailwise.data.blocks import Array
from tailwise.expected.least_squares import winsorised
from tailwise.stats.autoregression import Autoregression

_REPEATS = np.arange(0.95, 5, 0.02)  # from five on, a cycle is found by its autocorrelation
_BLOCKS = 200
_LEAST_SHARE = 0.4  # of the variance of some column; the wave is taken from those with half of it


def slow_wave(values: Array) -> tuple[float, Array] | None:
    """The period in rows, and the wave in each column. It must fit better than changes would."""
    size = max(len(values) // _BLOCKS, 1)
    means = block_means(np.ascontiguousarray(winsorised(values)), size)
    rows = np.arange(len(means), dtype=float)
    if len(rows) < _BLOCKS / 4:
        return None
    rest = np.nan_to_num(means - pieces(means, rows, True))
    totals = np.sum(rest**2, axis=0) + 1e-300
    waves = _sines(np.outer(rows / len(rows), _REPEATS)).reshape(len(rows), -1)
    designs = (waves - pieces(waves, rows, True)).reshape(len(rows), -1, 2).swapaxes(0, 1)
    shares = np.sum((np.linalg.qr(designs)[0].mT @ rest) ** 2, axis=1) / totals
    best = int(np.sum(shares**2, axis=1).argmax())
    share, repeats = shares[best], _REPEATS[best]
    lead = int(share.argmax())
    if share[lead] < _LEAST_SHARE:
        return None
    rivals = (MeanCost(), round(2 * repeats)), (TrendCost(), int(repeats + 0.5))
    if min(_left(means[:, [lead]], *rival) for rival in rivals) <= (1 - share[lead]) * totals[lead]:
        return None
    weights = np.linalg.lstsq(designs[best], rest)[0] * (share > _LEAST_SHARE / 2)
    left = Autoregression.fit((rest - designs[best] @ weights)[:, [lead]])
    if RESOLVED * left.correlation_times[0] > len(rows):  # any wander looks a little like a wave
        return None
    period = size * len(rows) / repeats
    return period, _sines((np.arange(len(values)) - (size - 1) / 2) / period) @ weights


def _sines(turns: Array) -> Array:
    return np.stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)], axis=-1)


def _left(values: Array, cost: Cost, n_cuts: int) -> float:
    """The squared error that so many cuts leave, each in turn placed where it saves most."""
    cuts, count = [0, len(values)], len(values)
    for _ in range(n_cuts):
        gains = np.zeros(count)
        for start, stop in pairwise(cuts):
            sums, length = cost._prepare(values[start:stop]), stop - start
            gains[start:stop] = split_gains(sums, length, np.arange(length))
        cuts = sorted({*cuts, int(np.nan_to_num(gains).argmax())})
    fitted = pieces(values, np.arange(count, dtype=float), cost.sloped, tuple(cuts))
    return float(np.nansum((values - fitted) ** 2))
