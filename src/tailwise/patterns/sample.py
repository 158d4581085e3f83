"""The cumulant function of a sample, and the search for its maxima."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from tailwise.data.blocks import Array
from tailwise.patterns.ascent import ascend, distinct, lengths, unit

_BATCH_CELLS = 2**22
_LARGEST_EXPONENT = 200  # ties at the very top would otherwise drive the radius to infinity


@dataclass(frozen=True)
class Sample:
    """G(s) = log mean exp(s·x) over centred rows.

    With an `effective_size`, each direction takes the radius at which the weights exp(s·x) leave
    that many effective rows. Without one, points keep their radius.
    """

    rows: Array
    effective_size: float | None = None

    def cumulants(self, points: Array) -> Array:
        """G at each point."""
        return special.logsumexp(points @ self.rows.T, axis=-1) - np.log(len(self.rows))

    def weights(self, points: Array) -> Array:
        """Each row's share under the tilt at each point."""
        return special.softmax(points @ self.rows.T, axis=-1)

    def gradient(self, points: Array) -> Array:
        """The mean under the tilt."""
        return self.weights(points) @ self.rows

    def hessian(self, point: Array) -> Array:
        """The covariance under the tilt."""
        weights = self.weights(point)
        deviations = (self.rows - weights @ self.rows) * np.sqrt(weights)[:, None]
        return deviations.T @ deviations

    def starts(self, radius: float | None, n_axes: int = 5, n_rows: int = 16) -> Array:
        """Both ways along the leading axes, and towards the farthest rows."""
        axes = np.eye(min(n_axes, self.rows.shape[1]), self.rows.shape[1], dtype=self.rows.dtype)
        sizes = lengths(self.rows)
        farthest = np.argsort(-sizes)[: min(n_rows, np.count_nonzero(sizes))]
        both_ways = np.stack([axes, -axes], axis=1).reshape(-1, axes.shape[1])
        directions = np.vstack([both_ways, unit(self.rows[farthest])])
        return directions * (radius or 1 / self.rows[:, 0].std())

    def climb(
        self,
        starts: Array,
        *,
        tolerance: float = 1e-7,
        max_steps: int = 1000,
        merge: bool = False,
        barred: Array | None = None,
    ) -> Array:
        """Ascend from each start. `barred` holds, for each, a span of rows to do without."""
        batch = max(_BATCH_CELLS // len(self.rows), 1)

        def step(points: Array, which: Array) -> Array:
            cuts = [slice(at, at + batch) for at in range(0, len(points), batch)]
            spans = np.zeros((len(points), 0), int) if barred is None else barred[which]
            return np.concatenate([self._step(points[cut], spans[cut]) for cut in cuts])

        return ascend(step, starts, tolerance=tolerance, max_steps=max_steps, merge=merge)

    def maxima(self, starts: Array) -> Array:
        """The distinct ends of the ascents, by tilted mean or, at one shared radius, by G."""
        points = self.climb(starts, merge=True)
        merit = self.tilted_means(points) if self.effective_size else self.cumulants(points)
        points = points[np.argsort(-merit, kind="stable")]
        return points[distinct(points)]

    def tilted_means(self, points: Array) -> Array:
        """The weighted mean of each point's own index: how far its extremes reach."""
        return np.einsum("ij,ij->i", self.gradient(points), unit(points))

    def _step(self, points: Array, barred: Array) -> Array:
        radii = lengths(points)
        heights = (points / radii[:, None]) @ self.rows.T
        absent = [(row, slice(*span)) for row, span in enumerate(barred.tolist()) if span]
        for place in absent:
            heights[place] = heights[place[0]].min()
        heights -= (tops := heights.max(axis=1))[:, None]
        tops = np.abs(tops)  # below zero if every row above the mean is barred

        def tilt(radii: Array) -> Array:
            weights = np.exp(np.maximum(heights * radii[:, None], -40))  # no slow subnormals
            for place in absent:
                weights[place] = 0
            return weights

        weights = tilt(radii)
        for _ in range(30 if self.effective_size else 0):
            factors = self._radius_factors(weights, heights, radii)
            previous, radii = radii, np.minimum(radii * factors, _LARGEST_EXPONENT / tops)
            weights = tilt(radii)
            if np.abs(radii / previous - 1).max() < 0.1:
                break
        pulls = weights @ self.rows / weights.sum(axis=1, keepdims=True)
        for row, span in absent:  # the rest have a mean of their own, and may all be alike
            pulls[row] += self.rows[span].sum(axis=0) / (len(self.rows) - span.stop + span.start)
            pulls[row] += 1e-9 * tops[row] * unit(points[row])
        return unit(pulls) * radii[:, None]

    def _radius_factors(self, weights: Array, heights: Array, radii: Array) -> Array:
        """A Newton step to the effective size. log(N / ESS) grows almost as a power of r."""
        count, squares = len(self.rows), weights * weights
        total, total_squares = weights.sum(axis=1), squares.sum(axis=1)
        loss = np.maximum(np.log(count * total_squares / total**2), 1e-6)
        growth = np.vecdot(squares, heights) / total_squares - np.vecdot(weights, heights) / total
        power = np.maximum(2 * radii * growth / loss, 0.05)
        wanted = float(np.log(count / (self.effective_size or 1)))
        return np.exp((np.log(wanted / loss) / power).clip(-0.7, 0.7))
