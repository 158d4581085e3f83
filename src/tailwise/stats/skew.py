"""A logarithmic scale for the columns that are skewed or mostly one value, as amounts are."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from tailwise.data.blocks import Array, spread_sample
from tailwise.stats.scale import medians

_SAMPLE_ROWS = 5000
_LEAST_VALUES = 20  # fewer distinct values are a count or a code, and show no shape
_LOPSIDED = 2  # the long side is at least this many times the short one
_ORIGIN = 0.005  # the quantile at which the logarithm begins
_LEAST_UNIT = 0.5  # of the way to the median, or values near the origin would be torn apart
_STRAIGHT = 0.9  # R² of the normal plot; two modes far apart stay below it on any scale


@dataclass(frozen=True)
class LogScales:
    """log(1 + u) of ``u = (x - origin) / unit`` in some columns, and u itself below the origin.

    The unit is negative where the long tail is the lower one.
    """

    columns: Array
    origins: Array
    units: Array

    @classmethod
    def fit(cls, rows: Array) -> LogScales:
        """Find the columns that such a scale makes nearly normal. Rows may have gaps."""
        ordered = np.sort(spread_sample(rows, _SAMPLE_ROWS).astype(float), axis=0)
        scales = [(at, *s) for at, x in enumerate(ordered.T) if (s := _log_scale(x[x == x]))]
        columns, origins, units = np.reshape(scales, (-1, 3)).T
        return cls(columns.astype(int), origins, units)

    def apply(self, rows: Array) -> Array:
        """The rows on these scales."""
        if not len(self.columns):
            return rows
        scaled, steps = rows.astype(float), (rows[:, self.columns] - self.origins) / self.units
        scaled[:, self.columns] = _bend(steps)
        return scaled

    def invert(self, scaled: Array) -> Array:
        """The rows in their own units."""
        rows, bent = scaled.copy(), scaled[:, self.columns]
        steps = np.expm1(bent.clip(0, 100)) + np.minimum(bent, 0)
        rows[:, self.columns] = self.origins + self.units * steps
        return rows


def usual_departures(rows: Array) -> Array:
    """In each column that is mostly one value, the median size of a step off it; otherwise zero."""
    sizes = np.abs(rows - medians(rows))
    is_tied = (sizes == 0).sum(axis=0) > (sizes == sizes).sum(axis=0) / 2
    return is_tied * medians(np.where(sizes > 0, sizes, np.nan))


def _bend(steps: Array) -> Array:
    return np.log1p(np.maximum(steps, 0)) + np.minimum(steps, 0)


def _log_scale(ordered: Array) -> tuple[float, float] | None:
    """The origin and unit that bring the 5% and 95% points about equally far from the median."""
    if np.count_nonzero(np.diff(ordered)) < _LEAST_VALUES:
        return None
    low, middle, high = np.quantile(ordered, [0.05, 0.5, 0.95])
    if (middle - low, middle - ordered[0]) > (high - middle, ordered[-1] - middle):
        mirrored = _log_scale(-ordered[::-1])
        return mirrored and (-mirrored[0], -mirrored[1])
    short, long = middle - low, high - middle
    if short == 0:  # mostly zeros: the usual size of the other cells is the unit
        return low, float(np.median(ordered[ordered > low] - low))
    if long < _LOPSIDED * short:
        return None
    origin = np.quantile(ordered, _ORIGIN)
    unit = max(short**2 / (long - short) - (low - origin), _LEAST_UNIT * (middle - origin))
    above = ordered > low
    normal = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))[above]
    straightness = np.corrcoef(normal, _bend((ordered[above] - origin) / unit))[0, 1] ** 2
    return (origin, unit) if straightness > _STRAIGHT else None
