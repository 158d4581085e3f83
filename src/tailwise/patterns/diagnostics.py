"""How far each maximum can be trusted, and how it came to be."""

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.calendar import format_times
from tailwise.patterns.ascent import degrees_between, lengths, unit
from tailwise.patterns.sample import Sample
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.dependence import cluster_peaks, decorrelation_lag

_PARTS = 5
_HEAVY_LEVEL = 0.025


def saddles(sample: Sample, points: Array) -> Array:
    """Whether G, at its fixed radius, still rises in some direction from each point."""
    rows, directions, weights = sample.rows, unit(points), sample.weights(points)
    if rows.shape[1] == 1:
        return np.zeros(len(points), bool)
    probes = np.random.default_rng(0).standard_normal(points.shape)
    for _ in range(60):  # power iteration on the tilted covariance, across the direction
        probes = unit(probes - directions * np.vecdot(probes, directions)[:, None])
        heights = probes @ rows.T
        heights -= np.vecdot(weights, heights)[:, None]
        spread = np.vecdot(weights, heights**2)
        probes = (weights * heights) @ rows + 1e-3 * spread[:, None] * probes
    return lengths(points) * spread >= sample.tilted_means(points)


def turns(sample: Sample, points: Array) -> Array:
    """The degrees by which each maximum turns without its heaviest row."""
    heaviest = (points @ sample.rows.T).argmax(axis=1)
    barred = np.column_stack([heaviest, heaviest + 1])
    return degrees_between(points, _climb_without(sample, points, barred, tolerance=1e-4))


def dominated(sample: Sample, points: Array) -> Array:
    """Whether one row makes up most of the variance of each G."""
    squares = sample.weights(points) ** 2
    return squares.max(axis=1) > squares.sum(axis=1) / 2


def without_episode(rows: Array, index: Array, lag: int) -> Array:
    """The rows, centred again, without the excursion above the mean in which `index` peaks."""
    peak, most = int(index.argmax()), len(rows) // 10  # a longer one is a trend
    before, after = (
        np.clip(np.argmax(np.append(side <= 0, True)), lag + 1, most + 1)
        for side in (index[peak::-1], index[peak:])
    )
    rest = np.delete(rows, slice(max(peak + 1 - before, 0), peak + after), axis=0)
    return rest - rest.mean(axis=0)


def heavy_tails(sample: Sample, points: Array, rng: np.random.Generator) -> Array:
    """Whether each index has a heavier tail than an exponential, so that G does not exist.

    Greenwood's test: the excesses of such a tail differ more among themselves.
    """
    indices = unit(points) @ sample.rows.T
    lag, share = decorrelation_lag(indices.T), min(4 / np.sqrt(indices.shape[1]), 0.25)

    def inequality(excesses: Array) -> Array:
        return np.vecdot(excesses, excesses) / excesses.sum(axis=-1) ** 2

    def is_heavy(index: Array) -> bool:
        threshold = float(np.quantile(index, 1 - share))
        excesses = index[cluster_peaks(index, threshold, lag)] - threshold
        if len(excesses) < 2:
            return len(excesses) == 1  # a lone event among ties
        null = inequality(rng.standard_exponential((2000, len(excesses))))
        return bool(np.mean(null >= inequality(excesses)) < _HEAVY_LEVEL / len(points))

    return np.array([is_heavy(index) for index in indices])


def describe(
    sample: Sample, points: Array, labels: pd.Index, members: Array | None
) -> pd.DataFrame:
    """The measurements of `MCF.summary`, one row a maximum."""
    count, radii = len(sample.rows), lengths(points)
    indices, weights = sample.rows @ unit(points).T, sample.weights(points).T
    lag = decorrelation_lag(indices)
    influence = count * weights - 1 - radii * indices  # the last term is the centring's
    inflation = Autoregression.fit(influence).correlation_times.clip(1)
    rows_an_event = Autoregression.fit(weights).correlation_times.clip(1)
    columns = {
        "radius": radii,
        "cumulant": sample.cumulants(points),
        "standard_error": np.sqrt(influence.var(axis=0) * inflation / count),
        "tilted_mean": sample.tilted_means(points),
        "effective_rows": 1 / (weights**2).sum(axis=0),
        "effective_events": 1 / (weights**2).sum(axis=0) / rows_an_event,
        "strongest": [_strongest(index, labels, members, lag) for index in indices.T],
        "angle_to_pc1": angles_to_pc1(points),
        "stability": _stability(sample, points),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(points) + 1, name="mode"))


def radius_path(sample: Sample, points: Array, n_steps: int) -> pd.DataFrame:
    """Each maximum at shrinking radii, listed from the smallest outward."""
    fixed, current, steps = Sample(sample.rows), points, []
    for share in np.linspace(1, 0.01, n_steps):
        current = fixed.climb(unit(current) * share * lengths(points)[:, None], tolerance=1e-5)
        columns = {
            "mode": np.arange(1, len(points) + 1),
            "radius": lengths(current),
            "cumulant": fixed.cumulants(current),
            "effective_rows": 1 / (fixed.weights(current) ** 2).sum(axis=1),
            "angle_to_pc1": angles_to_pc1(current),
            "angle_to_pattern": degrees_between(current, points),
        }
        steps.append(pd.DataFrame(columns))
    return pd.concat(steps).sort_values(["mode", "radius"], ignore_index=True)


def angles_to_pc1(points: Array) -> Array:
    """In degrees, to the nearer end of the axis."""
    return np.degrees(np.arccos(np.minimum(np.abs(unit(points)[:, 0]), 1)))


def _strongest(index: Array, labels: pd.Index, members: Array | None, lag: int) -> str:
    peaks = cluster_peaks(index, float(np.quantile(index, 0.8)), lag)
    peaks = peaks[np.argsort(-index[peaks])[:3]]
    times = format_times(labels[peaks], labels)
    if members is not None:
        times = [f"{time} ({member})" for time, member in zip(times, members[peaks], strict=True)]
    return ", ".join(times)


def _stability(sample: Sample, points: Array) -> Array:
    """The least cosine to each maximum when a fifth of the record is left out."""
    edges = np.linspace(0, len(sample.rows), _PARTS + 1).astype(int)
    barred = np.tile(np.column_stack([edges[:-1], edges[1:]]), (len(points), 1))
    starts = np.repeat(points, _PARTS, axis=0)
    ends = _climb_without(sample, starts, barred, tolerance=1e-3)
    return np.vecdot(unit(starts), unit(ends)).reshape(-1, _PARTS).min(axis=1)


def _climb_without(sample: Sample, starts: Array, barred: Array, tolerance: float) -> Array:
    """Ascend without a span of rows each, and with fewer effective rows in proportion."""
    left = 1 - np.diff(barred).max() / len(sample.rows)
    smaller = Sample(sample.rows, sample.effective_size and sample.effective_size * left)
    return smaller.climb(starts, tolerance=tolerance, max_steps=200, barred=barred)
