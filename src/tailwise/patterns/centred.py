"""A field less its mean, as a matrix that is only ever multiplied and never formed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array, Rows
from tailwise.data.survey import Survey
from tailwise.data.tiles import fold_tiles


@dataclass(frozen=True)
class Centred:
    """Samples by cells. A gap counts as its cell's mean, and a masked cell has weight zero."""

    values: Rows
    mean: Array
    weights: Array
    has_gaps: bool = True
    mean_is_small: bool = False  # so that it can come off a product instead of off each tile

    @classmethod
    def surveyed(cls, values: Rows, columns: Survey, weights: Array) -> Centred:
        """With the short cuts that a survey of the columns shows to be safe."""
        has_gaps = bool(columns.counts.min() < values.shape[0])
        slack = 1e3 if values.dtype == float else 1
        small = np.abs(columns.means) <= slack * (columns.highs - columns.lows)
        return cls(values, columns.means, weights, has_gaps, not has_gaps and bool(small.all()))

    def tile(self, raw: Array, columns: slice) -> Array:
        """A tile of `values`, centred but not weighted, in its own precision."""
        centred = raw - self.mean[columns].astype(raw.dtype)
        if self.has_gaps:
            np.copyto(centred, 0, where=np.isnan(centred))
        return centred

    def project(self, directions: Array) -> Array:
        """The weighted samples along each column of `directions`."""
        loadings = (directions * self.weights[:, None]).astype(self.values.dtype, copy=False)
        sums = fold_tiles(lambda raw, _, at: self._factor(raw, at) @ loadings[at], self.values, 1)
        if self.mean_is_small:
            sums -= self.mean @ loadings
        return sums

    def combine(self, shares: Array) -> Array:
        """For each column of `shares`, that mix of the samples: cells by mixes, not weighted."""
        sizes = np.sqrt(np.einsum("ij,ij->j", shares, shares))
        unit = (shares / sizes).astype(self.values.dtype, copy=False)
        mixes = fold_tiles(
            lambda raw, rows, at: self._factor(raw, at).T @ unit[rows], self.values, 0
        )
        if self.mean_is_small:
            mixes -= np.outer(self.mean.astype(unit.dtype), unit.sum(axis=0))
        mixes *= sizes
        return mixes

    def cross_products(self, axis: int) -> Array:
        """The weighted matrix times its transpose, summed along `axis`. For data in memory."""
        weights = self.weights.astype(self.values.dtype)

        def product(raw: Array, _: slice, columns: slice) -> Array:
            tile = self.tile(raw, columns)
            tile *= weights[columns]
            return tile @ tile.T if axis else tile.T @ tile

        kept = self.values.shape[1 - axis]
        step = max(2**17 // kept, 2048)
        return fold_tiles(product, self.values, axis, shape=(kept, step) if axis else (step, kept))

    def sum_of_squares(self) -> float:
        """The sum of squares of the centred, weighted matrix."""

        def squares(raw: Array, _: slice, columns: slice) -> Array:
            tile = self.tile(raw, columns)
            return np.einsum("ij,ij->j", tile, tile).astype(float)

        return float(fold_tiles(squares, self.values, 0) @ self.weights**2)

    def known_share(self, importance: Array) -> Array:
        """For each sample, the sum of each column of `importance` over the cells that it has."""
        return fold_tiles(lambda raw, _, at: ~np.isnan(raw) @ importance[at], self.values, 1)

    def _factor(self, raw: Array, columns: slice) -> Array:
        return raw if self.mean_is_small else self.tile(raw, columns)
