"""The contours of one Gaussian: squared Mahalanobis distances, and the columns behind them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tailwise.data.blocks import Array, row_squares
from tailwise.data.threads import small_algebra
from tailwise.stats.moments import Moments

_FLOOR = 1e-12  # per column: an eigenvalue of the correlations below this is rounding error
_TELLING = 0.3  # a weaker partial correlation is not worth naming


def column_scales(mean: Array, deviations: Array) -> Array:
    """Standard deviations, with a tiny one for a constant column so that any move stands out."""
    varies = deviations > 4 * np.spacing(np.abs(mean))
    smallest = deviations[varies].min() if varies.any() else 1.0
    tiny = np.where(mean == 0, 1e-6 * smallest, np.minimum(1e-4 * smallest, 1e-6 * np.abs(mean)))
    return np.where(varies, deviations, tiny)


@dataclass(frozen=True)
class Ellipsoid:
    """A mean and a covariance, held as principal axes of the standardised columns.

    Directions other than `axes` share the variance `rest`. That one form covers cut components
    (T² with Q), singular data, and more columns than rows.
    """

    mean: Array
    scales: Array
    axes: Array  # columns by axes, orthonormal
    variances: Array
    rest: float
    rank: int  # how many directions the data fills

    @classmethod
    def from_moments(cls, moments: Moments, n_axes: int | None = None) -> Ellipsoid:
        """The sample covariance, with all but the first `n_axes` variances averaged."""
        covariance = moments.covariance
        scales = column_scales(moments.mean, np.sqrt(np.diag(covariance)))
        with small_algebra(len(scales)):
            variances, axes = np.linalg.eigh(covariance / np.outer(scales, scales))
        return cls._cut(moments.mean, scales, axes[:, ::-1], variances[::-1], n_axes, 0.0)

    @classmethod
    def from_covariance(cls, mean: Array, covariance: Array) -> Ellipsoid:
        """Of a positive definite matrix, or of its diagonal."""
        if covariance.ndim == 2:
            return cls.from_moments(Moments(2, mean, covariance))
        width = len(mean)
        return cls(mean, np.sqrt(covariance), np.empty((width, 0)), np.empty(0), 1.0, width)

    @classmethod
    def from_wide(cls, rows: Array, n_axes: int | None = None) -> Ellipsoid:
        """Too few rows to fill every direction: shrink the correlations towards none.

        The amount is the oracle approximation of Chen, Wiesel, Eldar and Hero (2010).
        """
        count, width = rows.shape
        centred = rows - rows[0].astype(float)
        shift = centred.mean(axis=0)
        centred -= shift
        deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (count - 1))
        scales = column_scales(rows[0] + shift, deviations)
        centred /= scales * np.sqrt(count - 1)
        variances, weights = np.linalg.eigh(centred @ centred.T)
        filled = np.flatnonzero(variances > _FLOOR * width)[::-1]
        variances = variances[filled]
        axes = centred.T @ (weights[:, filled] / np.sqrt(variances))
        squares, total = variances @ variances, variances.sum()
        shrinkage = min((squares + total**2) / (count * max(squares - total**2 / width, 1e-9)), 1)
        return cls._cut(rows[0] + shift, scales, axes, variances, n_axes, shrinkage)

    @classmethod
    def _cut(
        cls,
        mean: Array,
        scales: Array,
        axes: Array,
        variances: Array,
        n_axes: int | None,
        shrinkage: float,
    ) -> Ellipsoid:
        width = len(mean)
        floor = _FLOOR * width
        kept = variances[:n_axes]
        rest = variances[len(kept) :].sum() / max(width - len(kept), 1)
        shrunk = np.maximum((1 - shrinkage) * np.append(kept, rest) + shrinkage, floor)
        axes = np.ascontiguousarray(axes[:, : len(kept)])
        return cls(mean, scales, axes, shrunk[:-1], shrunk[-1], int((variances > floor).sum()))

    @property
    def is_complete(self) -> bool:
        """Whether the axes span every direction."""
        return self.axes.shape[1] == len(self.mean)

    @property
    def log_normaliser(self) -> float:
        """The Gaussian's log density at its mean."""
        log_volume = 2 * np.log(self.scales).sum() + np.log(self.variances).sum()
        log_volume += (len(self.mean) - len(self.variances)) * np.log(self.rest)
        return -0.5 * (log_volume + len(self.mean) * np.log(2 * np.pi))

    @cached_property
    def whitening(self) -> Array:
        """The matrix behind `whiten`."""
        return self.axes / np.outer(self.scales, np.sqrt(self.variances))

    def covariance(self) -> Array:
        """The covariance as a matrix."""
        rest = 0.0 if self.is_complete else self.rest
        correlations = (self.axes * (self.variances - rest)) @ self.axes.T
        return (correlations + rest * np.eye(len(self.mean))) * np.outer(self.scales, self.scales)

    def root_precision(self) -> Array:
        """A square matrix that takes centred rows to unit variance in every direction."""
        rest = 0.0 if self.is_complete else self.rest**-0.5
        root = (self.axes * (self.variances**-0.5 - rest)) @ self.axes.T
        return (root + rest * np.eye(len(self.mean))) / self.scales[:, None]

    def inflated(self, factor: float) -> Ellipsoid:
        """The same shape, with the covariance multiplied by `factor`."""
        return replace(self, scales=self.scales * np.sqrt(factor))

    def parts(self, block: Array) -> tuple[Array, Array]:
        """T² along the axes, and Q: the squared standardised distance from their span."""
        standard = (block - self.mean) / self.scales
        along = standard @ self.axes
        off = 0 * standard[:, :1] if self.is_complete else standard - along @ self.axes.T
        return (along * along) @ (1 / self.variances), row_squares(off)

    def distances(self, block: Array) -> Array:
        """Squared Mahalanobis distances of complete rows."""
        if not self.is_complete:
            along, off = self.parts(block)
            return along + off / self.rest
        return row_squares(self.whiten(block))

    def log_density(self, block: Array) -> Array:
        """The log density: the marginal one for a row with gaps, NaN for an empty one."""
        filled, log_volumes = self.fill(block)
        densities = self.log_normaliser + log_volumes - self.distances(filled) / 2
        return np.where(np.isnan(block).all(axis=1), np.nan, densities)

    def whiten(self, block: Array) -> Array:
        """Coordinates of unit variance along the axes."""
        return (block - self.mean) @ self.whitening

    def contributions(self, block: Array) -> Array:
        """How far the distance would fall if each column alone took its most likely value."""
        weights, isotropic = self._precision()
        diagonal = self.axes**2 @ weights + isotropic
        return self._pull((block - self.mean) / self.scales) ** 2 / diagonal

    def fill(self, block: Array) -> tuple[Array, Array]:
        """Rows with each gap at its most likely value, and the log volume that the gaps span.

        A filled row's distance is that of its known cells under their own marginal law.
        """
        gaps = np.isnan(block)
        if not gaps.any():
            return block, np.zeros(len(block))
        standard = np.where(gaps, 0, (block - self.mean) / self.scales)
        pull, log_volumes = self._pull(standard), np.zeros(len(block))
        weights, isotropic = self._precision()
        counts = gaps.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            cells = len(alike) * count * max(count, len(weights))
            for rows in np.array_split(alike, min(1 + cells // 2**22, len(alike))):
                columns = gaps[rows].nonzero()[1].reshape(-1, count)
                axes = self.axes[columns]
                precision = (axes * weights) @ axes.mT + isotropic * np.eye(count)
                step = np.linalg.solve(precision, pull[rows[:, None], columns, None])
                standard[rows[:, None], columns] = -step[..., 0]
                log_volumes[rows] = np.log(np.sqrt(2 * np.pi) * self.scales[columns]).sum(axis=1)
                log_volumes[rows] -= np.linalg.slogdet(precision)[1] / 2
        return np.where(gaps, self.mean + standard * self.scales, block), log_volumes

    def conditional_means(self, rows: Array) -> Array:
        """Each cell's mean under the Gaussian, given the other known cells of its row."""
        filled, gaps = self.fill(rows)[0], np.isnan(rows)
        weights, isotropic = self._precision()
        diagonal = np.tile(self.axes**2 @ weights + isotropic, (len(rows), 1))
        # The precision of a row's known cells is the Schur complement of that of its gaps.
        gappy = np.flatnonzero(gaps.any(axis=1))
        patterns, kinds = np.unique(gaps[gappy], axis=0, return_inverse=True)
        for kind, pattern in enumerate(patterns):
            cross = (self.axes * weights) @ self.axes[pattern].T
            among_gaps = cross[pattern] + isotropic * np.eye(pattern.sum())
            shared = np.vecdot(cross, np.linalg.solve(among_gaps, cross.T).T)
            diagonal[gappy[kinds.ravel() == kind]] -= np.where(pattern, 0, shared)
        steps = self.scales * self._pull((filled - self.mean) / self.scales) / diagonal
        return np.where(gaps, filled, filled - steps)

    def closest(self, column: int) -> Array:
        """The columns that say much of this one, beside all the others: at most two."""
        precision = self._pull(np.eye(len(self.mean)))
        partial = np.abs(precision[column]) / np.sqrt(
            precision[column, column] * precision.diagonal()
        )
        partial[column] = 0
        leaders = np.argsort(-partial)[:2]
        return leaders[partial[leaders] > _TELLING]

    def _precision(self) -> tuple[Array, float]:
        """The inverse correlation is ``axes @ diag(weights) @ axes.T + isotropic * I``."""
        isotropic = 0.0 if self.is_complete else 1 / self.rest
        return 1 / self.variances - isotropic, isotropic

    def _pull(self, standard: Array) -> Array:
        weights, isotropic = self._precision()
        return (standard @ self.axes * weights) @ self.axes.T + isotropic * standard
