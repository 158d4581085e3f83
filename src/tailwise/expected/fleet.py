"""The offsets of a fleet's machines: how well each is known, and where a new one may lie."""

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.expected.least_squares import winsorised
from tailwise.expected.level import SETTLED
from tailwise.expected.series import Series
from tailwise.stats.scale import root_mean_squares

_LEAST_VARIANCE = 1e-3  # of the fleet's: a machine that stood still has not shown its own
_UNKNOWN = 100  # standard deviations: how far a second machine may lie from the first
_NOT_GAUSSIAN = 4  # times as uncertain as a Gaussian's spread, lest heavy tails set machines apart


def spread_factors(series: Series, noise: Array, times: Array) -> Array:
    """Each machine's spread over the fleet's, and last a generous one for a new machine.

    They are drawn towards one, as far as chance explains their differences (James and Stein).
    """
    if series.groups is None:
        return np.ones((1, noise.shape[1]))
    squares = pd.DataFrame(winsorised(noise) ** 2).groupby(series.row_groups)
    pooled, counts = root_mean_squares(winsorised(noise)) ** 2 + 1e-300, squares.count().to_numpy()
    shares = np.nan_to_num(squares.mean().to_numpy() / pooled, nan=1)
    logs = np.log(np.maximum(shares, _LEAST_VARIANCE)) / 2
    by_chance = _NOT_GAUSSIAN * times / (2 * np.maximum(counts - 1, 1e-9))
    centre = np.average(logs, axis=0, weights=counts + 1e-9)
    between = np.maximum(
        np.average((logs - centre) ** 2 - by_chance, axis=0, weights=counts + 1e-9), 0
    )
    shrunk = centre + (logs - centre) * between / (between + by_chance)
    return np.exp(np.vstack([shrunk, centre + 1.5 * np.sqrt(between)])) ** (between > 0)


def offset_doubts(series: Series, offsets: Array, long_run: Array) -> Array:
    """The standard error of each machine's offset, and last that of a new machine's.

    `long_run` is the variance of the noise, times its correlation time.
    """
    counts = np.append(np.bincount(series.row_groups), 0)[:, None]
    # Few machines say little of how far the next may lie from them.
    between = root_mean_squares(offsets) ** 2 * (2 + 30 / max(len(offsets) - 1, 1) ** 2)
    between = between if len(offsets) > 1 else _UNKNOWN**2 * long_run
    return np.sqrt(between * long_run / (long_run + between * counts + 1e-300))


def offset_errors(series: Series, times: Array) -> Array:
    """Rows by columns: an error of each machine's offset, drawn at random, in units of the noise.

    A machine's own rows sum to zero about its offset, while its new rows all share that offset's
    error. Without these, the reference would look steadier than any stream.
    """
    variances = times / np.bincount(series.row_groups)[:, None]
    variances += np.minimum(variances, SETTLED)
    errors = np.random.default_rng(0).standard_normal(variances.shape) * np.sqrt(variances)
    return errors[series.row_groups]
