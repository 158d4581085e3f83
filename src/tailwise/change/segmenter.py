"""Cutting a series into segments of steady level, slope, spread and relations."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tailwise.change import costs
from tailwise.change.costs.base import centred
from tailwise.change.segments import context
from tailwise.change.segments.choice import choose
from tailwise.change.segments.describe import describe
from tailwise.change.segments.evidence import KINDS, Change, Record
from tailwise.change.segments.fpop import best_level_changes
from tailwise.change.segments.lines import fit_lines, pieces
from tailwise.change.segments.search import best_changes
from tailwise.change.series import as_series
from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_choice, check_count, require_rows
from tailwise.data.fitted import FittedColumns
from tailwise.data.gaps import check_magnitudes
from tailwise.data.layout import Table, flatten
from tailwise.data.limits import require_memory
from tailwise.expected.cycles import read_cycles
from tailwise.stats.cleaning import BadCells

MODELS = {
    "auto": costs.TrendCost,
    "trend": costs.TrendCost,
    "mean": costs.MeanCost,
    "meanvar": costs.MeanVarCost,
    "covariance": costs.CovarianceCost,
    "counts": costs.CountsCost,
}
_MOST_CANDIDATES = 5


class Segmenter(FittedColumns, BaseEstimator):
    """Find the rows at which a series changes, or that it does not.

    By default the noise may be autocorrelated and need not be Gaussian. All columns share the
    change points. Gaps are allowed, and dated rows are put in time order first.

    Parameters
    ----------
    model : {"auto", "trend", "mean", "meanvar", "covariance", "counts"} or Cost, default "auto"
        What is steady within a segment: a straight line, the mean, the mean and variance, those
        and the relations between columns, or a rate. "auto" looks for changes of level, slope,
        spread and relation; with a `penalty` it means "trend". See `tailwise.change.costs`.
    alpha : float, default 0.05
        The chance of finding any change in a series that has none.
    penalty : float, optional
        Minimise exactly the model's cost plus this much for each change, and ignore `alpha`.
    min_size : int, default 5
        The fewest rows in a segment. Rows without any value do not count.
    n_changes : int, optional
        Give the strongest so many changes, whether or not they are significant.
    cycles : "auto", None, "day", "week", "year", a number of rows, or a list, default "auto"
        The cycles to remove, where they predict held-out rows better. With a `penalty`, "auto"
        removes none.

    Attributes
    ----------
    change_points_ : ndarray of int
        The position of the first row of each new segment, among the rows in time order.
    cycles_ : dict
        For each column that has any, the names of the cycles that were removed.
    counters_ : list
        The running totals, which "auto" judges and describes by their rates.
    set_aside_ : list of BadCells
        Fill values, such as -999, that were taken as gaps.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> series = np.random.default_rng(0).normal(size=200) + 6 * (np.arange(200) >= 120)
    >>> tw.Segmenter().fit_predict(series)
    array([120])
    """

    _saved = (
        "change_points_ cycles_ counters_ set_aside_ "
        "_values _index _order _cost _kinds _min_size _changes _candidates"
    )
    set_aside_: list[BadCells]
    _changes: list[Change] | None  # None if they were found by a penalty, without a test

    def __init__(
        self,
        model: str | costs.Cost = "auto",
        alpha: float = 0.05,
        penalty: float | None = None,
        min_size: int = 5,
        *,
        n_changes: int | None = None,
        cycles: Any = "auto",
    ) -> None:
        self.model = model
        self.alpha = alpha
        self.penalty = penalty
        self.min_size = min_size
        self.n_changes = n_changes
        self.cycles = cycles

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
        self._check_settings()
        table, self.set_aside_ = as_series(flatten(X, vector=True), "Segmenter")
        require_memory(20 * table.values.nbytes, "Segmenter", "Use fewer rows or columns.")
        self._values, self._index, self._layout = table.values.copy(), table.index, table.layout
        self._order, self._min_size = table.order, int(self.min_size)
        self._cost = MODELS[self.model]() if isinstance(self.model, str) else self.model
        self._kinds = KINDS if self.model == "auto" and self.penalty is None else self._cost.kinds
        usable = _usable_rows(self._values)
        require_rows(len(usable), max(self.min_size, 3), "Segmenter")
        check_magnitudes(table)
        self._cost._check(self._values)
        self._changes, self._candidates = [] if self.penalty is None else None, list[Change]()
        self._remove_context()
        if self.penalty is not None:
            self.change_points_ = self._exact_changes(usable, float(self.penalty))
        else:
            record, usable = self._record()
            rates = np.flatnonzero(self._layout.columns().isin(self.counters_))
            self._changes, candidates = choose(record, self.alpha, self.n_changes, rates)
            self._candidates = candidates[:_MOST_CANDIDATES]
            self.change_points_ = usable[[change.row for change in self._changes]]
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
            `kind` names the chief move, and `columns` lists those that took part. `p_value` is the
            chance of so strong a change anywhere in noise alone.
        """
        check_is_fitted(self)
        record, usable = self._record()
        changes = self._changes
        if changes is None:
            edges = [0, *np.searchsorted(usable, self.change_points_).tolist(), len(usable)]
            changes = [record.judge(*edges[i : i + 3]) for i in range(len(edges) - 2)]
        return self._tabulate(changes)

    @property
    def candidates_(self) -> pd.DataFrame:
        """The strongest changes that fell short, at most one a segment, as in `summary`."""
        return self._tabulate(self._candidates)

    @property
    def trend_(self) -> pd.Series:
        """Each column's least-squares slope over the whole record, a row."""
        slopes = fit_lines(self._values, self._times(), True)[1]
        return pd.Series(slopes, self._layout.columns(), name="slope")

    def fitted(self, X: Any = None) -> pd.DataFrame:
        """The piecewise fit, without the cycles.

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
        values = pieces(self._values, self._times(), self._cost.sloped, self.change_points_)
        fit = pd.DataFrame(values, self._index, self._layout.columns())
        return Table(values, self._index, self._layout, order=self._order).in_given_order(fit)

    def _check_settings(self) -> None:
        if not isinstance(self.model, costs.Cost):
            check_choice("model", self.model, MODELS)
        check_between("alpha", self.alpha, 0, 1)
        check_count("min_size", self.min_size)
        if self.penalty is not None and self.penalty != 0:
            check_between("penalty", self.penalty, 0)
        if self.n_changes is not None:
            check_count("n_changes", self.n_changes, 0)
            if self.penalty is not None:
                raise ValueError("A penalty decides the number of changes. Give it or n_changes.")

    def _remove_context(self) -> None:
        """Turn counters into rates, and take out the cycles."""
        self.counters_: list[Any] = []
        self.cycles_: dict[Any, list[str]] = {}
        clock, period = read_cycles(self.cycles, self._index)
        if self.penalty is not None and period == 0:
            return
        names = self._layout.columns().tolist()
        if self.model == "auto" and self.penalty is None:
            counters = context.counters_as_rates(self._values, self._times())
            self.counters_ = [names[column] for column in counters]
        removed = context.remove_cycles(self._values, self._index, clock, period)
        self.cycles_ = {names[column]: cycles for column, cycles in removed.items()}

    def _times(self) -> Array:
        """The exact costs count in rows, and the tests in real time."""
        by_rows = self._changes is None
        return context.read_times(pd.RangeIndex(len(self._index)) if by_rows else self._index)

    def _record(self) -> tuple[Record, Array]:
        """The rows that have a value, and their positions."""
        usable = _usable_rows(self._values)
        values, times = self._values[usable], self._times()[usable]
        return Record(values, times, self._cost, self._kinds, self._min_size), usable

    def _tabulate(self, changes: list[Change]) -> pd.DataFrame:
        (record, usable), names = self._record(), self._layout.columns().tolist()
        edges = np.r_[0, np.searchsorted(usable, self.change_points_), len(usable)]
        rows = [
            describe(record, edges[edges < row][-1], row, edges[edges > row][0], names, kind)
            for _, row, kind, _ in changes
        ]
        sizes = ["level", *["slope"] * self._cost.sloped, *["spread"] * ("spread" in self._kinds)]
        words = ["moved", "kind", "columns"]
        table = pd.DataFrame(rows, columns=["earliest", "latest", "column", *sizes, *words])
        positions = usable[[change.row for change in changes]]
        table.insert(0, "position", positions)
        table.insert(1, "time", self._index[positions])
        # Empty rows before the earliest could hide the change too.
        table["earliest"] = self._index[usable[table.earliest.to_numpy(int) - 1] + 1]
        table["latest"] = self._index[usable[table.latest.to_numpy(int)]]
        return table.assign(p_value=np.exp([min(change.log_p, 0.0) for change in changes]))

    def _exact_changes(self, usable: Array, penalty: float) -> Array:
        values, width = self._values, self._values.shape[1]
        if type(self._cost) is costs.MeanCost and width == 1:
            known = centred(values if len(usable) == len(values) else values[usable])
            return usable[best_level_changes(known[:, 0], penalty, self._min_size)]
        if "relation" in self._kinds and self._min_size <= width:
            raise ValueError(f"The covariance of {width} columns needs a min_size above {width}.")
        edges = np.r_[0, usable[1:], len(values)]  # empty rows go with the segment before them
        return best_changes(self._cost._prepare(values), edges, penalty, self._min_size)


def _usable_rows(values: Array) -> Array:
    gaps = np.isnan(values)
    return np.flatnonzero(~gaps.all(axis=1)) if gaps.any() else np.arange(len(values))
