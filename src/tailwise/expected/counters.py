"""Counters and running totals, which are watched by their steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array

_LEAST_STEPS = 10
_DIGITS = 11  # of the largest reading: beyond them a step holds only rounding error


@dataclass(frozen=True)
class Counters:
    """The columns that only ever go one way, but for one reset."""

    columns: Array
    signs: Array
    resets: Array  # whether the reference shows a reset, so that one is no fault
    grains: Array

    @classmethod
    def find(cls, values: Array, runs: list[slice]) -> Counters | None:
        """The counters among consecutive rows; None if there is none."""
        steps = np.concatenate([np.diff(values[run], axis=0) for run in runs])
        ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        moves, resets = np.maximum(ups, downs), np.minimum(ups, downs)
        columns = np.flatnonzero((moves >= _LEAST_STEPS) & (resets <= (moves > 10 * _LEAST_STEPS)))
        if len(columns) == 0:
            return None
        grains = 10 ** (np.ceil(np.log10(np.nanmax(np.abs(values[:, columns]), axis=0))) - _DIGITS)
        return cls(columns, np.sign(ups - downs)[columns], resets[columns] > 0, grains)

    def start(self) -> Array:
        """The last readings of a new stream, which are unknown."""
        return np.full(len(self.columns), np.nan)

    def steps(self, values: Array, elapsed: Array, last: Array) -> tuple[Array, Array]:
        """The rows with each counter's step in its place, and the readings that they step from.

        `last` is brought up to date. A step across a gap, in the column or in time, is unknown.
        """
        readings = np.concatenate([last[None], values[:, self.columns]])
        last[:] = readings[-1]
        steps = np.rint(np.diff(readings, axis=0) / self.grains) * self.grains
        steps[(elapsed > 1)[:, None] | (self.resets & (steps * self.signs < 0))] = np.nan
        values = values.copy()
        values[:, self.columns] = steps
        return values, readings[:-1]
