"""A mixture of Gaussians, by maximum likelihood or by variational Bayes (Bishop, chapter 10)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from tailwise.data.blocks import Array
from tailwise.stats import components
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.em import Sums, responsibilities

_MEAN_PRIOR_ROWS = 0.01


@dataclass(frozen=True)
class Prior:
    """Normal-Wishart, about the whole sample and worth one row of its scatter."""

    mean: Array
    scatter: Array


@dataclass(frozen=True)
class GaussianMixture:
    """Each component's count, mean and scatter, from which all else follows.

    Scatters are matrices for the kinds "full" and "tied", and otherwise their diagonals.
    """

    kind: str
    counts: Array
    means: Array
    scatters: Array
    floors: Array  # added to each column's variance
    prior: Prior | None = None

    @property
    def n_parameters(self) -> float:
        """For the information criterion; infinite if a component has too few rows to stand."""
        size, width = self.means.shape
        if size > 1 and self.counts.min() < (width + 2 if self.kind == "full" else 3):
            return np.inf
        pairs = width * (width + 1) / 2
        spread = {"full": size * pairs, "tied": pairs, "diag": size * width, "spherical": size}
        return size * (width + 1) + spread[self.kind]

    def expect(self, block: Array, shares: Array | None = None) -> tuple[float, Sums]:
        """The block's log likelihood, and its counts, sums and products about the means."""
        total = 0.0
        if shares is None:
            joint = components.distances(block, self.means, self._whitening) / -2
            densities, shares = responsibilities(joint + self._step_constants[:, None])
            total = densities.sum()
        return total, (
            shares.sum(axis=1),
            *components.moments(block, self.means, shares, self._is_full),
        )

    def maximised(self, sums: Sums) -> GaussianMixture:
        """The best parameters for these sums."""
        counts, shifts = sums[0], sums[1] / sums[0][:, None]
        scatters = sums[2] - self._products(shifts, counts)
        return replace(self, counts=counts, means=self.means + shifts, scatters=scatters)

    def own_sums(self, weight: float) -> Sums:
        """The sums of the rows seen so far, each counted `weight` times."""
        return weight * self.counts, 0 * self.means, weight * self.scatters

    @cached_property
    def centres(self) -> Array:
        """The means, drawn towards the prior's if there is one."""
        if self.prior is None:
            return self.means
        pull = _MEAN_PRIOR_ROWS / (_MEAN_PRIOR_ROWS + self.counts)
        return self.means + pull[:, None] * (self.prior.mean - self.means)

    @cached_property
    def weights(self) -> Array:
        """Each component's share of new rows."""
        counts = self.counts + (self.prior is not None) / len(self.counts)
        return counts / counts.sum()

    @cached_property
    def covariances(self) -> Array:
        """Under a prior, the inverse of the expected precision."""
        scatters, rows = self.scatters, self.counts
        if self.prior is not None:
            pull = _MEAN_PRIOR_ROWS * self.counts / (_MEAN_PRIOR_ROWS + self.counts)
            scatters = scatters + self._products(self.means - self.prior.mean, pull)
        if self.kind == "tied":
            scatters, rows = 0 * scatters + scatters.sum(axis=0), 0 * rows + rows.sum()
        if self.prior is not None:
            scatters, rows = scatters + self.prior.scatter, rows + self._order + 2
        spread = (scatters.T / rows).T + (np.diag(self.floors) if self._is_full else self.floors)
        return 0 * spread + spread.mean(axis=1)[:, None] if self.kind == "spherical" else spread

    def distances(self, block: Array) -> Array:
        """Components by complete rows: squared Mahalanobis distances from the centres."""
        return np.fmin(components.distances(block, self.centres, self._whitening), 1e300)

    def log_joint(self, distances: Array, n_known: Array | int | None = None) -> Array:
        """Each component's weighted density at these distances: under a prior, the predictive one.

        With `n_known`, for that many columns, but for the volume of the others.
        """
        width = self.means.shape[1]
        n_known = width if n_known is None else n_known
        constants = (np.log(self.weights) + self._log_normalisers)[:, None]
        if self.prior is None:
            return constants - distances / 2
        freedom, certainty = self._freedom[:, None], self.counts[:, None] + _MEAN_PRIOR_ROWS
        tail, stretch = freedom + 1 - self._order, freedom * (1 + 1 / certainty)
        student = special.gammaln((tail + n_known) / 2) - special.gammaln(tail / 2)
        student -= n_known / 2 * np.log(stretch / 2)
        return constants + student - (tail + n_known) / 2 * np.log1p(distances / stretch)

    @property
    def ranks(self) -> Array:
        """In how many directions each component's variance is more than its floor."""
        precisions = (self._whitening**2).sum(axis=1 if self._is_full else 2)
        return np.maximum(self.means.shape[1] - precisions @ self.floors, 1)

    def ellipsoids(self) -> list[Ellipsoid]:
        """Each component on its own, for filling gaps and blaming columns."""
        return list(map(Ellipsoid.from_covariance, self.centres, self.covariances))

    @property
    def _is_full(self) -> bool:
        return self.scatters.ndim == 3

    @property
    def _order(self) -> int:
        """The size of the Wishart matrix."""
        return self.means.shape[1] if self._is_full else 1

    @property
    def _freedom(self) -> Array:
        rows = 0 * self.counts + self.counts.sum() if self.kind == "tied" else self.counts
        return (rows + self._order + 2) * (self.means.shape[1] if self.kind == "spherical" else 1)

    @cached_property
    def _whitening(self) -> Array:
        if not self._is_full:
            return self.covariances[..., None] ** -0.5
        scales = np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))[:, None]
        return np.linalg.inv(np.linalg.cholesky(self.covariances / scales / scales.mT)) / scales

    @cached_property
    def _log_normalisers(self) -> Array:
        stretches = (
            np.diagonal(self._whitening, 0, 1, 2) if self._is_full else self._whitening[..., 0]
        )
        return np.log(np.abs(stretches) / np.sqrt(2 * np.pi)).sum(axis=1)

    @cached_property
    def _step_constants(self) -> Array:
        """The part of the E step that is the same for all rows."""
        if self.prior is None:
            return np.log(self.weights) + self._log_normalisers
        width, halves = self.means.shape[1], self._freedom[:, None] / 2
        doubt = special.digamma(halves - np.arange(self._order) / 2) - np.log(halves)
        doubt = width / 2 * (doubt.mean(axis=1) - 1 / (self.counts + _MEAN_PRIOR_ROWS))
        shares = special.digamma(self.counts + 1 / len(self.counts))
        return shares - special.digamma(self.counts.sum() + 1) + self._log_normalisers + doubt

    def _products(self, vectors: Array, weights: Array) -> Array:
        weighted = vectors * weights[:, None]
        return weighted[:, :, None] * vectors[:, None] if self._is_full else weighted * vectors
