"""Windows of a stream, each described by its columns' means, deviations and mean absolute steps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel
from tailwise.monitoring.checks.base import Batch, Reference, State
from tailwise.stats.scale import medians, root_mean_squares

_GROSS = 1.2  # times the reference's largest residual
_RECENT = 3  # rows without a gross residual, after which a fault has passed
_LEAST_VISITS = 8  # to each mode: fewer do not show how the plant moves between them
_CONSTANT_UNIT = 1000  # a constant's tiny spread would let its least move outweigh all else


class Described(NamedTuple):
    """One entry a window."""

    ends: Array  # the positions of their last rows
    features: Array  # NaN if half a column is missing
    passed: Array  # whether a gross fault has come and gone within the window


@dataclass(frozen=True)
class Windows:
    """Columns are standardised, but not those of 0 and 1: a rare move would outweigh the rest."""

    length: int
    weights: Array  # for the standard residuals; zero for a sparse column
    offsets: Array  # modes by columns: a stay in one mode is part of the shape
    limits: Array  # beyond these a residual is gross

    @classmethod
    def of(cls, reference: Reference, lengths: tuple[int, ...]) -> list[Windows]:
        """Windows of each length, in the reference's units."""
        values, residuals = reference.rows.values, reference.rows.residuals
        scales, modes = medians(residuals.scales), reference.expectation.modes
        offsets = modes.centres if modes else np.zeros((1, reference.width))
        labels = np.zeros(len(values), int) if residuals.modes is None else residuals.modes
        totals = residuals.standard * scales + offsets[labels]
        if modes and np.bincount(labels[np.diff(labels, prepend=-1) != 0]).min() < _LEAST_VISITS:
            totals, offsets = totals - offsets[labels], 0 * offsets
        units = _CONSTANT_UNIT * scales
        varying = totals[:, reference.varying]
        units[reference.varying] = np.maximum(root_mean_squares(varying - medians(varying)), 1e-300)
        binary = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=0)
        units[binary] = 1
        limits = np.where(binary, np.inf, _GROSS * np.fmax.reduce(np.abs(totals / units)) + 1e-6)
        dense = ~reference.sparse
        return [
            cls(length, dense * scales / units, dense * offsets / units, limits)
            for length in lengths
        ]

    def start(self) -> State:
        """The state of a new stream, with no earlier rows."""
        return {"past": np.full((self.length, len(self.weights)), np.nan), "age": np.zeros(1, int)}

    def describe(self, batch: Batch, state: State, stride: int) -> Described:
        """The whole windows that end at every `stride`-th row of the stream."""
        rows = batch.residuals.standard
        count, age = len(rows), int(state["age"][0])
        ends = np.arange(max(self.length - 1 - age, (-1 - age) % stride), count, stride)
        rows = rows * self.weights
        if not self.weights.all():
            rows[:, self.weights == 0] = 0
        if batch.residuals.modes is not None:
            rows += self.offsets[batch.residuals.modes]
        rows = np.concatenate([state["past"], rows])
        state["past"][:], state["age"][0] = rows[count:], age + count
        features, passed = np.zeros((len(ends), 3 * rows.shape[1])), np.empty(len(ends), bool)
        if len(ends):
            _describe(rows, ends + 1, self.length, self.limits, features, passed)
        return Described(ends, features, passed)


@kernel
def _describe(
    rows: Array, starts: Array, length: int, limits: Array, features: Array, passed: Array
) -> None:
    width = rows.shape[1]
    counts, n_steps = np.empty(width), np.empty(width)
    for number, first in enumerate(starts):
        sums, squares = features[number, :width], features[number, width : 2 * width]
        steps, last_gross = features[number, 2 * width :], -1
        counts[:], n_steps[:] = 0, -1
        for row in range(first, first + length):
            now, before, n_gross = rows[row], rows[max(row - 1, first)], 0
            for column in range(width):
                value, step = now[column], abs(now[column] - before[column])
                n_gross += abs(value) > limits[column]
                counts[column] += value == value
                n_steps[column] += step == step
                sums[column] += value if value == value else 0.0
                squares[column] += value * value if value == value else 0.0
                steps[column] += step if step == step else 0.0
            last_gross = row if n_gross else last_gross
        passed[number] = 0 <= last_gross < first + length - _RECENT
        for column in range(width):
            mean = sums[column] / counts[column] if 2 * counts[column] > length else np.nan
            variance = squares[column] / counts[column] - mean * mean
            sums[column], squares[column] = mean, np.sqrt(max(variance, 0.0))
            steps[column] /= max(n_steps[column], 1)
