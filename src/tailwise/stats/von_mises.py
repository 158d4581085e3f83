"""The von Mises-Fisher law on a sphere, and mixtures of it.

Everything comes from one integral over the angle θ to the mean direction, whose density is
exp(-κ a) sin(θ)^(M - 2) with a = 1 - cos θ. Taken in logarithms about its peak, it stays finite
for every M and κ, where Bessel functions underflow.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special
from scipy.sparse import issparse

from tailwise.data.blocks import Array, Rows, row_squares
from tailwise.stats.em import Sums, responsibilities
from tailwise.stats.laws import TabulatedLaw

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(96)
_LOG_LIMITS = (-25.0, 28.0)  # of κ: beyond 1e12, a is rounding error


@dataclass(frozen=True)
class Angle:
    """The angle to the mean direction, in `width` dimensions."""

    width: int
    concentration: float

    @classmethod
    def with_mean_gap(cls, width: int, gap: float) -> Angle:
        """The maximum-likelihood fit to rows whose a is `gap` on average."""

        def excess(log_concentration: float) -> float:
            return cls(width, np.exp(log_concentration)).mean_gap() - gap

        if excess(_LOG_LIMITS[0]) <= 0:
            return cls(width, 0.0)
        if excess(_LOG_LIMITS[1]) >= 0:
            return cls(width, np.exp(_LOG_LIMITS[1]))
        return cls(width, np.exp(optimize.brentq(excess, *_LOG_LIMITS, xtol=1e-11)))

    def mean_gap(self) -> float:
        """The mean of a."""
        gaps, log_masses = self._quadrature()
        masses = np.exp(log_masses - log_masses.max())
        return float(masses @ gaps / masses.sum())

    def log_peak(self) -> float:
        """The log density on the sphere, at the mean direction."""
        half = (self.width - 1) / 2
        equator = np.log(2) + half * np.log(np.pi) - special.gammaln(half)
        return float(-equator - np.logaddexp.reduce(self._quadrature()[1]))

    def law(self) -> TabulatedLaw:
        """The law of a."""
        edges = np.linspace(*self._range(38), 20_001)
        log_masses = self._at((edges[1:] + edges[:-1]) / 2)[1]
        log_chances = np.logaddexp.accumulate(log_masses[::-1])[::-1]
        return TabulatedLaw(2 * np.sin(edges[:-1] / 2) ** 2, log_chances - log_chances[0])

    def _range(self, reach: float) -> tuple[float, float]:
        """The angles within `reach` standard deviations of the peak."""
        power, kappa = self.width - 2, max(self.concentration, 1e-9)
        root = np.hypot(power, 2 * kappa)
        cosine = 2 * kappa / (power + root)
        peak = np.arctan2(np.sqrt(power * cosine / kappa), cosine)
        width = reach / np.sqrt(kappa * cosine + kappa / cosine * (power > 0))
        return max(peak - width, 0), min(peak + width, np.pi)

    def _at(self, angles: Array) -> tuple[Array, Array]:
        gaps = 2 * np.sin(angles / 2) ** 2
        return gaps, (self.width - 2) * np.log(np.sin(angles)) - self.concentration * gaps

    def _quadrature(self) -> tuple[Array, Array]:
        low, high = self._range(14)
        gaps, log_densities = self._at(low + (high - low) * (_NODES + 1) / 2)
        return gaps, log_densities + np.log(_NODE_WEIGHTS * (high - low) / 2)


@dataclass(frozen=True)
class DirectionMixture:
    """Each component's count, and the sum of its unit rows."""

    counts: Array
    resultants: Array

    @property
    def n_parameters(self) -> float:
        """For the information criterion; infinite if a component has too few rows to stand."""
        return self.resultants.size + len(self.counts) if self.counts.min() >= 3 else np.inf

    @cached_property
    def directions(self) -> Array:
        """The mean directions. Rows that cancel out exactly are given the first axis."""
        lengths = np.linalg.norm(self.resultants, axis=1, keepdims=True)
        first_axis = np.arange(self.resultants.shape[1]) == 0
        return np.where(lengths > 0, self.resultants / np.maximum(lengths, 1e-300), first_axis)

    @cached_property
    def angles(self) -> list[Angle]:
        """The law about each mean direction."""
        gaps = 1 - np.linalg.norm(self.resultants, axis=1) / self.counts
        return [Angle.with_mean_gap(self.resultants.shape[1], gap) for gap in gaps]

    def gaps(self, block: Rows) -> Array:
        """Components by rows: a = 1 - cos θ."""
        return self._gaps(block, row_lengths(block))

    def left_out(self, gaps: Array) -> Array:
        """For one component: each fitted row's a, had that row not been in the resultant."""
        length = np.linalg.norm(self.resultants)
        rest = np.sqrt(np.maximum((length - 1) ** 2 + 2 * length * gaps, 1e-300))
        return 1 - (length - 1 - length * gaps) / rest

    def log_joint(self, gaps: Array) -> Array:
        """Each component's weighted density."""
        peaks, concentrations = self._constants
        return peaks - concentrations * gaps

    def expect(self, block: Rows, shares: Array | None = None) -> tuple[float, Sums]:
        """The block's log likelihood, and its counts and resultants."""
        lengths, total = row_lengths(block), 0.0
        if len(self.counts) == 1:
            resultant = (1 / lengths)[None] @ block
            gaps = 1 - np.vecdot(resultant, self.directions)[:, None] / len(lengths)
            return len(lengths) * self.log_joint(gaps).item(), (np.array([len(lengths)]), resultant)
        if shares is None:
            densities, shares = responsibilities(self.log_joint(self._gaps(block, lengths)))
            total = densities.sum()
        return total, (shares.sum(axis=1), (shares / lengths) @ block)

    def maximised(self, sums: Sums) -> DirectionMixture:
        """The best parameters for these sums."""
        return DirectionMixture(*sums)

    @cached_property
    def _constants(self) -> tuple[Array, Array]:
        peaks = np.log(self.counts / self.counts.sum()) + [a.log_peak() for a in self.angles]
        return peaks[:, None], np.array([[angle.concentration] for angle in self.angles])

    def _gaps(self, block: Rows, lengths: Array) -> Array:
        return 1 - (block @ self.directions.T).T / lengths


def row_lengths(block: Rows) -> Array:
    """The length of each dense or sparse row; NaN for a zero row, which has no direction."""
    block = block.astype(float, copy=False)
    if issparse(block):
        squares = np.asarray(block.multiply(block).sum(axis=1)).ravel()
    else:
        squares = row_squares(block)
    return np.sqrt(np.where(squares > 0, squares, np.nan))
