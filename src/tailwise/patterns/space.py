"""The samples in principal coordinates, where patterns are cheap to look for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from tailwise.data.blocks import Array, is_lazy
from tailwise.data.threads import small_algebra
from tailwise.patterns.centred import Centred

_LARGEST_EXACT = 2500  # beyond this many samples and cells, only a leading subspace is kept
_BASIS_CELLS = 2**24


@dataclass(frozen=True)
class Space:
    """Samples by principal axes, largest variance first.

    An exact space holds all of the data. A sketch holds its part along `basis`, and grows by
    `expanded` in whichever directions a search finds that it needs.
    """

    scores: Array
    basis: Array | None = None  # cells by axes, for a sketch
    sum_of_squares: float | None = None  # of the whole data, where it came for free

    @classmethod
    def of(cls, data: Centred, random_state: int | None, n_axes: int | None = None) -> Space:
        """Exact where that is affordable, and then with at most `n_axes` axes."""
        count, width = data.values.shape
        if not is_lazy(data.values) and min(count, width) <= _LARGEST_EXACT:
            wide = count <= width
            products = data.cross_products(axis=int(wide))
            squares, vectors = _leading(products, n_axes)
            scores = vectors * np.sqrt(squares) if wide else data.project(vectors)
            return cls(
                scores.astype(float, copy=False), None, float(np.trace(products, dtype=float))
            )
        size = int(np.clip(_BASIS_CELLS // max(count, width), 12, 64))
        size = min(count, width, max(size, (n_axes or 0) + 10) if count * width > 2**22 else width)
        shares = np.random.default_rng(random_state).standard_normal((count, size))
        sketch = cls._along(data, _new_axes(data, shares))
        return cls._along(data, _new_axes(data, sketch.scores))

    def expanded(self, data: Centred, shares: Array, n_axes: int | None = None) -> Space:
        """A sketch that also spans the given mixes of samples, cut to `n_axes`. Two passes."""
        assert self.basis is not None
        axes = _new_axes(data, shares, self.basis)
        if axes.shape[1] == 0:
            return self
        scores = np.hstack([self.scores, data.project(axes)])
        return self._rotated(scores, np.hstack([self.basis, axes]), n_axes)

    @classmethod
    def _along(cls, data: Centred, basis: Array) -> Space:
        return cls._rotated(data.project(basis).astype(float), basis, None)

    @classmethod
    def _rotated(cls, scores: Array, basis: Array, n_axes: int | None) -> Space:
        _, rotation = _leading(scores.T @ scores, n_axes)
        return cls(scores @ rotation, basis @ rotation.astype(basis.dtype))


def _leading(products: Array, n_axes: int | None) -> tuple[Array, Array]:
    """The largest eigenvalues that stand above rounding error, and their vectors."""
    size = len(products)
    subset = (size - n_axes, size - 1) if n_axes and n_axes < size // 4 else None
    with small_algebra(size):
        values, vectors = linalg.eigh(
            products, subset_by_index=subset, driver=None if subset else "evd"
        )
    kept = np.flatnonzero(values > 4 * np.finfo(products.dtype).eps * values[-1])[::-1][:n_axes]
    return values[kept].astype(float), vectors[:, kept].astype(float)


def _new_axes(data: Centred, shares: Array, known: Array | None = None) -> Array:
    """Orthonormal directions for those mixes of samples, at right angles to the known ones."""
    mixes = data.combine(shares / np.linalg.norm(shares, axis=0))
    mixes *= data.weights[:, None]
    mixes /= np.linalg.norm(mixes, axis=0)
    for _ in range(2 * (known is not None)):  # the second round removes the first one's rounding
        mixes -= known @ (known.T @ mixes)  # type: ignore[union-attr]
    with small_algebra(mixes.shape[1]):
        axes, sizes, _ = linalg.qr(mixes, overwrite_a=True, mode="economic", pivoting=True)
    return axes[:, : np.count_nonzero(np.abs(np.diag(sizes)) > 1e3 * np.finfo(mixes.dtype).eps)]
