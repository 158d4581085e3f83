"""A lasting shift: the distance of an exponentially weighted average of the rows (MEWMA)."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.layout import Layout, Table
from tailwise.data.threads import kernel
from tailwise.detectors.hotelling import Hotelling
from tailwise.monitoring.checks.base import Batch, Fitted, Reference, State, Verdict, widen
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.laws import TabulatedLaw

_GAIN = 0.25  # each row's weight in the average
_FARTHEST = 4  # times the distance that 1 row in 100 passes


@dataclass(frozen=True)
class MewmaCheck:
    """Averages are kept as offsets from the mean of the rows."""

    kind: ClassVar[str] = "shift"
    weight: ClassVar[float] = 1.0

    columns: Array
    rows: Ellipsoid
    farthest: float  # a row beyond this is drawn in, lest one spike ring on in the average
    averages: Ellipsoid
    law: TabulatedLaw

    @classmethod
    def fit(cls, reference: Reference) -> Fitted:
        """The law comes from held-out blocks of the reference's averages."""
        if not (width := len(reference.varying)):
            return []
        rows = reference.cloud
        distances = rows.distances(rows.fill(reference.noise)[0])
        farthest = max(_FARTHEST * float(np.nanquantile(distances, 0.99)), 1.0)
        advance = functools.partial(_advance, reference.varying, rows, farthest)
        averages = reference.stream(advance, lambda: {"average": np.zeros(width)})
        fit = Hotelling(calibration="held_out")._fit_table(Table(averages, None, Layout(width)))
        assert isinstance(fit._law, TabulatedLaw)
        check = cls(reference.varying, rows, farthest, fit._ellipsoid, fit._law)
        return [(check, -np.log(np.maximum(fit.training_p_values_, 1e-300)))]

    def start(self) -> State:
        """An average of zero."""
        return {"average": np.zeros(len(self.columns))}

    def judge(self, batch: Batch, state: State) -> Verdict:
        """Each row by the average that it brings about."""
        averages = _advance(self.columns, self.rows, self.farthest, batch, state)

        def blame(places: Array) -> Array:
            parts = np.copysign(self.averages.contributions(averages[places]), averages[places])
            return widen(parts, self.columns, batch.values.shape[1])

        return Verdict(-self.law.log_sf(self.averages.distances(averages)), blame)


def _advance(columns: Array, rows: Ellipsoid, farthest: float, batch: Batch, state: State) -> Array:
    """The average after each row; NaN for an empty row, for which the others may not speak."""
    filled = rows.fill(noise := batch.noise(columns))[0]
    averages = filled - rows.mean
    _smooth(averages, rows.distances(filled), farthest, state["average"])
    if filled is not noise:
        averages[np.isnan(noise).all(axis=1)] = np.nan
    return averages


@kernel
def _smooth(offsets: Array, distances: Array, farthest: float, average: Array) -> None:
    """Put the average after each row in the row's place."""
    for row in range(len(offsets)):
        pull = 1 / np.sqrt(max(distances[row] / farthest, 1.0))
        for column in range(len(average)):
            average[column] += _GAIN * (pull * offsets[row, column] - average[column])
            offsets[row, column] = average[column]
