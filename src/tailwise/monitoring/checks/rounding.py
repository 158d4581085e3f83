"""Readings that are rounded more coarsely than the reference's, which is no fault of the plant."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array, spread_sample
from tailwise.data.threads import kernel
from tailwise.monitoring.checks.base import Batch, Reference, State, widen
from tailwise.stats.scale import medians

_GRIDS = np.sort(np.outer(10.0 ** np.arange(-12, 13), [1, 5]).ravel())  # each within the last
_EVIDENCE = 1e8  # the odds against so many readings in a row lying on the grid by chance
_LEAST_READINGS = 2
_NEGLIGIBLE = 0.1  # of the spread that the other columns leave a column: a finer grid does no harm


@dataclass(frozen=True)
class Rounding:
    """Rounding adds variance, which breaks the near-exact relations between columns.

    So a rounded reading is taken to be the likeliest value that rounds to it.
    """

    columns: Array
    grids: Array  # columns by the steps that would matter, finest first, padded with NaN
    needed: Array  # the run of fresh readings on each grid that shows it
    mean: Array
    covariance: Array

    @classmethod
    def fit(cls, reference: Reference) -> Rounding | None:
        """None if no column could be rounded coarsely enough to matter."""
        if not len(reference.varying):
            return None
        cloud, columns = reference.cloud, reference.varying
        sample = spread_sample(reference.rows.values, 500)[:, columns]
        scales = medians(reference.rows.residuals.scales)[columns]
        alone = scales / np.sqrt((cloud.root_precision() ** 2).sum(axis=1))
        changes = np.abs(np.diff(reference.rows.values[:5000, columns], axis=0))
        alone = np.minimum(alone, medians(np.where(changes > 0, changes, np.nan)))
        grids, needed = np.full((2, len(columns), len(_GRIDS)), np.nan)
        for column, values in enumerate(sample.T):
            if len(values := np.unique(values[(values == values) & (values != 0)])) == 0:
                continue
            steps = _GRIDS[(_NEGLIGIBLE * alone[column] < _GRIDS) & (np.ptp(values) > _GRIDS)]
            multiples = values / steps[:, None]
            shares = ((np.abs(multiples - np.rint(multiples)) < 1e-6).sum(axis=1) + 0.01) / (
                len(values) + 0.01
            )
            steps, shares = steps[shares < 0.6], shares[shares < 0.6]
            grids[column, : len(steps)] = steps
            needed[column, : len(steps)] = np.maximum(
                -np.log(_EVIDENCE) / np.log(shares), _LEAST_READINGS
            )
        if not (size := (grids == grids).sum(axis=1).max()):
            return None
        return cls(
            columns, grids[:, :size].copy(), needed[:, :size].copy(), cloud.mean, cloud.covariance()
        )

    def start(self) -> State:
        """No run on any grid."""
        return {"last": np.zeros(len(self.columns)), "runs": np.zeros(self.grids.shape)}

    def undo(self, batch: Batch, state: State) -> Batch:
        """The batch with its rounded readings marked. Its residuals are mended in place."""
        steps = np.zeros((len(batch.values), len(self.columns)))
        if not _find_grids(
            batch.values, self.columns, self.grids, self.needed, state["last"], state["runs"], steps
        ):
            return batch
        noise = batch.noise(self.columns)
        halves = steps / 2 / batch.residuals.scales[:, self.columns]
        rounded = np.flatnonzero(steps.any(axis=1) & ~np.isnan(noise).all(axis=1))
        for rows in np.array_split(rounded, 1 + len(rounded) * len(self.mean) ** 2 // 2**22):
            offsets = noise[rows] - self.mean
            variances = np.where(
                offsets == offsets, halves[rows] ** 2 / 3, 1e12
            )  # a gap says nothing
            noisy = self.covariance + variances[:, None] * np.eye(len(self.mean))
            errors = variances * np.linalg.solve(noisy, np.nan_to_num(offsets)[..., None])[..., 0]
            noise[rows] -= errors.clip(-halves[rows], halves[rows])
        batch.residuals.standard[:, self.columns] = noise
        return batch._replace(rounded=widen(steps, self.columns, batch.values.shape[1]) > 0)


@kernel
def _find_grids(
    values: Array,
    columns: Array,
    grids: Array,
    needed: Array,
    last: Array,
    runs: Array,
    steps: Array,
) -> bool:
    """The coarsest grid that each column has kept to for long enough, and whether there is any."""
    found = False
    for row in range(len(values)):
        for column in range(len(columns)):
            value = values[row, columns[column]]
            fresh = value == value and value != 0 and value != last[column]
            last[column] = value if fresh else last[column]
            for grid in range(grids.shape[1]):
                multiple, before = value / grids[column, grid], runs[column, grid]
                if fresh:
                    runs[column, grid] = (
                        before + 1 if abs(multiple - np.rint(multiple)) < 1e-6 else 0
                    )
                if runs[column, grid] >= needed[column, grid]:
                    steps[row, column], found = grids[column, grid], True
                elif before == runs[column, grid] == 0:
                    break  # the coarser grids lie within this one
    return found
