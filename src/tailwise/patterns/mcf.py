"""Maxima of the cumulant function: the directions along which the extremes lie."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from tailwise.data.checks import check_between, check_count, require_rows
from tailwise.patterns import diagnostics
from tailwise.patterns.ascent import curvatures, lengths, stationary_point
from tailwise.patterns.base import PatternModel, without_bad_cells
from tailwise.patterns.centred import Centred
from tailwise.patterns.eof import reproducible_signs
from tailwise.patterns.evidence import Evidence, weigh
from tailwise.patterns.search import Settings, find_maxima, sample_shares

_LEAST_TO_TEST = 10


class MCF(PatternModel):
    """Find the patterns of the largest anomalies (Bernacchia and Naveau, 2008).

    Maximises G(θ) = log mean exp(r θ·x) over unit vectors θ. A small radius r gives ±PC1; a large
    one follows the tails, so opposite extremes may differ in shape. The data is centred, and must
    not be standardised: that would shrink the very directions in which the extremes are large.

    Parameters
    ----------
    n_patterns : int, optional
        Keep at most this many. By default, all the maxima found.
    tolerance : float or "auto", default "auto"
        The standard error of G on independent rows. Each pattern takes the largest radius that
        allows, at which about 1 / tolerance² rows carry it. "auto" is 0.1, or more in a short
        record, so that no pattern rests on over 30% of it.
    radius : float, optional
        One radius for all patterns instead, in reciprocal units of the weighted data.
    weights : "area", None or cell areas, default "area"
        "area" makes variance count by the cells' areas, where the field's coordinates give them.
        Or give the areas: a DataArray, a Series by column, or an array.
    random_state : int, default 0
        Seeds the surrogates, and the sketch that stands in for chunked or very large data.

    Attributes
    ----------
    directions_ : ndarray
        Patterns by features, unit rows; zero in masked cells. Strongest first.
    radii_, cumulants_ : ndarray
        r and G for each pattern.
    n_masked_, n_gaps_, n_skipped_ : int
        Cells that never vary, missing values taken as their cell's mean, and empty samples.
    preparation_ : dict
        What ``tailwise patterns`` did to the field, and the climatology it lost. Empty otherwise.

    Examples
    --------
    >>> import tailwise as tw
    >>> rows = tw.families.Gamma(shared=2, shapes=[0.5, 4]).sample(5000)
    >>> model = tw.MCF().fit(rows)
    >>> model.transform(rows).shape
    (5000, 2)
    >>> model.test().verdict
    'beyond PCA'
    """

    _saved = "radii_ cumulants_ _sample _points _eof1 _pc1_sign"

    def __init__(
        self,
        n_patterns: int | None = None,
        tolerance: float | str = "auto",
        radius: float | None = None,
        weights: Any = "area",
        *,
        random_state: int | None = 0,
    ) -> None:
        self.n_patterns = n_patterns
        self.tolerance = tolerance
        self.radius = radius
        self.weights = weights
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, dim: str | None = None) -> Self:
        """Find the maxima of the cumulant function.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
        y : ignored
        dim : str, optional
            The dimension of a DataArray that runs over the samples, if it is not time.
            The members of an ensemble give further samples.

        Returns
        -------
        self
        """
        data = self._centre(X, dim)
        settings = Settings(self.n_patterns, self.tolerance, self.radius, self.random_state)
        self._sample, self._points = find_maxima(data, settings)
        shares = sample_shares(self._sample, self._points)
        maps, eofs = self._maps_and_eofs(data, shares, self._sample.rows)
        self._adopt(maps)
        self._pc1_sign = float(reproducible_signs(eofs[:1] * self._weights)[0])
        self._eof1 = self._pc1_sign * eofs[:1].astype(float)
        self.radii_ = lengths(self._points)
        self.cumulants_ = self._sample.cumulants(self._points)
        return self

    def test(self, n_surrogates: int = 199) -> Evidence:
        """Test the patterns against surrogate data that keeps the serial dependence and seasons.

        Parameters
        ----------
        n_surrogates : int, default 199
            At least 49.

        Returns
        -------
        Evidence
            The three p-values, `statuses`, `angles`, `verdict` and `advice`.
        """
        check_is_fitted(self, "directions_")
        check_count("n_surrogates", n_surrogates, 49)
        require_rows(self.n_samples_, _LEAST_TO_TEST, "MCF.test")
        rng = np.random.default_rng(self.random_state)
        return weigh(self._sample, self._points, self._labels, n_surrogates, rng)

    def summary(self, evidence: Evidence | None = None) -> pd.DataFrame:
        """Tabulate the patterns, and how far each can be trusted.

        Parameters
        ----------
        evidence : Evidence, optional
            Gives each pattern its status. By default that of `test()`.

        Returns
        -------
        DataFrame
            One row a pattern. `standard_error` (of G) and `effective_events` allow for serial
            dependence. `stability` is the least cosine to the pattern when any fifth of the record
            is left out.
        """
        statuses = (evidence or self.test()).statuses
        table = diagnostics.describe(self._sample, self._points, self._labels, self._members)
        table.insert(0, "status", statuses)
        return table

    def path(self, n_steps: int = 15) -> pd.DataFrame:
        """Follow each pattern from the PCA limit out to its own radius.

        Parameters
        ----------
        n_steps : int, default 15

        Returns
        -------
        DataFrame
            One row for each pattern and step.
        """
        check_is_fitted(self, "directions_")
        check_count("n_steps", n_steps, 2)
        return diagnostics.radius_path(self._sample, self._points, n_steps)

    def eof1(self) -> Any:
        """The leading EOF, to compare with the patterns.

        Returns
        -------
        DataArray or DataFrame
            Labelled as `patterns()` is.
        """
        check_is_fitted(self, "directions_")
        return self._label(self._eof1)

    def plane(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The samples, and each pattern's tilted mean, in the plane of PC1 and PC2.

        Returns
        -------
        samples : DataFrame
            One row a sample.
        patterns : DataFrame
            One row a pattern.
        """
        check_is_fitted(self, "directions_")
        onto = np.eye(self._points.shape[1], 2) * [self._pc1_sign, 1]
        return self._plane(self._sample.rows @ onto, self._sample.gradient(self._points) @ onto)

    def stationary_points(
        self, X: Any, n_axes: int = 3, radius: float | None = None
    ) -> tuple[Any, pd.DataFrame]:
        """The maxima, saddles and minima of G that grow out of the leading principal axes.

        For Gaussian data they are those axes. A branch that ends before `radius` is left out.

        Parameters
        ----------
        X : the data that was fitted
        n_axes : int, default 3
        radius : float, optional
            By default, the smallest of `radii_`.

        Returns
        -------
        patterns : DataArray or DataFrame
        table : DataFrame
            For each: the `axis` it grew from, its `kind` and its `cumulant`.
        """
        check_is_fitted(self, "directions_")
        radius = self.radii_.min() if radius is None else radius
        check_between("radius", radius, 0)
        table = without_bad_cells(self._match(X)[0])[0]
        if table.values.shape[0] != self.n_samples_ + self.n_skipped_:
            raise ValueError("Pass the data that the model was fitted to.")
        data = Centred(self._fitted_rows(table), self.mean_, self._weights)
        found, points = [], []
        for place, start in enumerate(self._sample.starts(1.0, n_axes, 0)):
            if (direction := stationary_point(self._sample, start, radius)) is not None:
                points.append(radius * direction)
                rising = np.count_nonzero(curvatures(self._sample, points[-1]) > 0)
                kind = (
                    "maximum" if not rising else "minimum" if rising == len(start) - 1 else "saddle"
                )
                found.append((place // 2 + 1, kind, self._sample.cumulants(points[-1])))
        if not found:
            raise ValueError(f"No branch reaches radius {radius:g}. Try a smaller one.")
        modes = pd.RangeIndex(1, len(found) + 1, name="mode")
        maps = data.combine(sample_shares(self._sample, np.array(points))).T
        return self._label(maps), pd.DataFrame(found, modes, ["axis", "kind", "cumulant"])
