"""The rows that an expectation is learned from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tailwise.data.blocks import Array
from tailwise.expected.regression import N_FOLDS
from tailwise.expected.terms import Features


@dataclass(frozen=True)
class Series:
    """Runs of consecutive rows, one after another: a run for each machine, or for each stretch."""

    values: Array
    features: Features  # of the clock and the given columns
    elapsed: Array  # the rows' worth of time before each row
    runs: list[slice]
    groups: list[int] | None  # each run's machine
    stretches: Array  # for each row: 0 in the first reference, or which accepted stretch it is in

    @cached_property
    def lengths(self) -> list[int]:
        """The number of rows in each run."""
        return [run.stop - run.start for run in self.runs]

    @cached_property
    def folds(self) -> Array:
        """Each row's held-out block: the same share of every run."""
        return np.concatenate([np.arange(length) * N_FOLDS // length for length in self.lengths])

    @cached_property
    def row_groups(self) -> Array:
        """Each row's machine; zero throughout if there is only one."""
        return np.repeat(self.groups or [0] * len(self.runs), self.lengths)
