"""Learning from one batch after another."""

from typing import Any, Self

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, map_blocks
from tailwise.data.gaps import complete_rows, count_missing
from tailwise.data.layout import Table, flatten
from tailwise.data.limits import gather
from tailwise.detectors.base import Detector
from tailwise.stats.cleaning import set_aside

_WARM_UP_ROWS = 2000
_SCORES_KEPT = 100_000
_FINDINGS_KEPT = 1000
_LATEST_ROWS = 1000  # enough to show a column's tail and its usual runs
_OUTLINE_ROWS = 64  # stand in for those after `fit`, whose model should not hold rows of the data


class StreamingDetector(Detector):
    """A detector with `partial_fit`. A model supplies `_update` as well."""

    _saved = "_first_rows _latest_rows"
    _first_rows: Array | None
    _latest_rows: Array

    def _update(self, rows: Array) -> None:
        """Take further complete rows into a fitted model."""
        raise NotImplementedError

    def _scores_kept(self) -> int:
        """How many of the latest scores set the limit."""
        return _SCORES_KEPT

    def _fit_table(self, table: Table) -> Self:
        super()._fit_table(table)
        # With so few rows a model has no summary to add to, other than the rows.
        scarce = self.n_samples_ <= 2 * self.n_features_in_
        self._first_rows = np.array(table.values) if scarce else None
        last = np.asarray(table.values[-_OUTLINE_ROWS:])
        self._latest_rows = np.sort(last, axis=0)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the reference, in bounded memory.

        The first 2,000 rows are kept and refitted, which equals `fit` on all of them.
        Each later batch is scored before it is learned, and so calibrates the limit.
        A column that is empty throughout those first rows stays out of the model.
        Bad cells are set aside as in `fit`, judged beside the latest rows before them.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
            Rows that come after those seen so far.
        y : ignored

        Returns
        -------
        self
        """
        fitted = hasattr(self, "calibration_")
        table = (self._match(X) if fitted else flatten(X)).in_time_order()
        table = table.with_values(gather(table.values, "A batch"))
        if not fitted:
            return self._refit(table)
        if self._first_rows is None:
            return self._add(table)
        order = self._order_with(table, len(self._first_rows))
        rows = np.concatenate([self._first_rows, self._layout.unmask(table.values)])
        return self._refit(Table(rows, None, self._layout.without_mask(), order=order))

    def _refit(self, table: Table) -> Self:
        self._fit_raw(table)
        self._latest_rows = table.values[-_LATEST_ROWS:].copy()
        if self.n_samples_ < _WARM_UP_ROWS:
            self._first_rows = table.values.copy()
        return self

    def _add(self, table: Table) -> Self:
        count_missing(table)  # refuses an infinite value
        raw, rows = table.values, self._without_bad_cells(table)
        waiting = np.flatnonzero(complete_rows(rows))
        self.n_skipped_ += len(rows) - len(waiting)
        scores, aside_scores = np.full((2, len(rows)), np.nan)
        aside = (np.isnan(raw) != np.isnan(rows)).any(axis=1)
        aside_scores[aside] = self._score_table(table.take(aside))
        while len(waiting):  # in steps, lest a small model score a huge batch
            step, waiting = np.split(waiting, [self.n_samples_ // 4])
            scores[step] = map_blocks(self._score, rows[step])
            self._update(rows[step])
            self.n_samples_ += len(step)
        count, kept = len(self._held_out), slice(-self._scores_kept(), None)
        if aside.any() or self._aside_scores is not None:
            before = np.full(count, np.nan) if self._aside_scores is None else self._aside_scores
            self._aside_scores = np.append(before, aside_scores)[kept]
        order = self._order_with(table, count)
        self._order = None if order is None else order[kept].argsort().argsort()
        self._held_out = np.append(self._held_out, scores)[kept]
        self._calibrate()
        return self

    def _without_bad_cells(self, batch: Table) -> Array:
        """A batch may be one row, or all outage, so it is judged beside the rows before it."""
        mask = self._layout.mask
        before = self._latest_rows if mask is None else self._latest_rows[:, mask]
        rows = np.concatenate([before, batch.values])
        labels = pd.Index([*[None] * len(before), *batch.index], object, tupleize_cols=False)
        cleaned, findings = set_aside(Table(rows, labels, self._layout), start=len(before))
        self.set_aside_ = [*self.set_aside_, *findings][-_FINDINGS_KEPT:]
        # Bad cells stay in, so that a far value which keeps coming is seen to be a new mode.
        self._latest_rows = self._layout.unmask(rows[-_LATEST_ROWS:].copy())
        return cleaned.values[len(before) :]

    def _order_with(self, batch: Table, count: int) -> Array | None:
        """The caller's order of the `count` rows so far, and then of the batch."""
        if self._order is None and batch.order is None:
            return None
        before = np.arange(count) if self._order is None else self._order
        added = np.arange(len(batch.values)) if batch.order is None else batch.order
        return np.append(before, count + added)
