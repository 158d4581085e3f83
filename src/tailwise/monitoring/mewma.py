"""A chart for small, lasting faults: the distance of a moving average from its usual place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tailwise.data.blocks import Array, map_blocks
from tailwise.detectors.hotelling import Hotelling
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.laws import Law

_KEPT = 0.75  # the share of the average that stays at each row
_WANDER_ALLOWED = 10  # a level that wandered in the reference will wander farther after it


@dataclass(frozen=True)
class LastingChart:
    """Averages are kept as offsets from the rows' mean."""

    rows: Ellipsoid
    farthest: float  # a row beyond this is drawn in, lest one spike ring on in the average
    averages: Ellipsoid
    law: Law

    @classmethod
    def fit(cls, rows: Array, wander: Array) -> tuple[Self, Array]:
        """The chart, and the held-out p-value of each row's average."""
        single = Hotelling(calibration="held_out").fit(rows)
        ellipsoid, farthest = single._ellipsoid, 4 * float(np.nanquantile(single._held_out, 0.99))
        offsets = _offsets(rows, ellipsoid, farthest)
        averaged = Hotelling(calibration="held_out").fit(smoothed(offsets, 0 * offsets[0]))
        averages, allowance = averaged._ellipsoid, _WANDER_ALLOWED * wander
        if allowance.any() and averages.is_complete:
            covariance = averages.covariance() + np.diag(allowance)
            averages = Ellipsoid.from_covariance(averages.mean, covariance)
        return cls(ellipsoid, farthest, averages, averaged._law), averaged.training_p_values_

    def advance(self, rows: Array, average: Array) -> tuple[Array, Array]:
        """The average after each row, and its p-value."""
        averages = smoothed(_offsets(rows, self.rows, self.farthest), average)
        return averages, self.law.sf(map_blocks(self.averages.distances, averages))


def smoothed(values: Array, before: Array) -> Array:
    """The exponentially weighted average down the rows, by doubling the span that it covers."""
    averages = (1 - _KEPT) * values
    averages[0] += _KEPT * before
    span = 1
    while span < len(values) and _KEPT**span > 1e-15:
        averages[span:] += _KEPT**span * averages[:-span]
        span *= 2
    return averages


def _offsets(rows: Array, ellipsoid: Ellipsoid, farthest: float) -> Array:
    def tame(block: Array) -> Array:
        filled = ellipsoid.fill(block)[0]
        excess = np.maximum(ellipsoid.distances(filled) / max(farthest, 1.0), 1)
        return (filled - ellipsoid.mean) / np.sqrt(excess)[:, None]

    return map_blocks(tame, rows, shape=rows.shape[1:])
