"""Contiguous held-out blocks, with a gap that keeps their neighbours out of the fit as well."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array, Rows, Summary, reduce_parts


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


def training_summaries(
    summarise: Callable[[Rows], Summary],
    merge: Callable[[Summary, Summary], Summary],
    rows: Rows,
    folds: list[Fold],
) -> Iterator[Summary]:
    """A summary of each fold's training rows, from one pass over the data."""
    edges = sorted({edge for fold in folds for edge in (fold.barred.start, fold.barred.stop)})
    parts = reduce_parts(summarise, merge, [rows[a:b] for a, b in itertools.pairwise(edges)])
    before = dict(zip(edges[1:], itertools.accumulate(parts, merge), strict=True))
    after = dict(zip(edges[-2::-1], itertools.accumulate(parts[::-1], merge), strict=True))
    for fold in folds:
        head, tail = before.get(fold.barred.start), after.get(fold.barred.stop)
        yield merge(head, tail) if head and tail else head or after[fold.barred.stop]
