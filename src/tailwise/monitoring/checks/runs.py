"""The lengths of runs, which tell a frozen or missing sensor from a coarse or patchy one."""

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel


def start_runs(width: int) -> dict[str, Array]:
    """The state of a new stream."""
    lengths, gaps = np.zeros(width, np.int32), np.zeros(width, np.int32)
    return {"last": np.full(width, np.nan), "lengths": lengths, "gaps": gaps}


def run_lengths(values: Array, state: dict[str, Array]) -> Array:
    """For each cell, how many readings in a row have had its value. Gaps count down from -1."""
    lengths = np.empty(values.shape, np.int32)
    _count(values, state["last"], state["lengths"], state["gaps"], lengths)
    return lengths


@kernel
def _count(values: Array, last: Array, current: Array, gaps: Array, lengths: Array) -> None:
    for row in range(len(values)):
        for column in range(len(last)):
            value = values[row, column]
            if value != value:
                gaps[column] = min(gaps[column] + 1, 2**30)
                lengths[row, column] = -gaps[column]
            else:
                length = min(current[column] + 1, 2**30) if value == last[column] else 1
                last[column], gaps[column] = value, 0
                current[column] = lengths[row, column] = length
