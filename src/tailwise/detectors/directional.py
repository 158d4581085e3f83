"""Directions: rows whose length does not matter, such as word counts and embeddings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.preprocessing import normalize

from tailwise.data.blocks import Array, Rows, spread_sample
from tailwise.data.checks import check_count, check_flag
from tailwise.detectors.base import Detector
from tailwise.stats import em
from tailwise.stats.cleaning import WITHOUT_WILD
from tailwise.stats.laws import ChiSquareLaw, Law
from tailwise.stats.von_mises import DirectionMixture, row_lengths

_SAMPLE_ROWS = 5000
_ROWS_TO_TRUST = 1000  # the law takes the fitted direction and concentration for the true ones


class VonMisesFisher(Detector):
    """Flag rows that point away from the reference's directions.

    Rows are scaled to unit length for you, and may be sparse. A zero row, or one with gaps, gets
    NaN. The score is 1 - cos(angle to the mean direction), or for a mixture minus the log density.

    Parameters
    ----------
    n_components : int or "auto", default 1
        "auto" takes the number, up to 12, that has the best Bayesian information criterion.
    chi_square : bool, default False
        Take as the model's own law a chi-square with the scores' mean and variance, in place of
        the exact law of the angle.
    alpha : float, default 0.01
        The chance that a new, normal row is flagged.
    calibration : {"auto", "exact", "held_out"}, default "auto"
        "exact" is the law of one component. "auto" uses it where 1,000 or more rows agree with it.

    Attributes
    ----------
    mean_directions_, concentrations_, weights_ : ndarray
        One entry a component, by maximum likelihood.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> counts = np.random.default_rng(0).poisson([50, 20, 5], size=(300, 3))
    >>> tw.VonMisesFisher().fit(counts).predict([[500, 200, 50], [5, 20, 50]])
    array([ 1, -1])
    """

    _saved = "_mixture"
    _accepts_sparse = True
    _fits_in_blocks = True

    def __init__(
        self,
        n_components: int | str = 1,
        *,
        chi_square: bool = False,
        alpha: float = 0.01,
        calibration: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.chi_square = chi_square
        self.alpha = alpha
        self.calibration = calibration

    @property
    def mean_directions_(self) -> Array:
        """Unit vectors, components by columns."""
        return self._mixture.directions.copy()

    @property
    def concentrations_(self) -> Array:
        """Each component's concentration κ."""
        return np.array([angle.concentration for angle in self._mixture.angles])

    @property
    def weights_(self) -> Array:
        """Each component's share of the rows."""
        return self._mixture.counts / self._mixture.counts.sum()

    def log_density(self, X: Any) -> Array:
        """The log density of each row's direction, on the unit sphere.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            One value a row.
        """
        return self._map(lambda block: _log_density(self._mixture, block), X)

    def _bad_kinds(self) -> Sequence[str]:
        return WITHOUT_WILD

    def _usable(self, block: Rows) -> Array:
        return np.isfinite(row_lengths(block))

    def _fit(self, rows: Rows) -> None:
        if self.n_components != "auto":
            check_count("n_components", self.n_components)
        check_flag("chi_square", self.chi_square)
        if self.chi_square and (self.n_components != 1 or self.calibration == "held_out"):
            raise ValueError(
                'chi_square=True needs n_components=1, and calibration="auto" or "exact".'
            )
        if (width := rows.shape[1]) < 2:
            raise ValueError("A direction needs at least 2 columns, but there is 1 feature(s).")

        def blank(size: int) -> DirectionMixture:
            return DirectionMixture(np.ones(size), np.zeros((size, width)))

        start = blank(1)
        if self.n_components != 1:
            sample = normalize(spread_sample(rows, _SAMPLE_ROWS).astype(float))
            start = em.start(blank, sample, sample, self.n_components, self.decorrelation_lag_)
        self._mixture = em.run(start, rows, 300, 1e-10 if rows.size < 1e5 else 1e-4).mixture

    def _held_out_scores(self, rows: Rows) -> Array:
        if len(self.weights_) == 1 and self.decorrelation_lag_ == 0:
            return self._mixture.left_out(np.asarray(self._score_rows(rows)))
        return em.held_out_scores(self._mixture, rows, self.decorrelation_lag_, _strangeness)

    @property
    def _tail_shape(self) -> float:  # type: ignore[override]
        """No row lies beyond the antipode, so a tail that comes near it ends there."""
        return -0.5 if len(self.weights_) == 1 and np.nanmax(self._held_out) > 1.6 else 0.0

    def _exact_law(self, left_out: int = 0) -> Law | None:
        if len(self.weights_) > 1:
            return None
        if self.chi_square:
            return ChiSquareLaw.matching(self._calibration_scores())
        return self._mixture.angles[0].law()

    def _trusts(self, law: Law, scores: Array) -> bool:
        enough = self.calibration == "exact" or len(scores) >= _ROWS_TO_TRUST
        return enough and super()._trusts(law, scores)

    def _score(self, block: Rows) -> Array:
        return _strangeness(self._mixture, block)

    _score_block = _score  # a gap makes its row's length NaN, and so its score

    def _explain(self, block: Rows) -> Array:
        """Half the squared step from the likeliest mean direction, which sums to 1 - cos."""
        modes = self._mixture.log_joint(self._mixture.gaps(block)).argmax(axis=0)
        units = (block.toarray() if issparse(block) else block) / row_lengths(block)[:, None]
        return (units - self._mixture.directions[modes]) ** 2 / 2

    def _expect(self, block: Rows) -> Array:
        directions = self._mixture.directions
        return directions[np.argmax(block @ directions.T, axis=1)] * row_lengths(block)[:, None]


def _log_density(mixture: DirectionMixture, block: Rows) -> Array:
    return em.responsibilities(mixture.log_joint(mixture.gaps(block)))[0]


def _strangeness(mixture: DirectionMixture, block: Rows) -> Array:
    return mixture.gaps(block)[0] if len(mixture.counts) == 1 else -_log_density(mixture, block)
