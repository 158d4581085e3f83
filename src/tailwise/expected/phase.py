"""The phase of a cycle in a stream that has no clock, found from the rows themselves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel
from tailwise.expected.least_squares import winsorised
from tailwise.expected.period import LEAST_SHARE, period_family
from tailwise.expected.regression import N_FOLDS, fit_regression
from tailwise.expected.terms import Axis, Term
from tailwise.stats.scale import root_mean_squares

_PHASES = 512  # at least so many are tried, which places a steep edge within a fraction of a row
_FITTED_ROWS, _FITTED_PERIODS = 3000, 20
_GAP = 3.5  # rows' worth of time: a cycle runs on through a longer pause than a weekend's
_DIRECTIONS = 3
_MOST_TREND_KNOTS = 9
_WORST_MISFIT = 16.0  # a fault costs every phase the same
_HEAD_START = 8.0  # for the phases that carry the reference on, or begin it again


@dataclass(frozen=True)
class PhaseTracker:
    """Finds the phase that has fitted the last few periods best, whatever the level."""

    period: float
    projection: Array  # columns by the few directions in which the cycle is strongest
    profile: Array  # directions by phases, in units of the noise
    next_phase: float  # of the row after the reference

    @classmethod
    def fit(cls, values: Array, period: float, *, insist: bool) -> PhaseTracker | None:
        """None if the cycle does not predict held-out blocks of the consecutive rows `values`."""
        total, values = len(values), values[: max(_FITTED_ROWS, round(_FITTED_PERIODS * period))]
        count = len(values)
        rows, folds = {"phase": np.arange(count, dtype=float)}, np.arange(count) * N_FOLDS // count
        knots = np.linspace(0, count, int(np.clip(count / period / 2, 2, _MOST_TREND_KNOTS)))
        trend = Term("a trend", (Axis("phase", knots),))
        fit = fit_regression(rows, values, [period_family(period)], folds, trend=trend)
        size = int(np.ceil(period) * np.ceil(_PHASES / period))
        profile = fit.regression.predict({"phase": np.arange(size) * (period / size)}, size)
        noise = fit_regression(rows, fit.residuals, [[trend]], folds).residuals
        signals, noises = profile.std(axis=0), root_mean_squares(winsorised(noise))
        cyclic = np.ptp(profile, axis=0) > 0
        if not (cyclic & (insist | (signals**2 > LEAST_SHARE * (signals**2 + noises**2)))).any():
            return None
        scales = np.where(cyclic, np.maximum(noises, 0.01 * signals), np.inf)
        _, sizes, axes = np.linalg.svd((profile - profile.mean(axis=0)) / scales, False)
        projection = (axes[:_DIRECTIONS][sizes[:_DIRECTIONS] > 0.1 * sizes[0]] / scales).T
        return cls(float(period), projection, (profile @ projection).T.copy(), total % period)

    def start(self) -> dict[str, Array]:
        """The state of a new stream."""
        n_directions, size = self.profile.shape
        misfits = np.full(size, _HEAD_START)
        misfits[[0, round(self.next_phase / self.period * size) % size]] = 0.5, 0
        return {"misfits": misfits, "offsets": np.zeros((n_directions, size)), "age": np.zeros(2)}

    def phases(self, values: Array, elapsed: Array, state: dict[str, Array]) -> Array:
        """Each row's phase, in rows, from that row and those before it."""
        phases, twice = np.empty(len(values)), np.tile(self.profile, 2)
        points = np.ascontiguousarray(np.nan_to_num(values) @ self.projection)
        points[np.isnan(values[:, self.projection.any(axis=1)]).any(axis=1)] = np.nan
        advances = np.where(elapsed > _GAP, np.rint(elapsed), 1)
        _track(
            points,
            advances,
            twice,
            self.period,
            state["misfits"],
            state["offsets"],
            state["age"],
            phases,
        )
        return phases


@kernel
def _track(
    points: Array,
    advances: Array,
    profile: Array,
    period: float,
    misfits: Array,
    offsets: Array,
    age: Array,
    phases: Array,
) -> None:
    """Keep a fading misfit for each phase at which the stream may have begun.

    Each also keeps the offset that it would need. `age` counts all rows, and those with values.
    """
    size, errors = len(misfits), np.empty(len(misfits))
    span = max(period, 100.0)
    for row in range(len(points)):
        phase = (age[0] + advances[row] - 1) % period
        age[0] += advances[row]
        if points[row, 0] == points[row, 0]:
            age[1] += 1
            first, gain = int(phase / period * size + 0.5), 1 / min(age[1] + 1, span)
            errors[:] = 0
            for direction in range(len(profile)):
                shape, offset = profile[direction, first : first + size], offsets[direction]
                for k in range(size):
                    error = points[row, direction] - shape[k] - offset[k]
                    offset[k] += gain * min(max(error, -_WORST_MISFIT), _WORST_MISFIT)
                    errors[k] += error * error
            for k in range(size):
                misfits[k] += min(errors[k], _WORST_MISFIT) - misfits[k] / span
        best = 0
        for k in range(size):
            if misfits[k] < misfits[best]:
                best = k
        phases[row] = phase + best * period / size
