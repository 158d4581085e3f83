"""Segments of steady rate."""

from typing import Any, NamedTuple

import numpy as np

from tailwise.change.costs.base import Cost, running_counts, running_sums
from tailwise.data.blocks import Array


class CountsCost(Cost):
    """The Poisson deviance about each column's rate.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> tw.Segmenter(CountsCost(), penalty=9).fit_predict([0, 1] * 10 + [4, 6] * 10)
    array([20])
    """

    kinds = ("level",)

    def _check(self, values: Array) -> None:
        if (values < 0).any():
            raise ValueError('Counts cannot be negative. For other values, use model="mean".')

    def _prepare(self, values: Array) -> Any:
        return _Sums(running_sums(values), running_counts(values))


class _Sums(NamedTuple):
    sums: Array
    counts: Array

    def fill(self, starts: Array, stops: Array, first: int, last: int, out: Array) -> None:
        for i in range(first, last):
            out[i] = 0.0
            for column in range(self.sums.shape[1]):
                events = self.sums[stops[i], column] - self.sums[starts[i], column]
                if events > 0:
                    exposure = self.counts[stops[i], column] - self.counts[starts[i], column]
                    out[i] -= 2 * events * np.log(events / exposure)
