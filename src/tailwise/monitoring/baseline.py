"""Following the level of sensors that wander, but not into a fault."""

from typing import NamedTuple, Self

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel

_GAIN, _RECENT_GAIN = 0.02, 0.1
_PACE = 25  # standard deviations of the wander that a level may move in the reference's length
_LEASH = 3  # standard deviations: a sensor farther than this from its level is not followed


class Baseline(NamedTuple):
    """One entry a wandering sensor."""

    paces: Array
    leashes: Array

    @classmethod
    def of(cls, rows: Array, wander: Array) -> Self:
        """For the reference's wandering columns."""
        return cls(_PACE * np.sqrt(wander) / len(rows), _LEASH * np.nanstd(rows, axis=0))

    def remove(self, rows: Array, levels: Array, recent: Array) -> Array:
        """The rows less their levels. `levels` and the `recent` offsets are brought up to date."""
        offsets = np.array(rows, order="C")
        _follow(offsets, self.paces, self.leashes, levels, recent)
        return offsets


@kernel
def _follow(rows: Array, paces: Array, leashes: Array, levels: Array, recent: Array) -> None:
    for row in range(len(rows)):
        for column in range(len(levels)):
            rows[row, column] = offset = rows[row, column] - levels[column]
            if offset == offset:
                recent[column] += _RECENT_GAIN * (offset - recent[column])
                if abs(recent[column]) < leashes[column]:
                    levels[column] += min(max(_GAIN * offset, -paces[column]), paces[column])
