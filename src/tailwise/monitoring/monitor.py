"""A plant monitor: any detector, made fit for rows that arrive in order."""

from typing import Any

import numpy as np
from sklearn.base import clone

from tailwise.data.blocks import Array
from tailwise.data.checks import check_between
from tailwise.detectors.base import Detector
from tailwise.detectors.hotelling import Hotelling
from tailwise.monitoring.chart import Chart, Judgement
from tailwise.monitoring.mewma import LastingChart
from tailwise.stats.calibration import least_p_law


class Monitor(Chart):
    """Watch rows in time order for sudden faults and for small, lasting ones.

    The detector judges each row, and a second chart judges a moving average of the rows. The score
    is minus the log of the smaller p-value, and its limit comes from held-out stretches of the
    reference. Sensors that drift in the reference are watched through their changes from row to
    row, which shows a jump in them but not a new level that lasts. Those that only wander have
    their level followed, as long as they stay within three standard deviations of it.

    Parameters
    ----------
    detector : a tailwise detector, optional
        By default `Hotelling`. A copy is fitted.
    alpha : float, default 0.01
        The share of normal rows that raise an alarm.

    Attributes
    ----------
    audit_ : DataFrame
        What the reference showed, and what was done about it.
    false_alarms_per_day_ : float
    detector_ : the fitted copy

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(2100, 3))
    >>> rows[2050:, 1] += 4
    >>> events = tw.Monitor(alpha=0.001).fit(rows[:2000]).scan(rows[2000:]).events
    >>> events[["end", "overall", "direction"]]
       end overall direction
    0   99     [1]        up
    """

    _patience = 10

    def __init__(self, detector: Any = None, alpha: float = 0.01) -> None:
        self.detector = detector
        self.alpha = alpha

    @property
    def threshold_(self) -> float:
        """The score above which a row is an alarm, at the current `alpha`."""
        check_between("alpha", self.alpha, 0, 1)
        return float(self._law.isf(self.alpha))

    @property
    def _alarm_rate(self) -> float:
        return self.alpha

    def _fit(self, rows: Array) -> None:
        check_between("alpha", self.alpha, 0, 1)
        if not isinstance(self.detector, Detector | None):
            raise ValueError(f"detector must be a tailwise detector, not {self.detector!r}.")
        drifting = self._audit.drifting[self._audit.watched]
        self._drifting, self._steady = np.flatnonzero(drifting), np.flatnonzero(~drifting)
        wander = self._audit.wander[self._audit.watched]
        self._wandering, self._baseline = np.flatnonzero(wander), None
        self._levels = _opening_levels(rows[:, self._wandering])
        if len(self._wandering):
            from tailwise.monitoring.baseline import Baseline  # brings in Numba

            self._baseline = Baseline.of(rows[:, self._wandering], wander[self._wandering])
        self._slopes = np.array([_slope(column) for column in rows[:, self._drifting].T])
        memory = self._fresh_memory()
        watched = self._watched(rows, memory)[int(drifting.any()) :]
        self._levels = memory["levels"]  # streams take up where the reference left off
        self.detector_ = clone(self.detector or Hotelling()).fit(watched)
        self._centre, p_values = np.nanmean(watched, axis=0), self.detector_.training_p_values_
        self._lasting = None
        if len(self._steady):
            self._lasting, lasting = LastingChart.fit(
                watched[:, self._steady], wander[self._steady]
            )
            p_values = np.minimum(p_values, lasting)
        self._law = least_p_law(_surprise(p_values[~np.isnan(p_values)]))

    def _fresh_memory(self) -> dict[str, Array]:
        average, levels = np.zeros(len(self._steady)), self._levels.copy()
        last, ages = np.full(len(self._drifting), np.nan), np.zeros(len(self._drifting))
        return {
            "average": average,
            "levels": levels,
            "recent": 0 * levels,
            "last": last,
            "ages": ages,
        }

    def _watched(self, rows: Array, memory: dict[str, Array]) -> Array:
        """The rows, with wandering sensors less their level and drifting ones less their last."""
        watched = rows.copy()
        if self._baseline is not None:
            state = memory["levels"], memory["recent"]
            watched[:, self._wandering] = self._baseline.remove(rows[:, self._wandering], *state)
        if len(self._drifting):
            watched[:, self._drifting] = _changes(rows[:, self._drifting], self._slopes, memory)
        return watched

    def _judge(self, rows: Array, memory: dict[str, Array]) -> Judgement:
        watched = self._watched(rows, memory)
        least = sudden = self.detector_._law.sf(self.detector_._score_rows(watched))
        if self._lasting is not None:
            steady = watched[:, self._steady] if len(self._drifting) else watched
            averages, lasting = self._lasting.advance(steady, memory["average"])
            memory["average"], least = averages[-1].copy(), np.minimum(sudden, lasting)

        def causes(places: Array) -> tuple[Array, Array]:
            sides = np.sign(watched[places] - self._centre)
            blame = np.nan_to_num(np.copysign(self.detector_._explain(watched[places]), sides))
            slow = least[places] < sudden[places]
            if self._lasting is not None and slow.any():
                offsets = averages[places[slow]]
                parts = np.copysign(self._lasting.averages.contributions(offsets), offsets)
                blame[slow] = 0
                blame[np.ix_(slow, self._steady)] = parts
            return blame, np.zeros(len(places), int)

        scores = _surprise(least)
        return Judgement(scores, self._law.sf(scores), causes)


def _changes(values: Array, slopes: Array, memory: dict[str, Array]) -> Array:
    """Each change from the last known value, less the usual slope, as it would be over one row."""
    series = np.concatenate([memory["last"][None], values])
    rows = np.arange(len(series))[:, None]
    latest = np.maximum.accumulate(np.where(np.isnan(series), 0, rows))
    before = series[latest, np.arange(values.shape[1])]
    ages = rows - latest + (latest == 0) * memory["ages"]
    memory["last"], memory["ages"], steps = before[-1].copy(), ages[-1].copy(), ages[:-1] + 1
    changes = (values - before[:-1] - slopes * steps) / np.sqrt(steps)
    return np.where(np.isnan(before[:-1]), 0 * values, changes)


def _slope(column: Array) -> float:
    first, last = np.flatnonzero(~np.isnan(column))[[0, -1]]
    return (column[last] - column[first]) / (last - first)


def _opening_levels(rows: Array) -> Array:
    return np.array([column[~np.isnan(column)][: len(rows) // 5].mean() for column in rows.T])


def _surprise(p_values: Array) -> Array:
    return -np.log(np.maximum(p_values, 1e-300))
