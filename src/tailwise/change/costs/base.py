"""What a cost is, and how the searches evaluate one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba.extending import overload

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel


class Cost:
    """How badly one segment fits its rows. To supply your own, subclass this and define `cost`.

    Splitting a segment must never raise the total, which holds for any loss that is summed over
    rows and minimised over the segment's parameters.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> class Median(Cost):
    ...     def cost(self, rows):
    ...         return np.abs(rows - np.median(rows, axis=0)).sum()
    >>> tw.Segmenter(Median(), penalty=3).fit_predict(np.repeat([0, 4], 10))
    array([10])
    """

    sloped = False  # whether a segment is a line
    kinds: tuple[str, ...] = ()  # of change that it sees; with none, its limit is simulated

    def cost(self, rows: Array) -> float:
        """The cost of one segment.

        Parameters
        ----------
        rows : ndarray
            Rows by columns, with NaN for a gap.

        Returns
        -------
        float
        """
        raise ValueError(f"Give {type(self).__name__} a method cost(rows) that returns a number.")

    def _prepare(self, values: Array) -> Any:
        """A named tuple whose `fill` gives the costs, less any term that no cut changes."""
        return Uncompiled(self.cost, values)

    def _check(self, values: Array) -> None:
        """Refuse values to which the cost does not apply."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Uncompiled(NamedTuple):
    """A cost that Python evaluates, one segment at a time."""

    cost: Callable[[Array], float]
    values: Array
    shortest: int = 1  # a shorter segment gets a cost so low that nothing is pruned by it

    def fill(self, starts: Array, stops: Array, first: int, last: int, out: Array) -> None:
        """Call the cost on each segment that is long enough."""
        for i in range(first, last):
            rows = self.values[starts[i] : stops[i]]
            out[i] = self.cost(rows) if len(rows) >= self.shortest else -1e300
            if not np.isfinite(out[i]):
                raise ValueError("A segment's cost is not finite. Allow for gaps and constants.")


def fill_costs(sums: Any, starts: Array, stops: Array, first: Any, last: Any, out: Array) -> None:
    """Set ``out[i]`` to the cost of rows ``starts[i]:stops[i]``, for i from `first` to `last`."""
    sums.fill(starts, stops, first, last, out)


@overload(
    fill_costs,
    strict=False,
    jit_options={"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"},
)
def _compiled_fill(sums: Any, starts: Any, stops: Any, first: Any, last: Any, out: Any) -> Any:
    """Within a kernel, the `fill` of the tuple's own class is compiled in."""
    return sums.instance_class.fill


def centred(values: Array) -> Array:
    """Less a value near the middle of each column, so that a constant one is exactly zero."""
    sample = values[:: -(-len(values) // 100)]
    if np.isnan(sample).any():
        return values - pd.DataFrame(values).median().to_numpy()
    return values - np.sort(sample, axis=0)[len(sample) // 2]


def least_variances(centred: Array) -> Array:
    """For each column, a variance that the rounding of running sums cannot reach."""
    return np.maximum(1e-12 * np.nansum(centred**2, axis=0) / len(centred), 1e-300)


@kernel
def running_sums(values: Array) -> Array:
    """Each column's sum before each row, and after the last. A gap adds nothing."""
    sums = np.zeros((len(values) + 1, values.shape[1]), values.dtype)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value = values[row, column]
            sums[row + 1, column] = sums[row, column] + (value if value == value else 0)
    return sums


def running_counts(values: Array) -> Array:
    """How many values each column has before each row, and in all."""
    return running_sums((values == values).astype(float))
