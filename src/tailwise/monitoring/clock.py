"""The times of a stream: the usual step, and the gaps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.calendar import clock_seconds, is_dated, seconds

_GAP_STEPS = 2.5  # one row that is skipped is no gap
_USUAL_PAUSES = 0.995  # nights and weekends without rows are no gap, if the reference has them


@dataclass(frozen=True)
class Clock:
    """In seconds; NaN throughout for a reference without dates."""

    step: float
    longest_step: float  # that is not a gap
    end: float  # of the reference, on the wall clock

    @classmethod
    def of(cls, runs: list[Any]) -> Clock:
        """From the labels of runs of consecutive rows."""
        dated = [labels for labels in runs if is_dated(labels)]
        steps = np.concatenate([[], *(np.diff(seconds(labels)) for labels in dated)])
        if not (steps > 0).any():
            return cls(np.nan, np.nan, np.nan)
        step, pause = np.quantile(steps[steps > 0], [0.5, _USUAL_PAUSES])
        end = max(np.nanmax(clock_seconds(labels), initial=-np.inf) for labels in dated)
        return cls(step, max(_GAP_STEPS * step, 1.5 * pause), end)

    def start(self) -> Array:
        """The state of a new stream: its last time as elapsed, and on the wall clock."""
        return np.array([np.nan, self.end])

    def read(self, labels: Any, count: int, last: Array) -> tuple[Array | None, Array]:
        """Each row's time on the wall clock, and the rows' worth of time before it.

        The latter is 1 except after a gap. Rows without dates are taken to follow on.
        """
        if self.step != self.step:
            return None, np.ones(count)
        if not is_dated(labels):
            wall = last[1] + self.step * np.arange(1, count + 1)
            last += self.step * count
            return wall, np.ones(count)
        times, wall = seconds(labels), clock_seconds(labels)
        steps = times - np.concatenate([last[:1], times[:-1]])
        last[:] = times[-1], wall[-1]
        return wall, np.where(steps > self.longest_step, steps / self.step, 1.0)
