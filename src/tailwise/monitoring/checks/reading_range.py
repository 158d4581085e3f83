"""The reading itself against the reference's range, where its expected value cannot hold it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tailwise.data.blocks import Array
from tailwise.monitoring.checks.base import SURE, Batch, Fitted, Reference, State, Verdict, widen

_MARGIN = 0.5  # of the reference's range


@dataclass(frozen=True)
class ReadingCheck:
    """A guard on sensors while a given column is missing, and on counters that wrap around."""

    kind: ClassVar[str] = "range"
    weight: ClassVar[float] = 1.0

    columns: Array
    always: Array  # true for the counters
    centres: Array
    ranges: Array

    @classmethod
    def fit(cls, reference: Reference) -> Fitted:
        """No held-out row is taken to pass the guard."""
        guarded, always = reference.driven.copy(), np.zeros(reference.width, bool)
        if counters := reference.expectation.counters:
            guarded[counters.columns] = always[counters.columns] = counters.n_resets > 1
        if not guarded.any():
            return []
        values = reference.rows.values[:, guarded]
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        check = cls(np.flatnonzero(guarded), always[guarded], (low + high) / 2, high - low)
        return [(check, np.zeros(len(values)))]

    def start(self) -> State:
        """An empty state, since each row is judged on its own."""
        return {}

    def judge(self, batch: Batch, state: State) -> Verdict:
        """Each row by its column that is farthest beyond the margin."""
        offsets = (batch.values.take(self.columns, axis=1) - self.centres) / self.ranges
        # Under a load far outside the reference, a sensor may rightly be far outside too.
        unexplained = np.isnan(batch.residuals.deviations.take(self.columns, axis=1))
        applies = self.always | (unexplained & ~batch.outside[:, None])
        beyond = np.fmax(np.abs(offsets) - 0.5 - _MARGIN, 0) * applies
        worst = beyond.max(axis=1)

        def blame(places: Array) -> Array:
            cells = np.ix_(places, self.columns)  # the middle of the range is all that is expected
            expected = batch.residuals.expected[cells]
            batch.residuals.expected[cells] = np.where(np.isnan(expected), self.centres, expected)
            parts = np.copysign(beyond[places], offsets[places])
            return widen(parts, self.columns, batch.values.shape[1])

        return Verdict(np.where(worst > 0, SURE + np.log1p(worst), np.nan), blame)
