"""Bringing noise of any shape near enough to Gaussian for Gaussian limits to hold."""

import numpy as np
from scipy import special

from tailwise.change.segments.lines import pieces
from tailwise.data.blocks import Array, spread_sample
from tailwise.data.threads import kernel
from tailwise.expected.least_squares import winsorised
from tailwise.stats.scale import medians, resolutions, root_mean_squares

_ROUNDING = 1e-13  # of a column's size: differences below this are the arithmetic's
_SAMPLE_ROWS = 5000
_JUMPS = 3  # so many of the largest innovations may be changes, and say nothing of the tail


def dithered(values: Array) -> Array:
    """The values spread evenly over their last digit, so that ties and counts become continuous."""
    first = values[:_SAMPLE_ROWS]
    # A setting that seldom moves has large steps, but is not coarsely read.
    widths = np.minimum(resolutions(values), 6**0.5 * root_mean_squares(np.diff(first, axis=0)))
    widths += _ROUNDING * len(values) ** 0.5 * root_mean_squares(spread_sample(values, 100))
    return values + widths * (np.random.default_rng(0).random(values.shape) - 0.5)


def light_residuals(values: Array, times: Array, sloped: bool) -> tuple[Array, Array]:
    """Residuals with no tail heavier than a Gaussian's, and the level or line that they are from.

    Each is clipped at the normal score of its rank. So an outlier or a burst weighs no more than
    Gaussian noise could, while a step, which makes the tails light, is left whole.
    """
    lines = pieces(winsorised(values), times, sloped)
    residuals = np.ascontiguousarray((values - lines).T)
    scores = special.ndtri((np.arange(len(values)) + 0.5) / len(values))
    _clip_to_scores(residuals, np.sort(residuals), np.maximum(np.abs(scores), 1))
    residuals = np.ascontiguousarray(residuals.T)
    rest = pieces(residuals, times, sloped)
    return residuals - rest, lines + rest


@kernel
def _clip_to_scores(columns: Array, ordered: Array, scores: Array) -> None:
    for column in range(len(columns)):
        values, count = columns[column], np.searchsorted(ordered[column], np.inf)
        if count == 0:
            continue
        ranked = ordered[column, :count]
        own = scores[((np.arange(count) + 0.5) * (len(scores) / count)).astype(np.int64)]
        centre, scale = ranked[count // 2], np.inf
        for _ in range(50):  # the mean and deviation of the clipped values themselves
            total = squares = 0.0
            for i in range(count):
                value = min(max(ranked[i] - centre, -scale * own[i]), scale * own[i])
                total, squares = total + value, squares + value * value
            was, scale, centre = scale, np.sqrt(squares / count), centre + total / count
            if scale >= 0.99 * was:
                break
        for i in range(len(values)):
            if abs(values[i] - centre) > scale:
                limit = scale * own[np.searchsorted(ranked, values[i])]
                values[i] = min(max(values[i], centre - limit), centre + limit)


def light_innovations(innovations: Array) -> Array:
    """Columns by rows, with a heavy tail undone as Tukey's h.

    Under strong dependence one large innovation looks like a step. It counts as one only so far as
    it exceeds what the tail of the others makes likely.
    """
    sizes = np.sort(np.abs(innovations))
    counts, columns = np.maximum((sizes == sizes).sum(axis=1), 1), np.arange(len(sizes))
    ranks = np.array([counts // 3, _JUMPS - 1 + counts // 1000]).clip(max=counts - 1)
    (near, far), (z_near, z_far) = sizes[columns, counts - 1 - ranks], _scores(ranks, counts)
    with np.errstate(divide="ignore", invalid="ignore"):
        h = 2 * np.log(far * z_near / (near * z_far)) / (z_far**2 - z_near**2)
        h = np.nan_to_num(h * (z_far > z_near), posinf=0).clip(0, 1)
        _undo_tukey(innovations, h * (z_near / near) ** 2 * np.exp(h * z_near**2))
    return innovations


def _scores(ranks: Array, counts: Array) -> Array:
    return -special.ndtri((ranks + 0.5) / counts / 2)


@kernel
def _undo_tukey(columns: Array, bends: Array) -> None:
    for column in range(len(columns)):
        for i in range(columns.shape[1] if 0 < bends[column] < np.inf else 0):
            x = bends[column] * columns[column, i] ** 2
            log = np.log1p(x)  # Lambert's W follows, by Winitzki's approximation
            columns[column, i] *= np.sqrt(log * (1 - np.log1p(log) / (2 + log)) / max(x, 1e-300))


def signed_ranks(errors: Array) -> Array:
    """The rank of each error's size within its column, with the error's sign."""
    errors = np.ascontiguousarray((errors - medians(errors)).T)
    ranks = np.empty(errors.shape)
    np.put_along_axis(ranks, np.abs(errors).argsort(), np.arange(1.0, errors.shape[1] + 1), 1)
    return np.ascontiguousarray((ranks * np.sign(errors)).T)
