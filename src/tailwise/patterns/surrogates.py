"""Data like the sample in all but one respect, for tests that keep its serial dependence."""

from collections.abc import Iterator

import numpy as np
from scipy import fft, stats

from tailwise.data.blocks import Array

_RANK = 1e-4  # smaller singular values, beside the largest, are single precision's rounding


def flipped(rows: Array, block: int, rng: np.random.Generator) -> Iterator[Array]:
    """Symmetric data: each block of rows keeps or changes its sign."""
    while True:
        blocks = _blocks(len(rows), block, rng)
        signs = rng.choice(np.array([-1, 1], rows.dtype), blocks[-1] + 1)
        yield _centred(rows * signs[blocks, None])


def phase_randomised(rows: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Gaussian data with the same covariance at every lag: one random phase a frequency."""
    spectrum = fft.rfft(rows, axis=0)
    while True:
        turns = np.exp(2j * np.pi * rng.random((len(spectrum), 1))).astype(spectrum.dtype)
        if len(rows) % 2 == 0:
            turns[-1] = np.sign(turns[-1].real)  # the highest frequency has no phase, only a sign
        yield fft.irfft(spectrum * turns, len(rows), axis=0)


def seasonal_gaussian(rows: Array, strata: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Gaussian data that has the rows' own mean and covariance within each stratum.

    Each stratum is whitened, the phases are randomised, and each is given its moments back.
    """
    scales = rows.std(axis=0)
    white, parts = np.empty_like(rows), []
    for code in range(strata.max() + 1):
        at = np.flatnonzero(strata == code)
        left, sizes, axes = np.linalg.svd(_centred(rows[at]) / scales, full_matrices=False)
        kept = sizes > _RANK * sizes[0]
        white[at] = left[:, kept] @ axes[kept] * np.sqrt(len(at))
        parts.append((at, rows[at].mean(axis=0), sizes[kept, None], axes[kept]))
    for surrogate in phase_randomised(white, rng):
        for at, mean, sizes, axes in parts:
            left, _, right = np.linalg.svd(_centred(surrogate[at]) @ axes.T, full_matrices=False)
            surrogate[at] = left @ right @ (sizes * axes) * scales + mean
        yield surrogate


def rotated(rows: Array, block: int, rng: np.random.Generator) -> Iterator[Array]:
    """Data with no preferred direction: each block of rows is turned at random."""
    count, width = rows.shape
    block = max(block, count // 200)
    n_blocks = -(-count // block)
    blocks = np.pad(rows, ((0, n_blocks * block - count), (0, 0))).reshape(n_blocks, block, width)
    total = np.vdot(rows, rows)
    pool = stats.ortho_group.rvs(width, 4 * n_blocks, rng).astype(rows.dtype)
    while True:
        turns = pool[rng.choice(len(pool), n_blocks, replace=False)]
        turns *= rng.choice(np.array([-1, 1], rows.dtype), (n_blocks, width, 1))
        surrogate = _centred((blocks @ turns).reshape(-1, width)[:count])
        squares, axes = np.linalg.eigh(surrogate.T @ surrogate)
        # Centring a second time took away some variance, which the data still has.
        yield surrogate @ axes[:, ::-1] * np.sqrt(total / squares.sum())


def _blocks(count: int, length: int, rng: np.random.Generator) -> Array:
    return (np.arange(count) + rng.integers(length)) // length


def _centred(rows: Array) -> Array:
    return rows - np.ones(len(rows), rows.dtype) @ rows / len(rows)
