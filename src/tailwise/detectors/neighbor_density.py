"""The empirical distribution: a row is strange where the reference is sparse."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from scipy import special
from scipy.sparse import csr_array, issparse

from tailwise.data.blocks import Array, Rows, map_blocks
from tailwise.data.checks import check_between, check_count, check_flag
from tailwise.data.gaps import complete_rows, has_direction
from tailwise.data.limits import gather
from tailwise.detectors.base import Detector
from tailwise.metric.lmnn import align
from tailwise.metric.space import MetricSpace
from tailwise.neighbors.sparse import SparseIndex, dense
from tailwise.stats.cleaning import ALL, WITHOUT_WILD

_REFIT_BELOW = 3000  # with more rows than this, one row hardly sways the metric


class NeighborDensity(Detector):
    """Flag rows that have no close neighbours in the reference, whatever its shape.

    The score is the mean distance to the nearest reference rows. A row with gaps gets NaN.
    The reference stays in memory, and in a saved model.

    Parameters
    ----------
    n_neighbors : int, default 3
        At most a third of the reference is used.
    radius : float, optional
        Score instead by how few reference rows lie within this distance, on the scaled columns.
    metric : {"euclidean", "manhattan", "cosine", "mahalanobis"} or a fitted LMNN
        Under "cosine", rows may be sparse.
    scale : bool, default True
        Divide each column by its standard deviation, under the first two metrics.
    alpha : float, default 0.01
        The chance that a new, normal row is flagged.
    calibration : {"auto", "held_out"}, default "auto"
        The model has no exact null distribution, so the limit comes from held-out scores.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 500)
    >>> ring = np.c_[np.cos(angles), np.sin(angles)]
    >>> tw.NeighborDensity().fit(ring).predict([[0.0, 1.0], [0.0, 0.0]])
    array([ 1, -1])
    """

    _saved = "n_neighbors_ _space _index"
    _tail_shape = 0.05

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        radius: float | None = None,
        metric: Any = "euclidean",
        scale: bool = True,
        alpha: float = 0.01,
        calibration: str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.metric = metric
        self.scale = scale
        self.alpha = alpha
        self.calibration = calibration

    def kneighbors(self, X: Any, k: int | None = None) -> tuple[Array, Array]:
        """Find the nearest rows of the reference.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
        k : int, optional
            By default `n_neighbors_`.

        Returns
        -------
        distances : ndarray
            Rows by neighbours, in the metric; NaN for a row that cannot be scored.
        positions : ndarray of int
            In the reference; -1 for such a row.
        """
        k = k or self.n_neighbors_
        points, known = self._embed(gather(self._match(X).values, "The rows"))
        distances, places = np.full((len(known), k), np.nan), np.full((len(known), k), -1)
        distances[known], found = self._index.nearest(points, k)
        used = np.flatnonzero(~np.isnan(self._held_out))
        places[known] = (used if self._order is None else self._order[used])[found]
        return self._space.distances(distances), places

    def log_density(self, X: Any) -> Array:
        """Log k / (N V): k of the N reference rows lie in a ball of volume V about the row.

        The ball has the given `radius`, or else reaches the k-th neighbour.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        ndarray
            One value a row.
        """
        self._match(X)
        if self._space.metric == "cosine" or len(set(self._space.map.shape)) > 1:
            raise ValueError("A metric that drops a dimension gives no density over the columns.")
        return self._map(self._on_known(self._log_density), X)

    def __sklearn_clone__(self) -> Self:
        """A detector has no labels to learn a metric from, so a fitted one stays fitted."""
        return super().__sklearn_clone__().set_params(metric=copy.deepcopy(self.metric))

    def _bad_kinds(self) -> Sequence[str]:
        return WITHOUT_WILD if self.metric == "cosine" else ALL

    @property
    def _accepts_sparse(self) -> bool:  # type: ignore[override]
        return isinstance(self.metric, str) and self.metric == "cosine"

    def _usable(self, block: Rows) -> Array:
        return has_direction(block) if self.metric == "cosine" else complete_rows(block)

    @property
    def _scores_in_blocks(self) -> bool:
        return False

    def _fit(self, rows: Rows) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_flag("scale", self.scale)
        if self.radius is not None:
            check_between("radius", self.radius, 0)
        self.n_neighbors_ = min(self.n_neighbors, max(self.n_samples_ // 3, 1))
        self._space = MetricSpace.of(rows, align(self.metric, self._layout), self.scale)
        self._index = SparseIndex.of(rows) if issparse(rows) else self._space.index(rows)

    def _held_out_scores(self, rows: Rows) -> Array:
        count, width = rows.shape
        mixes = self._space.map.ndim == 2
        sways = self.metric != "cosine" and count < max(_REFIT_BELOW, 100 * width * mixes)
        if self.radius is not None or sways:
            return super()._held_out_scores(rows)
        if self.decorrelation_lag_ == 0:
            return self._space.distances(self._index.nearest(None, self.n_neighbors_)[0]).mean(1)
        batches = np.array_split(np.arange(count), 1 + count * self.decorrelation_lag_ // 2**20)
        return np.concatenate([self._scores_apart(batch) for batch in batches])

    def _scores_apart(self, places: Array) -> Array:
        """Score reference rows by their nearest rows that are not near them in time."""
        k = self.n_neighbors_
        distances, found = self._index.nearest(
            self._index.rows[places], k + 2 * self.decorrelation_lag_ + 1
        )
        distances[np.abs(found - places[:, None]) <= self.decorrelation_lag_] = np.inf
        return self._space.distances(np.partition(distances, k - 1)[:, :k]).mean(axis=1)

    def _embed(self, block: Rows) -> tuple[Rows, Array]:
        """The mapped rows that have a place in the space, and which those are."""
        if isinstance(self._index, SparseIndex):
            known = self._usable(block)
            return SparseIndex.of(csr_array(block)[known]).rows, known
        points = map_blocks(self._space.embed, dense(block), shape=self._space.map.shape[-1:])
        known = complete_rows(points)
        return points if known.all() else points[known], known

    def _on_known(self, function: Any) -> Any:
        """`function` of the mapped rows, and NaN for those that have no place in the space."""

        def apply(block: Rows) -> Array:
            points, known = self._embed(block)
            found = function(points)
            results = np.full((len(known), *found.shape[1:]), np.nan)
            results[known] = found
            return results

        return apply

    def _score(self, block: Array) -> Array:
        return self._on_known(self._mean_distance if self.radius is None else self._scarcity)(block)

    def _explain(self, block: Array) -> Array:
        parts = self._on_known(self._parts)(block)
        return parts * (self._score(block)[:, None] if self.radius is None else 1)

    def _expect(self, block: Rows) -> Array:
        """The mean of the neighbours."""
        space, rows, steps = self._space, dense(block), self._on_known(self._mean_step)(block)
        if space.metric == "cosine":
            steps *= np.linalg.norm(rows, axis=1, keepdims=True)
        return rows + (
            steps / space.map if space.map.ndim == 1 else steps @ np.linalg.pinv(space.map)
        )

    def _steps(self, points: Rows) -> Iterator[Array]:
        """From each point to its nearest neighbour, then to the second, and so on."""
        found = self._index.nearest(points, self.n_neighbors_)[1]
        return (dense(self._index.rows[nth] - points) for nth in found.T)

    def _mean_step(self, points: Rows) -> Array:
        return np.asarray(sum(self._steps(points))) / self.n_neighbors_

    def _mean_distance(self, points: Array) -> Array:
        return self._space.distances(self._index.nearest(points, self.n_neighbors_)[0]).mean(axis=1)

    def _scarcity(self, points: Array) -> Array:
        """Minus the log share of rows within the radius. The nearest row's distance breaks ties."""
        closeness = self._reach / (self._reach + self._index.nearest(points, 1)[0][:, 0])
        counts = self._index.count_within(points, self._reach)
        return -np.log((counts + closeness) / self.n_samples_)

    @property
    def _reach(self) -> float:
        """The radius, between mapped rows."""
        assert self.radius is not None
        return np.sqrt(2 * self.radius) if self._space.metric == "cosine" else self.radius

    def _parts(self, points: Array) -> Array:
        """Each column's share in the steps to the neighbours."""
        parts = sum(map(self._space.parts, self._steps(points)))
        return parts / np.maximum(np.sum(parts, axis=1, keepdims=True), 1e-300)

    def _log_density(self, points: Array) -> Array:
        (count, width), stretch = self._index.rows.shape, self._space.map
        inside: Any = self.n_neighbors_
        if self.radius is None:
            radii: Any = self._index.nearest(points, inside)[0][:, -1]
        else:
            inside, radii = self._index.count_within(points, self.radius), self.radius
        power = 1 if self._space.metric == "manhattan" else 2
        unit_ball = width * np.log(2 * special.gamma(1 + 1 / power)) - special.gammaln(
            1 + width / power
        )
        jacobian = np.log(stretch).sum() if stretch.ndim == 1 else np.linalg.slogdet(stretch)[1]
        with np.errstate(divide="ignore"):
            return np.log(inside / count) - width * np.log(radii) - unit_ball + jacobian
