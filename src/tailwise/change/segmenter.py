"""Cutting a series into segments of steady level, spread or trend."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tailwise.change.segments.choice import Problem, choose
from tailwise.change.segments.costs import MEAN, MEANVAR, MODELS, Cost
from tailwise.change.segments.describe import Pieces, intervals, moves
from tailwise.change.segments.fit import Column
from tailwise.change.segments.fpop import best_level_changes
from tailwise.change.segments.search import best_changes
from tailwise.change.series import as_series
from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_choice, check_count, require_rows
from tailwise.data.fitted import FittedColumns
from tailwise.data.gaps import check_magnitudes
from tailwise.data.layout import Table, flatten
from tailwise.data.limits import require_memory
from tailwise.stats.cleaning import BadCells


class Segmenter(FittedColumns, BaseEstimator):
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
        The position of the first row of each new segment, among the rows in time order.
    set_aside_ : list of BadCells
        Fill values, such as -999, that were taken as gaps.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> series = np.random.default_rng(0).normal(size=200) + 6 * (np.arange(200) >= 120)
    >>> tw.Segmenter().fit_predict(series)
    array([120])
    """

    _saved = "change_points_ set_aside_ _values _index _order _model _min_size"
    set_aside_: list[BadCells]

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
        """Find the changes.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
            One series, or rows by columns.
        y : ignored

        Returns
        -------
        self
        """
        check_choice("model", self.model, MODELS)
        check_between("alpha", self.alpha, 0, 1)
        check_count("min_size", self.min_size)
        if self.penalty is not None and self.penalty != 0:
            check_between("penalty", self.penalty, 0)
        table, self.set_aside_ = as_series(flatten(X, vector=True), "Segmenter")
        require_memory(20 * table.values.nbytes, "Segmenter", "Use fewer rows or columns.")
        self._values, self._index, self._layout = table.values.copy(), table.index, table.layout
        self._order = table.order
        self._model, self._min_size = MODELS[self.model], int(self.min_size)
        usable = _usable_rows(self._values)
        require_rows(len(usable), max(self.min_size, 3), "Segmenter")
        check_magnitudes(table)
        if self.penalty is not None:
            self.change_points_ = self._exact_changes(usable, float(self.penalty))
        else:
            self.change_points_ = choose(self._problem()[0], self.alpha)
        return self

    def fit_predict(self, X: Any, y: None = None) -> Array:
        """Fit, and give the change points.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
            One series, or rows by columns.
        y : ignored

        Returns
        -------
        ndarray of int
            The position of the first row of each new segment.
        """
        return self.fit(X).change_points_.copy()

    def summary(self) -> pd.DataFrame:
        """Tabulate the changes.

        Returns
        -------
        DataFrame
            One row a change. `position` and `time` place it, and `earliest` and `latest` bound a
            95% interval. `column` moved most: by `level`, and by `slope` (a row) or `spread`
            (standard deviation) where the model has them. `moved` says in words what clearly moved,
            over all columns.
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
        """The piecewise fit.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection, optional
            The data that was fitted.

        Returns
        -------
        DataFrame
            Rows by columns, in the order given.
        """
        check_is_fitted(self)
        count = len(self._index)
        if X is not None and len(self._layout.match(X, "Segmenter", vector=True).index) != count:
            raise ValueError(f"The fit covers {count} rows. Fit again to segment other data.")
        values = self._pieces().at(self.change_points_, np.arange(count))
        fit = pd.DataFrame(values, self._index, self._layout.columns())
        return Table(values, self._index, self._layout, order=self._order).in_given_order(fit)

    def _pieces(self) -> Pieces:
        columns = [Column(*cells) for cells in _known_cells(self._values)]
        return Pieces.of(columns, self.change_points_, self._model)

    def _problem(self) -> tuple[Problem, Array]:
        """The columns that vary, centred and scaled, and which they are."""
        varying = np.fmax.reduce(self._values) > np.fmin.reduce(self._values)
        columns = [Column.of(*cells) for cells in _known_cells(self._values[:, varying])]
        edges = _edges(_usable_rows(self._values), len(self._values))
        return Problem(columns, edges, self._model, self._min_size), varying

    def _exact_changes(self, usable: Array, penalty: float) -> Array:
        values = self._values - _centres(self._values)
        if self._model == MEAN and values.shape[1] == 1:
            known = values[:, 0] if len(usable) == len(values) else values[usable, 0]
            return usable[best_level_changes(known, penalty, self._min_size)]
        floor = np.zeros(values.shape[1])
        if self._model == MEANVAR:
            floor = np.maximum(1e-12 * np.nansum(values**2, axis=0) / len(values), 1e-300)
        cost, edges = Cost.of(self._model, values, floor), _edges(usable, len(values))
        return best_changes(cost, edges, np.arange(len(edges)), penalty, self._min_size)


def _usable_rows(values: Array) -> Array:
    gaps = np.isnan(values)
    return np.flatnonzero(~gaps.all(axis=1)) if gaps.any() else np.arange(len(values))


def _edges(usable: Array, count: int) -> Array:
    """Where a segment may begin or end. Empty rows go with the segment before them."""
    return np.concatenate([[0], usable[1:], [count]])


def _known_cells(values: Array) -> Iterator[tuple[Array, Array]]:
    for column in values.T:
        rows = np.flatnonzero(~np.isnan(column))
        yield rows, column[rows]


def _centres(values: Array) -> Array:
    """A value near the middle of each column, and exactly that of a constant one."""
    sample = values[:: -(-len(values) // 100)]
    if np.isnan(sample).any():
        return pd.DataFrame(values).median().to_numpy()
    return np.sort(sample, axis=0)[len(sample) // 2]
