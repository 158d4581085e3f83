"""Hotelling's T²: the distance from one Gaussian."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, Rows, map_blocks
from tailwise.data.checks import check_count, check_flag
from tailwise.data.limits import gather, require_memory
from tailwise.detectors.streaming import StreamingDetector
from tailwise.stats import held_out, robust
from tailwise.stats.calibration import looks_skewed, straggler_limit
from tailwise.stats.dependence import cluster_size
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.laws import HotellingLaw, Law, as_complete
from tailwise.stats.moments import Moments


class Hotelling(StreamingDetector):
    """Flag rows that lie far from the reference's mean, given how its columns vary together.

    The score is the squared Mahalanobis distance T² under the N - 1 covariance. A row with gaps
    is judged on the columns it has. With hardly more rows than columns, correlations are shrunk.

    Parameters
    ----------
    n_components : int, optional
        Keep this many principal components of the standardised columns. The score is then their
        T² plus the squared residual Q over the mean variance that was cut.
    robust : bool, default False
        For a reference that holds outliers, up to nearly half of it: fit a reweighted minimum
        covariance determinant, and keep the outliers out of the limit too.
    alpha : float, default 0.01
        The chance that a new, normal row is flagged.
    calibration : {"auto", "exact", "held_out"}, default "auto"
        "exact" is the F law of independent Gaussian rows, and is refused by cut or shrunk
        models, which lack it. "auto" uses it unless the reference speaks against it.

    Attributes
    ----------
    threshold_ : float
        The limit for new rows.
    phase1_threshold_ : float
        The limit for the scores of the reference rows themselves.
    calibration_ : {"exact", "held_out"}
        Where the limits came from.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> detector = tw.Hotelling().fit(np.c_[x, x + 0.1 * noise])
    >>> detector.predict([[1.0, 1.0], [1.0, -1.0]])
    array([ 1, -1])
    """

    _saved = "support_ _ellipsoid _moments _inflation _skewed"
    support_: Array | None
    _fits_in_blocks = True
    _learns_from_gaps = True
    _tail_shape = 0.2

    def __init__(
        self,
        n_components: int | None = None,
        *,
        robust: bool = False,
        alpha: float = 0.01,
        calibration: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.robust = robust
        self.alpha = alpha
        self.calibration = calibration

    @property
    def location_(self) -> Array:
        """The mean of the columns in use."""
        return self._ellipsoid.mean.copy()

    @property
    def covariance_(self) -> Array:
        """The covariance that the score uses."""
        return self._ellipsoid.covariance()

    @property
    def phase1_threshold_(self) -> float:
        """The limit for the reference rows' own scores.

        Cut, shrunk and robust models have no closed form for it, and give `threshold_`, which errs
        on the high side. `training_p_values_` judges the reference rows under any model.
        """
        if self.robust or not self._is_plain:
            return self.threshold_
        return held_out.put_back_in(float(self._training_law.isf(self.alpha)), self.n_samples_)

    def log_density(self, X: Any) -> Array:
        """The Gaussian's log density at each row; the marginal one for a row with gaps.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            One value a row.
        """
        return self._map(lambda block: self._ellipsoid.log_density(block), X)

    def t2_and_q(self, X: Any) -> pd.DataFrame:
        """The score's two parts: T² within the kept components, and the squared residual Q.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        DataFrame
            The columns `t2` and `q`.
        """
        return self._tabulate(self._parts, X, ["t2", "q"])

    @property
    def _is_plain(self) -> bool:
        return self._moments is not None and self._ellipsoid.is_complete

    def _fit(self, rows: Rows) -> None:
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        check_flag("robust", self.robust)
        self.support_, self._inflation = None, 1.0
        if self.robust:
            rows = gather(rows, "A robust fit")
            self.support_, self._inflation = robust.find_inliers(rows)
            rows = rows[self.support_]
        count, width = rows.shape
        self._skewed = self.calibration == "auto" and looks_skewed(rows)
        by_blocks = self.decorrelation_lag_ > 0 and self.calibration != "exact"
        held = count // held_out.N_FOLDS + 1 + 2 * self.decorrelation_lag_ if by_blocks else 1
        self._moments: Moments | None = None
        # With barely more rows than columns, the smallest variances are noise and hide everything.
        if count - held > width + (0 if self.calibration == "exact" else width // 6):
            require_memory(8 * 30 * width**2, f"A covariance of {width:,} columns", "Use fewer.")
            self._adopt(Moments.of(rows))
        else:
            wide = Ellipsoid.from_wide(gather(rows, "A wide reference"), self.n_components)
            self._ellipsoid = wide.inflated(self._inflation)

    def _update(self, rows: Array) -> None:
        if self.robust:
            rows = rows[map_blocks(self._score, rows) < self._shape_law().isf(robust.TRIMMED)]
        if len(rows) and self._moments is not None:
            self._adopt(self._moments.merge(Moments.of(rows)))

    def _adopt(self, moments: Moments) -> None:
        self._moments = moments
        ellipsoid = Ellipsoid.from_moments(moments, self.n_components)
        self._ellipsoid = ellipsoid.inflated(self._inflation)

    def _held_out_scores(self, rows: Rows) -> Array:
        if not self.robust:
            return self._held_out_distances(rows)
        rows = gather(rows, "A robust fit")
        scores = map_blocks(self._score, rows)
        scores[self.support_] = self._held_out_distances(rows[self.support_]) / self._inflation
        return scores

    def _held_out_distances(self, rows: Rows) -> Array:
        if self._is_plain and (self.decorrelation_lag_ == 0 or self.calibration == "exact"):
            distances = map_blocks(self._ellipsoid.inflated(1 / self._inflation).distances, rows)
            return held_out.leave_one_out(np.asarray(distances), rows.shape[0])
        wide = self._moments is None
        rows = gather(rows, "A wide reference") if wide else rows
        return held_out.block_distances(rows, self.decorrelation_lag_, self.n_components, wide=wide)

    def _calibration_scores(self) -> Array:
        if not self.robust:
            return super()._calibration_scores()
        return self._held_out[self._in_bulk() & ~np.isnan(self._held_out)]

    def _in_bulk(self) -> Array:
        """Which reference rows are not outliers. Rows with gaps count as in the bulk."""
        scores = super()._calibration_scores()
        least = max(float(self._shape_law().isf(0.002)), 2 * np.median(np.unique(scores)))
        bulk = scores[scores < robust.outlier_limit(scores, least)]
        limit = straggler_limit(bulk, cluster_size(bulk, self.decorrelation_lag_), self._tail_shape)
        return ~(self._held_out > limit)

    def _exact_law(self, left_out: int = 0) -> HotellingLaw | None:
        if self._moments is None or not self._is_plain or self._ellipsoid.rank == 0:
            return None
        return HotellingLaw(self._moments.count - left_out, self._ellipsoid.rank)

    def _trusts(self, law: Law, scores: Array) -> bool:
        return not self._skewed and super()._trusts(law, scores)

    def _shape_law(self) -> HotellingLaw:
        """The exact law, or failing that its chi-square limit."""
        return self._exact_law() or HotellingLaw(1e8, len(self._ellipsoid.mean))

    def _score(self, block: Array) -> Array:
        return self._ellipsoid.distances(block)

    def _score_gappy(self, block: Array) -> Array:
        distances = self._score(self._ellipsoid.fill(block)[0])
        return as_complete(distances, (~np.isnan(block)).sum(axis=1), self._shape_law())

    def _explain(self, block: Array) -> Array:
        parts = self._ellipsoid.contributions(self._ellipsoid.fill(block)[0])
        return np.where(np.isnan(block), np.nan, parts)

    def _expect(self, block: Array) -> Array:
        return self._ellipsoid.conditional_means(block)

    def _parts(self, block: Array) -> Array:
        return np.column_stack(self._ellipsoid.parts(self._ellipsoid.fill(block)[0]))
