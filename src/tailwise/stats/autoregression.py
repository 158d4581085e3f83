"""The one model of serial dependence: each column as a weighted sum of its own past, plus noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tailwise.data.blocks import Array
from tailwise.stats.partial_correlations import fit_partials, step_down, step_up


@dataclass(frozen=True, eq=False)
class Autoregression:
    """A stationary autoregression of each column.

    Attributes
    ----------
    means : ndarray
    weights : ndarray
        Lags by columns, lag 1 first. All zero for a column that shows no dependence.
    scales : ndarray
        The standard deviation of each column's innovations.
    """

    means: Array
    weights: Array
    scales: Array

    @classmethod
    def fit(cls, rows: Array) -> Self:
        """Fit rows in time order. NaN is a gap."""
        known = ~np.isnan(rows)
        counts = np.maximum(known.sum(axis=0), 1)
        # Measured from one of its own values, a constant column is exactly zero.
        origins = np.nan_to_num(np.fmin.reduce(rows).astype(float))
        centred = np.where(known, rows - origins, 0)
        offsets = centred.sum(axis=0) / counts
        centred -= offsets
        centred *= known
        deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / counts)
        centred /= np.where(deviations > 0, deviations, 1)
        partials, left = fit_partials(centred, known)
        return cls(origins + offsets, step_up(partials), deviations * np.sqrt(left))

    @property
    def dependent(self) -> Array:
        """Which columns show dependence."""
        return np.count_nonzero(self.weights, axis=0) > 0

    @property
    def correlation_times(self) -> Array:
        """1 + 2 Σρ: how many times the variance of a long mean exceeds that of independent rows.

        It is below 1 for a column that swings back and forth.
        """
        partials = step_down(self.weights)[0]
        return np.prod((1 + partials) / (1 - partials), axis=0)

    def spectrum(self, frequencies: Array) -> Array:
        """Each column's power at these cycles a row, over that of its innovations."""
        turns = np.vander(np.exp(2j * np.pi * frequencies), len(self.weights) + 1, increasing=True)
        forecasts = turns[:, 1:] @ self.weights
        return 1 / ((1 - forecasts.real) ** 2 + forecasts.imag**2)

    def start(self) -> dict[str, Array]:
        """The state of a stream whose past is unknown."""
        past, doubts = np.zeros((2, len(self.weights) + 1, len(self.means)))
        doubts += np.prod(1 - step_down(self.weights)[0] ** 2, axis=0) ** -0.5
        return {"past": past, "doubts": doubts}

    def whiten(self, rows: Array, state: dict[str, Array] | None = None) -> Array:
        """Each row less its forecast, in the data's units: white noise of deviation `scales`.

        A gap stays a gap, and the less certain residuals after it are shrunk to match the rest.
        With a `state` from `start`, the rows continue a stream, and the state moves on.
        """
        from tailwise.stats import recursions  # loads Numba, which a fit does not need

        state = self.start() if state is None else state
        residuals = np.subtract(rows, self.means, order="C")
        recursions.subtract_forecasts(residuals, self.weights, state["past"], state["doubts"])
        return residuals

    def simulate(self, count: int, rng: np.random.Generator) -> Array:
        """Gaussian rows, stationary from the first. The columns are independent of each other."""
        from tailwise.stats import recursions

        partials, ladder = step_down(self.weights)
        rows = rng.standard_normal((count, len(self.means))) * self.scales
        # The first rows have a shorter past to explain them, and so larger innovations.
        rows[: len(partials)] /= np.sqrt(np.cumprod(1 - partials[::-1] ** 2, axis=0))[::-1][:count]
        recursions.add_forecasts(rows, ladder)
        return rows + self.means
