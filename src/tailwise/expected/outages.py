"""Stretches of a reference in which a sensor was plainly not doing what was expected of it."""

import numpy as np
from scipy import ndimage

from tailwise.data.blocks import Array
from tailwise.stats.robust import outlier_limit
from tailwise.stats.scale import medians, robust_scales

_FAR, _STILL_FAR = 5.0, 4.0  # robust standard deviations: where a stretch begins, and ends
_LASTING = 5  # rows, of which most must be far out
_LEAST_VISITS, _LEAST_SHARE = 4, 0.1  # a state that comes so often, and for so long, is a mode


def outages(residuals: Array) -> Array:
    """Which cells lie in stretches that are too far out, too often, for any heavy tail."""
    found = np.zeros(residuals.shape, bool)
    for column, offsets in enumerate(_standardised(residuals).T):
        if outlier_limit(offsets[::_LASTING] ** 2, _FAR**2) < np.inf:
            found[:, column] = _far_stretches(offsets)
    return found


def faults(residuals: Array) -> Array:
    """Which cells look like faults, in rows that nobody has vouched for.

    These are stretches far out that do not recur, and then spikes that stand apart from the tail.
    """
    found = np.zeros(residuals.shape, bool)
    for column, offsets in enumerate(_standardised(residuals).T):
        far, squares = _far_stretches(offsets), offsets**2
        if ndimage.label(far)[1] < _LEAST_VISITS or far.mean() < _LEAST_SHARE:
            spikes = squares > outlier_limit(squares[~far], _FAR**2)
            found[:, column] = far | (spikes & (spikes.mean() < _LEAST_SHARE))
    return found


def _standardised(residuals: Array) -> Array:
    offsets = residuals - medians(residuals)
    return np.nan_to_num(offsets / (robust_scales(offsets) + 1e-100))


def _far_stretches(offsets: Array) -> Array:
    if not (beyond := np.abs(offsets) > _STILL_FAR).any():
        return beyond
    lasting = np.abs(ndimage.median_filter(offsets, _LASTING, mode="mirror")) > _FAR
    stretches = ndimage.label(beyond | lasting)[0]
    return np.isin(stretches, stretches[lasting])
