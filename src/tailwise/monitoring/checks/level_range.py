"""The level against the reference's range, for the columns whose level no other check holds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tailwise.data.blocks import Array
from tailwise.monitoring.checks.base import SURE, Batch, Fitted, Reference, State, Verdict, widen

_MARGIN = 0.5  # of the reference's range
_GROWTH = 1.25  # ranges: by so much a moving level's margin grows in each length of the reference
_LONGEST_DRIFT = 6  # lengths of the reference, after which it grows no more


@dataclass(frozen=True)
class RangeCheck:
    """A guard on moving levels, which are followed, and on constants, which have no spread."""

    kind: ClassVar[str] = "range"
    weight: ClassVar[float] = 1.0

    columns: Array
    centres: Array
    ranges: Array
    units: Array  # of the distance beyond the margin
    drifts: Array  # the margin's growth in each row
    longest: float  # in rows

    @classmethod
    def fit(cls, reference: Reference) -> Fitted:
        """No held-out row is taken to pass the guard."""
        residuals, gains = reference.rows.residuals, reference.expectation.level.gains
        guarded = np.ones(reference.width, bool)
        guarded[reference.varying] = gains[reference.varying] > 0
        if not guarded.any():
            return []
        levels = residuals.deviations[:, guarded]
        low, high = np.fmin.reduce(levels), np.fmax.reduce(levels)
        flags = np.isin(np.flatnonzero(guarded), reference.flags)
        values = reference.rows.values[:, guarded]
        zeros = np.fmax.reduce(levels - values)
        low, high = np.where(flags, zeros, low), np.where(flags, zeros + 1, high)
        ranges, length = high - low, max(run.stop - run.start for run in reference.runs)
        units = np.maximum(ranges, reference.expectation.spread.by_mode[0, guarded])
        drifts = _GROWTH * ranges / length * (gains[guarded] > 0)
        check = cls(
            np.flatnonzero(guarded),
            low + ranges / 2,
            ranges,
            units,
            drifts,
            _LONGEST_DRIFT * length,
        )
        return [(check, np.zeros(len(levels)))]

    def start(self) -> State:
        """The rows' worth of time since the reference."""
        return {"age": np.zeros(1)}

    def judge(self, batch: Batch, state: State) -> Verdict:
        """Each row by its column that is farthest beyond the margin."""
        ages = state["age"] + batch.elapsed.cumsum()
        state["age"][0] = ages[-1]
        offsets = batch.residuals.deviations.take(self.columns, axis=1) - self.centres
        margins = (
            np.minimum(ages, self.longest)[:, None] * self.drifts + (0.5 + _MARGIN) * self.ranges
        )
        beyond = (np.abs(offsets) - margins) / self.units
        worst = np.maximum(np.fmax.reduce(beyond, axis=1), 0)

        def blame(places: Array) -> Array:
            parts = np.copysign(np.maximum(beyond[places], 0), offsets[places])
            return widen(parts, self.columns, batch.values.shape[1])

        return Verdict((worst > 1e-3) * SURE + np.log1p(worst), blame)
