"""A level that moves slowly: one filter follows it, but not into a fault."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel
from tailwise.expected.drift import smoothed
from tailwise.stats.scale import root_mean_squares

_GATE = 3.0  # standard deviations: a value, or a recent mean, farther off does not move the level
_RECENT_GAIN = 0.1
_FARTHEST = 1e50  # standard deviations: its square must not overflow
SETTLED = 0.02  # of the noise variance: less doubt than this is none


@dataclass(frozen=True)
class Level:
    """An exponentially weighted mean of each column, with the doubt of a Kalman filter.

    While a column is missing or off its level, the level stays and the doubt grows at `paces` a
    row. So a fault is an alarm until the usual drift could have gone as far. A steady column has a
    gain and a pace of zero. If a fault has become the level by the time that it ends, the level
    goes straight back.
    """

    gains: Array
    paces: Array
    swings: Array  # the standard deviation of the recent mean of the residuals
    variances: Array  # of the noise in a row that moves the level by its gain: calmer rows do more
    correlation_times: Array  # of the noise: so many rows teach as much as one independent row

    @classmethod
    def of(cls, gains: Array, noise: Array, scales: Array, times: Array) -> Level:
        """For the `noise` that these gains leave in the reference."""
        swings = np.full(len(gains), np.inf)
        for column in np.flatnonzero(gains):
            recent = smoothed(noise[:, [column]], max(_RECENT_GAIN, gains[column]))
            swings[column] = root_mean_squares(recent)[0]
        paces = gains * np.where(gains > 0, swings, 0)
        return cls(gains, paces, swings, 1 / np.mean(scales**-2.0, axis=0), times)

    def start(self, levels: Array, doubts: Array) -> Array:
        """The state of a new stream."""
        return np.array([levels, doubts, 0 * levels, np.nan * levels])

    def follow(
        self, values: Array, scales: Array, elapsed: Array, state: Array
    ) -> tuple[Array, Array]:
        """The level before each row, and the row's distance from it in standard deviations.

        `elapsed` is the rows' worth of time since the last row. `state` holds the levels, their
        doubts, the recent mean residuals and the levels before the last fault, and is brought up
        to date. While a level is in more doubt than the noise, a value that fits it gives NaN.
        """
        expected, standard = np.empty(values.shape), np.empty(values.shape)
        settings = self.gains, self.paces, self.swings, self.variances, self.correlation_times
        _follow(values, scales, elapsed, *settings, state, expected, standard)
        return expected, standard


@kernel
def _follow(
    values: Array,
    scales: Array,
    elapsed: Array,
    gains: Array,
    paces: Array,
    swings: Array,
    variances: Array,
    times: Array,
    state: Array,
    expected: Array,
    standard: Array,
) -> None:
    levels, doubts, recent, former = state[0], state[1], state[2], state[3]
    for row in range(len(values)):
        for column in range(len(levels)):
            doubt = doubts[column] + paces[column] * (elapsed[row] - 1)
            error, noise = values[row, column] - levels[column], scales[row, column] ** 2
            deviation = np.sqrt(noise + doubt**2)
            distance = error / deviation
            distance = np.sign(distance) * _FARTHEST if abs(distance) > _FARTHEST else distance
            expected[row, column], standard[row, column] = levels[column], distance
            if gains[column] == doubt == 0:
                continue
            if error == error:
                step = min(max(distance, -_GATE), _GATE) * deviation - recent[column]
                recent[column] += max(_RECENT_GAIN, gains[column]) * step
            steady = abs(recent[column]) <= _GATE * np.sqrt(swings[column] ** 2 + doubt**2)
            if abs(distance) < _GATE and steady:
                share = doubt**2 / (doubt**2 + times[column] * noise)
                gain = min(gains[column] * variances[column] / noise, 1.0)
                levels[column] += (share + (1 - share) * gain) * error
                recent[column] *= 1 - share
                if doubt**2 > noise:
                    standard[row, column] = np.nan
                doubt *= np.sqrt(1 - share) * (1 - gain)
                doubts[column] = doubt if doubt**2 > SETTLED * noise else 0.0
            elif 2 * abs(levels[column] + recent[column] - former[column]) < abs(
                recent[column]
            ) or (
                abs(values[row, column] - former[column])
                < scales[row, column]
                < abs(error) / (2 * _GATE)
            ):
                levels[column], doubts[column], recent[column] = former[column], 0.0, 0.0
            else:
                doubts[column] = doubt + paces[column]
                if doubt < swings[column] <= doubts[column]:  # held so long, this is no blip
                    former[column] = levels[column]
