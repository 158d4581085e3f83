"""What every detector shares: input, gaps, calibration, p-values and scikit-learn's signs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tailwise.data.blocks import Array, Rows, is_lazy, map_blocks
from tailwise.data.checks import check_between, check_choice, require_rows
from tailwise.data.fitted import FittedColumns
from tailwise.data.gaps import (
    all_finite,
    check_magnitudes,
    complete_rows,
    count_missing,
    map_finite,
)
from tailwise.data.layout import Table, flatten
from tailwise.data.limits import gather, require_memory
from tailwise.data.progress import progress
from tailwise.stats.calibration import empirical_law, fits_law
from tailwise.stats.cleaning import ALL, BadCells, set_aside
from tailwise.stats.dependence import cluster_size, decorrelation_lag
from tailwise.stats.folds import contiguous_folds
from tailwise.stats.imputation import imputed
from tailwise.stats.laws import Law

MIN_ROWS = 5
_FEW_GAPS = 0.05  # of rows: leaving out so few costs nothing, and keeps exact laws exact
_ROWS_TO_IMPUTE = 3  # known cells a column, for each column: fewer do not settle a covariance
_MOST_IMPUTED_BYTES = 2**28  # a larger Dask reference stays out of memory


class Detector(FittedColumns, OutlierMixin, BaseEstimator):
    """A model of normal rows, with p-values that hold.

    A model supplies `_fit`, `_score` and `_explain`. The other hooks have defaults.

    Attributes
    ----------
    set_aside_ : list of BadCells
        The fill values, outages and wild cells of the reference, which the fit took as gaps.
    decorrelation_lag_ : int
        How many rows apart the reference's rows are independent; 0 if all are.
    """

    _saved = """
        n_samples_ n_skipped_ set_aside_ decorrelation_lag_ calibration_ _law _training_law
        _held_out _order _aside_scores
    """
    alpha: float
    calibration: str
    set_aside_: list[BadCells]
    _order: Array | None  # where each row of `_held_out` stood in the caller's data
    _aside_scores: Array | None  # beside `_held_out`: the rows with bad cells, or else NaN
    _accepts_sparse = False
    _learns_from_gaps = False  # where many rows have gaps, the fit gets them filled in
    _fits_in_blocks = False  # otherwise a Dask reference is brought into memory
    _n_folds: ClassVar[int] = 20
    _tail_shape: ClassVar[float] = 0.1  # the Pareto shape that this model's scores usually have

    def _fit(self, rows: Rows) -> None:
        """Learn from complete rows."""
        raise NotImplementedError

    def _score(self, block: Rows) -> Array:
        """Score complete rows, each on its own."""
        raise NotImplementedError

    def _explain(self, block: Rows) -> Array:
        """Each column's part in each row's score. Rows may have gaps."""
        raise NotImplementedError

    def _expect(self, block: Rows) -> Array:
        """Each cell's expected value, given the others of its row; NaN if the model has none."""
        return np.full(block.shape, np.nan)

    def _predictors(self, column: int) -> list[Any]:
        """The names of the columns that most decide what is expected of a judged one."""
        return []

    def _score_gappy(self, block: Rows) -> Array:
        """Score rows that have gaps, on the scale of complete rows; NaN where that cannot be."""
        return np.full(block.shape[0], np.nan)

    def _usable(self, block: Rows) -> Array:
        """Which rows the fit can use."""
        return complete_rows(block)

    def _bad_kinds(self) -> Sequence[str]:
        """The kinds of bad cell to set aside."""
        return ALL

    def _exact_law(self, left_out: int = 0) -> Law | None:
        """The model's own law for a new row's score, had the fit lacked `left_out` rows."""
        return None

    def _held_out_scores(self, rows: Rows) -> Array:
        """Each reference row's score under a fit that saw neither it nor its neighbours in time."""
        count, scores = rows.shape[0], []
        folds = list(contiguous_folds(count, self.decorrelation_lag_, self._n_folds))
        with progress("Calibrating", len(folds)) as advance:
            for fold in folds:
                model = copy.copy(self)
                model._fit(rows[fold.training_rows(count)])
                scores.append(model._score_rows(rows[fold.test]))
                advance()
        return np.concatenate(scores)

    def fit(self, X: Any, y: Any = None, *, dim: str | None = None) -> Self:
        """Learn what normal looks like.

        Fill values, outages and wild cells are taken as gaps, and listed in `set_aside_`.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
            The reference: normal rows. Dated rows are sorted; others are taken in their order.
        y : ignored
        dim : str, optional
            The dimension of a DataArray that runs over the samples, if it is not time.

        Returns
        -------
        self
        """
        return self._fit_raw(self._flatten(X, dim).in_time_order())

    def fit_predict(self, X: Any, y: Any = None, *, dim: str | None = None) -> Array:
        """Fit, and judge each row of the reference as if it had been left out.

        `predict` on the same rows would flag too few, since the model has seen each of them.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
            The reference.
        y : ignored
        dim : str, optional
            The dimension of a DataArray that runs over the samples, if it is not time.

        Returns
        -------
        ndarray
            1 for a normal row; -1 for an alarm, or for a row that could not be judged.
        """
        p_values = self.fit(X, dim=dim).training_p_values_
        if (skipped := np.isnan(p_values)).any():
            p_values[skipped] = self.p_values_of(self._score_table(self._match(X).take(skipped)))
        return np.where(p_values >= self.alpha, 1, -1)

    def _flatten(self, X: Any, dim: str | None = None) -> Table:
        return flatten(X, dim=dim, sparse=self._accepts_sparse)

    def _fit_raw(self, table: Table) -> Self:
        """Fit to a table in time order that may hold bad cells, and judge the rows that do."""
        if not self._fits_in_blocks:
            table = table.with_values(gather(table.values, f"{type(self).__name__}'s reference"))
        cleaned, findings = set_aside(table, kinds=self._bad_kinds())
        self._fit_table(cleaned)
        self.set_aside_, self._order = findings, table.order
        if findings:
            self._aside_scores = self._score_set_aside(table, cleaned)
        return self

    def _score_set_aside(self, table: Table, cleaned: Table) -> Array:
        """The scores, as new rows, of those that cleaning changed; NaN for the others."""
        changed = np.isnan(table.values) != np.isnan(cleaned.values)
        aside, scores = np.asarray(changed.any(axis=1)), np.full(table.values.shape[0], np.nan)
        scores[aside] = self._score_reference(self._in_use(table.take(aside)))
        return scores

    def _in_use(self, table: Table) -> Table:
        """Rows of the reference, in memory and without the columns that the fit left out."""
        values, mask = gather(table.values, "Some rows"), self._layout.mask
        return table.with_values(values if mask is None else values[:, mask])

    def _score_reference(self, table: Table) -> Array:
        """Score rows that have been read, and not yet matched."""
        return self._score_table(table)

    def _fit_bulk(self, table: Table) -> Array:
        """Fit to rows that hold outliers, and say which of them the fit was given."""
        from tailwise.detectors.hotelling import Hotelling

        bulk = np.ones(table.values.shape[0], bool)
        if not issparse(table.values):
            bulk = Hotelling(robust=True)._fit_table(table)._in_bulk()
        self._fit_table(table.take(bulk))
        return bulk

    def _begin_fit(self) -> None:
        check_between("alpha", self.alpha, 0, 1)
        check_choice("calibration", self.calibration, ("auto", "exact", "held_out"))
        self.set_aside_, self._order, self._aside_scores = [], None, None

    def _fit_table(self, table: Table) -> Self:
        """Fit to the rows as they are."""
        self._begin_fit()
        rows, usable = self._take_reference(self._without_empty_columns(table))
        self.decorrelation_lag_ = decorrelation_lag(rows)
        self._fit(rows)
        self._held_out = np.full(len(usable), np.nan)
        self._held_out[usable] = self._held_out_scores(rows)
        self._calibrate()
        return self

    def _without_empty_columns(self, table: Table) -> Table:
        count = table.values.shape[0]
        require_rows(count, MIN_ROWS, type(self).__name__)
        if complete_rows(gather(table.values[:1], "A row")).all():
            return table
        filled = count_missing(table) < count
        return table.keep_columns(filled) if filled.any() else table

    def _take_reference(self, table: Table) -> tuple[Rows, Array]:
        """The rows to fit, and where they stand in the reference."""
        name, count = type(self).__name__, table.values.shape[0]
        if not self._fits_in_blocks:
            table = table.with_values(gather(table.values, f"{name}'s reference"))
        usable, advice, imputes = self._usable_rows(table), "", False
        if not usable.all() and (missing := count_missing(table)).any():
            worst = table.layout.describe(missing.argmax())
            advice = f"Most gaps ({missing.max()}) are in {worst}. Fill them or leave it out."
            if self._imputes(table.values, count - missing):
                table = table.with_values(np.asarray(table.values))
                partial = ~np.isnan(table.values).all(axis=1)
                imputes = np.count_nonzero(partial & ~usable) > _FEW_GAPS * count
                usable = partial if imputes else usable
        check_magnitudes(table)
        require_rows(n_usable := int(np.count_nonzero(usable)), MIN_ROWS, name, advice)
        self._layout = table.layout
        self.n_samples_, self.n_skipped_ = n_usable, count - n_usable
        rows = table.values[usable] if self.n_skipped_ else table.values
        return self._imputed(rows) if imputes else rows, usable

    def _imputes(self, rows: Rows, n_known: Array) -> bool:
        if not self._learns_from_gaps or issparse(rows):
            return False
        enough = n_known.min() >= MIN_ROWS and np.median(n_known) >= _ROWS_TO_IMPUTE * len(n_known)
        return bool(enough and not (is_lazy(rows) and rows.nbytes > _MOST_IMPUTED_BYTES))

    def _imputed(self, rows: Array) -> Array:
        return imputed(rows)

    def _usable_rows(self, table: Table) -> Array:
        return np.asarray(map_blocks(self._usable, table.values, dtype=bool))

    def _calibration_scores(self) -> Array:
        """The held-out scores that stand for normal rows."""
        missing = np.isnan(self._held_out)
        return self._held_out[~missing] if missing.any() else self._held_out

    def _calibrate(self) -> None:
        scores = self._calibration_scores()
        exact = None if self.calibration == "held_out" else self._exact_law()
        if exact is None and self.calibration == "exact":
            raise ValueError(
                f"{self!r} has no exact null distribution on this reference. "
                'Use calibration="auto".'
            )
        left_out = exact and self._exact_law(left_out=1)
        if exact and left_out and self._trusts(left_out, scores):
            self.calibration_, self._law, self._training_law = "exact", exact, left_out
        else:
            law = empirical_law(
                scores, cluster_size(scores, self.decorrelation_lag_), self._tail_shape
            )
            self.calibration_, self._law, self._training_law = "held_out", law, law

    def _trusts(self, law: Law, scores: Array) -> bool:
        return self.calibration == "exact" or (
            self.decorrelation_lag_ == 0 and fits_law(scores, law)
        )

    @property
    def threshold_(self) -> float:
        """The score above which a new row is an alarm, at the current `alpha`."""
        check_between("alpha", self.alpha, 0, 1)
        return float(self._law.isf(self.alpha))

    @property
    def offset_(self) -> float:
        """scikit-learn's name for minus `threshold_`."""
        return -self.threshold_

    @property
    def training_p_values_(self) -> Array:
        """Each reference row judged as if it had been left out; NaN for one that was skipped."""
        p_values, top = self._training_law.sf(self._held_out), np.nanargmax(self._held_out)
        others = self._calibration_scores()
        if self.calibration_ == "held_out" and others.max() == self._held_out[top]:
            # Its rank among all would never let the highest score be rarer than 1 in N.
            others = np.delete(others, others.argmax())
            law = empirical_law(
                others, cluster_size(others, self.decorrelation_lag_), self._tail_shape
            )
            p_values[top] = min(p_values[top], law.sf(self._held_out[top]))
        if self._aside_scores is not None:
            p_values = np.fmin(p_values, self._law.sf(self._aside_scores))
        return p_values if self._order is None else p_values[self._order.argsort()]

    def anomaly_score(self, X: Any) -> Array:
        """Score how abnormal each row is.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            One score a row, higher for stranger rows; NaN where a row cannot be judged.
        """
        return self._score_table(self._match(X))

    def p_values(self, X: Any) -> Array:
        """For each row, the chance that a normal row would score higher.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            One p-value a row; NaN where a row cannot be judged.
        """
        return self.p_values_of(self.anomaly_score(X))

    def p_values_of(self, scores: Any) -> Array:
        """The p-values of scores that are already at hand.

        Parameters
        ----------
        scores : array-like
            From `anomaly_score`.

        Returns
        -------
        ndarray
            One p-value a score.
        """
        return map_blocks(lambda block: self._law.sf(block[:, 0]), np.reshape(scores, (-1, 1)))

    def score_samples(self, X: Any) -> Array:
        """Minus `anomaly_score`, since scikit-learn scores normal rows higher.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            One value a row.
        """
        return -self.anomaly_score(X)

    def decision_function(self, X: Any) -> Array:
        """`threshold_` less each row's score.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            One value a row, negative for an alarm.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """Judge each row at `alpha`.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            1 for a normal row; -1 for an alarm, or for a row that could not be judged.
        """
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def explain(self, X: Any) -> pd.DataFrame:
        """Each column's part in each row's score.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        DataFrame
            Rows by columns.
        """
        check_is_fitted(self, "calibration_")
        columns, n_text = self._layout.columns(), len(self._categories)

        def parts(block: Rows) -> Array:
            numbers, text = np.hsplit(self._explain(block), [block.shape[1] - n_text])
            return np.hstack([self._layout.unmask(numbers), text])

        return self._tabulate(parts, X, [*columns, *self._categories] if n_text else columns)

    @property
    def _categories(self) -> tuple[Any, ...]:
        """The judged columns of text, which follow the numbers."""
        return ()

    def _read(self, X: Any) -> Table:
        """New rows in their own units."""
        check_is_fitted(self, "calibration_")
        return self._layout.match(X, type(self).__name__, sparse=self._accepts_sparse)

    def _match(self, X: Any) -> Table:
        """New rows as the hooks take them."""
        return self._read(X)

    def _expect_table(self, table: Table) -> Array:
        """The expected values of rows that `_read` gave."""
        return self._expect(table.values.astype(float, copy=False))

    def _map(self, function: Callable[[Rows], Array], X: Any) -> Array:
        """One float a row, lazily for Dask input."""
        return map_finite(function, self._match(X), block_rows=self._block_rows)

    @property
    def _scores_in_blocks(self) -> bool:
        """False if `_score` runs its own threads, and likes many rows at once."""
        return True

    @property
    def _block_rows(self) -> int | None:
        return None if self._scores_in_blocks else 1 + 2**23 // (self.n_features_in_ + 20)

    def _tabulate(self, function: Callable[[Rows], Array], X: Any, columns: Any) -> pd.DataFrame:
        """Several floats a row, as a frame."""
        table = self._match(X)
        size = 8 * table.values.shape[0] * len(columns)
        require_memory(size, "A frame of results", "Ask for fewer rows, such as the alarms.")
        results = map_finite(function, table, shape=(len(columns),), block_rows=self._block_rows)
        return pd.DataFrame(np.asarray(results), table.own_index, columns, copy=False)

    def _score_table(self, table: Table) -> Array:
        return map_finite(self._score_block, table, self._score, block_rows=self._block_rows)

    def _score_rows(self, rows: Rows) -> Array:
        return map_blocks(self._score_block, rows, block_rows=self._block_rows)

    def _score_block(self, block: Rows) -> Array:
        if all_finite(block):
            return self._score(block)
        complete, scores = complete_rows(block), np.empty(block.shape[0])
        if complete.any():
            scores[complete] = self._score(block[complete])
        scores[~complete] = self._score_gappy(block[~complete])
        return scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._accepts_sparse
        return tags
