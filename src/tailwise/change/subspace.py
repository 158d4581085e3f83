"""Changes of shape or frequency."""

import itertools
from typing import Any, Self

import numpy as np
from scipy import ndimage
from sklearn.base import BaseEstimator

from tailwise.change.series import in_time_order
from tailwise.change.spectrum import longest_period, spectrum_scores
from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_count, require_rows
from tailwise.data.layout import flatten
from tailwise.patterns.surrogates import phase_randomised
from tailwise.stats.calibration import empirical_law

_LEAST_WINDOW = 8
_USUAL_WINDOW = 32
_LEAST_BLOCKS = 400  # of surrogate scores behind a threshold
_NEGLIGIBLE = 1e-3  # a share of energy that clean, steady signals reach through their phase alone
_MOST_MISSING = 0.2


class SubspaceChange(BaseEstimator):
    """Find where one series changes its shape or frequency, by the singular spectrum transform.

    The windows in the two window lengths before a row have a few leading shapes, and so have
    those after it. The score is the share of each side's energy that lies in its own leading
    shapes but outside the other's. Level and amplitude play no part.

    Parameters
    ----------
    window : int, optional
        The length of a shape. By default two periods of the slowest strong cycle, at least 32
        rows and at most an eighth of the series.
    alpha : float, default 0.05
        The chance of finding any change in a stationary series.
    rank : int, default 4
        How many shapes describe a side. A sine wave takes two.

    Attributes
    ----------
    change_points_ : ndarray of int
        The first row of each new regime, to within about half a window.
    window_ : int
    threshold_ : float
        The score that a stationary series of this length and spectrum passes with chance `alpha`.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> t = np.arange(1000)
    >>> series = np.sin(np.where(t < 600, 0.3, 0.7) * t)
    >>> tw.SubspaceChange(window=40).fit_predict(series).round(-2)
    array([600])
    """

    def __init__(self, window: int | None = None, alpha: float = 0.05, rank: int = 4) -> None:
        self.window = window
        self.alpha = alpha
        self.rank = rank

    def score(self, x: Any) -> Array:
        """One score a row, from 0 to 1. It needs no fit, but uses the window of one.

        Rows within two windows of an end, or beside long gaps, cannot be judged and get 0.
        """
        return self._scores(*self._read(x, self.window or getattr(self, "window_", None)))

    def fit(self, x: Any, y: None = None) -> Self:
        """Choose the window, calibrate the threshold and find the changes."""
        check_between("alpha", self.alpha, 0, 1)
        series, missing, self.window_ = self._read(x, self.window)
        scores, reach = self._scores(series, missing, self.window_), 2 * self.window_
        self.threshold_ = self._limit(series, len(series))
        peaks = scores * (scores == ndimage.maximum_filter1d(scores, 2 * reach + 1))
        changes, stretches = [], [(0, len(series))]
        while stretches:
            start, stop = stretches.pop()
            if stop - start <= 2 * reach:
                continue
            peak = start + reach + int(peaks[start + reach : stop - reach].argmax())
            # A noisy regime scores higher throughout, so a peak must also stand out in its own.
            if peaks[peak] > self.threshold_ and (
                not changes or peaks[peak] > self._limit(series[start:stop], len(series))
            ):
                changes.append(peak)
                stretches += [(start, peak), (peak, stop)]
        self.change_points_ = np.array(sorted(changes), np.int64)
        return self

    def fit_predict(self, x: Any, y: None = None) -> Array:
        """The position of the first row of each new regime."""
        return self.fit(x).change_points_.copy()

    def _read(self, x: Any, window: int | None) -> tuple[Array, Array, int]:
        """The series with its gaps bridged, where they were, and the window."""
        check_count("rank", self.rank)
        least = max(_LEAST_WINDOW, 2 * self.rank)
        if self.window is not None:
            check_count("window", self.window, least)
        values = in_time_order(flatten(x, vector=True), "SubspaceChange").values
        if values.shape[1] != 1:
            raise ValueError(f"SubspaceChange takes one column, not {values.shape[1]}. Pick one.")
        missing = np.isnan(values[:, 0])
        rows = np.flatnonzero(~missing)
        advice = "It takes four windows of rows."
        require_rows(len(rows), 4 * (window or least), "SubspaceChange", advice)
        series = np.interp(np.arange(len(values)), rows, values[rows, 0] - values[rows[0], 0])
        series /= np.abs(series).max() or 1
        if window is None:
            wanted = max(round(2 * longest_period(series)), _USUAL_WINDOW)
            window = max(min(wanted, len(series) // 8), least)
        return series, missing, int(window)

    def _scores(self, series: Array, missing: Array, window: int) -> Array:
        rows, scores = spectrum_scores(series, window, self.rank)
        scores = np.interp(np.arange(len(series)), rows, scores, left=0, right=0)
        if missing.any():
            sparse = ndimage.uniform_filter1d(missing.astype(float), window) > _MOST_MISSING
            scores[ndimage.maximum_filter1d(sparse, 4 * window)] = 0
        return scores

    def _limit(self, series: Array, n_rows: int) -> float:
        """The score that `n_rows` rows with this spectrum pass with chance `alpha`."""
        block = 2 * self.window_
        # Without its end-to-end slope, the series wraps round with no jump.
        series = series - np.linspace(series[0], series[-1], len(series))
        n_blocks = max(n_rows / block - 2, 1)
        surrogates = phase_randomised(series[:, None], np.random.default_rng(0))
        wanted = -(-max(_LEAST_BLOCKS, 3 * int(n_blocks)) * block // len(series))
        peaks, ordered = [], np.sort(series)
        for surrogate in itertools.islice(surrogates, wanted):
            surrogate[surrogate[:, 0].argsort(), 0] = ordered  # the same outliers and skew
            wrapped = np.append(surrogate, surrogate[: 2 * block])
            rows, scores = spectrum_scores(wrapped, self.window_, self.rank)
            firsts = np.searchsorted(rows, np.arange(rows[0], rows[-1] - block // 2, block))
            peaks.append(np.maximum.reduceat(scores, firsts))
        law = empirical_law(np.concatenate(peaks) + 1e-12, shape=-0.1)
        return max(float(law.isf(1 - (1 - self.alpha) ** (1 / n_blocks))), _NEGLIGIBLE)
