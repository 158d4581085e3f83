"""The index of a sample that lacks some of its cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array, Rows
from tailwise.data.tiles import fold_tiles

N_FACTORS = 10  # principal components that stand for the covariance of the cells


@dataclass(frozen=True)
class Factors:
    """The covariance of the weighted cells, as a few common factors plus independent noise."""

    loadings: Array  # cells by 1 (or by patterns, if each has its own) by factors
    noise: float

    @classmethod
    def of(cls, eofs: Array) -> Factors:
        """From weighted EOFs, one standard deviation each. The weakest bounds all that is left."""
        variances = np.einsum("ij,ij->i", eofs, eofs, dtype=float)
        noise = variances.min()
        return cls((eofs.T * np.sqrt(1 - noise / variances))[:, None], float(noise))

    def slopes(self, values: Rows, directions: Array) -> Array:
        """Samples by patterns: the regression of a whole index on its sum over the known cells.

        It is 1 for a whole sample and NaN for one that shows none of the pattern. The less that
        is known, the nearer the mean the estimate stays.
        """
        n_patterns, n_factors = len(directions), self.loadings.shape[2]

        def sums(raw: Array, _: slice, cells: slice) -> Array:
            along = directions.T[cells, :, None]
            terms = np.concatenate([along * self.loadings[cells], along**2], axis=2)
            return ~np.isnan(raw) @ terms.reshape(len(terms), -1)

        known = fold_tiles(sums, values, 1).reshape(-1, n_patterns, n_factors + 1)
        common, own = known[..., :-1], self.noise * known[..., -1]
        whole = np.einsum("pc,cpf->pf", directions, self.loadings)
        variances = np.vecdot(common, common) + own
        return (np.vecdot(common, whole) + own) / np.where(variances > 0, variances, np.nan)
