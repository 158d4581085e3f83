"""Stretches of a reference in which a sensor was plainly not doing what was expected of it."""

import numpy as np
from scipy import ndimage

from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.dependence import cluster_peaks
from tailwise.stats.robust import outlier_limit
from tailwise.stats.scale import medians, robust_scales

_FAR, _STILL_FAR = 5.0, 4.0  # robust standard deviations: where a stretch begins, and ends
_WIDENED = 2
_LASTING = 5  # rows, of which most must be far out
_LEAST_VISITS, _LEAST_SHARE = 4, 0.1  # a state that comes so often, and for so long, is a mode
_MOST_OUTAGE = 0.25  # of the rows: more is a way of running
_UNANSWERED = 0.3  # of each step in the expected value
_CERTAIN = 5  # standard errors


def outages(standard: Array, values: Array, expected: Array, *, is_first: bool) -> Array:
    """Which cells lie far out in stretches where the sensor did not follow its expected value.

    A heavy tail or another mode lies as far out, but there the sensor still follows. The
    first fit has a spread that the outages themselves have widened, so less counts as far.
    """
    found = np.zeros(standard.shape, bool)
    for column, offsets in enumerate(_standardised(standard).T):
        far = _far_stretches(offsets * (_WIDENED if is_first else 1))
        for side in (far & (offsets < 0), far & (offsets > 0)):
            within = side[1:] & side[:-1]
            steps = np.diff(values[:, column])[within], np.diff(expected[:, column])[within]
            if side.mean() < _MOST_OUTAGE and _fails_to_follow(*steps):
                found[:, column] |= side
    return found


def faults(residuals: Array) -> Array:
    """Which cells look like faults, in rows that nobody has vouched for.

    These are stretches and spikes too far out for any heavy tail, unless they often recur.
    """
    found = np.zeros(residuals.shape, bool)
    for column, offsets in enumerate(_standardised(residuals).T):
        far, squares = _far_stretches(offsets), offsets**2
        if ndimage.label(far)[1] >= _LEAST_VISITS and far.mean() >= _LEAST_SHARE:
            continue
        if far.any():  # only rows a correlation time apart count as evidence
            time = Autoregression.fit(
                np.where(far, np.nan, offsets)[:20_000, None]
            ).correlation_times
            far &= outlier_limit(squares[:: max(round(time[0]), _LASTING)], _FAR**2) < np.inf
        peaks = cluster_peaks(np.where(far, 0, squares), _FAR**2, _LASTING)
        spikes = squares > outlier_limit(np.append(squares[peaks], 0 * peaks), _FAR**2)
        found[:, column] = far | (spikes & (spikes.mean() < _LEAST_SHARE))
    return found


def passing_modes(modes: Array) -> Array:
    """Which rows are in a mode that is seldom visited, and so may as well be a fault."""
    visits = np.bincount(modes[np.diff(modes, prepend=-1) != 0])
    shares = np.bincount(modes) / len(modes)
    return ((visits < _LEAST_VISITS) & (shares < _MOST_OUTAGE))[modes]


def _standardised(residuals: Array) -> Array:
    offsets = residuals - medians(residuals)
    return np.nan_to_num(offsets / (robust_scales(offsets) + 1e-100))


def _far_stretches(offsets: Array) -> Array:
    if not (beyond := np.abs(offsets) > _STILL_FAR).any():
        return beyond
    lasting = np.abs(ndimage.median_filter(offsets, _LASTING, mode="mirror")) > _FAR
    stretches = ndimage.label(beyond | lasting)[0]
    return np.isin(stretches, stretches[lasting])


def _fails_to_follow(steps: Array, expected_steps: Array) -> bool:
    """Whether the slope of the sensor's steps on the expected ones is clearly below 1."""
    known = ~np.isnan(steps + expected_steps)
    steps, expected_steps = steps[known], expected_steps[known]
    if len(steps) < _LASTING or not (power := expected_steps @ expected_steps):
        return False
    slope = steps @ expected_steps / power
    error = np.linalg.norm((steps - slope * expected_steps) * expected_steps) / power
    return bool(1 - slope > max(_UNANSWERED, _CERTAIN * error))
