"""A look at the reference before it is trusted: drifting, stuck and duplicate sensors, and gaps."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, spread_sample
from tailwise.data.checks import require_rows
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Table

_BLOCKS = 5
_DRIFT_SHARE = 0.35  # of a sensor's variance, explained by the means of the blocks
_WANDER_SHARE = 0.02  # the same, beyond three times what the sensor's noise would explain
_MOST_GAPS = 0.5


class Audit(NamedTuple):
    """One entry a column."""

    gaps: Array
    watched: Array
    stuck: Array
    drifting: Array
    wander: Array  # the variance of a level that moves, but too little to be called drifting
    twins: Array  # an earlier column that says the same, or -1

    def table(self, names: pd.Index, n_rows: int, alarm_rate: float) -> pd.DataFrame:
        """The findings in words."""
        found = []
        for name, gaps, watched, stuck, drifting, wander, twin in zip(names, *self, strict=True):
            if gaps:
                action = "rows with gaps are not learned from" if watched else "left out"
                found.append((name, f"gaps in {gaps:,} of {n_rows:,} rows", action))
            if stuck:
                found.append((name, "stuck at one value", "any move is abnormal"))
            if drifting:
                found.append((name, "drifting", "watched by its changes, not its level"))
            if wander:
                found.append((name, "wandering", "its level is followed, slowly"))
            if twin >= 0:
                found.append((name, f"duplicate of {names[twin]}", "their parting is abnormal"))
        if n_rows * alarm_rate < 3:
            finding = f"{n_rows:,} rows are few for a false-alarm rate of {alarm_rate:g}"
            found.append(("", finding, "the limit rests on a fitted tail"))
        return pd.DataFrame(found, columns=["column", "finding", "action"])


def audit(table: Table) -> Audit:
    """Examine rows in time order."""
    gaps = count_missing(table)
    watched = gaps <= _MOST_GAPS * len(table.values)
    if not watched.any():
        raise ValueError("Every column of the reference is mostly gaps. Choose another reference.")
    complete = ~np.isnan(table.values[:, watched]).any(axis=1)
    worst = table.layout.describe(np.where(watched, gaps, 0).argmax())
    advice = f"Most gaps are in {worst}. Fill them or leave it out."
    require_rows(int(complete.sum()), 10, "A chart", advice)
    rows = _bridged(table.values[:, watched])
    stuck, drifting, twins = np.zeros_like(watched), np.zeros_like(watched), np.full(len(gaps), -1)
    stuck[watched], wander = np.ptp(rows, axis=0) == 0, np.zeros(len(gaps))
    drifting[watched], wander[watched] = _slow_movement(rows)
    twins[watched] = np.append(np.flatnonzero(watched), -1)[_twins(rows)]
    return Audit(gaps, watched, stuck, drifting, wander, twins)


def _bridged(rows: Array) -> Array:
    """The rows less the first, with gaps bridged by straight lines."""
    if np.isnan(rows).any():
        rows = pd.DataFrame(rows).interpolate(limit_direction="both").to_numpy()
    return rows - rows[0].astype(float)


def _slow_movement(rows: Array) -> tuple[Array, Array]:
    """Whether each column drifts and, if not, the variance by which its level wanders."""
    changes, variances = np.diff(rows, axis=0), rows.var(axis=0)
    noise = changes.var(axis=0)
    # Steps from one operating mode to another are neither.
    creep = np.where(
        (changes - changes.mean(axis=0)) ** 2 <= 36 * noise + 1e-18 * variances, changes, 0
    ).cumsum(axis=0)
    blocks, creep = _blocks(rows), _blocks(creep)
    between = np.minimum(blocks.mean(axis=1).var(axis=0), creep.mean(axis=1).var(axis=0))
    drifting = (between > _DRIFT_SHARE * variances) & (noise < 1.3 * variances)
    within = blocks - blocks.mean(axis=1, keepdims=True)
    squares = np.einsum("bij,bij->j", within, within)
    phi = np.einsum("bij,bij->j", within[:, 1:], within[:, :-1]) / np.maximum(squares, 1e-300)
    phi = phi.clip(0, 0.98)
    by_noise = squares / (_BLOCKS * blocks.shape[1] ** 2) * (1 + phi) / (1 - phi)
    wander = between * _BLOCKS / (_BLOCKS - 1) - 3 * by_noise
    return drifting, np.where(~drifting & (wander > _WANDER_SHARE * variances), wander, 0)


def _blocks(rows: Array) -> Array:
    return rows[: len(rows) // _BLOCKS * _BLOCKS].reshape(_BLOCKS, -1, rows.shape[1])


def _twins(rows: Array) -> Array:
    sample = spread_sample(rows, 2000)
    centred = sample - sample.mean(axis=0)
    units = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    # Twins have the same sketch up to its sign, so no pair of columns need be compared.
    sketches = np.abs(np.random.default_rng(0).standard_normal((4, len(units))) @ units).round(5)
    _, firsts, groups = np.unique(sketches.T, axis=0, return_index=True, return_inverse=True)
    twins = firsts[groups.ravel()]
    return np.where((twins < np.arange(len(twins))) & units.any(axis=0), twins, -1)
