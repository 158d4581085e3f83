"""Where a change lies: the deviance that it would save at each row."""

import numpy as np

from tailwise.change.costs import CovarianceCost, MeanVarCost
from tailwise.change.segments.lines import pieces
from tailwise.change.segments.scan import Whitened
from tailwise.change.segments.search import split_gains
from tailwise.change.series import without_bursts
from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression


def profile(kind: str, values: Array, times: Array, sloped: bool, row: int, margin: int) -> Array:
    """For a change of this kind in these columns, which is thought to lie near `row`."""
    if kind == "level":
        return _level_profile(values, times, sloped, row, margin)
    cost = MeanVarCost() if kind == "spread" else CovarianceCost()
    # A frozen stretch is exactly flat only as it was read.
    frozen = kind == "spread" and (np.diff(values, axis=0) == 0).mean() > 0.1
    if not frozen:
        values = innovations(values - pieces(values, times, sloped, (row,)))
    return split_gains(cost._prepare(values), len(values), np.arange(len(values)))


def innovations(residuals: Array) -> Array:
    """What each column's own past does not predict."""
    return Autoregression.fit(residuals).whiten(residuals)


def _level_profile(values: Array, times: Array, sloped: bool, row: int, margin: int) -> Array:
    values = without_bursts(values - pieces(values, times, sloped), margin)
    for _ in range(2):  # the noise is known better once the change is well placed
        noise = Autoregression.fit(values - pieces(values, times, sloped, (row,)))
        white = Whitened.of(values, times, sloped, noise, light=False)
        variances = noise.scales**2 + 1e-12 * white.squares / len(values) + 1e-300
        gains = (1 / variances) @ white.split_gains(sloped, 1 + sloped)
        was, row = row, int(gains.argmax())
        if row == was:
            break
    return gains
