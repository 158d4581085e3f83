"""The areas of a grid's cells, from where their centres lie. Only their ratios are meaningful."""

import numpy as np

from tailwise.data.blocks import Array

_EVEN = 0.02  # steps that differ by less are rounded, or a Gaussian grid's
_GAP = 1.9  # a step this many times its neighbour passes over cells that were left out
_LEAST_TO_SPACE = 4  # fewer centres say nothing of how a grid is spaced


def band_areas(latitudes: Array) -> Array:
    """Of the rows of a rectilinear grid: cos(latitude) where they are evenly spaced."""
    cosines = np.cos(np.radians(latitudes)).clip(min=0)
    by_angle, by_sine = _widths(latitudes), _widths(np.sin(np.radians(latitudes)))
    # An equal-area grid is evenly spaced in the sine.
    return by_sine if np.ptp(by_sine) < np.ptp(by_angle) else cosines * by_angle


def sector_areas(longitudes: Array) -> Array:
    """Of the columns of a rectilinear grid, wherever its seam lies."""
    around = np.unique(longitudes[np.isfinite(longitudes)] % 360)
    first = around[(np.diff(around, append=around[0] + 360).argmax() + 1) % len(around)]
    return _widths((longitudes % 360 - first) % 360)


def curved_areas(latitudes: Array, longitudes: Array) -> Array:
    """Of a curvilinear grid: the parallelogram of the steps to each cell's neighbours."""
    north, east = np.radians(latitudes), np.radians(longitudes)
    points = np.stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1
    )
    areas = np.linalg.norm(np.cross(_mean_steps(points, 0), _mean_steps(points, 1)), axis=-1)
    if not (known := areas > 0).any():
        return np.ones(areas.shape)
    return np.where(np.isnan(areas), np.median(areas[known]), areas) / areas[known].max()


def point_areas(latitudes: Array, longitudes: Array) -> Array:
    """Of a list of points: all alike, unless they are a regular grid's cells in one row."""
    if all(_is_lattice(degrees) for degrees in (latitudes, longitudes)):
        return band_areas(latitudes)
    return np.ones(len(latitudes))


def _is_lattice(degrees: Array) -> bool:
    levels = np.unique(degrees)
    return 2 * len(levels) <= len(degrees) and not np.ptp(_widths(levels))


def _widths(centres: Array) -> Array:
    """Each cell's width over the usual one; exactly 1 on an even axis, with or without gaps."""
    levels = np.unique(centres[np.isfinite(centres)])
    if len(levels) < _LEAST_TO_SPACE:
        return np.ones(len(centres))
    steps = np.pad(np.diff(levels), 1, "edge")
    short, long = np.sort([steps[:-1], steps[1:]], axis=0)
    widths = np.where(long > _GAP * short, short, (short + long) / 2)
    widths /= np.median(widths)
    if np.abs(widths - 1).max() < _EVEN:
        return np.ones(len(centres))
    return np.interp(np.nan_to_num(centres), levels, widths)


def _mean_steps(points: Array, axis: int) -> Array:
    """The mean of the steps before and after each point, of those that are known."""
    sides = np.array(
        [np.diff(points, axis=axis, prepend=np.nan), np.diff(points, axis=axis, append=np.nan)]
    )
    return np.where(np.isnan(sides), sides[::-1], sides).mean(axis=0)
