"""How many rows of a group are worth one independent row."""

import numpy as np
from scipy import special

from tailwise.data.blocks import Array
from tailwise.stats.dependence import autocorrelation

_LONGEST_SAMPLE = 20_000
_DOUBT = 0.02  # the chance of each test below taking independent rows for dependent ones
K = dict(bias=2.0)  # noqa: C408


def correlation_times(groups: list[Array]) -> list[Array]:
    """For each group and column, 1 + 2 Σ autocorrelation; exactly 1 unless dependence shows."""
    samples = [group[:_LONGEST_SAMPLE] for group in groups]
    correlations = [autocorrelation(sample, len(sample) // 2) for sample in samples]
    counts = np.array([len(sample) for sample in samples])[:, None]
    evidence = (np.array([each[1] for each in correlations]) + 1 / counts) * np.sqrt(counts)
    pooled = evidence.sum(axis=0) / np.sqrt(len(groups))
    rank = np.linalg.norm(_correlation_sample(samples))  # related columns repeat their evidence
    if max(evidence.max(), pooled.max()) < -special.ndtri(
        _DOUBT / (evidence.size + pooled.size)
    ) and pooled.sum() / rank < -special.ndtri(_DOUBT):
        return [np.ones(group.shape[1]) for group in groups]
    return [_time(each, count) for each, count in zip(correlations, counts[:, 0], strict=True)]


def _correlation_sample(samples: list[Array]) -> Array:
    """A matrix with the Frobenius norm of the squared correlations' sum's root."""
    rows = np.vstack([sample[:500] - sample[:500].mean(axis=0) for sample in samples])
    rows /= np.maximum(np.linalg.norm(rows, axis=0), 1e-300)
    return (rows.T @ rows if rows.shape[1] < len(rows) else rows @ rows.T) + 1e-300


def _time(correlations: Array, count: int) -> Array:
    """The larger of AR(1)'s time and the sum of pairs of lags while they stay positive."""
    phi = np.minimum(correlations[1] + (1 + 3 * correlations[1]) / count, 1 - 1 / count)
    pairs = correlations[: len(correlations) // 2 * 2].reshape(-1, 2, len(phi)).sum(axis=1)
    summed = 2 * np.minimum.accumulate(pairs.clip(0)).sum(axis=0) - 1
    summed *= 1 + K["bias"] * summed / count  # removing the mean hides some of the memory
    return np.maximum((1 + phi) / (1 - phi), summed).clip(1, count)
