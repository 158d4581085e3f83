"""How far the rows of groups repeat each other, and how far their columns do."""

import numpy as np
from scipy import special

from tailwise.data.blocks import Array
from tailwise.stats.dependence import autocorrelation

_LONGEST_SAMPLE = 20_000
_DOUBT = 0.02  # the chance of each test below taking independent rows for dependent ones


def correlation_times(groups: list[Array]) -> list[Array]:
    """For each group and column, 1 + 2 Σ autocorrelation; exactly 1 unless dependence shows."""
    samples = [group[:_LONGEST_SAMPLE] for group in groups]
    correlations = [autocorrelation(sample, 1) for sample in samples]
    counts = np.array([len(sample) for sample in samples])[:, None]
    evidence = (np.array([each[1] for each in correlations]) + 1 / counts) * np.sqrt(counts)
    pooled = evidence.sum(axis=0) / np.sqrt(len(groups))
    width = len(pooled)
    overall = pooled.sum() / np.sqrt(width * redundancy([s - s.mean(axis=0) for s in samples]))
    strongest = max(evidence.max(), pooled.max())
    chances = special.ndtr(-strongest) * (evidence.size + width), special.ndtr(-overall)
    if min(chances) > _DOUBT:
        return [np.ones(width) for _ in groups]
    return [correlation_time(sample) for sample in samples]


def redundancy(residuals: list[Array]) -> float:
    """How many columns say what one says: its summed squared correlations, less chance's share."""
    rows = np.vstack(residuals)
    rows = rows[:: -(-len(rows) // 1000)]
    rows = rows / np.maximum(np.linalg.norm(rows, axis=0), 1e-300)
    count, width = max(len(rows) - len(residuals), 1), rows.shape[1]
    gram = rows.T @ rows if width < len(rows) else rows @ rows.T
    return max(np.sum(gram**2) / width - (width - 1) / count, 1)


def correlation_time(rows: Array) -> Array:
    """By column, the larger of AR(1)'s time and the sum of pairs of lags until one is negative."""
    count = min(len(rows), _LONGEST_SAMPLE)
    correlations = autocorrelation(rows[:count], count // 2)
    phi = np.minimum(correlations[1] + (1 + 3 * correlations[1]) / count, 1 - 1 / count)
    pairs = correlations[: len(correlations) // 2 * 2].reshape(-1, 2, len(phi)).sum(axis=1)
    summed = 2 * np.minimum.accumulate(pairs.clip(0)).sum(axis=0) - 1
    summed *= 1 + 2 * summed / count  # removing the mean hides some of the memory
    return np.maximum((1 + phi) / (1 - phi), summed).clip(1, count)
