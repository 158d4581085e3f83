"""The period of a cycle that is counted in rows."""

import numpy as np
from scipy import fft

from tailwise.data.blocks import Array
from tailwise.expected.least_squares import winsorised
from tailwise.expected.regression import Family
from tailwise.expected.terms import Axis, Term

LEAST_SHARE = 0.3  # of a column's variance: a weaker cycle would not hold its phase
_LEAST_REPEATS = 4
_LONGEST = 2000  # rows: following the phase costs this much a row
_SEARCHED_ROWS = 20_000


def find_period(values: Array) -> float | None:
    """The lag at which some column best repeats itself, to a fraction of a row."""
    values = np.nan_to_num(winsorised(values[:_SEARCHED_ROWS]))
    count, longest = len(values), min(len(values) // _LEAST_REPEATS, _LONGEST)
    if longest < 3:
        return None
    correlations = _autocorrelations(values, count // 2)
    # A cycle shows as a rise from the lowest correlation so far, which a drift does not.
    rises = correlations[: longest + 1] - np.minimum.accumulate(correlations[: longest + 1])
    column = rises.max(axis=0).argmax()
    correlation, rise, lags = correlations[:, column], rises[:, column], np.arange(1, longest + 1)
    peaks = lags[correlation[lags] >= np.maximum(correlation[lags - 1], correlation[lags + 1])]
    peaks = peaks[rise[peaks] > max(LEAST_SHARE, 0.7 * rise.max(), 6 / np.sqrt(count))]
    if len(peaks) == 0:
        return None
    # Multiples of the period repeat as well, so a longer one must repeat clearly better.
    misses = 1 - correlation[peaks]
    period = _refined(correlation, peaks[np.argmax(misses <= 1.2 * max(misses.min(), 0) + 0.02)])
    return round(period) if abs(period - round(period)) * count / period < 0.5 else period


def period_family(period: float) -> Family:
    """Profiles of the feature "phase", up to one knot a row."""
    finest = int(np.ceil(period))
    sizes = sorted({min(8 * 2**power, finest) for power in range(9)})
    name = f"a cycle of {period:.5g} rows"
    return [Term(name, (Axis.cycle("phase", period, size),)) for size in sizes]


def _autocorrelations(values: Array, max_lag: int) -> Array:
    size, pairs = fft.next_fast_len(len(values) + max_lag, True), len(values) - np.arange(max_lag)
    power = np.abs(fft.rfft(values - values.mean(axis=0), size, axis=0)) ** 2
    covariances = fft.irfft(power, size, axis=0)[:max_lag] / pairs[:, None]
    return covariances / (covariances[0] + 1e-300)


def _refined(correlation: Array, period: float) -> float:
    """The peaks at ever farther multiples of the period give it more digits."""
    repeats = 1
    while (last := round((repeats + 0.25) * period)) < len(correlation) - 1:
        first = max(round((repeats - 0.25) * period), 1)
        lag = first + correlation[first : last + 1].argmax()
        before, peak, after = correlation[lag - 1 : lag + 2]
        shift = (after - before) / max(2 * (2 * peak - before - after), 1e-12)
        period, repeats = (lag + np.clip(shift, -0.5, 0.5)) / repeats, 2 * repeats
    return float(period)
