"""The row: whether a detector finds it abnormal, once the expected value is taken out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.base import clone

from tailwise.data.blocks import Array
from tailwise.data.layout import Layout, Table
from tailwise.detectors.base import Detector
from tailwise.detectors.hotelling import Hotelling
from tailwise.monitoring.checks.base import Batch, Fitted, Reference, State, Verdict, widen
from tailwise.stats.scale import medians


@dataclass(frozen=True)
class RowCheck:
    """A user's detector gets all columns in their own units, which its settings may speak of."""

    kind: ClassVar[str] = "outlier"
    weight: ClassVar[float] = 1.0

    detector: Detector
    columns: Array
    units: Array | None  # each column's usual value and spread; None to judge the noise as it is

    @classmethod
    def fit(cls, reference: Reference, detector: Detector | None, layout: Layout) -> Fitted:
        """By default Hotelling's T², on the columns that vary."""
        if detector is not None:
            rows = reference.rows
            units = np.array([medians(rows.values), medians(rows.residuals.scales)])
            check = cls(clone(detector), np.arange(reference.width), units)
        elif len(reference.varying):
            check, layout = (
                cls(Hotelling(), reference.varying, None),
                Layout(len(reference.varying)),
            )
        else:
            return []
        check.detector._fit_table(Table(check._adjusted(reference.rows), None, layout))
        return [(check, _surprises(check.detector.training_p_values_))]

    def start(self) -> State:
        """An empty state, since each row is judged on its own."""
        return {}

    def judge(self, batch: Batch, state: State) -> Verdict:
        """Each row on its own."""
        rows, detector = self._adjusted(batch), self.detector

        def blame(places: Array) -> Array:
            sides = batch.residuals.standard[places][:, self.columns]
            parts = np.copysign(detector._explain(rows[places]), sides)
            return widen(parts, self.columns, batch.values.shape[1])

        return Verdict(_surprises(detector._law.sf(detector._score_block(rows))), blame)

    def _adjusted(self, batch: Batch) -> Array:
        if self.units is None:
            return batch.noise(self.columns)
        return self.units[0] + self.units[1] * batch.residuals.standard


def _surprises(p_values: Array) -> Array:
    return -np.log(np.maximum(p_values, 1e-300))
