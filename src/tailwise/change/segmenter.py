"""Cutting a series into segments of steady level, spread or trend."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tailwise.change.segments.choice import Problem, choose
from tailwise.change.segments.costs import MEAN, MEANVAR, MODELS, Cost
from tailwise.change.segments.describe import Pieces, intervals, moves
from tailwise.change.segments.fit import Column
from tailwise.change.segments.levels import best_level_changes
from tailwise.change.segments.search import best_changes
from tailwise.change.series import in_time_order
from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_choice, check_count, require_rows
from tailwise.data.layout import flatten
from tailwise.data.limits import require_memory


class Segmenter(BaseEstimator):
    """Find the rows at which a series changes, or that it does not.

    By default the noise may be autocorrelated and need not be Gaussian. All columns share the
    change points. Gaps are allowed, and dated rows are put in time order first.

    Parameters
    ----------
    model : {"trend", "mean", "meanvar"}, default "trend"
        What is steady within a segment: a straight line, the mean, or the mean and variance.
    alpha : float, default 0.05
        The chance of finding any change in a series that has none.
    penalty : float, optional
        Minimise exactly the plain cost plus this much for each change, and ignore `alpha`. The
        plain cost is the sum of squared errors or, for "meanvar", the sum of n log(variance).
    min_size : int, default 5
        The fewest rows in a segment. Rows without any value do not count.

    Attributes
    ----------
    change_points_ : ndarray of int
        The position of the first row of each new segment.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> series = np.random.default_rng(0).normal(size=200) + 6 * (np.arange(200) >= 120)
    >>> tw.Segmenter().fit_predict(series)
    array([120])
    """

    def __init__(
        self,
        model: str = "trend",
        alpha: float = 0.05,
        penalty: float | None = None,
        min_size: int = 5,
    ) -> None:
        self.model = model
        self.alpha = alpha
        self.penalty = penalty
        self.min_size = min_size

    def fit(self, X: Any, y: None = None) -> Self:
        """Find the changes in `X`: one series, or rows by columns."""
        check_choice("model", self.model, MODELS)
        check_between("alpha", self.alpha, 0, 1)
        check_count("min_size", self.min_size)
        if self.penalty is not None and self.penalty != 0:
            check_between("penalty", self.penalty, 0)
        table = in_time_order(flatten(X, vector=True), "Segmenter")
        require_memory(20 * table.values.nbytes, "Segmenter", "Use fewer rows or columns.")
        gaps = np.isnan(table.values)
        usable = np.flatnonzero(~gaps.all(axis=1))
        require_rows(len(usable), max(self.min_size, 3), "Segmenter")
        self._values, self._index = table.values.copy(), table.index
        self._layout, self._model, self._min_size = table.layout, MODELS[self.model], self.min_size
        self.n_features_in_ = table.layout.n_columns
        if self.penalty is not None and self._model == MEAN and self.n_features_in_ == 1:
            values = self._values[usable, 0]
            values -= values.mean()
            changes = usable[best_level_changes(values, float(self.penalty), int(self.min_size))]
        elif self.penalty is not None:
            changes = self._exact_changes(usable, float(self.penalty))
        elif (problem := self._problem()[0]).columns and len(problem.edges) > 2 * self.min_size:
            changes = choose(problem, self.alpha).changes
        else:
            changes = usable[:0]
        self.change_points_ = changes
        return self

    def fit_predict(self, X: Any, y: None = None) -> Array:
        """The position of the first row of each new segment."""
        return self.fit(X).change_points_.copy()

    def summary(self) -> pd.DataFrame:
        """One row a change.

        `position` and `time` place it, and `earliest` and `latest` bound a 95% interval. `column`
        moved most: by `level`, and by `slope` (a row) or `spread` (standard deviation) where the
        model has them. `moved` says in words what clearly moved, over all columns.
        """
        check_is_fitted(self)
        changes, (problem, varying) = self.change_points_, self._problem()
        limits, noise = np.column_stack([changes, changes]), np.ones(self.n_features_in_)
        if len(changes) and problem.columns:
            fits = problem.fit(changes).fits
            limits = intervals(problem, problem.cost(fits), changes)
            noise[varying] = [fit.scale / (1 - fit.phi) for fit in fits]
        rows = {"time": changes, "earliest": limits[:, 0], "latest": limits[:, 1]}
        places = {"position": changes} | {name: self._index[at] for name, at in rows.items()}
        names = self._layout.columns().tolist()
        return pd.DataFrame(places).join(moves(self._pieces(), changes, self._model, names, noise))

    def fitted(self, X: Any = None) -> pd.DataFrame:
        """The piecewise fit, rows by columns. `X`, if given, is the data that was fitted."""
        check_is_fitted(self)
        count = len(self._index)
        if X is not None and len(self._layout.match(X, "Segmenter", vector=True).index) != count:
            raise ValueError(f"The fit covers {count} rows. Fit again to segment other data.")
        values = self._pieces().at(self.change_points_, np.arange(count))
        return pd.DataFrame(values, self._index, self._layout.columns())

    def _pieces(self) -> Pieces:
        known = (np.flatnonzero(~np.isnan(values)) for values in self._values.T)
        columns = [Column(rows, self._values[rows, i], 0.0) for i, rows in enumerate(known)]
        return Pieces.of(columns, self.change_points_, self._model)

    def _problem(self) -> tuple[Problem, Array]:
        """The columns that vary, centred and scaled, and which they are."""
        varying = np.fmax.reduce(self._values) > np.fmin.reduce(self._values)
        columns = []
        for values in self._values.T[varying]:
            rows = np.flatnonzero(~np.isnan(values))
            columns.append(Column.of(rows, values[rows]))
        usable = np.flatnonzero(~np.isnan(self._values).all(axis=1))
        return Problem(columns, self._edges(usable), self._model, self._min_size), varying

    def _edges(self, usable: Array) -> Array:
        return np.concatenate([[0], usable[1:], [len(self._values)]])

    def _exact_changes(self, usable: Array, penalty: float) -> Array:
        values = self._values - np.nan_to_num(self._values[usable[0]])
        values -= np.nansum(values, axis=0) / np.maximum((values == values).sum(axis=0), 1)
        floor = np.zeros(values.shape[1])
        if self._model == MEANVAR:
            floor = np.maximum(1e-12 * np.nansum(values**2, axis=0) / len(values), 1e-300)
        cost, edges = Cost.of(self._model, values, floor), self._edges(usable)
        return best_changes(cost, edges, np.arange(len(edges)), penalty, self._min_size)
