"""The shape of the last few rows: its distance from the nearest window of the reference."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tailwise.data.blocks import Array, spread_places
from tailwise.data.gaps import all_finite
from tailwise.monitoring.checks.base import Batch, Fitted, Reference, State, Verdict, calibrate
from tailwise.monitoring.checks.windows import Windows
from tailwise.neighbors.index import NeighborIndex
from tailwise.stats.dependence import cluster_peaks
from tailwise.stats.folds import contiguous_folds
from tailwise.stats.laws import TabulatedLaw

_LENGTHS = (8, 32)
_BEATS, _LEAST_BEATS, _JITTER = 1.4, 12, 0.35  # a window of so many holds one beat, or none is due
_LEAST_WINDOWS = 8  # that fit in the reference side by side
_FOLDS, _TAIL_SHAPE = 5, 0.2
# With few columns a tree prunes well. With many, more windows would cost much and add little.
_FEW_COLUMNS, _MOST_WINDOWS, _MOST_WIDE_WINDOWS = 4, 20_000, 512
# Windows overlap, so a reference has few to set a limit by; and many columns dilute a shape.
_WEIGHT, _WIDE_WEIGHT = 0.6, 0.05
_PASSED = 0.0105  # a fault that has passed keeps the score up, but its p-value stays above this


@dataclass(frozen=True)
class ShapeCheck:
    """A window is judged every `stride` rows, and its verdict holds until the next."""

    kind: ClassVar[str] = "shape"

    weight: float
    windows: Windows
    stride: int
    index: NeighborIndex
    law: TabulatedLaw
    ceiling: float = np.inf  # of the surprise at a fault that has passed

    @classmethod
    def fit(cls, reference: Reference) -> Fitted:
        """One check for each length of window that the reference has enough of."""
        every = Windows.of(reference, (*_LENGTHS, *_beat_lengths(reference)))
        return [fitted for windows in every for fitted in cls._fit(reference, windows)]

    @classmethod
    def _fit(cls, reference: Reference, windows: Windows) -> Fitted:
        count, is_wide = len(reference.rows.values), len(reference.varying) > _FEW_COLUMNS
        step = 1 + count // (_MOST_WINDOWS // (4 if is_wide else 1))
        ends, features = _reference_windows(reference, windows, step)
        if len(ends) < _LEAST_WINDOWS * max(windows.length / step, 1):
            return []
        kept, distances = np.zeros(len(ends), bool), np.empty(len(ends))
        kept[spread_places(len(ends), _MOST_WIDE_WINDOWS if is_wide else _MOST_WINDOWS)] = True
        for fold in contiguous_folds(len(ends), windows.length // step + 1, _FOLDS):
            training = fold.training_rows(len(ends))
            index = NeighborIndex(features[training[kept[training]]])
            distances[fold.test] = index.nearest(features[fold.test], 1)[0][:, 0]
        # Windows that mostly overlap have one distance, which would pass for a short tail.
        apart = max(windows.length // (2 * step), 1)
        lag = max(windows.length, reference.lag) // (apart * step) + 1
        law = calibrate(distances[::apart], lag, _TAIL_SHAPE)[0]
        surprises = -law.log_sf(distances)
        held_out = np.full(count + step, np.nan)
        held_out[ends[:, None] + np.arange(step)] = surprises[:, None]
        weight, looks = (_WIDE_WEIGHT, 2) if is_wide else (_WEIGHT, 4)
        check = cls(weight, windows, windows.length // looks, NeighborIndex(features[kept]), law)
        return [(check, held_out[:count])]

    def under(self, law: TabulatedLaw) -> ShapeCheck:
        """The check with its ceiling, once the law of all checks together is known."""
        return replace(self, ceiling=float(law.isf(_PASSED) - np.log(self.weight)))

    def start(self) -> State:
        """An empty past, and no verdict."""
        verdict = {"surprise": np.full(1, np.nan), "offset": 0 * self.index.rows[:1]}
        return self.windows.start() | verdict

    def judge(self, batch: Batch, state: State) -> Verdict:
        """Each row by the last window that was judged."""
        ends, features, passed = self.windows.describe(batch, state, self.stride)
        surprises, offsets = state["surprise"], state["offset"]
        if len(ends):
            known, fresh = np.isfinite(features.sum(axis=1)), np.full(len(ends), np.nan)
            if known.any():
                distances, nearest = self.index.nearest(features[known], 1)
                fresh[known] = -self.law.log_sf(distances[:, 0])
                features[known] -= self.index.rows[nearest[:, 0]]
            fresh = np.where(passed, np.minimum(fresh, self.ceiling - 1 / (1 + fresh)), fresh)
            surprises, offsets = np.concatenate([surprises, fresh]), np.vstack([offsets, features])
            state["surprise"], state["offset"] = surprises[-1:].copy(), offsets[-1:].copy()
        latest = ends.searchsorted(np.arange(len(batch.values)), "right")

        def blame(places: Array) -> Array:
            parts = offsets[latest[places]].reshape(len(places), 3, -1)
            return np.copysign((parts**2).sum(axis=1), parts[:, 0])

        surprises = surprises[latest]
        if not all_finite(batch.residuals.standard):  # no window may speak for an empty row
            surprises[np.isnan(batch.residuals.standard).all(axis=1)] = np.nan
        return Verdict(surprises, blame)


def _beat_lengths(reference: Reference) -> list[int]:
    """A longer window, if a column beats slowly and nearly regularly, though in no fixed cycle."""
    for column in np.nan_to_num(reference.noise[:_MOST_WINDOWS]).T[:_FEW_COLUMNS]:
        for side in (column, -column):
            middle, top = np.quantile(side, [0.5, 0.998])
            intervals = np.diff(cluster_peaks(side, middle + 0.6 * (top - middle), _LENGTHS[0]))
            if len(intervals) >= _LEAST_BEATS:
                short, usual, long = np.quantile(intervals, [0.1, 0.5, 0.9])
                if long - short < _JITTER * usual and usual > _LENGTHS[-1]:
                    return [round(_BEATS * usual)]
    return []


def _reference_windows(reference: Reference, windows: Windows, step: int) -> tuple[Array, Array]:
    """The last rows and the features of the windows that can be judged."""
    ends, features = [], []
    for run in reference.runs:
        described = windows.describe(reference.rows.take(run), windows.start(), step)
        known = np.isfinite(described.features.sum(axis=1))
        ends.append(described.ends[known] + run.start)
        features.append(described.features[known])
    return np.concatenate(ends), np.concatenate(features)
