"""The offsets of a fleet's machines: how well each is known, and where a new one may lie."""

import numpy as np

from tailwise.data.blocks import Array
from tailwise.expected.level import SETTLED
from tailwise.expected.series import Series
from tailwise.stats.scale import root_mean_squares


def offset_doubts(series: Series, offsets: Array, long_run: Array) -> Array:
    """The standard error of each machine's offset, and last that of a new machine's.

    `long_run` is the variance of the noise, times its correlation time.
    """
    counts = np.append(np.bincount(series.row_groups), 0)[:, None]
    # Few machines say little of how far the next may lie from them.
    between = root_mean_squares(offsets) ** 2 * (2 + 30 / max(len(offsets) - 1, 1) ** 2)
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
