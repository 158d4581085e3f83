"""Finding the bulk of rows that hold outliers: a deterministic minimum covariance determinant."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from tailwise.data.blocks import Array, map_blocks, spread_sample
from tailwise.stats.ellipsoid import Ellipsoid, column_scales
from tailwise.stats.laws import HotellingLaw
from tailwise.stats.moments import Moments

TRIMMED = 0.025  # the share of clean Gaussian rows that reweighting sets aside
_SEARCH_ROWS = 2000


def find_inliers(rows: Array) -> tuple[Array, float]:
    """Which rows belong to the bulk, and the factor that makes their covariance consistent."""
    standard = _standardise(rows)
    if standard.shape[1] == 0:
        return np.ones(len(rows), bool), 1.0
    # A row repeated often would be a perfect fit, so each counts once.
    keys = standard @ np.random.default_rng(0).uniform(1, 2, standard.shape[1])
    _, firsts, copies = np.unique(keys.round(9), return_index=True, return_inverse=True)
    if len(firsts) > 0.99 * len(rows):
        return _find_bulk(standard)
    inliers, factor = _find_bulk(standard[firsts])
    return inliers[copies], factor


def _find_bulk(standard: Array) -> tuple[Array, float]:
    count, width = standard.shape
    sample = spread_sample(standard, max(_SEARCH_ROWS, 20 * width))
    if len(sample) < 3 * width + 3:
        lengths = np.einsum("ij,ij->i", standard, standard)
        return lengths < outlier_limit(lengths, 2 * np.median(lengths)), 1.0
    # Judged after reweighting: a tight cluster of outliers shrinks any half that takes it in.
    halves = np.unique([_concentrate(sample, start) for start in _starts(sample)], axis=0)
    grown = (_reweight(sample, sample[half], len(half) / len(sample)) for half in halves)
    core = max(grown, key=lambda found: (found[0].mean() > 0.5, found[1].log_normaliser))[0]
    inliers, fit, law = _reweight(standard, sample[core], 1 - TRIMMED)
    # Where little more than the expected share was trimmed, the rest is better used than lost.
    distances = map_blocks(fit.distances, standard)
    if special.bdtrc(count - inliers.sum() - 1, count, 2 * TRIMMED) > 0.001:
        return distances < law.isf(0.01 / count), 1.0
    return inliers, _consistency(1 - TRIMMED, fit.rank)


def outlier_limit(distances: Array, least: float) -> float:
    """The distance beyond which rows are outliers and not a heavy tail; infinite if none are.

    Of the rows past a level, even a tail as heavy as 1 / distance carries only the share
    level / distance on to a further distance. Outliers show as far more than that share.
    """
    ordered = np.sort(distances[distances > least])[::-1][: len(distances) // 2]
    if len(ordered) == 0:
        return np.inf
    cut = crowded_tail(np.log(ordered), np.log(least), 1e-3)
    return np.inf if cut is None else float(np.append(ordered, least)[cut[1]] * (1 + 1e-9))


def crowded_tail(descending: Array, floor: float, level: float) -> tuple[int, int] | None:
    """How many of how many top scores lie too far out for a unit exponential tail; None if none.

    The scores are all those above `floor`.
    """
    ranks = np.unique(np.geomspace(1, len(descending), 200).round().astype(int))
    far, near = ranks[:, None], ranks[None, :]
    levels = np.append(descending, floor)[ranks]  # just below the `near`-th largest
    shares = np.exp(np.minimum(levels - descending[far - 1], 0))
    chances = np.where(far <= near, special.bdtrc(np.minimum(far, near) - 1, near, shares), 1)
    # Of equally certain cuts (chances underflow), take the highest level.
    among = chances.min(axis=0).argmin()
    return None if chances.min() > level else (ranks[chances[:, among].argmin()], ranks[among])


def _standardise(rows: Array) -> Array:
    """Median and median-deviation units, for the columns that are not mostly one value."""
    sample = np.unique(spread_sample(rows, _SEARCH_ROWS), axis=0).astype(float)
    medians = np.median(sample, axis=0)
    offsets = np.abs(sample - medians)
    # Half the rows agreeing on a flag is no evidence against the other half.
    flags = np.array([np.unique(c, return_counts=True)[1].max() for c in sample.T]) > 0.4 * len(
        sample
    )
    deviations = column_scales(medians, np.median(offsets, axis=0))
    return (rows[:, ~flags] - medians[~flags]) / deviations[~flags]


def _starts(sample: Array) -> Iterator[Array]:
    """Distances under quick robust shapes, after Hubert, Rousseeuw and Verdonck (2012)."""
    lengths = np.linalg.norm(sample, axis=1)
    yield lengths
    ranks = sample.argsort(axis=0).argsort(axis=0) - (len(sample) - 1) / 2
    for tamed in (np.tanh(sample), ranks, sample / np.maximum(lengths, 1e-12)[:, None]):
        rotated = sample @ np.linalg.eigh(tamed.T @ tamed)[1]
        offsets = np.abs(rotated - np.median(rotated, axis=0))
        yield ((offsets / np.maximum(np.median(offsets, axis=0), 1e-6)) ** 2).sum(axis=1)
    # A large cluster pulls all of those towards it, but also skews the rows in its direction.
    white = Ellipsoid.from_moments(Moments.of(sample)).whiten(sample)
    for direction in (white.T @ np.vecdot(white, white), white.T @ white[:, 0] ** 2):
        for _ in range(10):
            direction = white.T @ (white @ direction) ** 2
            direction /= max(np.linalg.norm(direction), 1e-300)
        yield white @ direction


def _concentrate(sample: Array, distances: Array) -> Array:
    """Refit to the nearest half until it settles. No step raises the determinant."""
    size = (len(sample) + sample.shape[1] + 1) // 2
    half = np.empty(0, int)
    for _ in range(30):
        previous, half = half, np.sort(np.argpartition(distances, size - 1)[:size])
        fit = Ellipsoid.from_moments(Moments.of(sample[half]))
        if np.array_equal(half, previous):
            break
        distances = fit.distances(sample)
    return half


def _reweight(rows: Array, half: Array, share: float) -> tuple[Array, Ellipsoid, HotellingLaw]:
    """Grow from the half to every row that the fit finds plausible, until that set settles."""
    inliers, chosen = np.zeros(len(rows), bool), half
    for _ in range(20):
        plain = Ellipsoid.from_moments(Moments.of(chosen))
        factor = _consistency(share, plain.rank)
        law = HotellingLaw(len(chosen), max(plain.rank, 1))
        previous, inliers = inliers, map_blocks(plain.distances, rows) / factor < law.isf(TRIMMED)
        if np.count_nonzero(inliers != previous) <= len(rows) // 1000:
            break
        chosen, share = rows[inliers], 1 - TRIMMED
    return inliers, plain.inflated(factor), law


def _consistency(share: float, rank: int) -> float:
    """By how much the covariance of a Gaussian's central `share` falls short of the whole."""
    rank = max(rank, 1)
    return share / special.chdtr(rank + 2, special.chdtri(rank, 1 - share))
