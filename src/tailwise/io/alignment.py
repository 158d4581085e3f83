"""Readings of tags that are logged at different moments, on one clock.

No value is held or interpolated: a copy would look like a frozen sensor, and count as evidence.
The clock therefore runs at the pace of the slower tags, and the faster ones are averaged.
"""

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.limits import require_memory

_SLOWEST = 15  # times the median tag's interval; a slower tag does not set the pace, and has gaps
_COVERED = 0.9  # of a tag's intervals should fit in one step
_JITTER = 1.2  # intervals within this factor are alike
_LEAST_READINGS = 3  # of a typical label, for it to be a series
_REPEATS = 0.1  # of a tag's times may repeat, as when the clocks go back
_BUNCHED = 4  # labels are read in bursts if a round of them takes under a quarter of their step
_PHASES = 20  # places within a step that are tried for its boundary
_SIXTIETHS = np.array([1, 2, 3, 5, 10, 15, 20, 30])
_ROUND_STEPS = 1e6 * np.concatenate(  # in microseconds, from a millisecond to a week
    [
        np.outer([1e-3, 1e-2, 1e-1], [1, 2, 5]).ravel(),
        _SIXTIETHS,
        60 * _SIXTIETHS,
        3600 * np.array([1, 2, 3, 4, 6, 8, 12, 24, 48, 168]),
    ]
)


def look_like_series(times: pd.Index, labels: pd.Series, is_coded: bool) -> bool:
    """Whether each label has a series of its own, rather than describing the rows of one.

    `is_coded` says that the labels are named or spelled like tags. Then they need only overlap.
    """
    readings = pd.DataFrame({"tick": _ticks(times), "label": labels}).sort_values("tick")
    groups = readings.groupby("label").tick
    if groups.size().median() < _LEAST_READINGS or readings.duplicated().mean() > _REPEATS:
        return False
    if (groups.max() - groups.min()).sum() < _JITTER * np.ptp(readings.tick):
        return False  # one after another, as batches are
    own, pooled = groups.diff(), readings.tick.diff()
    if is_coded or len(readings) > groups.ngroups * readings.tick.nunique() / _JITTER:
        return True  # nearly every label at every moment
    usual = own.groupby(readings.label).transform("median")
    # The days of the week also have even steps of their own, but take turns on one even clock.
    are_bunched = usual.median() > _BUNCHED * groups.ngroups * pooled.median()
    return _are_even(own, usual) and (are_bunched or not _are_even(pooled, pooled.median()))


def _are_even(steps: pd.Series, usual: pd.Series | float) -> bool:
    return bool((abs(steps - usual) < (_JITTER - 1) * usual).sum() > 2 / 3 * steps.count())


def align(
    times: pd.Index, codes: Array, values: Array, tags: list[str]
) -> tuple[pd.Index, Array, list[str]]:
    """The common clock, a series on it for each of the `tags` that `codes` number, and notes."""
    ticks = _ticks(times)
    moments, slots = np.unique(ticks, return_inverse=True)
    readings = pd.DataFrame({"tag": codes, "slot": slots, "tick": ticks, "value": values})
    readings = readings.drop_duplicates().drop(columns="value").sort_values("slot")
    if (n_repeats := readings.duplicated().sum()) > _REPEATS * len(readings):
        raise ValueError(
            "Its tags often have several values at one time, as if from several machines. "
            "Give each machine's tags their own names, or a file of their own."
        )
    steps = readings.drop_duplicates().groupby("tag").diff().assign(tag=readings.tag).dropna()
    usual = steps.groupby("tag").median()
    notes = [f"Averaged {n_repeats:,} readings with others of the same tag and time."] * bool(
        n_repeats
    )
    paced = usual.index[usual.tick <= _SLOWEST * usual.tick.median()]
    if (usual.slot[paced] > 1).any():  # other tags are read between one tag's readings
        step = steps.groupby("tag").tick.quantile(_COVERED)[paced].max()
        is_dated = isinstance(times, pd.DatetimeIndex)
        if is_dated:
            step = int(next(iter(_ROUND_STEPS[step / _JITTER <= _ROUND_STEPS]), step))
        moments, slots = np.unique((ticks + _lead(ticks, step)) // step, return_inverse=True)
        moments = moments * step
        every = str(pd.Timedelta(step, "us").to_pytimedelta()) if is_dated else f"{step:g}"
        notes.append(
            f"Put the tags on one clock with a step of {every}. Readings within a step are "
            "averaged, and a step without one is a gap."
        )
    require_memory(24 * len(moments) * len(tags), "Giving each tag a column", "Export fewer tags.")
    means = _means(codes * len(moments) + slots, values, len(tags) * len(moments))
    index = moments.astype("M8[us]") if isinstance(times, pd.DatetimeIndex) else moments
    return pd.Index(index), means.reshape(len(tags), -1), notes


def _ticks(times: pd.Index) -> Array:
    return times.as_unit("us").asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy()


def _lead(ticks: Array, step: float) -> float:
    """How long before its label a step begins: where few readings fall, so jitter moves none."""
    counts = np.bincount(
        (-ticks % step / step * _PHASES).round().astype(int) % _PHASES, None, _PHASES
    )
    phase = int((counts <= _JITTER * counts.min()).argmax())
    return phase * step // _PHASES if isinstance(step, int) else phase * step / _PHASES


def _means(cells: Array, values: Array, size: int) -> Array:
    """Taken about one of the readings, so that equal readings give exactly their value."""
    cells, values = cells[values == values], values[values == values]
    means = np.full(size, np.nan)
    means[cells] = values
    with np.errstate(invalid="ignore"):  # an infinite reading stays infinite
        excess = np.bincount(cells, np.nan_to_num(values - means[cells], posinf=np.inf), size)
    return means + excess / np.maximum(np.bincount(cells, None, size), 1)
