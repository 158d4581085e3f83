"""Fitting an autoregression by its partial autocorrelations, for all columns at once.

Their errors are nearly independent, so each can be corrected, smoothed or dropped on its own, and
any values between -1 and 1 make a stationary model. Arrays are lags by columns, lag 1 first.
"""

import numpy as np
from scipy import fft, special

from tailwise.data.blocks import Array

_MOST_LAGS = 64  # two days of hours and more; each lag slows whitening
_LEVEL = 0.005  # each test's chance of taking a table of independent rows for dependent
_DECAYS = np.array([0.5, 0.7, 0.82, 0.9, 0.95, 0.98])  # each about twice as slow as the last
_DECAY_PRICE = 1.0  # the deviance that the best of these decays saves by chance


def fit_partials(standard: Array, known: Array) -> tuple[Array, Array]:
    """The model's partial autocorrelations, and the share of variance that it leaves.

    The columns are standardised, and zero where not `known`.
    """
    lags = min(_MOST_LAGS, len(standard) // 4)
    if lags == 0:
        return np.zeros((0, standard.shape[1])), np.ones(standard.shape[1])
    counts = np.maximum(known.sum(axis=0), 2)
    correlations, pairs = autocorrelations(standard, known, lags)
    raw, errors = _levinson(correlations)
    # Gaps add noise to each correlation, which the recursion magnifies in a smooth column.
    magnified = np.maximum(((1 - correlations**2) / errors) ** 2 - 1, 0)
    precisions = pairs / (1 + 2 * (1 - pairs / counts) * magnified)
    partials = _unbiased(raw, counts) * standard.any(axis=0)

    chosen, gains = _choose(partials, precisions, np.log(counts))
    dependent = gains > special.chdtri(1, _LEVEL / len(counts))
    chosen *= dependent
    # Dependence too weak to show in any one column may show in all the rest together.
    if _dependent_together(standard[:, ~dependent]):
        chosen[0] = np.where(dependent, chosen[0], partials[0])
    order = np.flatnonzero(chosen.any(axis=1)).max(initial=-1) + 1
    return chosen[:order], np.prod(1 - 2 * raw * chosen + chosen**2, axis=0)


def step_up(partials: Array) -> Array:
    """The weights of the autoregression with these partial autocorrelations."""
    weights = partials.copy()
    for order in range(1, len(weights)):
        weights[:order] -= partials[order] * weights[order - 1 :: -1]
    return weights


def step_down(weights: Array) -> tuple[Array, Array]:
    """The partial autocorrelations, and the weights of every order from 0 up."""
    partials, ladder = np.empty_like(weights), np.zeros((len(weights) + 1, *weights.shape))
    for order in range(len(weights), 0, -1):
        ladder[order, :order], partials[order - 1] = weights, weights[-1]
        weights = (weights[:-1] + weights[-1] * weights[-2::-1]) / (1 - weights[-1] ** 2)
    return partials, ladder


def autocorrelations(standard: Array, known: Array, lags: int) -> tuple[Array, Array]:
    """The sample autocorrelations, and how many pairs of values stand behind each."""
    count = len(standard)
    size = fft.next_fast_len(count + lags, real=True)

    def transform(series: Array) -> Array:
        return fft.rfft(series.T, size)

    def lagged_products(a: Array, b: Array) -> Array:
        return fft.irfft(a.real * b.real + a.imag * b.imag, size)[:, 1 : lags + 1].T

    spectrum = transform(standard)
    products = lagged_products(spectrum, spectrum)
    pairs = np.tile(count - 1.0 - np.arange(lags)[:, None], standard.shape[1])
    correlations = products / count
    if (gappy := ~known.all(axis=0)).any():
        # Each product is set against the squares of the very values that made it.
        present = transform(known[:, gappy])
        squares = lagged_products(transform(standard[:, gappy] ** 2), present)
        taper = pairs[:, gappy] / count
        pairs[:, gappy] = lagged_products(present, present).round()
        correlations[:, gappy] = taper * products[:, gappy] / np.maximum(squares, 1e-6)
    return correlations, pairs


def _levinson(correlations: Array) -> tuple[Array, Array]:
    """Each lag's partial autocorrelation, and the share of variance that earlier lags leave."""
    partials, errors, weights = np.zeros((3, *correlations.shape))
    error, possible = np.ones(correlations.shape[1]), True
    for lag, correlation in enumerate(correlations):
        partial = (correlation - np.vecdot(weights[:lag].T, correlations[:lag][::-1].T)) / error
        possible &= np.abs(partial) < 1 - 1e-9  # gaps can make correlations that no series has
        partial *= possible
        weights[:lag] -= partial * weights[:lag][::-1]
        weights[lag], partials[lag], errors[lag] = partial, partial, error
        error = error * (1 - partial**2)
    return partials, errors


def _unbiased(partials: Array, counts: Array) -> Array:
    """Add back what a short record loses: (1 + 4φ) / n at lag 1, then 2 / n and 1 / n in turn."""
    losses = np.ones_like(partials)
    losses[1::2] = 2
    losses[0] += 4 * partials[0]
    most = (counts - 1) / (counts + 1)  # a correlation time as long as the record
    return (partials + losses / counts).clip(-most, most)


def _choose(partials: Array, precisions: Array, price: Array) -> tuple[Array, Array]:
    """The model of least BIC, and the deviance it saves less the `price` of terms after the first.

    A model keeps the first few partial autocorrelations. It drops the rest, or fits them with one
    geometric decay: slow dependence under white noise leaves many that are each too small to keep.
    """
    lags, columns = np.arange(len(partials)), np.arange(partials.shape[1])
    kept = np.cumsum(-precisions * np.log1p(-(partials**2)) - price, axis=0)
    shapes = np.triu(_DECAYS[:, None, None] ** (lags - lags[:, None]))  # decay, first lag, lag
    pulls = np.maximum(shapes @ (precisions * partials), 0)
    heights = pulls / (shapes**2 @ precisions + 1e-9)
    decaying = np.vstack([np.zeros_like(price), kept[:-1]]) + heights * pulls - price
    decaying -= _DECAY_PRICE
    gains = np.concatenate([kept[None], decaying]).reshape(-1, len(columns))
    decay, lag = np.divmod(gains.argmax(axis=0), len(lags))
    plain = partials * (lags[:, None] <= lag)
    tails = heights[decay - 1, lag, columns].clip(max=np.abs(partials).max(axis=0))
    tails = tails * shapes[decay - 1, lag].T
    chosen = np.where((decay > 0) & (lags[:, None] >= lag), tails, plain)
    return chosen, gains.max(axis=0) + price


def _dependent_together(standard: Array) -> bool:
    """Whether successive rows are alike, by a t test that allows for related columns."""
    count = len(standard)
    products = np.vecdot(standard[1:], standard[:-1])
    excess = products.sum() + np.einsum("ij,ij->", standard, standard) / count  # centring's share
    return bool(excess > -special.stdtrit(count - 2, _LEVEL) * products.std() * np.sqrt(count))
