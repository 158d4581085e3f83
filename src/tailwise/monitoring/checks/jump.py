"""A jump: a sensor that moves smoothly is far from the forecast that its own past gives."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tailwise.data.blocks import Array
from tailwise.monitoring.checks.base import (
    Batch,
    Fitted,
    Reference,
    State,
    Verdict,
    calibrate,
    widen,
)
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.laws import TabulatedLaw

_SMOOTH = 0.7  # of the noise: a forecast that errs by more adds little to the row check
_FITTED_ROWS = 20_000


@dataclass(frozen=True)
class JumpCheck:
    """The statistic is the largest residual of the columns' autoregressions."""

    kind: ClassVar[str] = "jump"
    weight: ClassVar[float] = 0.3

    columns: Array
    model: Autoregression
    law: TabulatedLaw

    @classmethod
    def fit(cls, reference: Reference) -> Fitted:
        """For the columns whose past says much of their next value."""
        if not reference.lag:
            return []
        noise = reference.noise[:_FITTED_ROWS]
        model = Autoregression.fit(noise)
        smooth = (model.scales < _SMOOTH * np.nanstd(noise, axis=0)) & (model.scales > 0)
        if not smooth.any():
            return []
        weights = np.ascontiguousarray(model.weights[:, smooth])
        model = Autoregression(model.means[smooth], weights, model.scales[smooth])
        columns = reference.varying[smooth]
        jumps = reference.stream(functools.partial(_jumps, columns, model), model.start)
        # New rows err more than those that chose the weights, by Akaike's final prediction error.
        jumps *= 1 + (np.count_nonzero(weights, axis=0) + 2) / len(noise)
        law, surprises = calibrate(np.fmax.reduce(np.abs(jumps), axis=1), lag=1)
        return [(cls(columns, model, law), surprises)]

    def start(self) -> State:
        """The state of a new stream, whose past is unknown."""
        return self.model.start()

    def judge(self, batch: Batch, state: State) -> Verdict:
        """Each row by its worst forecast."""
        jumps = _jumps(self.columns, self.model, batch, state)

        def blame(places: Array) -> Array:
            parts = jumps[places] * np.abs(jumps[places])
            return widen(parts, self.columns, batch.values.shape[1])

        return Verdict(-self.law.log_sf(np.fmax.reduce(np.abs(jumps), axis=1)), blame)


def _jumps(columns: Array, model: Autoregression, batch: Batch, state: State) -> Array:
    jumps = model.whiten(batch.noise(columns), state) / model.scales
    jumps[batch.elapsed > 1] = np.nan
    if batch.rounded is not None:  # a coarse reading moves by jumps
        jumps[batch.rounded[:, columns]] = np.nan
    return jumps
