"""The value and spread to expect of each column of a series, and what is left of each row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.expected.counters import Counters
from tailwise.expected.level import Level
from tailwise.expected.modes import Modes
from tailwise.expected.phase import PhaseTracker
from tailwise.expected.regression import Regression
from tailwise.expected.spread import Spread
from tailwise.expected.terms import Features
from tailwise.expected.wear import Wear

_FITS = 3.0  # standard deviations
_EXTRAPOLATED = 0.7  # of its move: the doubt in a line that runs on beyond the reference


class Residuals(NamedTuple):
    """Rows by columns. A counter's residuals are those of its step."""

    expected: Array  # in the data's units
    scales: Array  # the standard deviation to expect
    standard: Array  # the value less the expected one, in standard deviations
    deviations: Array  # the value less all that is expected of it but the moving level
    modes: Array | None  # one a row


@dataclass(frozen=True)
class Expectation:
    """A regression, then a cycle in rows, then an operating mode, then a moving level."""

    counters: Counters | None
    regression: Regression
    tracker: PhaseTracker | None
    profile: Regression | None  # of the tracker's phase
    modes: Modes | None
    spread: Spread
    level: Level
    wear: Wear | None
    offsets: Array  # one row for each group, and a last for a new one
    factors: Array  # of the spread
    levels: Array  # where a stream begins, offset included
    doubts: Array

    def start(self, group: int = -1) -> dict[str, Any]:
        """The state of a new stream."""
        state = {"level": self.level.start(self.levels[group], self.doubts[group])}
        state |= {"offset": self.offsets[group], "factor": self.factors[group]}
        if self.counters:
            state["readings"] = self.counters.start()
        if self.wear:
            state["wear"] = self.wear.start()
        return state | (self.tracker.start() if self.tracker else {})

    def residuals(
        self, values: Array, features: Features, elapsed: Array, state: dict[str, Any]
    ) -> Residuals:
        """Carry a stream on by these rows. `elapsed` is the rows' worth of time before each."""
        count, modes = len(values), None
        if self.counters:
            values, readings = self.counters.steps(values, elapsed, state["readings"])
        expected = self.regression.predict(features, count)
        if self.tracker and self.profile:
            features = features | {"phase": self.tracker.phases(values - expected, elapsed, state)}
            expected += self.profile.predict(features, count)
        if self.modes:
            modes = self.modes.assign(values - expected - state["offset"])
            expected += self.modes.centres[modes]
        deviations, scales = values - expected, self.spread.scales(features, modes, count)
        scales *= state["factor"]
        levels, standard = self.level.follow(deviations, scales, elapsed, state["level"])
        expected += levels
        if (moves := self.regression.extrapolation(features)) is not None:
            # As with a level in doubt, a value that fits a guess says nothing.
            doubts = _EXTRAPOLATED * moves / scales
            standard /= np.hypot(1, doubts)
            standard[(doubts > 1) & (np.abs(standard) < _FITS)] = np.nan
        if self.wear:
            standard -= (moved := self.wear.follow(standard, state["wear"]))
            expected += moved * scales
        if self.counters:
            expected[:, self.counters.columns] += readings
        return Residuals(expected, scales, standard, deviations, modes)

    def without_modes(self, residuals: Residuals) -> Residuals:
        """The residuals as they would be if every row were held to the commonest mode."""
        if self.modes is None or residuals.modes is None:
            return residuals
        main, by_mode = np.bincount(residuals.modes).argmax(), self.spread.by_mode
        moves = self.modes.centres[residuals.modes] - self.modes.centres[main]
        scales = residuals.scales * by_mode[main] / by_mode[residuals.modes]
        standard = (residuals.standard * residuals.scales + moves) / scales
        return Residuals(
            residuals.expected - moves, scales, standard, residuals.deviations + moves, None
        )
