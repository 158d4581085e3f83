"""Operating modes: groups of rows with nearly nothing between them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array, spread_places
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.moments import Moments
from tailwise.stats.scale import medians

_MOST_MODES, _MOST_FLEETING = 12, 4
_LEAST_ROWS = 12
_SEARCHED_ROWS = 20_000
_LEAST_STAY = 5  # rows for each crossing of the valley, or else the modes are fleeting
_WIDE = 0.15  # of the whole range: the least valley between fleeting modes
_STRAYS = 0.02  # of the smaller side: so many rows may lie in the valley, on their way across
_APART = 4.0  # standard deviations: so far off, an accepted stretch is a mode of its own

Cut = tuple[Array, float]  # a direction, and a place along it


@dataclass(frozen=True)
class Modes:
    """A tree of cuts through the valleys, whose leaves are the modes."""

    directions: Array  # columns by cuts
    cuts: Array
    paths: Array  # cuts by modes: the side on which a mode lies, or zero if the cut is elsewhere
    centres: Array
    cloud: Ellipsoid  # of all the rows, to fill gaps

    @classmethod
    def find(cls, values: Array, grains: Array, stretches: Array) -> Modes | None:
        """The modes of rows in time order; None if there is only one.

        `grains` is each column's resolution: the gaps between counts are no valleys. `stretches`
        is above zero for rows that the user has accepted, which need no valley to be a mode.
        """
        places = np.union1d(spread_places(len(values), _SEARCHED_ROWS), np.flatnonzero(stretches))
        gaps = np.isnan(values[places])
        places = places[~(gaps.any(axis=1) if gaps.any(axis=1).mean() < 0.5 else gaps.all(axis=1))]
        rows, stretches = values[places], stretches[places]
        rows = np.where(rows == rows, rows, medians(rows))

        def grow(*, fleeting: bool) -> Modes | None:
            return cls._grow(
                rows,
                lambda members: (
                    _deepest_valley(rows, members, grains, fleeting)
                    or _accepted_cut(rows[members], stretches[members])
                ),
            )

        # Many modes between which rows flicker are the steps of a count or of a coarse sensor.
        modes = grow(fleeting=True)
        return grow(fleeting=False) if modes and len(modes.centres) > _MOST_FLEETING else modes

    @classmethod
    def _grow(cls, rows: Array, find_cut: Callable[[Array], Cut | None]) -> Modes | None:
        directions: list[Array] = []
        cuts: list[float] = []
        leaves, waiting = [], [(np.arange(len(rows)), np.zeros(_MOST_MODES - 1))]
        while waiting:
            members, path = waiting.pop(0)
            valley = find_cut(members) if len(cuts) < _MOST_MODES - 1 else None
            if valley is None:
                leaves.append((members, path))
                continue
            above, step = rows[members] @ valley[0] > valley[1], np.eye(len(path))[len(cuts)]
            waiting += [(members[~above], path - step), (members[above], path + step)]
            directions.append(valley[0])
            cuts.append(valley[1])
        if not cuts:
            return None
        paths = np.array([path[: len(cuts)] for _, path in leaves]).T
        centres = np.array([medians(rows[members]) for members, _ in leaves])
        cloud = Ellipsoid.from_moments(Moments.of(rows))
        return cls(np.array(directions).T, np.array(cuts), paths, centres, cloud)

    def assign(self, values: Array) -> Array:
        """Each row's mode."""
        sides = np.where(self.cloud.fill(values)[0] @ self.directions > self.cuts, 1.0, -1.0)
        return (sides @ self.paths - np.abs(self.paths).sum(axis=0)).argmax(axis=1)


def _deepest_valley(everything: Array, members: Array, grains: Array, fleeting: bool) -> Cut | None:
    """The direction and place of a cut, along a column or a leading principal axis."""
    rows = everything[members]
    count, width = rows.shape
    if count < 2 * _LEAST_ROWS:
        return None
    directions = np.eye(width)
    if width > 1:
        cloud = Ellipsoid.from_moments(Moments.of(rows))
        leading = cloud.axes[:, : min(3, cloud.rank)] / cloud.scales[:, None]
        directions = np.hstack([directions, leading * (np.ptp(rows, axis=0) > 0)[:, None]])
    projections = rows @ directions
    ordered = np.sort(projections, axis=0)
    depths, places = _valleys(ordered)
    grains = grains @ np.abs(directions)
    for best in np.argsort(-depths.max(axis=0))[:5]:
        for spot in np.argsort(-depths[:, best])[:3]:
            low, high = ordered[places[spot], best]
            cut, depth = (low + high) / 2, depths[spot, best]
            if high - low <= 2.5 * grains[best] or depth <= _needed(projections[:, best], cut):
                continue
            above = projections[:, best] > cut
            stays = min(above.sum(), (~above).sum()) / np.count_nonzero(np.diff(above))
            span = np.ptp(np.quantile(everything @ directions[:, best], [0.005, 0.995]))
            if stays >= _LEAST_STAY or (fleeting and high - low > _WIDE * span):
                return directions[:, best], cut
    return None


def _accepted_cut(rows: Array, stretches: Array) -> Cut | None:
    """Halfway between an accepted stretch and the earlier rows, by Fisher's discriminant."""
    for stretch in np.unique(stretches[stretches > 0]):
        own, earlier = rows[stretches == stretch], rows[stretches < stretch]
        if len(earlier) < max(3 * rows.shape[1], _LEAST_ROWS):
            continue
        cloud, centre = Ellipsoid.from_moments(Moments.of(earlier)), medians(own)
        root = cloud.root_precision()
        direction = root @ (offset := (centre - cloud.mean) @ root)
        cut = (centre + cloud.mean) @ direction / 2
        # The centre of a few rows in many columns lies far off by chance.
        apart = offset @ offset > _APART**2 + 2 * rows.shape[1] / len(own)
        if apart and np.mean(own @ direction > cut) > 0.8 > np.mean(earlier @ direction > cut):
            return direction, cut
    return None


def _valleys(ordered: Array) -> tuple[Array, Array]:
    """Places by directions: a valley's width over the wider quartile range beside it.

    Also, for each place, the positions of the two rows that bound its valley.
    """
    count = len(ordered)
    at = np.arange(_LEAST_ROWS, count - _LEAST_ROWS + 1)
    side = np.minimum(at, count - at)
    strays = (_STRAYS / 2 * side).astype(int)
    keep = at % np.maximum(strays // 2, 1) == 0
    at, side, strays = at[keep], side[keep], strays[keep]
    # Only the nearest rows count, since a side may hold further modes.
    near, far = (np.minimum(side, max(count // 8, _LEAST_ROWS)) * np.array([[0.2], [0.8]])).astype(
        int
    )
    below = ordered[at - 1 - near] - ordered[at - 1 - far]
    above = ordered[at + far] - ordered[at + near]
    widths = ordered[at + strays] - ordered[at - 1 - strays]
    depths = widths / (np.maximum(below, above) + 0.01 * widths + 1e-300)
    return depths, np.column_stack([at - 1 - strays, at + strays])


def _needed(series: Array, cut: float) -> float:
    """The depth that chance does not reach. Few independent rows leave deep gaps by chance."""
    above = series > cut
    smaller = series[above] if above.mean() < 0.5 else series[~above]
    variance = smaller.var()
    roughness = np.mean(np.diff(smaller) ** 2) / (2 * variance) if variance > 0 else 1.0
    return 1.5 + 40 / max(len(smaller) * min(roughness, 1), _LEAST_ROWS)
