"""Many steps at once. Tested one at a time, each would pass for noise beside the others."""

import numpy as np
from scipy import special

from tailwise.change.segments.fpop import best_level_changes
from tailwise.change.segments.limits import hidden_dependence, log_tail, studentised
from tailwise.change.segments.lines import pieces
from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression

_APART = 2  # times the least segment: closer steps would fit bursts, and are left to other scans
_PENALTIES = (3, 9, 27, 81)  # times log n: about BIC's, and more, as dependence calls for


def joint_steps(
    read: Array, values: Array, times: Array, sloped: bool, margin: int, floor: float
) -> tuple[float, Array]:
    """The log p-value and the rows of the likeliest set of steps in one column.

    Exact searches of the column as `read` propose the sets, given noise of variance `floor` or
    more. Each is compared with no change in the light-tailed `values`, under its own noise.
    """
    known = np.flatnonzero(values == values)
    values, times, count = values[known, None] - values[known].mean(), times[known], len(known)
    read = read[known] - read[known].mean()
    unit = np.log(count) * max(np.mean(np.diff(read) ** 2) / 2, floor)
    sets = [best_level_changes(read, factor * unit, _APART * margin) for factor in _PENALTIES]
    if not (sets := [cuts for cuts in sets if len(cuts)]):
        return 0.0, known[:0]
    plain = values - pieces(values, times, sloped)
    residuals = np.hstack([plain, *(_residuals(values, times, cuts) for cuts in sets)])
    noise = Autoregression.fit(residuals)
    # Laplace's likelihood, in which one large innovation does not outweigh the rest.
    sizes = np.abs(noise.whiten(residuals)).mean(axis=0)
    deviances = 2 * count * np.log(sizes[0] / (sizes[1:] + 1e-6 * sizes[0])).clip(0)
    n_cuts = np.array([len(cuts) for cuts in sets])
    times_left = (noise.correlation_times * hidden_dependence(residuals, noise))[1:].clip(1)
    deviances = studentised(deviances, count / times_left)
    log_placings = -special.betaln(n_cuts + 1, count - n_cuts) - np.log(count)
    log_ps = log_tail(deviances, n_cuts) + log_placings
    best = sets[log_ps.argmin()]  # if it is one step, the scan of splits is its test
    return (float(log_ps.min()), known[best]) if len(best) > 1 else (0.0, known[:0])


def _residuals(values: Array, times: Array, cuts: Array) -> Array:
    """From the levels. A step may take the rows on either side of its cut to climb."""
    levels = pieces(values, times, False, cuts)
    ends = np.sort([levels[cuts - 1], levels[cuts]], axis=0)
    for rows in (cuts - 1, cuts):
        levels[rows] = values[rows].clip(*ends)
    return values - levels
