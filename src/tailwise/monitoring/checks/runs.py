"""The lengths of runs, which tell a frozen or missing sensor from a coarse or patchy one."""

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel


def start_runs(width: int) -> dict[str, Array]:
    """The state of a new stream."""
    return {"last": np.full(width, np.nan), "lengths": np.zeros(width, np.int32)}


def run_lengths(values: Array, state: dict[str, Array]) -> Array:
    """For each cell, how many in a row up to it have its value. Gaps count down from -1."""
    lengths = np.empty(values.shape, np.int32)
    _count(values, state["last"], state["lengths"], lengths)
    return lengths


@kernel
def _count(values: Array, last: Array, current: Array, lengths: Array) -> None:
    for row in range(len(values)):
        for column in range(len(last)):
            value, length = values[row, column], current[column]
            if value != value:
                length = max(min(length, 0) - 1, -(2**30))
            else:
                length = min(length + 1, 2**30) if value == last[column] else 1
            last[column], current[column], lengths[row, column] = value, length, length
