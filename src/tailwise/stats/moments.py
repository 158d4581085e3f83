"""Means and covariances that merge, so that blocks can be summarised apart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array, Rows, reduce_blocks


@dataclass(frozen=True)
class Moments:
    """A count, a mean and the scatter matrix about that mean."""

    count: float
    mean: Array
    scatter: Array

    @classmethod
    def of(cls, rows: Rows) -> Moments:
        """The moments of complete rows, in memory or in Dask."""
        return reduce_blocks(cls.of_block, cls.merge, rows)

    @classmethod
    def of_block(cls, block: Array) -> Moments:
        """The moments of one block."""
        # Measuring from a row of the data survives any offset, and leaves a constant exactly zero.
        origin = block[0].astype(float)
        centred = block - origin
        shift = np.ones(len(block)) @ centred / len(block)
        scatter = centred.T @ centred
        scatter -= len(block) * np.outer(shift, shift)
        return cls(len(block), origin + shift, scatter)

    def merge(self, other: Moments) -> Moments:
        """The moments of both sets of rows together (Chan, Golub and LeVeque)."""
        count = self.count + other.count
        step = other.mean - self.mean
        between = np.outer(step, step * (self.count * other.count / count))
        mean = self.mean + step * (other.count / count)
        return Moments(count, mean, self.scatter + other.scatter + between)

    @property
    def covariance(self) -> Array:
        """The unbiased covariance, with divisor N - 1."""
        return self.scatter / (self.count - 1)
