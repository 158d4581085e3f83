"""How far a row reaches along the patterns of past extremes."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, Rows, map_blocks
from tailwise.detectors.base import Detector
from tailwise.patterns.ascent import unit
from tailwise.patterns.base import cell_weights
from tailwise.patterns.centred import Centred
from tailwise.patterns.search import TOLERANCE, Settings, find_maxima, sample_shares
from tailwise.stats.ellipsoid import column_scales


class MCFDetector(Detector):
    """Flag rows or maps that reach unusually far along one of the extreme patterns.

    The score is the largest of the patterns' indices, each in its own standard deviations. So
    that nothing gross is called normal, a row also scores high if it lies far off every pattern.
    A row with gaps is judged on the cells it has, and cautiously.

    Parameters
    ----------
    n_patterns, tolerance, radius, weights, random_state : optional
        As for `MCF`.
    alpha : float, default 0.01
        The chance that a new, normal row is flagged.
    calibration : {"auto", "held_out"}, default "auto"
        The model has no exact null distribution, so the limit comes from held-out scores.

    Attributes
    ----------
    directions_ : ndarray
        Patterns by features, as in `MCF`.

    Examples
    --------
    >>> import tailwise as tw
    >>> detector = tw.MCFDetector().fit(tw.families.Gamma(shared=2, shapes=[0.5, 4]).sample(2000))
    >>> detector.predict([[2.5, 6.0], [12.0, 20.0]])
    array([ 1, -1])
    >>> detector.reach([[12.0, 20.0]]).idxmax(axis=1).item()
    1
    """

    _saved = "_mean _scales _weights _directions _maps _spreads _farthest_reach _farthest_stray"
    _n_folds = 10
    _tail_shape = 0.0

    def __init__(
        self,
        n_patterns: int | None = None,
        tolerance: float = TOLERANCE,
        radius: float | None = None,
        weights: str | None = "area",
        *,
        random_state: int | None = 0,
        alpha: float = 0.01,
        calibration: str = "auto",
    ) -> None:
        self.n_patterns = n_patterns
        self.tolerance = tolerance
        self.radius = radius
        self.weights = weights
        self.random_state = random_state
        self.alpha = alpha
        self.calibration = calibration

    @property
    def directions_(self) -> Array:
        """Patterns by features, unit rows; zero in masked cells."""
        return self._layout.unmask(self._directions.copy(), fill=0)

    def reach(self, X: Any) -> pd.DataFrame:
        """Each row's index along each pattern, in standard deviations.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        DataFrame
            Rows by patterns. `idxmax(axis=1)` names the pattern that each row is most like.
        """
        modes = pd.RangeIndex(1, len(self._directions) + 1, name="mode")
        return self._tabulate(lambda block: self._indices(block) / self._spreads, X, modes)

    def _fit(self, rows: Rows) -> None:
        centred = rows - rows[0]
        self._mean = rows[0] + centred.mean(axis=0, dtype=float)
        deviations = centred.std(axis=0, dtype=float)
        self._scales = column_scales(self._mean, deviations)
        self._weights = cell_weights(self.weights, self._layout) * (deviations > 0)
        self._directions = self._maps = np.zeros((1, rows.shape[1]))
        if self._weights.any():
            data = Centred(rows, self._mean, self._weights, has_gaps=False)
            settings = Settings(self.n_patterns, self.tolerance, self.radius, self.random_state)
            maps = data.combine(sample_shares(*find_maxima(data, settings))).T.astype(float)
            self._directions = unit(maps * self._weights)
            self._maps = maps / np.vecdot(maps * self._weights, self._directions)[:, None]
        indices = map_blocks(self._indices, rows, shape=(len(self._maps),))
        self._spreads = np.maximum(indices.std(axis=0), 1e-300)
        reaches, strays = map_blocks(self._reach_and_stray, rows, shape=(2,)).max(axis=0)
        self._farthest_reach, self._farthest_stray = max(reaches, 1), max(strays, 0.01)

    def _indices(self, block: Array) -> Array:
        known = ~np.isnan(block)
        indices = np.where(known, block - self._mean, 0) @ (self._directions * self._weights).T
        if not known.all():
            # Back to the variance of a whole row's index, unless little of the pattern is seen.
            indices /= np.sqrt(np.maximum(known @ self._directions.T**2, 0.5))
        return np.where(known.any(axis=1, keepdims=True), indices, np.nan)

    def _split(self, block: Array) -> tuple[Array, Array, Array]:
        """The farthest pattern, the reach along it, and what it leaves in standard deviations."""
        indices = self._indices(block)
        best = (indices / self._spreads).argmax(axis=1)
        index = indices[np.arange(len(block)), best]
        rest = (block - self._mean - index[:, None] * self._maps[best]) / self._scales
        return best, index / self._spreads[best], rest

    def _reach_and_stray(self, block: Array) -> Array:
        _, reach, rest = self._split(block)
        return np.column_stack([reach, np.sqrt(np.nansum(rest * rest, axis=1) / rest.shape[1])])

    def _score(self, block: Array) -> Array:
        reach, stray = self._reach_and_stray(block).T
        # Zero as far off as the reference has been, and its farthest reach at twice that.
        return np.maximum(reach, self._farthest_reach * (stray / self._farthest_stray - 1))

    _score_gappy = _score

    def _expect(self, block: Array) -> Array:
        return np.tile(self._mean, (len(block), 1))

    def _explain(self, block: Array) -> Array:
        best, reach, rest = self._split(block)
        along = (block - self._mean) * self._weights * self._directions[best]
        along /= self._spreads[best, None]
        score, squares = self._score(block)[:, None], rest * rest
        off = score * squares / np.maximum(np.nansum(squares, axis=1, keepdims=True), 1e-300)
        return np.where(score > reach[:, None], off, along)
