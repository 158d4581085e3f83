"""Float32 stand-ins for rows, and the bound on how wrong their distances can be.

Rounding a centred row x moves it by at most u|x|, where u = 2⁻²⁴, and summing w squares adds a
relative error of w u. Since |x| ≤ |q| + d for a row at distance d from the query q, a screened
distance is within 2u|q| + (w + 4) u d of the true one. `margins` allows for that twice over.
"""

from typing import NamedTuple, Self

import numpy as np

from tailwise.data.blocks import Array, map_blocks

ROUNDING = 2.0**-24
_LARGEST = 2.0**55  # squares stay finite; from this far out, every row passes the screen anyway
_SPLIT = 1e-3  # (a + b)² ≤ (1 + t) a² + (1 + 1/t) b², which spares the search a square root


class Screen(NamedTuple):
    """Centres rows, turns them to their principal axes, and scales them into float32's range."""

    centre: Array
    axes: Array | None
    scale: float

    @classmethod
    def of(cls, rows: Array, rotate: bool) -> Self:
        """A screen that is centred and scaled for `rows`."""
        sample = rows[:: max(len(rows) // max(2 * rows.shape[1], 500), 1)]
        centre = np.median(sample, axis=0)
        reach = max(rows.max() - centre.min(), centre.max() - rows.min())
        scale = 2.0 ** (30 - max(np.frexp(reach)[1], -400))
        if not rotate:
            return cls(centre, None, scale)
        centred = (sample - centre) * scale
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
        return cls(centre, np.ascontiguousarray(axes), scale)

    def apply(self, rows: Array) -> Array:
        """The rows in the screen's coordinates, for rough distances."""
        return map_blocks(self._apply, rows, shape=rows.shape[1:], dtype=np.float32)

    def _apply(self, block: Array) -> Array:
        centred = block - self.centre
        centred = centred if self.axes is None else centred @ self.axes
        limit = _LARGEST / self.scale
        return np.minimum(np.maximum(centred, -limit, out=centred), limit, out=centred) * self.scale


def margins(width: int, manhattan: bool | None) -> tuple[float, float]:
    """(a, b): where one distance is d, screened or true, any as near is below a d + b |q|.

    For the Euclidean metric, d and |q| are squared.
    """
    relative, absolute = 1 + 4 * (width + 4) * ROUNDING, 6 * ROUNDING
    if manhattan:
        return relative, absolute
    return relative**2 * (1 + _SPLIT), absolute**2 * (1 + 1 / _SPLIT)
