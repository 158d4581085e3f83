"""Whether a column's level moves, and how fast a filter must be to follow it."""

import numpy as np
from scipy import signal

from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.scale import medians

_BLOCKS = 5
_BY_CHANCE = 3.5  # the block means' variance passes this many times its usual size once in 100
# The variance between blocks, over that within them:
_NEGLIGIBLE = 0.02
_DRIFT = 0.55  # however slow the noise, a reference that moves so much has not shown its range
_TRAILING, _TRAILING_DRIFT = 0.1, 0.3  # what a filter may leave, since it trails any trend
_LEAST_SPANS = 40  # correlation times of what it leaves, so that a limit can be set on that
_FITTED_ROWS = 20_000


def choose_gains(values: Array, runs: list[slice]) -> Array:
    """For each column, the least gain that leaves steady residuals; zero for a steady column."""
    parts = [values[run] for run in runs if run.stop - run.start >= 4 * _BLOCKS]
    gains = np.zeros(values.shape[1])
    if not parts:
        return gains
    parts, longest = [part - _means(part) for part in parts], max(map(len, parts))
    ratios, by_chance, by_quick_noise = _between_blocks(parts)
    drifting = ratios > np.maximum(by_quick_noise, _DRIFT)
    moving = np.flatnonzero(drifting | (ratios > np.maximum(by_chance, _NEGLIGIBLE)))
    for gain in np.geomspace(2 / longest, 1, 14):
        if len(moving) == 0:
            break
        gains[moving] = gain
        rests = [part[:, moving] - smoothed(part[:, moving], gain) for part in parts]
        ratios, by_chance, by_quick_noise = _between_blocks(rests)
        times = Autoregression.fit(np.concatenate(rests)[:_FITTED_ROWS]).correlation_times
        slow = times > max(longest / _LEAST_SPANS, 2)
        slow |= ratios > np.maximum(by_quick_noise, _TRAILING_DRIFT)
        moving = moving[(ratios > np.maximum(by_chance, _TRAILING)) | (drifting[moving] & slow)]
    return gains


def smoothed(values: Array, gain: float) -> Array:
    """The exponentially weighted mean before each row. It runs on over gaps as if they were not."""
    levels = np.zeros(values.shape)
    for column, cells in enumerate(values.T):
        known = cells[seen := cells == cells]
        if len(known):
            opening = medians(known[: int(0.25 / gain) + 1, None])
            path = signal.lfilter([0, gain], [1, gain - 1], np.append(known - opening, 0))
            levels[:, column] = opening + path[seen.cumsum() - seen]
    return levels


def _between_blocks(parts: list[Array]) -> tuple[Array, Array, Array]:
    """The squares of the block means over those within the blocks.

    Also how large that may be by chance: with the noise as it is, and if that were nearly white.
    """
    sums, count, n_blocks = np.zeros((3, parts[0].shape[1])), 0, _BLOCKS * len(parts)
    for part in parts:
        size = len(part) // _BLOCKS
        blocks = part[: size * _BLOCKS].reshape(_BLOCKS, size, -1)
        means = _means(blocks.swapaxes(0, 1))
        sums[0] += ((blocks == blocks).sum(axis=1) * means**2).sum(axis=0)
        blocks = np.nan_to_num(blocks - means[:, None])
        sums[1] += np.einsum("bij,bij->j", blocks, blocks) + 1e-300
        sums[2] += np.einsum("bij,bij->j", blocks[:, 1:], blocks[:, :-1])
        count += size * _BLOCKS
    # Removing each block's mean hides some of the correlation.
    phi = np.clip(sums[2] / sums[1] + 2 * n_blocks / count, 0, 0.999)
    times, white = (1 + phi) / (1 - phi), n_blocks / count
    white *= 1 + (_BY_CHANCE - 1) / np.sqrt(len(parts))
    return sums[0] / sums[1], white * times, white * np.minimum(times, 2)


def _means(values: Array) -> Array:
    return np.nansum(values, axis=0) / np.maximum((values == values).sum(axis=0), 1)
