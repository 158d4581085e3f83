"""The times of a stream: the usual step, and the rows that are skipped."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.calendar import clock_seconds, is_dated, seconds

_SKIP_STEPS, _GAP_STEPS = 1.5, 2.5  # one row that is skipped is no gap
_USUAL_PAUSES = 0.995  # nights and weekends without rows are no gap, if the reference has them


@dataclass(frozen=True)
class Clock:
    """NaN throughout for a reference without dates."""

    step: float  # seconds
    longest_pause: float  # in steps: any longer is a gap
    end: float  # of the reference: seconds on the wall clock
    zoned: Any  # one of the reference's times, if they have a zone

    @classmethod
    def of(cls, runs: list[Any]) -> Clock:
        """From the labels of runs of consecutive rows."""
        dated = [labels for labels in runs if is_dated(labels)]
        steps = np.concatenate([[], *(np.diff(seconds(labels)) for labels in dated)])
        if not (steps > 0).any():
            return cls(np.nan, np.nan, np.nan, None)
        step, pause = np.quantile(steps[steps > 0], [0.5, _USUAL_PAUSES])
        end = max(np.nanmax(clock_seconds(labels), initial=-np.inf) for labels in dated)
        zoned = dated[0][:1] if getattr(dated[0], "tz", None) else None
        return cls(step, max(_GAP_STEPS, 1.5 * pause / step), end, zoned)

    def start(self) -> Array:
        """The state of a new stream: its last time as elapsed, and on the wall clock."""
        return np.array([np.nan, self.end])

    def read(self, labels: Any, count: int, last: Array) -> tuple[Array | None, Array]:
        """Each row's time on the wall clock, and the rows' worth of time before it.

        The latter is 1 unless rows were skipped. Rows without dates are taken to follow on.
        """
        if self.step != self.step:
            return None, np.ones(count)
        if not is_dated(labels):
            wall = last[1] + self.step * np.arange(1, count + 1)
            last += self.step * count
            return wall, np.ones(count)
        times, wall = seconds(labels), clock_seconds(self._local(labels))
        steps = (times - np.concatenate([last[:1], times[:-1]])) / self.step
        last[:] = times[-1], wall[-1]
        return wall, np.where(steps > _SKIP_STEPS, steps, 1.0)

    def _local(self, labels: Any) -> Any:
        """In the reference's zone. But an offset of the rows' own may be summer time."""
        zone = getattr(labels, "tz", None)
        if zone is None or self.zoned is None or zone == self.zoned.tz:
            return labels
        own, theirs = zone.utcoffset(None), self.zoned.tz.utcoffset(None)
        is_bare = own or theirs
        in_utc = pd.Timedelta(0) in (own, theirs)
        return labels if is_bare and not in_utc else labels.tz_convert(self.zoned.tz)
