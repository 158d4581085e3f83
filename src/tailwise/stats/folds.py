"""Contiguous held-out blocks, with a gap that keeps their neighbours out of the fit as well."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array


class Fold(NamedTuple):
    """The rows to score, and the wider span to leave out of the fit that scores them."""

    test: slice
    barred: slice

    def training_rows(self, count: int) -> Array:
        """The positions that the fit may use, among `count` rows."""
        return np.r_[: self.barred.start, self.barred.stop : count]


def contiguous_folds(count: int, gap: int, n_folds: int) -> Iterator[Fold]:
    """Cut `count` rows into at most `n_folds` blocks, in order."""
    edges = np.linspace(0, count, min(n_folds, count) + 1).round().astype(int).tolist()
    for start, stop in itertools.pairwise(edges):
        yield Fold(slice(start, stop), slice(max(start - gap, 0), min(stop + gap, count)))
