"""A mixture of Gaussians: one for each way in which things normally run."""

from typing import Any

import numpy as np

from tailwise.data.blocks import Array, Rows, spread_sample
from tailwise.data.checks import check_between, check_choice, check_count, check_flag
from tailwise.data.limits import require_memory
from tailwise.detectors.streaming import StreamingDetector
from tailwise.stats import em
from tailwise.stats.ellipsoid import column_scales
from tailwise.stats.gaussian_mixture import GaussianMixture, Prior
from tailwise.stats.laws import HotellingLaw, as_complete

_FLOOR = 1e-6  # of each column's variance
_SAMPLE_ROWS = 5000


class MixtureDensity(StreamingDetector):
    """Flag rows that are unlikely under every operating mode of the reference.

    The score is minus the log density. A row with gaps is judged on the columns it has.

    Parameters
    ----------
    n_components : int or "auto", default "auto"
        "auto" takes the number, up to 12, that has the best Bayesian information criterion.
    covariance_type : {"full", "diag", "tied", "spherical"}, default "full"
    bayesian : bool, default False
        Fit by variational Bayes and score by the posterior predictive density, whose Student
        tails allow for how little a small mode has shown.
    max_iter : int, default 100
    tol : float, default 1e-3
        Stop when a step gains less than this in mean log likelihood.
    forgetting : float, default 0
        In `partial_fit`, the share of the past that each new row displaces: 1e-4 remembers about
        10,000 rows.
    alpha : float, default 0.01
        The chance that a new, normal row is flagged.
    calibration : {"auto", "held_out"}, default "auto"
        The model has no exact null distribution, so the limit comes from held-out scores.

    Attributes
    ----------
    n_components_ : int
    weights_, means_, covariances_ : ndarray
        One entry a component. Covariances are diagonals for "diag" and "spherical".

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(600, 2)) + [[0, 0], [9, 9]] * 300
    >>> detector = tw.MixtureDensity().fit(rows)
    >>> detector.n_components_, detector.predict([[9.0, 9.0], [4.5, 4.5]])
    (2, array([ 1, -1]))
    """

    _saved = "n_iter_ converged_ _mixture"
    _fits_in_blocks = True
    _learns_from_gaps = True

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        covariance_type: str = "full",
        bayesian: bool = False,
        max_iter: int = 100,
        tol: float = 1e-3,
        forgetting: float = 0.0,
        alpha: float = 0.01,
        calibration: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.bayesian = bayesian
        self.max_iter = max_iter
        self.tol = tol
        self.forgetting = forgetting
        self.alpha = alpha
        self.calibration = calibration

    @property
    def n_components_(self) -> int:
        """The number of components."""
        return len(self._mixture.counts)

    @property
    def weights_(self) -> Array:
        """Each component's share of the rows."""
        return self._mixture.weights.copy()

    @property
    def means_(self) -> Array:
        """The means, components by columns."""
        return self._mixture.centres.copy()

    @property
    def covariances_(self) -> Array:
        """Each component's covariance; its diagonal for "diag" and "spherical"."""
        return self._mixture.covariances.copy()

    def log_density(self, X: Any) -> Array:
        """The log density at each row; the marginal one for a row with gaps.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            One value a row.
        """
        return self._map(self._log_density, X)

    def modes(self, X: Any) -> Array:
        """The component that each row most likely came from.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray of int
            The component's number; -1 for an empty row.
        """

        def likeliest(block: Array) -> Array:
            return np.where(np.isnan(block).all(axis=1), -1, self._log_joint(block).argmax(axis=0))

        return self._map(likeliest, X).astype(int)

    def _fit(self, rows: Rows) -> None:
        if self.n_components != "auto":
            check_count("n_components", self.n_components)
        check_choice("covariance_type", self.covariance_type, ("full", "diag", "tied", "spherical"))
        check_count("max_iter", self.max_iter)
        check_flag("bayesian", self.bayesian)
        check_between("tol, unless 0,", self.tol or 1, 0)
        check_between("forgetting", self.forgetting or 0.5, 0, 1)
        width, full = rows.shape[1], self.covariance_type in ("full", "tied")
        size = 8 * 100 * width**2 * full
        require_memory(size, f"A mixture in {width:,} columns", 'Use covariance_type="diag".')
        sample = spread_sample(rows, _SAMPLE_ROWS).astype(float)
        mean = sample[0] + (sample - sample[0]).mean(axis=0)
        centred = sample - mean
        scales = column_scales(mean, centred.std(axis=0))
        spread = centred.T @ centred / len(sample) if full else centred.var(axis=0)
        if full and len(sample) <= 2 * width:  # or the prior would know each row by heart
            spread = np.diag(np.diag(spread))
        floors = _FLOOR * scales**2 + _rounding_variances(sample)

        def blank(size: int) -> GaussianMixture:
            prior = Prior(mean, spread / size ** (2 / width)) if self.bayesian else None
            means, scatters = np.stack([mean] * size), np.stack([spread] * size)
            return GaussianMixture(
                self.covariance_type, np.ones(size), means, scatters, floors, prior
            )

        start = em.start(
            blank, sample, centred / scales, self.n_components, self.decorrelation_lag_
        )
        fit = em.run(start, rows, self.max_iter, self.tol)
        self.n_iter_, self.converged_ = fit.n_iter, fit.converged
        self._mixture = fit.mixture

    def _update(self, rows: Array) -> None:
        past = self._mixture.own_sums(max((1 - self.forgetting) ** len(rows), 1e-12))
        _, sums = em.expect(self._mixture, rows)
        self._mixture = self._mixture.maximised(em.add(past, sums))

    def _scores_kept(self) -> int:
        return max(int(2 / self.forgetting), 1000) if self.forgetting else super()._scores_kept()

    def _held_out_scores(self, rows: Rows) -> Array:
        return em.held_out_scores(self._mixture, rows, self.decorrelation_lag_, _surprise)

    def _score(self, block: Array) -> Array:
        return _surprise(self._mixture, block)

    def _score_gappy(self, block: Array) -> Array:
        known, law = (~np.isnan(block)).sum(axis=1), HotellingLaw(1e8, self._mixture.ranks[:, None])
        distances = as_complete(self._marginals(block)[0], known, law)
        return -em.responsibilities(self._mixture.log_joint(distances))[0]

    def _explain(self, block: Array) -> Array:
        modes, parts = self._log_joint(block).argmax(axis=0), np.empty(block.shape)
        for mode, ellipsoid in enumerate(self._mixture.ellipsoids()):
            filled = ellipsoid.fill(block[modes == mode])[0]
            parts[modes == mode] = ellipsoid.contributions(filled) / 2
        return np.where(np.isnan(block), np.nan, parts)

    def _expect(self, block: Array) -> Array:
        modes, means = self._log_joint(block).argmax(axis=0), np.empty(block.shape)
        for mode, ellipsoid in enumerate(self._mixture.ellipsoids()):
            means[modes == mode] = ellipsoid.conditional_means(block[modes == mode])
        return means

    def _log_density(self, block: Array) -> Array:
        densities = em.responsibilities(self._log_joint(block))[0]
        return np.where(np.isnan(block).all(axis=1), np.nan, densities)

    def _log_joint(self, block: Array) -> Array:
        known = ~np.isnan(block)
        if known.all():
            return self._mixture.log_joint(self._mixture.distances(block))
        distances, log_volumes = self._marginals(block)
        counts = known.sum(axis=1)
        return self._mixture.log_joint(distances, counts) + log_volumes

    def _marginals(self, block: Array) -> tuple[Array, Array]:
        """Components by rows: distances on the known columns, and the log volume of the gaps."""
        fills = [(fit, *fit.fill(block)) for fit in self._mixture.ellipsoids()]
        distances = [fit.distances(filled) for fit, filled, _ in fills]
        return np.array(distances), np.array([log_volumes for *_, log_volumes in fills])


def _surprise(mixture: GaussianMixture, block: Array) -> Array:
    return -em.responsibilities(mixture.log_joint(mixture.distances(block)))[0]


def _rounding_variances(sample: Array) -> Array:
    """Counts and coarse readings stand for intervals: no component may shrink onto one value."""
    steps = np.diff(np.sort(sample, axis=0), axis=0)
    n_steps = np.count_nonzero(steps, axis=0)
    least = np.where(steps > 0, steps, np.inf).min(axis=0)
    coarse = (n_steps > 0) & (n_steps < len(sample) / 4)
    return np.minimum(np.where(coarse, least, 0) ** 2 / 12, 0.01 * sample.var(axis=0))
