"""A level that moves slowly: one filter follows it, but not into a fault."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel

_GATE = 3.0  # standard deviations: a value farther from the level does not move it
SETTLED = 0.02  # of the noise variance: less doubt than this is none


@dataclass(frozen=True)
class Level:
    """An exponentially weighted mean of each column, with the doubt of a Kalman filter.

    While a column is missing or far off, its level stays and the doubt grows at `paces` a row.
    So a fault is an alarm until the usual drift could have gone as far. A steady column has a gain
    and a pace of zero.
    """

    gains: Array
    paces: Array
    variances: Array  # of the noise in a row that moves the level by its gain: calmer rows do more
    correlation_times: Array  # of the noise: so many rows teach as much as one independent row

    def follow(
        self, values: Array, scales: Array, elapsed: Array, levels: Array, doubts: Array
    ) -> tuple[Array, Array]:
        """The level before each row, and the row's distance from it in standard deviations.

        `elapsed` is the rows' worth of time since the last row. `levels` and `doubts` are brought
        up to date. While a level is in more doubt than the noise, a value that fits it gives NaN.
        """
        expected, standard = np.empty(values.shape), np.empty(values.shape)
        settings = self.gains, self.paces, self.variances, self.correlation_times
        _follow(values, scales, elapsed, *settings, levels, doubts, expected, standard)
        return expected, standard


@kernel
def _follow(
    values: Array,
    scales: Array,
    elapsed: Array,
    gains: Array,
    paces: Array,
    variances: Array,
    times: Array,
    levels: Array,
    doubts: Array,
    expected: Array,
    standard: Array,
) -> None:
    for row in range(len(values)):
        for column in range(len(levels)):
            doubt = doubts[column] + paces[column] * (elapsed[row] - 1)
            error, noise = values[row, column] - levels[column], scales[row, column] ** 2
            expected[row, column] = levels[column]
            standard[row, column] = distance = error / np.sqrt(noise + doubt**2)
            if abs(distance) < _GATE:
                share = doubt**2 / (doubt**2 + times[column] * noise)
                gain = min(gains[column] * variances[column] / noise, 1.0)
                levels[column] += (share + (1 - share) * gain) * error
                if doubt**2 > noise:
                    standard[row, column] = np.nan
                doubt *= np.sqrt(1 - share) * (1 - gain)
                doubts[column] = doubt if doubt**2 > SETTLED * noise else 0.0
            else:
                doubts[column] = doubt + paces[column]
