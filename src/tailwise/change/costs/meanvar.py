"""Segments of steady mean and variance."""

from typing import Any, NamedTuple

import numpy as np

from tailwise.change.costs.base import Cost, centred, least_variances, running_counts, running_sums
from tailwise.data.blocks import Array


class MeanVarCost(Cost):
    """The sum over columns of n log(variance).

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> tw.Segmenter(MeanVarCost(), penalty=9).fit_predict([1, -1] * 10 + [9, -9] * 10)
    array([20])
    """

    kinds = ("level", "spread")

    def _prepare(self, values: Array) -> Any:
        values = centred(values)
        sums, squares = running_sums(values), running_sums(values**2)
        return _Sums(sums, squares, running_counts(values), least_variances(values))


class _Sums(NamedTuple):
    sums: Array
    squares: Array
    counts: Array
    floors: Array

    def fill(self, starts: Array, stops: Array, first: int, last: int, out: Array) -> None:
        sums, squares, counts, floors = self
        for i in range(first, last):
            start, stop, total = starts[i], stops[i], 0.0
            for column in range(len(floors)):
                count = counts[stop, column] - counts[start, column]
                mean = (sums[stop, column] - sums[start, column]) / max(count, 1)
                error = squares[stop, column] - squares[start, column] - count * mean * mean
                variance = max(error / max(count, 1), floors[column])
                total += count * np.log(variance) + error / variance
            out[i] = total
