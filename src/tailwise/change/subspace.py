"""Changes of shape or frequency."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import ndimage
from sklearn.base import BaseEstimator

from tailwise.change.series import as_series, clip_spikes
from tailwise.change.spectrum import longest_period, spectrum_scores
from tailwise.change.surrogate import spectral_surrogate
from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_count, require_rows
from tailwise.data.layout import Table, flatten
from tailwise.stats import pareto

_LEAST_WINDOW = 8
_USUAL_WINDOW = 32
_SIDE = 6  # windows that show what a regime is like
_N_BLOCKS = 300  # of simulated scores behind a limit
_TAIL, _SHAPE = 0.15, -0.15
_PATIENCE = 3  # peaks that fail in a row before the search ends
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
    set_aside_ : list of BadCells
        Fill values, such as -999, that were taken as gaps.
    window_ : int
    threshold_ : float
        Each peak has its own limit, set by the regimes beside it. This is the lowest limit that a
        change passed or, if there is none, the limit of the highest peak.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> t = np.arange(1000)
    >>> series = np.sin(np.where(t < 600, 0.3, 0.7) * t)
    >>> tw.SubspaceChange(window=40).fit_predict(series).round(-2)
    array([600])
    """

    _saved = "change_points_ threshold_ window_ set_aside_"

    def __init__(self, window: int | None = None, alpha: float = 0.05, rank: int = 4) -> None:
        self.window = window
        self.alpha = alpha
        self.rank = rank

    def score(self, x: Any) -> Array:
        """Score the change at each row. This needs no fit, but uses the window of one.

        Parameters
        ----------
        x : array, Series or DataArray
            One series.

        Returns
        -------
        ndarray
            One score a row, from 0 to 1. Rows within two windows of an end, or beside long gaps,
            cannot be judged and get 0.
        """
        table, _ = as_series(flatten(x, vector=True), "SubspaceChange")
        window = self.window or getattr(self, "window_", None)
        return table.in_given_order(self._scores(*self._read(table, window)))

    def fit(self, x: Any, y: None = None) -> Self:
        """Choose the window, calibrate the threshold and find the changes.

        Parameters
        ----------
        x : array, Series or DataArray
            One series.
        y : ignored

        Returns
        -------
        self
        """
        check_between("alpha", self.alpha, 0, 1)
        table, self.set_aside_ = as_series(flatten(x, vector=True), "SubspaceChange")
        series, missing, self.window_ = self._read(table, self.window)
        scores = self._scores(series, missing, self.window_)
        passed, failures = {}, 0
        for row, height in _peaks(scores, self.window_):
            limit = self._limit(series, row)
            failures = 0 if height > limit else failures + 1
            if failures == _PATIENCE:
                break
            if not failures:
                passed[row] = limit
        self.change_points_ = np.array(sorted(passed), np.int64)
        highest = max(int(scores.argmax()), 2 * self.window_)
        self.threshold_ = min(passed.values() or [self._limit(series, highest)])
        return self

    def fit_predict(self, x: Any, y: None = None) -> Array:
        """Fit, and give the change points.

        Parameters
        ----------
        x : array, Series or DataArray
            One series.
        y : ignored

        Returns
        -------
        ndarray of int
            The position of the first row of each new regime.
        """
        return self.fit(x).change_points_.copy()

    def _read(self, table: Table, window: int | None) -> tuple[Array, Array, int]:
        """The series with its gaps bridged, where they were, and the window."""
        check_count("rank", self.rank)
        least = max(_LEAST_WINDOW, 2 * self.rank)
        if self.window is not None:
            check_count("window", self.window, least)
        values = table.values
        if values.shape[1] != 1:
            raise ValueError(f"SubspaceChange takes one column, not {values.shape[1]}. Pick one.")
        missing = np.isnan(values[:, 0])
        rows = np.flatnonzero(~missing)
        advice = "It takes four windows of rows."
        require_rows(len(rows), 4 * (window or least), "SubspaceChange", advice)
        series = np.interp(
            np.arange(len(values)), rows, clip_spikes(values[rows, 0] - values[rows[0], 0], 5)
        )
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

    def _limit(self, series: Array, row: int) -> float:
        """The score passed with chance `alpha` by a series that is all like one side of `row`."""
        block, near, far = 2 * self.window_, self.window_ // 2, _SIDE * self.window_
        chance = 1 - (1 - self.alpha) ** (1 / max(len(series) / block - 2, 1))
        rng, limit = np.random.default_rng(0), _NEGLIGIBLE
        for side in (series[max(row - far, 0) : row - near], series[row + near : row + far]):
            steady = spectral_surrogate(side, _N_BLOCKS * block, rng)
            rows, scores = spectrum_scores(steady, self.window_, self.rank)
            peaks = np.maximum.reduceat(scores, np.flatnonzero(np.diff(rows // block)))
            base = np.quantile(peaks, 1 - _TAIL)
            excess = np.maximum(peaks - base, 0).mean() / _TAIL
            # A generalised Pareto tail, which is short because the score is bounded.
            rise = (1 - _SHAPE) * float(pareto.excess_at(_TAIL / chance, _SHAPE))
            limit = max(limit, base + excess * rise)
        return float(limit)


def _peaks(scores: Array, window: int) -> Iterator[tuple[int, float]]:
    """The middle and height of each peak, from the one that stands out most from its ground."""
    reach = 5 * window // 2  # a jump of phase peaks twice, a window to either side
    tops = np.flatnonzero(scores == ndimage.maximum_filter1d(scores, 2 * reach + 1))
    tops = tops[scores[tops] > _NEGLIGIBLE]
    tops = tops[np.diff(tops, prepend=-reach - 1) > reach]
    lows = ndimage.minimum_filter1d(np.where(scores > 0, scores, 1), 2 * window)
    grounds = np.maximum(lows[tops - window], lows[tops + window - 1])
    for top in tops[np.argsort(grounds / scores[tops])]:
        rows = np.arange(max(top - reach, 0), min(top + reach, len(scores)))
        weights = (scores[rows] - 0.7 * scores[top]).clip(0)
        yield round(np.average(rows, weights=weights)), scores[top]
