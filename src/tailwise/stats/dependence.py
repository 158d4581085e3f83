"""What serial dependence means for holding rows out, and for counting extreme events."""

import numpy as np
from scipy.sparse import issparse

from tailwise.data.blocks import Array, Rows
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.partial_correlations import autocorrelations

_SHARED = 0.08  # the share of variance that rows may still have in common across the lag
# A sample that is fitted in some 10 ms, whatever the size of the table.
_STRETCHES, _MOST_ROWS, _MOST_COLUMNS, _MOST_CELLS = 4, 4096, 512, 2**19
_PROJECTIONS = 8


def decorrelation_lag(rows: Rows) -> int:
    """How many neighbours on each side must go with a row to hold it out; 0 if independent.

    It is the lag at which their correlations have faded, up to a tenth of the rows.
    """
    sample = _sample(rows)
    model = Autoregression.fit(sample)
    if not model.dependent.any():
        return 0
    # Independent columns are left out, so that many of them cannot hide one that is not.
    centred, count = (sample - model.means)[:, model.dependent], len(sample)
    standard = np.nan_to_num(centred / np.nanstd(centred, axis=0))
    # The rows' own correlations show cycles that are too slow for the model's lags.
    correlations = autocorrelations(standard, ~np.isnan(centred), max(count // 10, 1))[0]
    hidden = model.correlation_times[model.dependent] / count  # the variance lost with the mean
    shared = np.mean(((correlations + hidden) / (1 + hidden)) ** 2, axis=1)
    return 1 + int(np.argmax(np.append(shared < _SHARED, True)))


def _sample(rows: Rows) -> Array:
    """Stretches of rows from the start to the end of the table, in memory."""
    count, width = rows.shape
    size = min(_MOST_ROWS, _MOST_CELLS // min(width, _MOST_COLUMNS))
    if count > size:
        length = size // _STRETCHES
        starts = np.linspace(0, count - length, _STRETCHES).astype(int)
        rows = rows[(starts[:, None] + np.arange(length)).ravel()]
    if issparse(rows):  # single columns are nearly all zeros, and say little
        return rows @ np.random.default_rng(0).standard_normal((width, _PROJECTIONS))
    return np.asarray(rows[:, :: -(-width // _MOST_COLUMNS)], float)


def cluster_size(scores: Array, lag: int) -> float:
    """The mean number of rows in a cluster of the highest scores, given the decorrelation lag."""
    count = min(len(scores) // 10, max(10, len(scores) // 100))
    if lag == 0 or count < 2:
        return 1.0
    highest = np.sort(np.argpartition(scores, -count)[-count:])
    return count / (1 + np.count_nonzero(np.diff(highest) > lag))


def cluster_peaks(series: Array, threshold: float, run: int) -> Array:
    """Where each cluster above `threshold` peaks. `run` rows in a row below it end a cluster."""
    above = np.flatnonzero(series > threshold)
    clusters = np.cumsum(np.diff(above, prepend=-run - 1) > run)
    by_height = np.lexsort((-series[above], clusters))
    return above[by_height[np.diff(clusters, prepend=0) > 0]]
