"""Columns that explain the others, such as load or weather: their terms, and their known range."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.expected.regression import Family
from tailwise.expected.terms import Axis, Term

_KNOTS = (2, 4, 8, 16, 32)
_PAIR_KNOTS = (2, 4, 8)
_MOST_PAIRED = 6  # pairs grow as the square, and each costs a fit
_REACH = 0.5  # of its range: so far beyond the reference a line may be carried on


@dataclass(frozen=True)
class Given:
    """One column as the reference showed it: its categories, or else its quantiles."""

    name: Any
    categories: list[Any] | None
    quantiles: Array

    @classmethod
    def of(cls, name: Any, values: Array) -> Given:
        """Describe a column of floats or of text."""
        known = values[~pd.isna(values)]
        if len(known) == 0:
            raise ValueError(f"The given column {name!r} is empty in the reference. Leave it out.")
        if values.dtype == object:
            categories = sorted(set(known.tolist()), key=str)
            return cls(name, categories, np.array([0.0, len(categories) - 1]))
        return cls(name, None, np.quantile(known, np.linspace(0, 1, 4 * _KNOTS[-1] + 1)))

    @property
    def feature(self) -> str:
        """Its name among the features."""
        return f"given {self.name!r}"

    def encode(self, values: Array) -> tuple[Array, Array]:
        """The feature, and on which side each value is far outside the reference: -1, 0 or 1.

        The feature is NaN there, since nothing is known of what to expect. Both are for a gap.
        """
        if self.categories is not None:
            codes = np.array([self._codes.get(value, np.nan) for value in values.tolist()], float)
            return codes, np.where(pd.isna(values), np.nan, np.isnan(codes))
        if values.dtype == object:
            raise ValueError(f"The given column {self.name!r} held numbers, and now holds text.")
        low, high = self._limits
        values = values.clip(-1e300, 1e300)  # an infinite one is far outside too
        sides = 0 * values + (values > high) - (values < low)
        return np.where(sides, np.nan, values), sides

    def axis(self, n_knots: int) -> Axis:
        """Knots that are half evenly spaced, and half where the rows are."""
        if self.categories is not None:
            return Axis.categories(self.feature, len(self.categories))
        distinct = np.unique(self.quantiles)
        if len(distinct) <= n_knots:
            return Axis(self.feature, distinct if len(distinct) > 1 else distinct + np.arange(2))
        evenly = np.linspace(distinct[0], distinct[-1], len(self.quantiles))
        return Axis(self.feature, np.quantile([*distinct, *evenly], np.linspace(0, 1, n_knots)))

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {category: code for code, category in enumerate(self.categories or ())}

    @cached_property
    def _limits(self) -> tuple[float, float]:
        low, high = self.quantiles[[0, -1]]
        return low - _REACH * (high - low), high + _REACH * (high - low)


def given_families(given: list[Given]) -> list[Family]:
    """Each column alone, from a straight line to a close curve, and then each pair."""

    def family(columns: tuple[Given, ...], sizes: tuple[int, ...]) -> Family:
        name = " with ".join(str(each.name) for each in columns)
        terms = [Term(name, tuple(each.axis(size) for each in columns)) for size in sizes]
        return list({term.size: term for term in terms}.values())

    pairs = itertools.combinations(given[:_MOST_PAIRED], 2)
    return [family((each,), _KNOTS) for each in given] + [family(p, _PAIR_KNOTS) for p in pairs]
