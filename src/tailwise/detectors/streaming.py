"""Learning from one batch after another."""

from typing import Any, Self

import numpy as np

from tailwise.data.blocks import Array, map_blocks
from tailwise.data.gaps import complete_rows, count_missing
from tailwise.data.layout import Table, flatten
from tailwise.data.limits import gather
from tailwise.detectors.base import Detector

_WARM_UP_ROWS = 2000
_SCORES_KEPT = 100_000


class StreamingDetector(Detector):
    """A detector with `partial_fit`. A model supplies `_update` as well."""

    _first_rows: Array | None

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
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the reference, in bounded memory.

        The first 2,000 rows are kept and refitted, which equals `fit` on all of them.
        Each later batch is scored before it is learned, and so calibrates the limit.
        A column that is empty throughout those first rows stays out of the model.
        """
        if not hasattr(self, "calibration_"):
            table = flatten(X)
            return self._refit(table.with_values(gather(table.values, "A batch")))
        table = self._match(X)
        rows = gather(table.values, "A batch")
        if self._first_rows is not None:
            rows = np.concatenate([self._first_rows, self._layout.unmask(rows)])
            return self._refit(Table(rows, None, self._layout.without_mask()))
        count_missing(table.with_values(rows))  # refuses an infinite value
        waiting = np.flatnonzero(complete_rows(rows))
        self.n_skipped_ += len(rows) - len(waiting)
        scores = np.full(len(rows), np.nan)
        while len(waiting):  # in steps, lest a small model score a huge batch
            step, waiting = np.split(waiting, [self.n_samples_ // 4])
            scores[step] = map_blocks(self._score, rows[step])
            self._update(rows[step])
            self.n_samples_ += len(step)
        self._held_out = np.append(self._held_out, scores)[-self._scores_kept() :]
        self._calibrate()
        return self

    def _refit(self, table: Table) -> Self:
        self._fit_table(table)
        if self.n_samples_ < _WARM_UP_ROWS:
            self._first_rows = table.values.copy()
        return self
