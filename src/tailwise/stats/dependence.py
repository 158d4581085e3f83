"""Serial dependence: whether rows remember each other, and for how long."""

import numpy as np
from scipy import fft, special
from scipy.sparse import issparse

from tailwise.data.blocks import Array, Rows, opening_sample

_FORGOTTEN = 0.08  # the share of variance that rows may still have in common across the gap


def autocorrelation(series: Array, max_lag: int) -> Array:
    """Lags 0 to `max_lag` of each column, down the first axis. A constant column gives zeros."""
    centred = series - series.mean(axis=0)
    size = fft.next_fast_len(len(series) + max_lag, real=True)
    power = np.abs(fft.rfft(centred, size, axis=0)) ** 2
    covariances = fft.irfft(power, size, axis=0)[: max_lag + 1]
    return covariances / np.where(covariances[0] > 0, covariances[0], 1)


def decorrelation_lag(rows: Rows) -> int:
    """How many neighbours on each side must go with a row to hold it out; 0 if independent."""
    if issparse(rows):  # single columns are nearly all zeros, and say little
        rows = rows[:4096] @ np.random.default_rng(0).standard_normal((rows.shape[1], 8))
    sample = opening_sample(rows)
    count = len(sample)
    correlations = autocorrelation(sample, max(count // 10, 1))
    correlations = correlations[:, correlations[0] > 0]
    if correlations.size == 0:
        return 0
    evidence = np.abs(correlations[1] + 1 / count) * np.sqrt(count)
    if evidence.max() < -special.ndtri(0.005 / len(evidence)):
        return 0
    shared = (correlations[1:] ** 2).mean(axis=1)
    return 1 + int(np.argmax(np.append(shared < _FORGOTTEN, True)))


def cluster_size(scores: Array, memory: int) -> float:
    """The mean number of rows in a cluster of the highest scores."""
    count = min(len(scores) // 10, max(10, len(scores) // 100))
    if memory == 0 or count < 2:
        return 1.0
    highest = np.sort(np.argpartition(scores, -count)[-count:])
    return count / (1 + np.count_nonzero(np.diff(highest) > memory))


def variance_inflation(series: Array, memory: int) -> Array:
    """How many times the variance of each column's mean exceeds that of independent rows."""
    span = min(3 * memory, len(series) - 1)
    taper = 1 - np.arange(1, span + 1) / (span + 1)  # Bartlett's
    return np.maximum(1 + 2 * taper @ autocorrelation(series, span)[1:], 1)


def cluster_peaks(series: Array, threshold: float, run: int) -> Array:
    """Where each cluster above `threshold` peaks. `run` rows in a row below it end a cluster."""
    above = np.flatnonzero(series > threshold)
    clusters = np.cumsum(np.diff(above, prepend=-run - 1) > run)
    by_height = np.lexsort((-series[above], clusters))
    return above[by_height[np.diff(clusters, prepend=0) > 0]]
