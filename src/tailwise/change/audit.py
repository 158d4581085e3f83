"""A look at the reference before it is trusted: drifting, stuck and duplicate sensors, and gaps."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, spread_sample
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Table

_BLOCKS = 5
_DRIFT_SHARE = 0.35  # of a sensor's variance, explained by the means of the blocks
_MOST_GAPS = 0.5


class Audit(NamedTuple):
    """One entry a column."""

    gaps: Array
    watched: Array
    stuck: Array
    drifting: Array
    twins: Array  # an earlier column that says the same, or -1

    def table(self, names: pd.Index, n_rows: int, alarm_rate: float) -> pd.DataFrame:
        """The findings in words."""
        found = []
        for name, (gaps, watched, stuck, drifting, twin) in zip(
            names, zip(*self, strict=True), strict=True
        ):
            if gaps:
                action = "rows with gaps are not learned from" if watched else "left out"
                found.append((name, f"gaps in {gaps:,} of {n_rows:,} rows", action))
            if stuck:
                found.append((name, "stuck at one value", "any move is abnormal"))
            if drifting:
                found.append((name, "drifting", "watched by its changes, not its level"))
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
    rows = bridged(table.values[:, watched])
    stuck, drifting, twins = np.zeros_like(watched), np.zeros_like(watched), np.full(len(gaps), -1)
    stuck[watched], drifting[watched] = np.ptp(rows, axis=0) == 0, _drifts(rows)
    twins[watched] = np.append(np.flatnonzero(watched), -1)[_twins(rows)]
    return Audit(gaps, watched, stuck, drifting, twins)


def bridged(rows: Array) -> Array:
    """The rows less the first, with gaps bridged by straight lines."""
    if np.isnan(rows).any():
        rows = pd.DataFrame(rows).interpolate(limit_direction="both").to_numpy()
    return rows - rows[0].astype(float)


def wander(rows: Array) -> Array:
    """The variance of each column's level, beyond three times what its noise would explain."""
    blocks = _blocks(bridged(rows))
    within = blocks - blocks.mean(axis=1, keepdims=True)
    squares = np.einsum("bij,bij->j", within, within)
    phi = np.einsum("bij,bij->j", within[:, 1:], within[:, :-1]) / np.maximum(squares, 1e-300)
    phi = phi.clip(0, 0.98)
    by_noise = squares / (_BLOCKS * blocks.shape[1] ** 2) * (1 + phi) / (1 - phi)
    return np.maximum(blocks.mean(axis=1).var(axis=0, ddof=1) - 3 * by_noise, 0)


def _blocks(rows: Array) -> Array:
    return rows[: len(rows) // _BLOCKS * _BLOCKS].reshape(_BLOCKS, -1, rows.shape[1])


def _drifts(rows: Array) -> Array:
    """Steps from one operating mode to another are no drift, and nor is a short run of noise."""
    changes = np.diff(rows, axis=0)
    noise = changes.var(axis=0)
    creep = np.where(changes**2 < 36 * noise, changes, 0).cumsum(axis=0)
    shares = (_blocks(series).mean(axis=1).var(axis=0) for series in (rows, creep))
    variances = rows.var(axis=0)
    return (np.minimum(*shares) > _DRIFT_SHARE * variances) & (noise < 1.3 * variances)


def _twins(rows: Array) -> Array:
    sample = spread_sample(rows, 2000)
    centred = sample - sample.mean(axis=0)
    units = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    # Twins have the same sketch up to its sign, so no pair of columns need be compared.
    sketches = np.abs(np.random.default_rng(0).standard_normal((4, len(units))) @ units).round(5)
    _, firsts, groups = np.unique(sketches.T, axis=0, return_index=True, return_inverse=True)
    twins = firsts[groups.ravel()]
    return np.where((twins < np.arange(len(twins))) & units.any(axis=0), twins, -1)
