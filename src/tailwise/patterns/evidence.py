"""Whether the maxima say more than principal components, or than noise."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.progress import progress
from tailwise.patterns import diagnostics, surrogates
from tailwise.patterns.ascent import SAME_PATTERN, lengths, unit
from tailwise.patterns.sample import Sample
from tailwise.patterns.strata import find_strata
from tailwise.stats.dependence import decorrelation_lag

LEVEL = 0.05  # a p-value by rank is at most the level that often, so equality is significant
_AXES, _MOST_ROWS = 12, 20_000  # the tests see this much of the data, and of each surrogate
_ONE_EVENT_DEGREES = 15
_WITHOUT_EPISODE = 0.2  # the p-value that must remain: any record is tamer without its largest
_SLIGHT_DEGREES = 8  # a cosine of 0.99, within which two maxima count as one pattern
_ENOUGH_EXCEEDANCES = 20  # by then a p-value is plainly large (Besag and Clifford, 1991)

_ADVICE = {
    "beyond PCA": "The extremes have a shape that principal components do not show.",
    "slight": "The difference is significant but small: the extremes lie within {angle:.1f}° "
    "of PC1, so EOF 1 shows their shape.",
    "one event": "The evidence rests on one episode, and is gone without it. "
    "Study that event on its own, or use a longer record.",
    "no evidence beyond PCA": "Gaussian data with the same covariance would give such patterns. "
    "The leading EOFs describe the extremes as well.",
    "no preferred direction": "Noise that is alike in all directions would give such patterns. "
    "Do not interpret them.",
    "tails too heavy": "Single events hold the patterns, so the cumulant function may not "
    "exist. Take the square root of the data (--transform sqrt), or a logarithm, and fit again. "
    "If the tails are light and the cells are noisy, lower the tolerance instead.",
}


@dataclass(frozen=True)
class Evidence:
    """The result of `MCF.test`.

    Attributes
    ----------
    asymmetry_p : float
        Against symmetry: the maxima reached from ±PC1 are mirror images.
    tail_p : float
        Against Gaussian data: no direction has a longer tail than its variance implies.
    direction_p : float
        Against isotropy: no direction is preferred.
    statuses : list of str
        For each pattern: "established", "as PCA", "noise", "saddle" or "one event".
    verdict : str
        "beyond PCA", "no evidence beyond PCA", "no preferred direction", "one event" or
        "tails too heavy".
    angles : list of float
        For each pattern, the degrees between it and ±PC1: the size of its difference from PCA.

    Examples
    --------
    >>> import tailwise as tw
    >>> rows = tw.families.Gamma(2, [0.5, 4]).sample(500)
    >>> evidence = tw.MCF().fit(rows).test(n_surrogates=49)
    >>> bool(evidence.tail_p < 0.05)
    True
    """

    asymmetry_p: float
    tail_p: float
    direction_p: float
    statuses: list[str]
    verdict: str
    angles: list[float]

    @property
    def angle(self) -> float:
        """The largest angle to PC1 of an established pattern, or else that of the strongest."""
        pairs = zip(self.angles, self.statuses, strict=True)
        return max((a for a, status in pairs if status == "established"), default=self.angles[0])

    @property
    def advice(self) -> str:
        """What the verdict means, and what to do about it."""
        slight = self.verdict == "beyond PCA" and self.angle < _SLIGHT_DEGREES
        return _ADVICE["slight" if slight else self.verdict].format(angle=self.angle)

    def _repr_html_(self) -> str:
        return pd.DataFrame([vars(self)]).to_html(index=False)


def weigh(
    sample: Sample, points: Array, labels: pd.Index, n_surrogates: int, rng: np.random.Generator
) -> Evidence:
    """Run the three surrogate tests, and give each maximum its status."""
    scale = sample.rows[:, 0].std()
    rows = sample.rows[:_MOST_ROWS, :_AXES] / scale
    rows = (rows - rows.mean(axis=0)).astype(np.float32)
    size = sample.effective_size
    search = _Search(size, None if size else float(lengths(points)[0] * scale))
    lag = decorrelation_lag(rows[:, :3])
    block = max(4 * lag, 1)

    with progress("Testing against surrogates", 3 * n_surrogates) as advance:

        def null(statistic: Callable[[Array], float], copies: Iterator[Array]) -> _Null:
            draws = (statistic(copy) for copy in itertools.islice(copies, n_surrogates))
            return _Null.collect(statistic(rows), draws, advance)

        asymmetry = null(search.asymmetry, surrogates.flipped(rows, block, rng))
        tail = null(search.longest_tail, _gaussian(rows, labels[:_MOST_ROWS], rng))
        direction_p = 0.0
        if rows.shape[1] > 1:
            # This statistic feels each cut more, so its blocks are longer where there is room.
            longer = int(np.clip(len(rows) // 5, block, max(10 * lag, 1)))
            direction_p = null(search.farthest_reach, surrogates.rotated(rows, longer, rng)).p_value

    # Either of two tests can establish a pattern, so each gets half the level.
    directions = unit(points)[:, :_AXES]
    seen = search.sample(rows).climb(
        _at_radius(directions, lengths(points) * scale), tolerance=1e-3, max_steps=30
    )
    long_tailed = tail.p_values(search.tails(rows, seen)) <= LEVEL / 2
    long_tailed &= np.vecdot(unit(seen), unit(directions + 1e-12)) > 0.9
    pair = sample.climb(
        sample.starts(search.radius and search.radius / scale, 1, 0), tolerance=1e-5
    )
    from_pc1 = (unit(points) @ unit(pair).T > SAME_PATTERN).any(axis=1)
    unsteady = diagnostics.turns(sample, points) > _ONE_EVENT_DEGREES
    outlying = diagnostics.dominated(sample, points) & (tail.p_value <= LEVEL)
    heavy = outlying & diagnostics.heavy_tails(sample, points, rng)
    lopsided = from_pc1 & (asymmetry.p_value <= LEVEL / 2)
    lasting = np.array(
        lopsided & (lopsided.any() and _stays_lopsided(search, rows, lag, asymmetry))
    )
    for at in np.flatnonzero(long_tailed & ~lasting):
        lasting[at] = _stays_long(search, rows, lag, tail, seen[at])
    lone = heavy | (outlying & unsteady)
    rules: list[tuple[Any, str]] = [
        (lone, "one event"),
        (diagnostics.saddles(sample, points), "saddle"),
        (unsteady | (direction_p > LEVEL), "noise"),
        (lasting, "established"),
        (long_tailed | lopsided, "one event"),
        (from_pc1, "as PCA"),
    ]
    statuses = [next((s for holds, s in rules if holds[at]), "noise") for at in range(len(points))]
    too_heavy = heavy.any() or lone[0] or (lone.any() and "established" not in statuses)
    verdict = "tails too heavy" if too_heavy else _verdict(statuses, direction_p)
    angles = diagnostics.angles_to_pc1(points).tolist()
    return Evidence(asymmetry.p_value, tail.p_value, direction_p, statuses, verdict, angles)


def _stays_lopsided(search: "_Search", rows: Array, lag: int, null: "_Null") -> bool:
    """Whether the asymmetry survives the loss of the strongest episode at either end."""
    rests = (diagnostics.without_episode(rows, rows @ end, lag) for end in search.pair(rows))
    return bool(null.p_values(np.array([*map(search.asymmetry, rests)])).max() < _WITHOUT_EPISODE)


def _stays_long(search: "_Search", rows: Array, lag: int, null: "_Null", point: Array) -> bool:
    """Whether the tail at `point` survives the loss of its strongest episode."""
    rest = diagnostics.without_episode(rows, rows @ point, lag)
    if not np.ptp(rest @ point):
        return False
    end = search.sample(rest).climb(point[None], tolerance=1e-3, max_steps=30)
    return bool(null.p_values(search.tails(rest, end))[0] < _WITHOUT_EPISODE)


def _gaussian(rows: Array, labels: pd.Index, rng: np.random.Generator) -> Iterator[Array]:
    if (strata := find_strata(rows, labels)).any():
        return surrogates.seasonal_gaussian(rows, strata, rng)
    return surrogates.phase_randomised(rows, rng)


def _verdict(statuses: list[str], direction_p: float) -> str:
    if direction_p > LEVEL:
        return "no preferred direction"
    if "established" in statuses:
        return "beyond PCA"
    return "one event" if "one event" in statuses else "no evidence beyond PCA"


def _at_radius(directions: Array, radii: Array) -> Array:
    return (unit(directions + 1e-12) * radii[:, None]).astype(np.float32)


@dataclass(frozen=True)
class _Search:
    """The test statistics. Each runs the same short search on the data and on its surrogates."""

    effective_size: float | None
    radius: float | None

    def sample(self, rows: Array) -> Sample:
        return Sample(rows, self.effective_size)

    def pair(self, rows: Array) -> Array:
        return self._ends(rows, 1, 0, merge=False)

    def asymmetry(self, rows: Array) -> float:
        warm, cold = unit(self.pair(rows).astype(float))
        return 1 + warm @ cold

    def longest_tail(self, rows: Array) -> float:
        return self.tails(rows, self._ends(rows, 3, 6)).max()

    def farthest_reach(self, rows: Array) -> float:
        """Times the spread of PC1, since one long tail alone lowers the tilted mean."""
        return self.sample(rows).tilted_means(self._ends(rows, 1, 3)).max() * rows[:, 0].std()

    def tails(self, rows: Array, points: Array) -> Array:
        """Each tilted mean over a Gaussian's, which is the radius times the variance."""
        variances = (unit(points) @ rows.T).var(axis=1)
        return self.sample(rows).tilted_means(points) / (lengths(points) * variances)

    def _ends(self, rows: Array, n_axes: int, n_rows: int, merge: bool = True) -> Array:
        sample = self.sample(rows)
        starts = sample.starts(self.radius, n_axes, n_rows)
        return sample.climb(starts, tolerance=2e-3, max_steps=20, merge=merge)


@dataclass(frozen=True)
class _Null:
    """A statistic of the data, and its values on surrogates."""

    observed: float
    draws: Array

    @classmethod
    def collect(
        cls, observed: float, draws: Iterator[float], advance: Callable[[], None]
    ) -> "_Null":
        kept, exceedances = [], 0
        for draw in draws:
            kept.append(draw)
            advance()
            exceedances += draw >= observed
            if exceedances == _ENOUGH_EXCEEDANCES:
                break
        return cls(observed, np.array(kept))

    @property
    def p_value(self) -> float:
        return float(self.p_values(np.array([self.observed]))[0])

    def p_values(self, values: Array) -> Array:
        return (1 + (self.draws >= values[:, None]).sum(axis=1)) / (1 + len(self.draws))
