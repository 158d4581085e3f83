"""One column as straight pieces plus autoregressive noise, and how likely that is."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tailwise.change.segments.costs import MEANVAR, TREND
from tailwise.change.segments.noise import noise_deviance
from tailwise.data.blocks import Array
from tailwise.data.threads import kernel


class Column(NamedTuple):
    """The known cells of a column."""

    rows: Array
    values: Array
    floor: float = 0.0  # the variance that the arithmetic's rounding can hide
    grain: float = 0.0  # and that of the readings' own rounding

    @classmethod
    def of(cls, rows: Array, values: Array) -> "Column":
        """Centre values that vary, and measure how finely they are resolved."""
        floor = max(1e-14 * len(values) * values.var(), (1e-15 * np.abs(values).max()) ** 2)
        steps = np.diff(np.unique(values))
        grain = steps.min() ** 2 / 12
        if 2 * len(steps) < len(values):  # a clean step is no sign of coarse readings
            grain = min(grain, np.mean((values - ndimage.median_filter(values, 5)) ** 2))
        return cls(rows, values - values.mean(), float(floor), float(grain))


class Fit(NamedTuple):
    """A column's fit to given changes."""

    deviance: float  # -2 log likelihood, up to a constant
    phi: float
    scale: float  # of the innovations
    line: Array
    innovations: Array  # in units of their segment's standard deviation


def bounds_of(column: Column, changes: Array) -> Array:
    """Where each segment begins among the known cells, and where the last one ends."""
    return np.concatenate([[0], np.searchsorted(column.rows, changes), [len(column.rows)]])


def fit_column(column: Column, changes: Array, model: int) -> Fit:
    """Fit the pieces and the noise's φ in turn."""
    rows, values, floor, grain = column
    bounds, count, phi = np.unique(bounds_of(column, changes)), len(rows), 0.0
    # Segments share one variance, unless it is what changes.
    groups, least = (bounds, max(floor, grain)) if model == MEANVAR else (bounds[[0, -1]], floor)
    for _ in range(4):
        line = pieces(rows, values, bounds, phi, model == TREND)
        deviations = _deviations(values - line, groups, least)
        residuals = (values - line) / deviations
        was, phi = phi, residuals[1:] @ residuals[:-1] / (residuals[1:-1] @ residuals[1:-1] + 1e-3)
        phi = float(np.clip(phi, -0.9, 1 - 1 / count))
        if abs(phi - was) * np.sqrt(count) < 0.1:
            break
    innovations = whiten(rows, residuals, phi) * deviations
    scale = np.sqrt(max(innovations @ innovations / count, floor))
    deviations = _deviations(innovations, groups, least)
    innovations /= deviations
    unit = deviations.max() ** 2
    deviance = noise_deviance(innovations, residuals, least / unit, grain / unit)
    deviance += 2 * count * np.mean(np.log(deviations)) - np.log1p(-phi * phi)
    # A segment's mean uses up one of the rows that bear on its variance.
    deviance -= 2 * np.log(deviations[groups[:-1]] / max(scale, np.sqrt(least))).sum()
    return Fit(deviance, phi, scale, line, innovations)


def is_louder(column: Column, fit: Fit, start: int, stop: int) -> bool:
    """Whether the noise in and about these rows is plainly above the column's average."""
    first, last = np.searchsorted(column.rows, [start - 25, stop + 25])
    around = fit.innovations[first:last]
    return bool(around @ around > 1.2 * len(around) + 2 * np.sqrt(len(around)))


def local_gain(column: Column, start: int, change: int, stop: int, model: int) -> float:
    """The deviance that a change saves, when these rows alone say what the noise is."""
    first, middle, last = np.searchsorted(column.rows, [start, change, stop])
    if min(middle - first, last - middle) < 2:
        return 0.0
    part = column._replace(rows=column.rows[first:last], values=column.values[first:last])
    whole, split = (fit_column(part, np.array(cut, np.int64), model) for cut in ([], [change]))
    return whole.deviance - split.deviance


def _deviations(residuals: Array, bounds: Array, floor: float) -> Array:
    """Each row's standard deviation, or a single one for a single group."""
    sizes = np.diff(bounds)
    deviations = np.sqrt(np.maximum(np.add.reduceat(residuals**2, bounds[:-1]) / sizes, floor))
    return np.repeat(deviations, sizes) if len(sizes) > 1 else deviations


@kernel
def whiten(rows: Array, residuals: Array, phi: float) -> Array:
    """AR(1) innovations of equal variance. Across a long gap, the past is partly forgotten."""
    innovations = np.empty(len(rows))
    innovations[0] = residuals[0] * np.sqrt(1 - phi * phi)
    usual_step = (rows[-1] - rows[0]) / max(len(rows) - 1, 1)
    for i in range(1, len(rows)):
        innovations[i] = residuals[i] - phi * residuals[i - 1]
        if rows[i] - rows[i - 1] > 2 * usual_step:
            kept = max(phi, 0.0) ** ((rows[i] - rows[i - 1]) / usual_step)
            shrink = np.sqrt((1 - phi * phi) / (1 - kept * kept))
            innovations[i] = (residuals[i] - kept * residuals[i - 1]) * shrink
    return innovations


@kernel
def pieces(rows: Array, values: Array, bounds: Array, phi: float, sloped: bool) -> Array:
    """Each segment's level or line, by generalised least squares under AR(1) noise."""
    line, head = np.empty(len(rows)), 1 - phi * phi
    for segment in range(len(bounds) - 1):
        start, stop = bounds[segment], bounds[segment + 1]
        if start == stop:
            continue
        origin, base = rows[start], values[start]
        uu, uv, vv, uz, vz, u = head, 0.0, 0.0, 0.0, 0.0, 1 - phi
        for i in range(start + 1, stop):
            v = rows[i] - origin - phi * (rows[i - 1] - origin)
            z = values[i] - base - phi * (values[i - 1] - base)
            uu, uv, vv, uz, vz = uu + u * u, uv + u * v, vv + v * v, uz + u * z, vz + v * z
        slope = (uu * vz - uv * uz) / (uu * vv - uv * uv) if sloped and stop > start + 1 else 0.0
        level = base + (uz - slope * uv) / uu
        for i in range(start, stop):
            line[i] = level + slope * (rows[i] - origin)
    return line
