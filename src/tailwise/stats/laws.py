"""Null laws: how a score is distributed when nothing is wrong."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import special

from tailwise.data.blocks import Array


class Law(Protocol):
    """Turns scores into p-values and back."""

    def sf(self, scores: Any) -> Array:
        """The chance that a normal score exceeds each of `scores`."""

    def isf(self, chances: Any) -> Array:
        """The score that a normal one exceeds with each of `chances`."""


@dataclass(frozen=True)
class HotellingLaw:
    """T² of a new Gaussian row against `n_rows` others: a scaled F(rank, n_rows - rank)."""

    n_rows: float
    rank: Any

    @property
    def _scale(self) -> float:
        return (self.n_rows**2 - 1) / self.n_rows

    def sf(self, scores: Any) -> Array:
        """The chance that a normal score exceeds each of `scores`."""
        share = self._scale / (self._scale + scores)
        return special.betainc((self.n_rows - self.rank) / 2, self.rank / 2, share)

    def isf(self, chances: Any) -> Array:
        """The score that a normal one exceeds with each of `chances`."""
        share = special.betaincinv((self.n_rows - self.rank) / 2, self.rank / 2, chances)
        return self._scale * (1 / share - 1)


@dataclass(frozen=True)
class ChiSquareLaw:
    """A chi-square variable times `scale`."""

    freedom: float
    scale: float

    @classmethod
    def matching(cls, scores: Array) -> ChiSquareLaw:
        """The law that has the mean and variance of `scores`."""
        mean, variance = max(scores.mean(), 1e-100), max(scores.var(), 1e-200)
        return cls(2 * mean**2 / variance, variance / (2 * mean))

    def sf(self, scores: Any) -> Array:
        """The chance that a normal score exceeds each of `scores`."""
        return special.chdtrc(self.freedom, np.maximum(scores, 0) / self.scale)

    def isf(self, chances: Any) -> Array:
        """The score that a normal one exceeds with each of `chances`."""
        return self.scale * special.chdtri(self.freedom, chances)


@dataclass(frozen=True)
class TabulatedLaw:
    """A law whose log survival function is linear between rising knots."""

    knots: Array
    log_chances: Array

    def sf(self, scores: Any) -> Array:
        """The chance that a normal score exceeds each of `scores`."""
        return np.exp(self.log_sf(scores))

    def log_sf(self, scores: Any) -> Array:
        """The logarithm of `sf`."""
        return np.interp(scores, self.knots, self.log_chances, left=0.0)

    def isf(self, chances: Any) -> Array:
        """The score that a normal one exceeds with each of `chances`."""
        return np.interp(-np.log(chances), -self.log_chances, self.knots)


def as_complete(distances: Array, n_known: Array, complete: HotellingLaw) -> Array:
    """The T² on all columns that is as rare as each T² on `n_known`; NaN if none is known."""
    partial = HotellingLaw(complete.n_rows, np.clip(n_known, 1, complete.rank))
    limits = partial.isf(1e-30)  # beyond this, chances underflow: carry on in proportion
    mapped = complete.isf(partial.sf(np.minimum(distances, limits)))
    mapped *= np.maximum(distances / limits, 1)
    return np.where(n_known > 0, mapped, np.nan)
