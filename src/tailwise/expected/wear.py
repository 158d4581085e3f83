"""Slow movement of a machine in the ways that healthy machines differ, which is no fault."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import signal

from tailwise.data.blocks import Array

_LEAST_MACHINES = 10
_SHARED = 10  # times the median eigenvalue: such a direction moves many sensors together
_REACH = 1.5  # standard deviations between the machines
_FARTHEST = 3.0  # standard deviations of the noise, in the sensor that moves most
_GAIN = 0.1


@dataclass(frozen=True)
class Wear:
    """Follows a machine along the fleet's shared directions, as far as its machines differ."""

    directions: Array  # columns by directions, orthonormal in units of the noise
    reaches: Array

    @classmethod
    def find(cls, offsets: Array) -> Wear | None:
        """From machines by columns, in units of the noise. None if they share no direction."""
        varying = offsets.std(axis=0) > 0
        if len(offsets) < max(_LEAST_MACHINES, varying.sum() + 2) or varying.sum() < 3:
            return None
        shares = np.linalg.eigvalsh(np.corrcoef(offsets[:, varying].T))
        if not (count := np.count_nonzero(shares > max(_SHARED * np.median(shares), 1))):
            return None
        _, sizes, axes = np.linalg.svd(offsets - offsets.mean(axis=0), full_matrices=False)
        spreads, axes = sizes[:count] / np.sqrt(len(offsets)), axes[:count] * varying
        return cls(axes.T, np.minimum(_REACH * spreads, _FARTHEST / np.abs(axes).max(axis=1)))

    def start(self) -> Array:
        """The state of a new stream."""
        return np.zeros((1, len(self.reaches)))

    def follow(self, standard: Array, state: Array) -> Array:
        """How far the machine had moved before each row, in each column."""
        steps = (np.nan_to_num(standard) @ self.directions).clip(
            -3 * self.reaches, 3 * self.reaches
        )
        moved, state[:] = signal.lfilter([0, _GAIN], [1, _GAIN - 1], steps, axis=0, zi=state)
        return moved.clip(-self.reaches, self.reaches) @ self.directions.T
