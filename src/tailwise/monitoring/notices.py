"""Events without alarms: what keeps a monitor from judging rows as it should.

Their columns are the sensors, followed by the given columns.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.gaps import all_finite
from tailwise.data.layout import Table
from tailwise.monitoring.checks.base import Batch, State
from tailwise.monitoring.checks.runs import run_lengths, start_runs
from tailwise.monitoring.events import Flags

_LEAST_MISSING = 5  # rows
_HABIT = 20  # gaps: so many show how long a pause usually is
_BY_CHANCE = 1e-6  # that scattered gaps make so long a run


@dataclass(frozen=True)
class Notices:
    """A column is missing once its gap is longer than scattered gaps would make it."""

    limits: Array
    longest_pause: float  # in rows' worth of time

    @classmethod
    def fit(cls, columns: Array, longest_pause: float) -> Notices:
        """From how often a gap begins in each column of the reference."""
        gaps = np.isnan(columns)
        begun = (gaps[1:] & ~gaps[:-1]).sum(axis=0)
        rates = np.clip(2 * begun / len(gaps), _BY_CHANCE, 0.9)
        usual = np.where(begun >= _HABIT, gaps.sum(axis=0) / np.maximum(begun, 1), 1)
        return cls(
            np.maximum(np.ceil(usual * np.log(_BY_CHANCE) / np.log(rates)), _LEAST_MISSING),
            longest_pause,
        )

    def start(self) -> State:
        """No gap so far."""
        return start_runs(len(self.limits))

    def find(self, rows: Table, batch: Batch, sides: Array, state: State) -> dict[str, Flags]:
        """The flagged rows under each kind of notice that has any."""
        found, cells = {}, np.hstack([batch.values, sides]) if sides.size else batch.values
        if all_finite(cells):
            state["gaps"][:] = 0
        else:
            lengths = -run_lengths(cells, state)
            # Each further column that goes begins a new event, and is named first.
            fresh, blame = lengths == self.limits, (lengths >= self.limits) / np.maximum(lengths, 1)
            ages = np.where(fresh, lengths - 1, 0).max(axis=1)
            found["missing"] = _flags(rows, batch, blame, ages=ages, breaks=fresh.any(axis=1))
        if sides.size and (outside := np.nan_to_num(sides)).any():
            found["given"] = _flags(rows, batch, np.hstack([np.zeros(batch.values.shape), outside]))
        if batch.rounded is not None:
            found["rounding"] = _flags(
                rows, batch, np.hstack([batch.rounded, np.zeros(sides.shape)])
            )
        if len(places := (batch.elapsed > self.longest_pause).nonzero()[0]):
            found["gap"] = Flags(places, *np.zeros((3, len(places), 1)))
        return {kind: flags for kind, flags in found.items() if len(flags.places)}


def _flags(rows: Table, batch: Batch, blame: Array, **details: Array) -> Flags:
    """Of the rows that blame some column."""
    at = np.flatnonzero(blame.any(axis=1))
    values = np.column_stack([batch.values[at], *(given[at] for given in rows.given.values())])
    expected = np.column_stack(
        [batch.residuals.expected[at], np.full((len(at), len(rows.given)), np.nan)]
    )
    return Flags(
        at, blame[at], values, expected, **{name: each[at] for name, each in details.items()}
    )
