"""What the labelled methods share: odds from likelihoods, a threshold, and the predictions."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from tailwise.data.blocks import Array, Rows
from tailwise.data.gaps import all_finite, complete_rows, map_finite
from tailwise.metric.labels import Labelled, LearnsFromLabels


class HeldOut(NamedTuple):
    """Training rows, each judged by a fit that did not see it."""

    log_likelihoods: Array
    codes: Array


def row_weights(codes: Array, stakes: Array) -> Array:
    """Each class's stake, shared among its rows."""
    return stakes[codes] / np.bincount(codes)[codes]


class OddsClassifier(ClassifierMixin, LearnsFromLabels):
    """A model of each class's rows. A model supplies `_fit` and `_log_likelihoods`."""

    _saved = "threshold_"
    class_weight: dict[Any, float] | str | None

    def _fit(self, data: Labelled, stakes: Array) -> HeldOut:
        """Learn from complete rows, and return those that will set a two-class threshold.

        A class's stake is the cost of getting all of its rows wrong.
        """
        raise NotImplementedError

    def _log_likelihoods(self, block: Rows) -> Array:
        """Rows by classes: ln p(row | class), give or take a term that the classes share."""
        raise NotImplementedError

    @property
    def _block_rows(self) -> int | None:
        """How many rows to judge at once, if not as many as suit the cache."""
        return None

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows `X` and their classes `y`. Rows with gaps are left out.

        So are rows with fill values or wild cells, which `set_aside_` lists.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
        y : array-like
            One label a row.

        Returns
        -------
        self
        """
        data = self._take(X, y)
        stakes = data.class_weights(self.class_weight) * data.sizes
        held_out = self._fit(data, stakes)
        self.threshold_: Any = np.log(stakes.mean() / stakes)
        if len(stakes) == 2:
            self.threshold_ = _choose_threshold(held_out, stakes)
        return self

    def log_odds(self, X: Any) -> Array:
        """How much better a class explains each row than the others do, whatever its size.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            With two classes, one value a row: ln p(row | second) - ln p(row | first). With more,
            rows by classes, each against the mean of the others. NaN for a row with gaps.
        """
        return self._map(_odds, X)

    def decision_function(self, X: Any) -> Array:
        """`log_odds` less `threshold_`.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            With two classes, one value a row, positive for the second class. With more, rows by
            classes, largest for the predicted one.
        """
        return self._map(lambda logs: _odds(self._less_threshold(logs)), X)

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, under `class_weight`.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            Rows by classes. Two classes are equally likely at `threshold_`.
        """
        return self._map(lambda logs: softmax(self._less_threshold(logs), axis=1), X, wide=True)

    def predict(self, X: Any) -> Array:
        """Each row's class.

        A row that cannot be judged is an alarm, 1, if the classes are 0 and 1. Other labels do
        not say which class is the safe answer, so there such a row is refused.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            One of `classes_` a row.
        """
        decisions = np.asarray(self.decision_function(X))
        unjudged = np.isnan(decisions if decisions.ndim == 1 else decisions[:, 0])
        if unjudged.any() and self.classes_.tolist() != [0, 1]:
            raise ValueError(
                f"Row {unjudged.argmax()} has a gap (NaN) or no direction, so it has no class. "
                "Fill it or leave it out, or use log_odds, which gives it NaN."
            )
        codes = (decisions > 0) | unjudged if decisions.ndim == 1 else decisions.argmax(axis=1)
        return self.classes_.take(codes)

    def _less_threshold(self, logs: Array) -> Array:
        return logs - ([0, self.threshold_] if logs.shape[1] == 2 else self.threshold_)

    def _map(self, finish: Callable[[Array], Array], X: Any, wide: bool = False) -> Array:
        check_is_fitted(self, "threshold_")
        table = self._layout.match(X, type(self).__name__, sparse=self._accepts_sparse)
        count = len(self.classes_)

        def judge(block: Rows) -> Array:
            if all_finite(block):
                return finish(self._log_likelihoods(block))
            logs, complete = np.full((block.shape[0], count), np.nan), complete_rows(block)
            if complete.any():
                logs[complete] = self._log_likelihoods(block[complete])
            return finish(logs)

        shape = (count,) if wide or count > 2 else ()
        return map_finite(judge, table, shape=shape, block_rows=self._block_rows)


def _odds(logs: Array) -> Array:
    if logs.shape[1] == 2:
        return logs[:, 1] - logs[:, 0]
    # Summing the classes on either side never subtracts, so huge odds keep their digits.
    before, after = np.full((2, *logs.shape), -np.inf)
    with np.errstate(invalid="ignore"):
        before[:, 1:] = np.logaddexp.accumulate(logs[:, :-1], axis=1)
        after[:, :-1] = np.logaddexp.accumulate(logs[:, :0:-1], axis=1)[:, ::-1]
        return logs - np.logaddexp(before, after) + np.log(logs.shape[1] - 1)


def _choose_threshold(held_out: HeldOut, stakes: Array) -> float:
    """The cut that saves most over Bayes' rule, less a standard error so that luck cannot win."""
    bayes = np.log(stakes[0] / stakes[1])
    odds, places = np.unique(_odds(held_out.log_likelihoods), return_inverse=True)
    weights = row_weights(held_out.codes, stakes)
    # Passing a row on the way up saves its weight if it is of the first class, and else costs it.
    savings = np.r_[0, np.bincount(places, np.where(held_out.codes, -weights, weights)).cumsum()]
    variances = np.r_[0, np.bincount(places, weights**2).cumsum()]
    origin = np.searchsorted(odds, bayes, side="right")
    gains = (savings - savings[origin] - np.sqrt(np.abs(variances - variances[origin])))[1:-1]
    if gains.max(initial=0) <= 1e-12 * stakes.sum():
        return float(bayes)
    return float(odds[gains.argmax() :][:2].mean())
