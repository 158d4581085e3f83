"""The odds of a class, from the labels of the nearest rows."""

from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_count, check_flag, require_rows
from tailwise.data.gaps import complete_rows
from tailwise.detectors.odds import HeldOut, OddsClassifier, row_weights
from tailwise.metric.labels import Labelled
from tailwise.metric.lmnn import align
from tailwise.metric.space import MetricSpace

_CHOICES = (1, 2, 3, 4, 5, 7, 9, 12, 15, 20, 27, 36, 48, 64)
_HELD_OUT = 2000  # rows, shared among the classes: more would hardly change a choice


class NeighborOdds(OddsClassifier):
    """Classify rows by how over-represented each class is among their nearest labelled rows.

    With Nᶜ neighbours from a class that holds the share πᶜ of all rows, the log odds of two classes
    are ln (N¹/π¹ + s) - ln (N⁰/π⁰ + s), where s is `smoothing`.

    Parameters
    ----------
    n_neighbors : int or "auto", default "auto"
        "auto" takes the number, up to 64, with the best leave-one-out Brier score.
    metric : {"euclidean", "manhattan", "cosine", "mahalanobis"} or LMNN, default "euclidean"
        An `LMNN` that is not fitted yet learns from the same rows.
    scale : bool, default True
        Standardise the columns for the Euclidean and Manhattan metrics.
    smoothing : float, default 1
        Imaginary neighbours, shared among the classes by their sizes, that keep the odds finite.
    class_weight : dict, "balanced" or None, default "balanced"
        The cost of an error on a row of each class. "balanced" makes a rare class matter as much
        as a common one, and None aims at plain accuracy.

    Attributes
    ----------
    n_neighbors_ : int
    threshold_ : float or ndarray
        The log odds above which a row is of ``classes_[1]``, chosen by leave-one-out. With more
        classes, what `class_weight` takes off each class's log likelihood.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> y = np.repeat([0, 1], [190, 10])
    >>> X = np.random.default_rng(0).normal(size=(200, 2)) + 4 * y[:, None]
    >>> tw.NeighborOdds().fit(X, y).predict([[0.0, 0.0], [4.0, 4.0]])
    array([0, 1])
    """

    _saved = "n_neighbors_ _space _index _codes _shares"

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        metric: Any = "euclidean",
        scale: bool = True,
        *,
        smoothing: float = 1.0,
        class_weight: dict[Any, float] | str | None = "balanced",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.smoothing = smoothing
        self.class_weight = class_weight

    def _fit(self, data: Labelled, stakes: Array) -> HeldOut:
        check_between("smoothing", self.smoothing, 0)
        check_flag("scale", self.scale)
        choices = self._choices(len(data.codes))
        if self.metric == "cosine" and not (directed := data.rows.any(axis=1)).all():
            row = np.flatnonzero(data.usable)[directed.argmin()]
            raise ValueError(f"Row {row} is all zeros, so it has no cosine. Leave it out.")
        metric = align(self.metric, data.layout)
        self._space = MetricSpace.of(data.rows, metric, self.scale, data.classes[data.codes])
        # Ties go to the earlier row, which would favour one class in data sorted by label.
        order = np.random.default_rng(0).permutation(len(data.codes))
        data = data._replace(rows=data.rows[order], codes=data.codes[order])
        self._index, self._codes = self._space.index(data.rows), data.codes
        self._shares = data.sizes / len(data.codes)
        left_out = np.flatnonzero(data.ranks() < max(_HELD_OUT // len(stakes), 20))
        neighbors, codes = self._codes_around(left_out, choices[-1]), data.codes[left_out]
        # No k can help the only row of a class, so it has no say.
        weights = row_weights(codes, stakes * (data.sizes > 1))
        errors = [weights @ self._brier_scores(neighbors[:, :k], codes, stakes) for k in choices]
        self.n_neighbors_ = choices[::-1][np.argmin(errors[::-1])]
        return HeldOut(self._smoothed(neighbors[:, : self.n_neighbors_]), codes)

    @property
    def _block_rows(self) -> int:
        """Large, since the engine is fastest with many queries and has its own threads."""
        return 1 + 2**23 // (self.n_features_in_ + self.n_neighbors_ + len(self.classes_))

    def _choices(self, count: int) -> list[Any]:
        if self.n_neighbors == "auto":
            return [k for k in _CHOICES if k < count]
        check_count('n_neighbors, unless "auto",', self.n_neighbors)
        require_rows(count, int(self.n_neighbors) + 1, "NeighborOdds", "Lower n_neighbors.")
        return [int(self.n_neighbors)]

    def _codes_around(self, rows: Array, k: int) -> Array:
        """The classes of the `k` nearest to some training rows, each without itself."""
        nearest = self._index.nearest(self._index.rows[rows], k + 1)[1]
        others = nearest != rows[:, None]
        others[others.all(axis=1), -1] = False  # duplicates crowded the row out of its own list
        return self._codes[nearest[others].reshape(-1, k)]

    def _brier_scores(self, neighbors: Array, codes: Array, stakes: Array) -> Array:
        """Smoother than a count of errors, so that chance has less say in the choice."""
        votes = self._ratios(neighbors) * stakes
        misses = votes / votes.sum(axis=1, keepdims=True)
        misses[np.arange(len(codes)), codes] -= 1
        return np.vecdot(misses, misses)

    def _log_likelihoods(self, block: Array) -> Array:
        embedded = self._space.embed(block)
        logs, placed = np.full((len(block), len(self._shares)), np.nan), complete_rows(embedded)
        if placed.any():
            nearest = self._index.nearest(embedded[placed], self.n_neighbors_)[1]
            logs[placed] = self._smoothed(self._codes[nearest])
        return logs

    def _smoothed(self, neighbors: Array) -> Array:
        return np.log(self._ratios(neighbors) + self.smoothing)

    def _ratios(self, neighbors: Array) -> Array:
        """Rows by classes: the count among each row's neighbours, over the class's share."""
        count, width = len(neighbors), len(self._shares)
        cells = neighbors + width * np.arange(count)[:, None]
        return np.bincount(cells.ravel(), minlength=count * width).reshape(-1, width) / self._shares
