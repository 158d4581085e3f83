"""What a stretch of a series would look like if it went on unchanged."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from tailwise.data.blocks import Array

_LINE = 12  # times the median power nearby, which noise passes once in 4,000
_NEARBY = 11
_SMOOTHING = 3.0  # frequencies


def spectral_surrogate(stretch: Array, length: int, rng: np.random.Generator) -> Array:
    """The stretch's spectral lines, repeated, plus new noise like the rest of it."""
    loop = _looped(stretch)
    spectrum = fft.rfft(loop - loop.mean())
    power = np.abs(spectrum) ** 2
    power[0] = power[1]
    background = ndimage.median_filter(power, _NEARBY, mode="mirror")
    is_line = power > _LINE * background
    lines = fft.irfft(spectrum * is_line, len(loop))
    # The noise also has power under each line, where it cannot be seen.
    power = ndimage.gaussian_filter1d(np.where(is_line, background / np.log(2), power), _SMOOTHING)
    gains = np.sqrt(np.interp(fft.rfftfreq(length), fft.rfftfreq(len(loop)), power) / len(loop))
    shocks = fft.irfft(spectrum * ~is_line / np.sqrt(power + 1e-300), len(loop))
    shocks = rng.choice(shocks / (shocks.std() or 1), length)  # as skewed and spiky as they were
    return np.resize(lines, length) + fft.irfft(fft.rfft(shocks) * gains, length)


def _looped(stretch: Array) -> Array:
    """Most of the stretch, cut and tilted so that its end runs on into its start without a jump."""
    seam = len(stretch) // 8
    ends = sliding_window_view(stretch[-4 * seam :], seam) - stretch[:seam]
    best = int(ends.var(axis=1).argmin())
    length = len(stretch) - 4 * seam + best
    return stretch[:length] - ends[best].mean() * np.arange(length) / length
