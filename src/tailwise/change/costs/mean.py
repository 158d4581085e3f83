"""Segments of steady mean."""

from typing import Any, NamedTuple

import numpy as np

from tailwise.change.costs.base import Cost, centred, running_counts, running_sums
from tailwise.data.blocks import Array


class MeanCost(Cost):
    """The sum of squared errors about each column's mean.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> tw.Segmenter(MeanCost(), penalty=3).fit_predict(np.repeat([0, 4], 10))
    array([10])
    """

    kinds = ("level",)

    def _prepare(self, values: Array) -> Any:
        sums = running_sums(centred(values))
        return _GappySums(sums, running_counts(values)) if np.isnan(values).any() else _Sums(sums)


class _Sums(NamedTuple):
    sums: Array

    def fill(self, starts: Array, stops: Array, first: int, last: int, out: Array) -> None:
        for i in range(first, last):
            start, stop, explained = np.uint64(starts[i]), np.uint64(stops[i]), 0.0
            for column in range(self.sums.shape[1]):
                explained += (self.sums[stop, column] - self.sums[start, column]) ** 2
            out[i] = -explained / max(stops[i] - starts[i], 1)


class _GappySums(NamedTuple):
    sums: Array
    counts: Array

    def fill(self, starts: Array, stops: Array, first: int, last: int, out: Array) -> None:
        for i in range(first, last):
            start, stop, explained = starts[i], stops[i], 0.0
            for column in range(self.sums.shape[1]):
                count = max(self.counts[stop, column] - self.counts[start, column], 1)
                explained += (self.sums[stop, column] - self.sums[start, column]) ** 2 / count
            out[i] = -explained
