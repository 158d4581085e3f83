"""Segments that are straight lines."""

from typing import Any, NamedTuple

import numpy as np

from tailwise.change.costs.base import Cost, centred, running_sums
from tailwise.data.blocks import Array

_LONGEST_CLOCK = 4_000_000  # beyond this, a segment's sum of squared row numbers overflows


class TrendCost(Cost):
    """The sum of squared errors about each column's straight line.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> tw.Segmenter(TrendCost(), penalty=3).fit_predict(np.arange(20) % 10)
    array([10])
    """

    sloped = True
    kinds = ("level",)

    def _prepare(self, values: Array) -> Any:
        values, rows, known = centred(values), np.arange(len(values))[:, None], values == values
        clock = np.empty((0, 0, 0), np.int64)
        if not known.all():
            if len(values) > _LONGEST_CLOCK:
                raise ValueError(
                    f"A trend with gaps can span {_LONGEST_CLOCK:,} rows, not {len(values):,}. "
                    "Drop the rows with gaps, or split the series."
                )
            clock = np.stack([running_sums(known * rows**power) for power in range(3)], axis=1)
        return _Sums(running_sums(values), running_sums(values * rows), clock)


class _Sums(NamedTuple):
    sums: Array
    moments: Array  # of value times row number
    clock: Array  # of 1, t and t² over the known cells, in exact integers; empty without gaps

    def fill(self, starts: Array, stops: Array, first: int, last: int, out: Array) -> None:
        sums, moments, clock = self
        for i in range(first, last):
            start, stop, explained = starts[i], stops[i], 0.0
            count, centre, middle = stop - start, (start + stop - 1) / 2, (start + stop) // 2
            spread = count * (count * float(count) - 1) / 12
            for column in range(sums.shape[1]):
                if len(clock):
                    count = clock[stop, 0, column] - clock[start, 0, column]
                    lean = clock[stop, 1, column] - clock[start, 1, column] - count * middle
                    square = clock[stop, 2, column] - clock[start, 2, column]
                    centre = middle + lean / max(count, 1)
                    spread = square - middle * (2 * lean + count * middle)
                    spread -= lean * (centre - middle)
                total = sums[stop, column] - sums[start, column]
                moment = moments[stop, column] - moments[start, column] - total * centre
                explained += total**2 / max(count, 1) + (moment**2 / spread if count > 1 else 0.0)
            out[i] = -explained
