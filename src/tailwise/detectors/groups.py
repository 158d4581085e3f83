"""The distinct groups of a table that has no reference."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.data.blocks import Array, map_blocks, spread_sample
from tailwise.data.layout import flatten
from tailwise.stats.groups import join_components
from tailwise.stats.scale import medians, resolutions, robust_scales

# Fewer rows than either are outliers: too few to be judged among themselves, or to be a population.
LEAST_ROWS, _LEAST_SHARE = 20, 0.05
_SAMPLE_ROWS = 2000
_MOST_AXES = 10  # a gap between groups adds variance, and so shows along the leading axes
_LEAST_VALUES, _MOST_TIED = 10, 0.25  # flags, counts and zeros have gaps that part no groups
_REACH = 100  # robust deviations; so far out, a few rows would set the axes


@dataclass(frozen=True)
class Groups:
    """A mixture on the leading axes of the graded columns, and each component's group."""

    columns: Array
    centres: Array
    scales: Array
    axes: Array
    mixture: Any
    labels: Array  # 0 for the largest group, 1 for the next, and so on

    @classmethod
    def find(cls, rows: Array) -> Groups | None:
        """None if the rows, which may have gaps, form one group."""
        from tailwise.detectors.mixture import MixtureDensity  # brings in Numba

        sample = spread_sample(rows, _SAMPLE_ROWS).astype(float)
        distinct = np.unique(sample, axis=0)
        columns = np.flatnonzero([_is_graded(column[column == column]) for column in distinct.T])
        if len(sample) < 2 * LEAST_ROWS or not len(columns):
            return None
        sample = sample[:, columns]
        # Rounded values stand for intervals.
        sample += resolutions(sample) * np.random.default_rng(0).uniform(-0.5, 0.5, sample.shape)
        centres = medians(sample)
        scales = robust_scales(sample - centres)
        standard = ((sample - centres) / scales).clip(-_REACH, _REACH)
        axes = np.eye(len(columns))
        if len(columns) > (most := min(_MOST_AXES, len(sample) // LEAST_ROWS)):
            filled = np.nan_to_num(standard)
            axes = np.linalg.svd(filled - filled.mean(axis=0), full_matrices=False)[2][:most].T
        points = _project(standard, axes)
        if len(points := points[~np.isnan(points).any(axis=1)]) < 2 * LEAST_ROWS:
            return None
        mixture = MixtureDensity()._fit_table(flatten(points))
        joined = join_components(mixture.means_, mixture.covariances_)
        shares = np.bincount(joined, mixture.weights_)
        large = shares * len(rows) + 0.5 >= max(_LEAST_SHARE * len(rows), LEAST_ROWS)
        if np.count_nonzero(large) < 2:
            return None
        ranks = (-shares).argsort(kind="stable").argsort()
        return cls(columns, centres, scales, axes, mixture, (ranks * large)[joined])

    def assign(self, rows: Array) -> Array:
        """Each row's group. Outliers go with the nearest, or else with the largest."""

        def likeliest(block: Array) -> Array:
            standard = ((block[:, self.columns] - self.centres) / self.scales).clip(-_REACH, _REACH)
            return self.labels[self.mixture._log_joint(_project(standard, self.axes)).argmax(0)]

        return map_blocks(likeliest, rows, dtype=int)


def _project(standard: Array, axes: Array) -> Array:
    """Along the axes. Where those are the columns themselves, gaps stay gaps."""
    return standard if axes.shape[0] == axes.shape[1] else np.nan_to_num(standard) @ axes


def _is_graded(column: Array) -> bool:
    counts = np.unique(column, return_counts=True)[1]
    return len(counts) >= _LEAST_VALUES and counts.max() <= _MOST_TIED * len(column)
