"""Columns whose correlation time rivals the record.

No stretch of such a column can show its own noise, and a noise fitted freely would absorb every
bend. So it is fitted whole, as lines plus one AR(1) noise whose correlation time is bounded.
"""

from typing import NamedTuple

import numpy as np

from tailwise.change.costs import MeanCost, TrendCost
from tailwise.change.segments.gaussian import dithered
from tailwise.change.segments.limits import hidden_dependence
from tailwise.change.segments.lines import pieces
from tailwise.change.segments.search import best_changes
from tailwise.change.series import without_bursts
from tailwise.data.blocks import Array
from tailwise.expected.least_squares import winsorised
from tailwise.stats.autoregression import Autoregression

RESOLVED = 20  # a record of so many correlation times shows its own dependence
_BOUND = 10  # the noise's correlation time fits so many times into the record
_PRICE = 6.0  # times log n: the deviance that a change must save at the 5% level
_LOG_LEVEL = np.log(0.05)
_PROPOSALS = 8  # penalties from half the squared error down, each half the last
_LONGEST = 2000  # rows; in a longer record, block means show the bends
_MOST_COLUMNS = 3


class Bends(NamedTuple):
    """The changes of the wandering column that shows them best."""

    rows: Array
    log_ps: Array
    floors: Array  # for each column that has bends, the variance of its innovations; else zero


def find_bends(
    values: Array, times: Array, sloped: bool, margin: int, alpha: float, rates: Array
) -> Bends:
    """The changes that stand out from a bounded noise. Columns of `rates` are steps already."""
    best = Bends(np.empty(0, int), np.empty(0), floors := np.zeros(values.shape[1]))
    if len(values) > _LONGEST:
        return best
    values = winsorised(dithered(values))
    noise = Autoregression.fit(values - pieces(values, times, sloped))
    slowest = np.argsort(-noise.correlation_times)
    slowest = slowest[~np.isin(slowest, rates)][:_MOST_COLUMNS]
    price = _PRICE * np.log(len(values)) + 2 * (np.log(len(floors) / alpha) + _LOG_LEVEL)
    for column in slowest[RESOLVED * noise.correlation_times[slowest] > len(values)]:
        known = np.flatnonzero(~np.isnan(values[:, column]))
        if noise.dependent[column] and len(known) >= max(2 * margin, RESOLVED):
            own = values[known, column][:, None]
            line = pieces(own, times[known], sloped)
            own = line + without_bursts(own - line, margin)
            cuts, gain, variance = _best_cuts(own, times[known], sloped, margin, price)
            log_ps = np.full(len(cuts), np.log(alpha) + (price - gain) / 2)
            floors[column] = variance if len(cuts) else 0
            if log_ps.sum() < best.log_ps.sum():
                best = Bends(known[cuts], log_ps, floors)
    return best


def _best_cuts(
    values: Array, times: Array, sloped: bool, margin: int, price: float
) -> tuple[Array, float, float]:
    """Those of best penalised likelihood, the deviance each saves, and the variance they leave."""
    count, sums = len(values), (TrendCost() if sloped else MeanCost())._prepare(values)
    total, edges = np.sum((values - pieces(values, times, sloped)) ** 2), np.arange(count + 1)
    sets = [best_changes(sums, edges, total / 2**k, margin) for k in range(_PROPOSALS + 1)]
    sets[0] = edges[:0]
    longest = max(count / _BOUND, 3)
    variances, hidden = np.empty((2, len(sets)))
    for i, cuts in enumerate(sets):
        rest = (values - pieces(values, times, sloped, cuts))[:, 0]
        phi = np.clip(
            rest[1:] @ rest[:-1] / (rest @ rest + 1e-300), 0, (longest - 1) / (longest + 1)
        )
        squares = rest[0] ** 2 * (1 - phi**2) + np.sum((rest[1:] - phi * rest[:-1]) ** 2)
        variances[i] = (squares + 1e-12 * total) / count + 1e-300
        noise = Autoregression(np.zeros(1), np.array([[phi]]), np.ones(1))
        room = longest / noise.correlation_times[0]
        hidden[i] = min(hidden_dependence(rest[:, None], noise)[0], room)
    gains = count * np.log(variances[0] / variances) / hidden
    best = int(np.argmax(gains - price * np.array([len(cuts) for cuts in sets])))
    return sets[best], gains[best] / max(len(sets[best]), 1), variances[best]
