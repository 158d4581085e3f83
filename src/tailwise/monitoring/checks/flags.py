"""Flags that are seldom set: a row is as rare as the rarest flag that it sets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tailwise.data.blocks import Array
from tailwise.monitoring.checks.base import (
    Batch,
    Fitted,
    Reference,
    State,
    Verdict,
    calibrate,
    widen,
)
from tailwise.stats.folds import contiguous_folds
from tailwise.stats.laws import TabulatedLaw

_RARE = 0.05  # of the rows


def find_flags(values: Array) -> Array:
    """Whether each column holds only 0 and 1, and one of them seldom or never."""
    zeros, ones = (values == 0).sum(axis=0), (values == 1).sum(axis=0)
    known = (values == values).sum(axis=0)
    return (zeros + ones == known) & (np.minimum(zeros, ones) < _RARE * known)


@dataclass(frozen=True)
class FlagCheck:
    """In a Gaussian, each such flag would lie so far out as to hide the faults of the sensors."""

    kind: ClassVar[str] = "outlier"
    weight: ClassVar[float] = 0.5

    columns: Array
    unusual: Array  # 0 or 1
    rarities: Array
    law: TabulatedLaw

    @classmethod
    def fit(cls, reference: Reference) -> Fitted:
        """A flag that only one held-out block sets shows how often a new one is to be expected."""
        if not len(reference.flags):
            return []
        values = reference.rows.values[:, reference.flags]
        unusual = (np.nanmean(values, axis=0) < 0.5).astype(float)
        is_set, scores = values == unusual, np.empty(len(values))
        counts = is_set.sum(axis=0)
        for fold in contiguous_folds(len(values), 0, 10):
            rest = counts - is_set[fold.test].sum(axis=0)
            scores[fold.test] = (is_set[fold.test] / (rest + 1)).max(axis=1)
        law, surprises = calibrate(scores, lag=1)
        return [(cls(reference.flags, unusual, 1 / (counts + 1), law), surprises)]

    def start(self) -> State:
        """An empty state, since each row is judged on its own."""
        return {}

    def judge(self, batch: Batch, state: State) -> Verdict:
        """Each row on its own."""
        values = batch.values.take(self.columns, axis=1)
        parts = (values == self.unusual) * self.rarities + 0 * values

        def blame(places: Array) -> Array:
            return widen(
                parts[places] * (2 * self.unusual - 1), self.columns, batch.values.shape[1]
            )

        return Verdict(-self.law.log_sf(np.fmax.reduce(parts, axis=1)), blame)
