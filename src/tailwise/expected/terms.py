"""The terms of an additive model: broken lines, cycles, categories, and pairs of them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tailwise.data.blocks import Array

Features = dict[str, Array]  # one float a row under each name; categories are coded 0, 1, ...


@dataclass(frozen=True)
class Axis:
    """A piecewise-linear function of one feature, given by its values at the knots.

    With a `period`, the knots are evenly spaced and the last joins the first. Otherwise the line
    runs straight on beyond the ends. On the codes of a category, it gives one value to each.
    """

    feature: str
    knots: Array
    period: float = 0.0

    @classmethod
    def cycle(cls, feature: str, period: float, n_knots: int) -> Axis:
        """A function that repeats."""
        return cls(feature, np.arange(n_knots) * (period / n_knots), period)

    @classmethod
    def categories(cls, feature: str, count: int) -> Axis:
        """One value for each of `count` codes."""
        return cls(feature, np.arange(max(count, 2), dtype=float))

    def basis(self, features: Features) -> tuple[Array, Array]:
        """For each row, the knots on either side and their weights, which are NaN for a gap."""
        values, size = features[self.feature], len(self.knots)
        if self.period:
            place = values % self.period * (size / self.period)
            left = np.fmin(place, size - 1).astype(int)
            share = place - left
        else:
            left = self.knots[1:-1].searchsorted(values, "right")
            share = (values - self.knots[left]) / self._widths[left]
        return np.array([left, (left + 1) % size]), np.array([1 - share, share])

    @cached_property
    def _widths(self) -> Array:
        return np.diff(self.knots)


@dataclass(frozen=True)
class Term:
    """A function of one axis, or of two together. `name` says what it follows, for the user."""

    name: str
    axes: tuple[Axis, ...]

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return math.prod(len(axis.knots) for axis in self.axes)

    def basis(self, features: Features) -> tuple[Array, Array]:
        """Corners by rows: the coefficients that each row draws on, and their weights."""
        places, weights = self.axes[0].basis(features)
        for axis in self.axes[1:]:
            more_places, more_weights = axis.basis(features)
            count = places.shape[1]
            places = (places[:, None] * len(axis.knots) + more_places).reshape(-1, count)
            weights = (weights[:, None] * more_weights).reshape(-1, count)
        return places, weights

    def held_within(self, features: Features) -> Features:
        """Those of its features that pass the outer knots, held at them."""
        held = {}
        for axis in self.axes:
            values, low, high = features[axis.feature], axis.knots[0], axis.knots[-1]
            if not axis.period and ((values < low) | (values > high)).any():
                held[axis.feature] = values.clip(low, high)
        return held

    def design(self, features: Features) -> sparse.csr_array:
        """The term's design matrix, rows by coefficients."""
        places, weights = self.basis(features)
        starts = np.arange(0, places.size + 1, len(places))
        shape = (places.shape[1], self.size)
        return sparse.csr_array((weights.T.ravel(), places.T.ravel(), starts), shape)

    def evaluate(self, features: Features, coefficients: Array) -> Array:
        """Rows by the columns of `coefficients`."""
        places, weights = self.basis(features)
        return np.einsum("kr,krc->rc", weights, coefficients[places])
