"""The checks of a version 1 `Monitor`, which judge rows as they did but cannot be fitted."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.layout import Table
from tailwise.data.threads import kernel
from tailwise.detectors.base import Detector
from tailwise.monitoring.checks.base import State
from tailwise.monitoring.events import ALARM_KINDS, Flags
from tailwise.monitoring.stream import Judgement
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.laws import Law

# The saved laws were fitted with these gains, whatever today's checks use.
_LEVEL_GAIN, _RECENT_GAIN, _AVERAGE_GAIN = 0.02, 0.1, 0.25


class Baseline(NamedTuple):
    """For each wandering sensor: how fast its level may move, and from how far it is followed."""

    paces: Array
    leashes: Array


@dataclass(frozen=True)
class LastingChart:
    """The distance of a moving average of the rows from its usual place."""

    rows: Ellipsoid
    farthest: float  # a row beyond this is drawn in
    averages: Ellipsoid
    law: Law

    def advance(self, rows: Array, average: Array) -> tuple[Array, Array]:
        """The average after each row, and its p-value. `average` is brought up to date."""
        filled = self.rows.fill(rows)[0]
        excess = np.maximum(self.rows.distances(filled) / max(self.farthest, 1.0), 1)
        averages = (filled - self.rows.mean) / np.sqrt(excess)[:, None]
        _smooth(averages, average)
        return averages, self.law.sf(self.averages.distances(averages))


@dataclass(frozen=True)
class Version1Pipeline:
    """Stands in for a pipeline. The score is minus the log of the smaller of two p-values."""

    detector: Detector
    centre: Array
    drifting: Array  # the columns that are watched by their changes
    slopes: Array
    wandering: Array  # those whose level is followed
    baseline: Baseline | None
    levels: Array
    steady: Array  # those that do not drift
    lasting: LastingChart | None
    law: Law

    def threshold(self, alpha: float) -> float:
        """The score above which a row is an alarm."""
        return float(self.law.isf(alpha))

    def start(self, group: Any) -> State:
        """The state of a new stream."""
        return {
            "average": np.zeros(len(self.steady)),
            "levels": self.levels.copy(),
            "recent": np.zeros_like(self.levels),
            "last": np.full(len(self.drifting), np.nan),
            "ages": np.zeros(len(self.drifting)),
        }

    def judge(self, rows: Table, state: State) -> Judgement:
        """Score the next rows of one stream."""
        adjusted = self._adjusted(rows.values, state)
        least = sudden = self.detector._law.sf(self.detector._score_rows(adjusted))
        if self.lasting is not None:
            averages, lasting = self.lasting.advance(adjusted[:, self.steady], state["average"])
            least = np.minimum(sudden, lasting)
        expected = rows.values - adjusted + self.centre

        def explain(places: Array) -> Flags:
            sides = np.sign(adjusted[places] - self.centre)
            blame = np.nan_to_num(np.copysign(self.detector._explain(adjusted[places]), sides))
            slow = least[places] < sudden[places]
            if self.lasting is not None and slow.any():
                offsets = averages[places[slow]]
                parts = np.copysign(self.lasting.averages.contributions(offsets), offsets)
                blame[slow] = 0
                blame[np.ix_(slow, self.steady)] = parts
            kinds = np.where(slow, ALARM_KINDS.index("shift"), ALARM_KINDS.index("outlier"))
            return Flags(places, blame, rows.values[places], expected[places], kinds)

        scores = -np.log(np.maximum(least, 1e-300))
        return Judgement(scores, self.law.sf(scores), expected, explain, {})

    def _adjusted(self, rows: Array, state: State) -> Array:
        """The rows, with wandering sensors less their level and drifting ones less their last."""
        adjusted = rows.copy()
        if self.baseline is not None:
            offsets = rows.take(self.wandering, axis=1)
            _follow(offsets, *self.baseline, state["levels"], state["recent"])
            adjusted[:, self.wandering] = offsets
        if len(self.drifting):
            adjusted[:, self.drifting] = _changes(rows[:, self.drifting], self.slopes, state)
        return adjusted


def _changes(values: Array, slopes: Array, state: State) -> Array:
    """Each change from the last known value, less the usual slope, as it would be over one row."""
    series = np.concatenate([state["last"][None], values])
    rows = np.arange(len(series))[:, None]
    latest = np.maximum.accumulate(np.where(np.isnan(series), 0, rows))
    before = series[latest, np.arange(values.shape[1])]
    ages = rows - latest + (latest == 0) * state["ages"]
    state["last"], state["ages"], steps = before[-1].copy(), ages[-1].copy(), ages[:-1] + 1
    changes = (values - before[:-1] - slopes * steps) / np.sqrt(steps)
    return np.where(np.isnan(before[:-1]), 0 * values, changes)


@kernel
def _follow(rows: Array, paces: Array, leashes: Array, levels: Array, recent: Array) -> None:
    """Subtract the levels from the rows, and move them on."""
    for row in range(len(rows)):
        for column in range(len(levels)):
            rows[row, column] = offset = rows[row, column] - levels[column]
            if offset == offset:
                recent[column] += _RECENT_GAIN * (offset - recent[column])
                if abs(recent[column]) < leashes[column]:
                    step = min(max(_LEVEL_GAIN * offset, -paces[column]), paces[column])
                    levels[column] += step


@kernel
def _smooth(rows: Array, average: Array) -> None:
    """Put the average after each row in the row's place."""
    for row in range(len(rows)):
        for column in range(len(average)):
            average[column] += _AVERAGE_GAIN * (rows[row, column] - average[column])
            rows[row, column] = average[column]
