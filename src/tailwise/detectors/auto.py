"""One default that chooses among the detectors, or combines them."""

from typing import Any

import numpy as np

from tailwise.data.blocks import Array, Rows, spread_places
from tailwise.data.layout import flatten
from tailwise.data.limits import gather
from tailwise.detectors.base import Detector
from tailwise.detectors.hotelling import Hotelling
from tailwise.stats.calibration import least_p_law

_SAMPLE_ROWS = 10_000  # keeps the cost of neighbours linear in the rows
_WIDEST_MIXTURE = 150


class AutoDetector(Detector):
    """Choose a detector from the reference alone, or combine two and calibrate them as one.

    `Hotelling` is used alone where the reference looks Gaussian, or is one slowly varying cloud.
    Otherwise `NeighborDensity` joins it, or joins a `MixtureDensity` if there are several modes,
    on a sample of at most 10,000 rows. The score is then minus the log of the smaller p-value.

    Parameters
    ----------
    alpha : float, default 0.01
        The chance that a new, normal row is flagged.
    calibration : {"auto", "exact", "held_out"}, default "auto"
        "exact" takes `Hotelling` alone, with its F law. "held_out" never uses that law.

    Attributes
    ----------
    members_ : list of detectors
    reason_ : str
        What was chosen, and why.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(600, 2)) + [[0, 0], [9, 9]] * 300
    >>> detector = tw.AutoDetector().fit(rows)
    >>> [type(member).__name__ for member in detector.members_]
    ['MixtureDensity', 'NeighborDensity']
    >>> detector.predict([[9.0, 9.0], [4.5, 4.5]])
    array([ 1, -1])
    """

    _saved = "members_ reason_ _sampled"
    _fits_in_blocks = True

    def __init__(self, *, alpha: float = 0.01, calibration: str = "auto") -> None:
        self.alpha = alpha
        self.calibration = calibration

    def _fit(self, rows: Rows) -> None:
        gaussian = Hotelling(calibration=self.calibration)._fit_table(flatten(rows))
        self.members_: list[Any] = [gaussian]
        self._sampled = np.arange(0)
        if self.calibration == "exact":
            self.reason_ = "Hotelling's T², since no other member has exact limits."
            return
        if gaussian.calibration_ == "exact":
            self.reason_ = "Hotelling's T², since the reference looks Gaussian and independent."
            return
        # These bring in Numba, which a Gaussian reference need not wait for.
        from tailwise.detectors.mixture import MixtureDensity
        from tailwise.detectors.neighbor_density import NeighborDensity

        self._sampled = spread_places(rows.shape[0], _SAMPLE_ROWS)
        sample = flatten(gather(rows[self._sampled], "A sample of the reference"))
        count, width = sample.values.shape
        shape: Detector = Hotelling(calibration="held_out")
        if width <= min(_WIDEST_MIXTURE, count / 4):
            mixture = MixtureDensity()._fit_table(sample)
            shape = mixture if mixture.n_components_ > 1 else shape
        if isinstance(shape, MixtureDensity):
            self.reason_ = (
                f"A mixture of {shape.n_components_} Gaussians and the distance to neighbours, "
                "since one Gaussian does not describe the reference."
            )
        elif self.decorrelation_lag_:
            self.reason_ = "Hotelling's T², since the reference is one cloud that varies slowly."
            return
        else:
            shape._fit_table(sample)
            self.reason_ = (
                "Hotelling's T² and the distance to neighbours, since the reference is one cloud "
                "that cannot be shown to be Gaussian."
            )
        self.members_ = [shape, NeighborDensity()._fit_table(sample)]

    @property
    def _scores_in_blocks(self) -> bool:
        return len(self.members_) == 1

    def _held_out_scores(self, rows: Rows) -> Array:
        if len(self.members_) == 1:
            return self.members_[0]._held_out
        scores = np.empty(rows.shape[0])
        if len(self._sampled) < len(scores):
            scores = np.array(self._score_rows(rows))
        surprises = [-member._law.log_sf(member._held_out) for member in self.members_]
        scores[self._sampled] = np.max(surprises, axis=0)
        return scores

    def _calibrate(self) -> None:
        first = self.members_[0]
        self.calibration_ = first.calibration_
        if len(self.members_) == 1:
            self._law, self._training_law = first._law, first._training_law
        else:
            self._law = self._training_law = least_p_law(self._calibration_scores()[self._sampled])

    def _surprises(self, block: Array) -> Array:
        """Members by rows: minus the log p-value, or NaN where a member cannot judge."""
        return np.array([-m._law.log_sf(m._score_rows(block)) for m in self.members_])

    def _score(self, block: Array) -> Array:
        if len(self.members_) == 1:
            return self.members_[0]._score_block(block)
        return np.fmax.reduce(self._surprises(block))

    _score_gappy = _score

    def _explain(self, block: Array) -> Array:
        if len(self.members_) == 1:
            return self.members_[0]._explain(block)
        # Each member's shares count as much as it is surprised.
        surprises = np.nan_to_num(self._surprises(block))[..., None] + 1e-9
        parts = np.nan_to_num([member._explain(block) for member in self.members_])
        parts = (surprises * parts / np.maximum(parts.sum(axis=2, keepdims=True), 1e-300)).sum(0)
        return np.where(np.isnan(block), np.nan, parts * surprises.max(0) / surprises.sum(0))
