"""The test for a change under the user's own cost, by simulation of the fitted noise."""

import numpy as np
from scipy import signal, stats

from tailwise.change.costs import Cost
from tailwise.change.segments.search import split_gains
from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression

_SURROGATES = 60
_CUTS = 24  # the same for the data and for each surrogate


def simulated_test(cost: Cost, values: Array, margin: int) -> tuple[float, int]:
    """The log p-value of the best split, and its row."""
    count, rng = len(values), np.random.default_rng(0)
    cuts = np.unique(np.linspace(margin, count - margin, _CUTS).astype(int))

    def gains(rows: Array, cuts: Array) -> Array:
        return split_gains(cost._prepare(rows), count, cuts)

    own = gains(values, cuts)
    row, stride = int(cuts[own.argmax()]), count // _CUTS + 1
    while stride:
        near = (row + stride * np.arange(-3, 4)).clip(margin, count - margin)
        row, stride = int(near[gains(values, near).argmax()]), stride // 2
    # The ranks' dependence is fitted halfway between no change and this one, as in the other tests.
    ranks = np.nan_to_num(stats.rankdata(values, axis=0, nan_policy="omit"), nan=count / 2)
    ranks -= np.vstack([0 * part + part.mean(axis=0) for part in np.split(ranks, [row])]) / 2
    noise, ordered = Autoregression.fit(ranks), np.sort(values, axis=0)
    errors = noise.whiten(ranks)
    best = [gains(_surrogate(noise, errors, ordered, rng), cuts).max() for _ in range(_SURROGATES)]
    # The largest of many gains follows Gumbel's law, which reaches beyond the surrogates.
    scale = np.std(best, ddof=1) * np.sqrt(6) / np.pi + 1e-300
    return float((np.mean(best) - own.max()) / scale - np.euler_gamma), row


def _surrogate(
    noise: Autoregression, errors: Array, ordered: Array, rng: np.random.Generator
) -> Array:
    """The same values in a new order, with the same dependence in time and between columns."""
    drawn = errors[rng.integers(len(errors), size=2 * len(errors))]  # the first half runs in
    pairs = zip(noise.weights.T, drawn.T, strict=True)
    series = np.column_stack([signal.lfilter([1], np.r_[1, -w], e) for w, e in pairs])
    return np.take_along_axis(ordered, series[len(errors) :].argsort(0).argsort(0), 0)
