"""Each metric as a map of the rows, after which distances are plain Euclidean or Manhattan."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from tailwise.data.blocks import Array, map_blocks
from tailwise.data.checks import check_choice
from tailwise.data.limits import require_memory
from tailwise.neighbors.index import NeighborIndex
from tailwise.stats.ellipsoid import Ellipsoid, column_scales
from tailwise.stats.moments import Moments

METRICS = ("euclidean", "manhattan", "cosine", "mahalanobis")


@dataclass(frozen=True)
class MetricSpace:
    """``(row - centre) * map``, or ``@ map`` where that is a matrix. Cosines take unit rows."""

    metric: str
    centre: Array
    map: Array

    @classmethod
    def of(cls, rows: Array, metric: Any, scale: bool, y: Array | None = None) -> Self:
        """Suited to complete `rows`. An `LMNN` that is not fitted yet learns from `y`."""
        count, width = rows.shape
        if hasattr(metric, "fit"):
            return cls("euclidean", rows[0].astype(float), _learned_map(metric, rows, y))
        check_choice("metric", metric, METRICS)
        if metric == "mahalanobis":
            require_memory(8 * 30 * width**2, f"A covariance of {width:,} columns", "Use fewer.")
            tall = count > 2 * width
            fit = Ellipsoid.from_moments(Moments.of(rows)) if tall else Ellipsoid.from_wide(rows)
            return cls("euclidean", fit.mean, fit.root_precision())
        if metric == "cosine" or not scale:
            return cls(metric, np.zeros(width), np.ones(width))
        centre = rows[0].astype(float)
        return cls(metric, centre, 1 / column_scales(centre, (rows - centre).std(axis=0)))

    def embed(self, block: Array) -> Array:
        """The mapped rows. Under the cosine metric, a zero row becomes NaN."""
        centred = block - self.centre
        if self.metric == "cosine":
            lengths = np.linalg.norm(centred, axis=1, keepdims=True)
            return centred / np.where(lengths > 0, lengths, np.nan)
        return centred @ self.map if self.map.ndim == 2 else centred * self.map

    def index(self, rows: Array) -> NeighborIndex:
        """The mapped rows, ready to be searched with mapped queries."""
        embedded = map_blocks(self.embed, rows, shape=self.map.shape[-1:])
        return NeighborIndex(embedded, "manhattan" if self.metric == "manhattan" else "euclidean")

    def distances(self, embedded: Array) -> Array:
        """Distances between mapped rows, in the metric's own terms."""
        return embedded**2 / 2 if self.metric == "cosine" else embedded

    def parts(self, steps: Array) -> Array:
        """How much shorter each mapped step could be made through each column alone."""
        if self.map.ndim == 1:
            return np.abs(steps) if self.metric == "manhattan" else steps**2
        return (steps @ self.map.T) ** 2 / np.maximum(np.vecdot(self.map, self.map), 1e-300)


def _learned_map(learner: Any, rows: Array, y: Array | None) -> Array:
    if not hasattr(learner, "components_"):
        if y is None:
            raise ValueError("Fit the LMNN to labelled rows before using it as a metric.")
        learner = clone(learner).fit(rows, y)
    if learner.components_.shape[1] != rows.shape[1]:
        raise ValueError(
            f"The metric was learned on {learner.components_.shape[1]} columns, "
            f"but the data has {rows.shape[1]} in use. Fit both to the same columns."
        )
    return np.ascontiguousarray(learner.components_.T)
