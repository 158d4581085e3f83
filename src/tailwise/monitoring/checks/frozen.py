"""A frozen sensor: one value for far longer than the reference ever repeats one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tailwise.data.blocks import Array
from tailwise.monitoring.checks.base import SURE, Batch, Fitted, Reference, State, Verdict
from tailwise.monitoring.checks.runs import run_lengths, start_runs

_LEAST_RUN = 6
_TIMES_LONGEST = 3  # with a geometric tail, as rare as the longest run's chance cubed
_LEAST_RUNS = 20  # fewer say little of how long one may last
_BUSY = 0.2  # of the rows: a sensor that changes so often is no switch, however few its values


@dataclass(frozen=True)
class FrozenCheck:
    """Limits are run lengths. A sensor that rests at its commonest value, as when off, may stay."""

    kind: ClassVar[str] = "frozen"
    weight: ClassVar[float] = 1.0

    limits: Array
    rests: Array
    rest_limits: Array
    row_limit: float  # for all columns at once, as when a logger hangs

    @classmethod
    def fit(cls, reference: Reference) -> Fitted:
        """On/off sensors and set points, which change seldom or among few values, have no limit."""
        values = reference.rows.values
        lengths = reference.stream(
            lambda b, s: run_lengths(b.values, s), lambda: start_runs(reference.width)
        )
        rests, n_values = np.array([_commonest(column) for column in values[:20_000].T]).T
        resting, n_runs = values == rests, (lengths == 1).sum(axis=0)
        judged = ((n_values > 3) | (n_runs > _BUSY * len(values))) & (n_runs >= _LEAST_RUNS)
        limits = np.where(judged, _limit((lengths * ~resting).max(axis=0)), np.inf)
        longest_rests = (lengths * resting).max(axis=0)
        rest_limits = np.where(
            longest_rests < limits, np.maximum(limits, _limit(longest_rests)), np.inf
        )
        whole = np.abs(lengths).min(axis=1)
        row_limit = _limit(whole[(lengths > 0).any(axis=1)].max()) if judged.any() else np.inf
        return [(cls(limits, rests, rest_limits, float(row_limit)), np.zeros(len(values)))]

    def start(self) -> State:
        """No run so far."""
        return start_runs(len(self.limits))

    def judge(self, batch: Batch, state: State) -> Verdict:
        """Each row by its longest run, over that run's limit."""
        lengths = run_lengths(batch.values, state)
        if batch.rounded is not None:  # these repeat more often, but hardly all at once
            lengths[batch.rounded & (np.abs(lengths).min(axis=1) < _LEAST_RUN)[:, None]] = 1
        if lengths.max() < _LEAST_RUN:
            return Verdict(np.full(len(lengths), np.nan), lambda places: 0.0 * lengths[places])
        shares = lengths / np.where(batch.values == self.rests, self.rest_limits, self.limits)
        whole = np.abs(lengths).min(axis=1) * (lengths.max(axis=1) > 0) / self.row_limit
        worst = np.maximum(shares.max(axis=1), whole)

        def blame(places: Array) -> Array:
            parts = shares[places] * (
                shares[places] >= np.minimum(shares[places].max(axis=1), 1)[:, None]
            )
            return np.copysign(parts, np.nan_to_num(batch.residuals.standard[places]))

        return Verdict(np.where(worst >= 1, SURE + np.log(np.maximum(worst, 1)), np.nan), blame)


def _commonest(column: Array) -> tuple[float, int]:
    """The value, and the number of distinct ones."""
    values, counts = np.unique(column[column == column], return_counts=True)
    return (values[counts.argmax()] if len(values) else np.nan), len(values)


def _limit(longest: Array) -> Array:
    return np.maximum(_TIMES_LONGEST * longest, _LEAST_RUN)
