"""Events without alarms: what keeps a monitor from judging rows as it should."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.gaps import all_finite
from tailwise.monitoring.checks.base import Batch, Reference, State
from tailwise.monitoring.checks.runs import run_lengths, start_runs
from tailwise.monitoring.events import Flags

_LEAST_MISSING = 5  # rows


def notice(blame: Array, values: Array, expected: Array, **details: Array) -> Flags | None:
    """Flag the rows that blame some column; None if none does."""
    if not len(places := np.flatnonzero(blame.any(axis=1))):
        return None
    details = {name: detail[places] for name, detail in details.items()}
    return Flags(places, blame[places].astype(float), values[places], expected[places], **details)


def gap_notice(batch: Batch) -> Flags | None:
    """Flag the first row after each gap in time."""
    if not len(places := (batch.elapsed > 1).nonzero()[0]):
        return None
    nothing = np.zeros((len(places), batch.values.shape[1]))
    return Flags(places, nothing, nothing, nothing)


@dataclass(frozen=True)
class MissingWatch:
    """A sensor is missing once its gap is longer than chance would make it."""

    limits: Array

    @classmethod
    def fit(cls, reference: Reference) -> MissingWatch:
        """From how often each column's gaps begin, and so how long they would be if scattered."""
        gaps = np.isnan(reference.rows.values)
        rates = ((gaps[1:] & ~gaps[:-1]).sum(axis=0) + 1e-9) / len(gaps)
        return cls(
            np.maximum(np.ceil(np.log(1e-6) / np.log(np.minimum(2 * rates, 0.9))), _LEAST_MISSING)
        )

    def start(self) -> State:
        """No gap so far."""
        return start_runs(len(self.limits))

    def watch(self, batch: Batch, state: State) -> Flags | None:
        """Flag the rows that lack a sensor. Each further sensor begins a new event."""
        if all_finite(batch.values):
            state["lengths"][:] = 0
            return None
        lengths = -run_lengths(batch.values, state)
        fresh = lengths == self.limits
        # The sensors that went last are named first.
        blame = (lengths >= self.limits) / np.maximum(lengths, 1)
        blame /= np.maximum(blame.max(axis=1, keepdims=True), 1e-300)
        ages = np.where(fresh, lengths - 1, 0).max(axis=1)
        return notice(
            blame, batch.values, batch.residuals.expected, ages=ages, breaks=fresh.any(axis=1)
        )
