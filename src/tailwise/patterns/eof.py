"""Empirical orthogonal functions: the principal components of a field."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from tailwise.data.blocks import Array
from tailwise.data.checks import check_count
from tailwise.patterns.base import PatternModel
from tailwise.patterns.centred import Centred
from tailwise.patterns.gaps import N_FACTORS
from tailwise.patterns.space import Space

_MOST_REFINEMENTS = 12


class EOF(PatternModel):
    """The directions of largest variance, on the same surface as `MCF`.

    Each pattern is the anomaly that goes with one standard deviation of its index, signed so that
    its largest weighted loading is positive.

    Parameters
    ----------
    n_modes : int, default 10
        How many to keep, if the data has as many.
    weights : "area", None or cell areas, default "area"
        "area" makes variance count by the cells' areas, where the field's coordinates give them.
        Or give the areas: a DataArray, a Series by column, or an array.
    random_state : int, default 0
        Seeds the sketch that stands in for chunked or very large data.

    Attributes
    ----------
    directions_ : ndarray
        Modes by features, unit rows; zero in masked cells.
    explained_variance_, explained_variance_ratio_ : ndarray

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(5000, 3)) * [3, 1, 0]
    >>> tw.EOF().fit(rows).explained_variance_ratio_.round(1)
    array([0.9, 0.1])
    """

    _saved = "explained_variance_ explained_variance_ratio_ _scores"

    def __init__(
        self, n_modes: int = 10, weights: Any = "area", *, random_state: int | None = 0
    ) -> None:
        self.n_modes = n_modes
        self.weights = weights
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, dim: str | None = None) -> Self:
        """Find the modes.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
        y : ignored
        dim : str, optional
            The dimension of a DataArray that runs over the samples, if it is not time.

        Returns
        -------
        self
        """
        check_count("n_modes", self.n_modes)
        data = self._centre(X, dim)
        space = Space.of(data, self.random_state, max(self.n_modes, N_FACTORS))
        leading = _refined(space, data, self.n_modes)
        scores = leading[:, : self.n_modes]
        squares = np.einsum("ij,ij->j", scores, scores)
        shares = (scores / np.sqrt(squares * (self.n_samples_ - 1)))[:, N_FACTORS:]
        maps = np.vstack(self._maps_and_eofs(data, shares, leading)[::-1])[: self.n_modes]
        signs = reproducible_signs(maps * self._weights)
        self._adopt(maps * signs[:, None])
        self._scores = scores[:, :2] * signs[:2]
        self.explained_variance_ = squares / (self.n_samples_ - 1)
        self.explained_variance_ratio_ = squares / (space.sum_of_squares or data.sum_of_squares())
        return self

    def summary(self) -> pd.DataFrame:
        """Each mode's variance, and its share of the total.

        Returns
        -------
        DataFrame
            One row a mode.
        """
        shares = self.explained_variance_ratio_
        columns = {
            "variance": self.explained_variance_,
            "share": shares,
            "cumulative": shares.cumsum(),
        }
        return pd.DataFrame(columns, pd.Index(self._modes(), name="mode"))

    def plane(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The samples, and the first two patterns, in the plane of PC1 and PC2.

        Returns
        -------
        samples : DataFrame
            One row a sample.
        patterns : DataFrame
            One row a pattern.
        """
        check_is_fitted(self, "directions_")
        onto = np.eye(self._scores.shape[1], 2)
        return self._plane(self._scores @ onto, np.sqrt(self.explained_variance_[:2, None]) * onto)


def reproducible_signs(loadings: Array) -> Array:
    """For each row, the sign that makes its largest entry positive."""
    sizes = np.abs(loadings)
    first_largest = (sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.sign(loadings[np.arange(len(loadings)), first_largest])


def _refined(space: Space, data: Centred, n_modes: int) -> Array:
    """The scores, after Krylov steps on a sketch until the leading ones stand still."""
    size = space.scores.shape[1] + 2 * n_modes
    for _ in range(0 if space.basis is None else _MOST_REFINEMENTS):
        before = space.scores[:, :n_modes]
        space = space.expanded(data, space.scores[:, : n_modes + 5], size)
        after = space.scores[:, : before.shape[1]]
        overlaps = np.einsum("ij,ij->j", before, after) / np.einsum("ij,ij->j", after, after)
        if np.abs(overlaps).min() > 1 - 1e-5:
            break
    return space.scores
