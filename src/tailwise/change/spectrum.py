"""The singular spectrum transform of one series."""

import numpy as np
from scipy import ndimage

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel, thread_map

_MOST_LAGS = 64  # a longer window is averaged down to this
_STEPS_A_WINDOW = 8
_ITERATIONS = 6
_CHUNK = 1024


def spectrum_scores(series: Array, window: int, rank: int) -> tuple[Array, Array]:
    """Rows about an eighth of a window apart, and the transform's score at each."""
    pooled = -(-window // _MOST_LAGS)
    if pooled > 1:
        series = series[: len(series) // pooled * pooled].reshape(-1, pooled).mean(axis=1)
    lags = window // pooled
    stride = max(lags // _STEPS_A_WINDOW, 1)
    apart = 2 * lags // stride
    span = apart * stride
    count = (len(series) - span) // stride + 1
    guess = np.random.default_rng(0).standard_normal((rank, lags))

    def chunk(first: int) -> Array:
        size = min(_CHUNK + apart, count - first)
        bases, shares = np.empty((size, rank, lags)), np.empty((size, rank))
        _leading_shapes(series[first * stride :], stride, span - lags + 1, guess, bases, shares)
        overlaps = (bases[:-apart] @ bases[apart:].swapaxes(1, 2)) ** 2
        lost = shares[:-apart] * (1 - overlaps.sum(axis=2))
        gained = shares[apart:] * (1 - overlaps.sum(axis=1))
        return (lost + gained).sum(axis=1) / 2

    scores = np.concatenate(thread_map(chunk, range(0, count - apart, _CHUNK))).clip(0, 1)
    return pooled * (span + stride * np.arange(len(scores))), scores


@kernel
def _leading_shapes(
    series: Array, stride: int, n_windows: int, guess: Array, bases: Array, shares: Array
) -> None:
    """For each span, its centred windows' leading singular vectors and their shares of energy."""
    rank, lags = guess.shape
    gram, means, image = np.empty((lags, lags)), np.empty(lags), np.empty(lags)
    x = np.empty(n_windows + lags - 1)
    for span in range(len(bases)):
        for i in range(len(x)):
            x[i] = series[span * stride + i] - series[span * stride]
        for j in range(lags):
            total = 0.0
            for i in range(n_windows):
                total += x[i] * x[np.uint64(i + j)]
            gram[0, j] = gram[j, 0] = total
        for i in range(1, lags):  # down a diagonal, one product leaves and one enters
            for j in range(lags - 1):
                entering = x[i - 1 + n_windows] * x[np.uint64(j + n_windows)]
                gram[i, j + 1] = gram[i - 1, j] - x[i - 1] * x[j] + entering
        grand = energy = 0.0
        for i in range(lags):
            total = 0.0
            for j in range(lags):
                total += gram[i, j]
            means[i], grand, energy = total / lags, grand + total / lags**2, energy + gram[i, i]
        for i in range(lags):
            for j in range(lags):
                gram[i, j] += grand - means[i] - means[j]
        energy -= lags * grand
        for step in range(_ITERATIONS * rank):  # orthogonal iteration
            k = step % rank
            vector = guess[k] if step < rank else bases[span, k]
            for i in range(lags):
                total = 0.0
                for j in range(lags):
                    total += gram[i, j] * vector[j]
                image[i] = total
            for other in range(k):
                total = 0.0
                for i in range(lags):
                    total += image[i] * bases[span, other, i]
                for i in range(lags):
                    image[i] -= total * bases[span, other, i]
            total = 0.0
            for i in range(lags):
                total += image[i] ** 2
            real = total > (1e-8 * energy) ** 2 and energy > 0  # else rounding is all that is left
            shares[span, k] = np.sqrt(total) / energy if real else 0.0
            scale = 1 / np.sqrt(total) if real else 0.0
            for i in range(lags):
                bases[span, k, i] = image[i] * scale


def longest_period(series: Array) -> float:
    """The period of the slowest strong line in the spectrum, or 0 if it has no line."""
    length = min(len(series), 4096)
    pieces = series[: len(series) // length * length].reshape(-1, length)
    pieces = pieces - pieces.mean(axis=1, keepdims=True)
    power = (np.abs(np.fft.rfft(pieces * np.hanning(length))) ** 2).mean(axis=0)
    background = ndimage.median_filter(power, 31, mode="nearest")
    lines = np.where(power > 25 * background, power, 0)
    lines[:8] = 0  # so few cycles could be a trend
    return length / int(np.argmax(lines > lines.max() / 5)) if lines.any() else 0.0
