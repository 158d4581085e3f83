"""Segments of steady mean and covariance."""

from typing import Any, NamedTuple

import numpy as np

from tailwise.change.costs.base import Cost, centred, running_counts, running_sums
from tailwise.data.blocks import Array
from tailwise.data.limits import require_memory

_RIDGE = 1e-8  # of each column's variance: keeps copies and constants from a determinant of zero


class CovarianceCost(Cost):
    """n log det(covariance), over the rows that have no gap.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> a, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> rows = np.column_stack([a, np.repeat([1, -1], 100) * a + 0.1 * noise])
    >>> tw.Segmenter(CovarianceCost(), penalty=50).fit_predict(rows)
    array([100])
    """

    kinds = ("level", "spread", "relation")

    def _prepare(self, values: Array) -> Any:
        values = centred(values[:, ~np.isnan(values).all(axis=0)])
        size = 2 * values.nbytes * values.shape[1]
        require_memory(size, "The covariance cost", "Use fewer columns, or no penalty.")
        values[np.isnan(values).any(axis=1)] = np.nan
        values /= np.maximum(np.sqrt(np.nansum(values**2, axis=0) / len(values)), 1e-300)
        a, b = np.tril_indices(values.shape[1])
        products = running_sums(values[:, a] * values[:, b])
        return _Sums(running_sums(values), products, running_counts(values[:, :1]))


class _Sums(NamedTuple):
    sums: Array
    products: Array  # the lower triangle, row by row
    counts: Array

    def fill(self, starts: Array, stops: Array, first: int, last: int, out: Array) -> None:
        sums, products, counts = self
        width = sums.shape[1]
        root = np.empty((width, width))  # Cholesky's
        for i in range(first, last):
            start, stop, pair = starts[i], stops[i], 0
            count, out[i] = counts[stop, 0] - counts[start, 0], 0.0
            for a in range(width if count else 0):
                for b in range(a + 1):
                    means = (sums[stop, a] - sums[start, a]) * (sums[stop, b] - sums[start, b])
                    rest = (products[stop, pair] - products[start, pair] - means / count) / count
                    for k in range(b):
                        rest -= root[a, k] * root[b, k]
                    root[a, b] = rest / root[b, b] if b < a else np.sqrt(max(rest, 0) + _RIDGE)
                    pair += 1
                out[i] += 2 * count * np.log(root[a, a])
