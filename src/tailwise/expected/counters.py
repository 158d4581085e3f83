"""Counters and running totals, which are watched by their steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array
from tailwise.stats.scale import medians

_LEAST_STEPS, _STEPS_A_RESET = 10, 100
_REGULAR = 0.3  # of the usual step: steps that differ by less, and by rounding alone, are one
_STRAIGHT = 1.5  # of the steps' range: readings so near a straight line are that line, rounded
_DOUBLE, _SINGLE = 1e-11, 2.5e-7  # of a reading: the rounding error of a step, at each precision


@dataclass(frozen=True)
class Counters:
    """The columns that only ever go one way, but for a rare reset."""

    columns: Array
    signs: Array
    n_resets: Array  # in the reference; if there is any, a later one is no fault
    usual: Array  # step
    slacks: Array  # a step so near the usual one differs by the rounding of an hour meter
    precisions: Array

    @classmethod
    def find(cls, values: Array, elapsed: Array, runs: list[slice]) -> Counters | None:
        """The counters among runs of consecutive rows; None if there is none."""
        steps = np.concatenate([np.diff(values[r], axis=0)[elapsed[r][1:] == 1] for r in runs])
        ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        moves, resets = np.maximum(ups, downs), np.minimum(ups, downs)
        columns = np.flatnonzero((moves >= _LEAST_STEPS) & (resets * _STEPS_A_RESET <= moves))
        if len(columns) == 0:
            return None
        signs, readings = np.sign(ups - downs)[columns], values[:, columns]
        steps = np.where(steps[:, columns] * signs >= 0, steps[:, columns], np.nan)
        is_single = ((readings.astype(np.float32) == readings) | np.isnan(readings)).all(axis=0)
        precisions = np.where(is_single & (readings % 1 > 0).any(axis=0), _SINGLE, _DOUBLE)
        usual, spans = medians(steps), np.fmax.reduce(steps) - np.fmin.reduce(steps)
        # Rounding leaves a few sizes of step, and readings that never stray far.
        n_sizes = np.array([len(np.unique(s.round(2))) for s in (steps / (spans + 1e-300)).T])
        regular = (spans < _REGULAR * np.abs(usual)) & (n_sizes <= 4)
        means = np.nanmean(steps, axis=0)
        straight = np.ptp(np.nancumsum(steps - means, axis=0), axis=0) < _STRAIGHT * spans
        usual, regular = np.where(straight, means, usual), regular | straight
        return cls(columns, signs, resets[columns], usual, 1.5 * spans * regular, precisions)

    def start(self) -> Array:
        """The last readings of a new stream, which are unknown."""
        return np.full(len(self.columns), np.nan)

    def steps(self, values: Array, elapsed: Array, last: Array) -> tuple[Array, Array]:
        """The rows with each counter's step in its place, and the readings that they step from.

        `last` is brought up to date. A step across a gap, in the column or in time, is unknown.
        """
        readings = np.concatenate([last[None], values[:, self.columns]])
        last[:] = readings[-1]
        steps = np.diff(readings, axis=0)
        slacks = self.slacks + self.precisions * np.abs(readings[1:])
        steps = np.where(np.abs(steps - self.usual) <= slacks, self.usual, steps)
        steps[(elapsed > 1)[:, None] | ((self.n_resets > 0) & (steps * self.signs < 0))] = np.nan
        values = values.copy()
        values[:, self.columns] = steps
        return values, readings[:-1]
