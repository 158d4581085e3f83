"""A plant monitor: an expected value, checks on what is left, and one p-value."""

from __future__ import annotations

import copy
from collections.abc import Collection
from typing import Any, Self

import numpy as np

from tailwise.data.calendar import is_dated, seconds
from tailwise.data.checks import check_between
from tailwise.data.layout import Table
from tailwise.data.threads import small_algebra
from tailwise.detectors.base import Detector
from tailwise.detectors.hotelling import Hotelling
from tailwise.expected.cycles import DAY, LEAST_REPEATS, PERIODS, read_cycles
from tailwise.expected.learning import Learned
from tailwise.expected.outages import faults, passing_modes
from tailwise.monitoring import stream
from tailwise.monitoring.audit import Finding, audit, cleaned, read_reference
from tailwise.monitoring.chart import Chart
from tailwise.monitoring.description import describe
from tailwise.monitoring.pipeline import Pipeline
from tailwise.monitoring.screening import CrossFitted
from tailwise.monitoring.stream import Judgement, Streams
from tailwise.report.detection import Detection

_NO_REFERENCE = (
    "This monitor was saved by an earlier tailwise, without its reference. It keeps its old "
    "checks, for single rows and lasting shifts, until it is fitted again."
)


class Monitor(Chart):
    """Watch rows in time order for sudden faults, lasting ones, odd shapes and failed sensors.

    Each sensor has an expected value and spread, which may follow the clock, the `given` columns,
    the operating mode, the machine and a slowly moving level. Several checks judge what is left,
    and share `alpha`. The score is minus the log of the row's p-value.

    Parameters
    ----------
    detector : a tailwise detector, optional
        Judges each row on its own, once the expected value is taken out. By default `Hotelling`.
        A copy is fitted.
    alpha : float, default 0.01
        The share of normal rows that raise an alarm.
    given : list of column names, optional
        Columns of numbers or text that explain the others, such as load or weather. They are not
        themselves judged.
    by : column name, optional
        The column that tells machines apart. They share one model, and each has its own offset
        and stream.
    cycles : "auto", None, "day", "week", "year", a number of rows, or a list, default "auto"
        The cycles to look for. Each is used only where it predicts held-out rows better.

    Attributes
    ----------
    audit_ : DataFrame
        What the reference showed, and what was done about it.
    set_aside_ : list
        The fill values, outages and wild cells of the reference.
    false_alarms_per_day_ : float
    detector_ : the fitted copy; None if no column varies

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(2100, 3))
    >>> rows[2050:, 1] += 4
    >>> events = tw.Monitor(alpha=0.001).fit(rows[:2000]).scan(rows[2000:]).events
    >>> events[["end", "kind", "overall", "direction"]]
       end   kind overall direction
    0   99  shift     [1]        up
    """

    _saved = "_pipeline _stretches _learned"
    _patience = 10
    _pipeline: Any
    _stretches: list[Table]  # the reference, and then each that was accepted

    def __init__(
        self,
        detector: Any = None,
        alpha: float = 0.01,
        *,
        given: Any = (),
        by: Any = None,
        cycles: Any = "auto",
    ) -> None:
        self.detector = detector
        self.alpha = alpha
        self.given = given
        self.by = by
        self.cycles = cycles

    def fit(self, X: Any, y: Any = None) -> Self:
        """Audit the reference, and learn from it what to expect.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
            Normal rows, in time order unless they are dated. The monitor keeps a copy.
        y : ignored

        Returns
        -------
        self
        """
        self._learn([self._take_reference(X)])
        return self

    def accept(self, rows: Any) -> Self:
        """Add a stretch to what is normal, and fit again. `update` then begins a new stream.

        The stretch may widen the limits or add an operating mode. It never makes a steady sensor
        count as drifting, so faults in that sensor stay in sight.

        Parameters
        ----------
        rows : array, frame, DataArray or Dask collection
            Consecutive rows that were normal. Only fill values are set aside.

        Returns
        -------
        self

        Examples
        --------
        >>> import numpy as np, tailwise as tw
        >>> rows = np.random.default_rng(0).normal(size=(1200, 2))
        >>> rows[1000:, 0] += 15  # a new set point
        >>> monitor = tw.Monitor().fit(rows[:1000]).accept(rows[1000:1100])
        >>> bool(monitor.scan(rows[1100:]).alarm.mean() < 0.05)
        True
        """
        table, bad_cells = cleaned(self._match(rows), kinds=["fill"])
        if not self._stretches:
            raise ValueError(f"No rows can be accepted. {_NO_REFERENCE}")
        if np.isnan(table.values).all():
            raise ValueError("The rows to accept hold no values.")
        if self.rows_per_day_ > 0 and not is_dated(table.labels):
            raise ValueError("The reference was dated, so the rows to accept need their dates too.")
        self._learn([*self._stretches, table])
        self.set_aside_ = [*self.set_aside_, *bad_cells]
        return self

    def screen(self, X: Any) -> Detection:
        """Judge a series that has no reference, and fit the monitor to it without its faults.

        Stretches far from the rest are set aside, unless they recur. Each quarter of the series is
        then judged by a fit to the other three, so here later rows do bear on earlier ones.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
            In time order, unless the rows are dated.

        Returns
        -------
        Detection
            In the order of `X`.

        Examples
        --------
        >>> import numpy as np, pandas as pd, tailwise as tw
        >>> days = pd.date_range("2024", periods=364)
        >>> sales = pd.Series(np.random.default_rng(0).normal(100, 2, 364), days)
        >>> sales[days.day_of_week > 4] -= 60
        >>> sales["2024-06-08"] = 100  # a usual figure, but not for a Saturday
        >>> tw.Monitor().screen(sales).alarms.index[0]
        Timestamp('2024-06-08 00:00:00')
        """
        table = self._take_reference(X)
        learned = self._learn([table])
        # A fault may have passed for a mode, or for a level that moves.
        residuals = learned.expectation.without_modes(learned.residuals)
        suspect = faults(residuals.standard)
        if table.groups is None:
            suspect |= faults(residuals.deviations / residuals.scales)
        if (modes := learned.residuals.modes) is not None:
            suspect |= passing_modes(modes)[:, None] & (np.abs(residuals.standard) > 3)
        suspect &= learned.varying
        if suspect.any():
            self._learn([table := table.with_values(np.where(suspect, np.nan, table.values))])
        judge = copy.copy(self)
        judge._pipeline = CrossFitted.fit(table, lambda rest: self._fitted([rest])[0])
        found = stream.run(judge, self._match(X), Streams())
        found.model = self
        return found

    @property
    def threshold_(self) -> float:
        """The score above which a row is an alarm: minus the log of the current `alpha`."""
        if not 0 < self.alpha < 1:
            check_between("alpha", self.alpha, 0, 1)
        return self._pipeline.threshold(self.alpha)

    @property
    def false_alarm_rate_(self) -> float:
        """The share of normal rows that are expected to raise an alarm."""
        return self.alpha

    @property
    def detector_(self) -> Detector | None:
        """The fitted copy of the detector; None if no column varies."""
        return self._pipeline.detector

    @property
    def notes_(self) -> list[str]:
        """What was fitted, in sentences."""
        if not self._stretches:
            return [_NO_REFERENCE]
        notes = [
            "Rows are in time order, so lasting shifts and odd shapes are watched for as well."
        ]
        if self.by is not None:
            count = len(self._pipeline.context.groups)
            notes.append(f"The {count:,} values of {self.by!r} share a model, each with an offset.")
        if (count := sum(len(table.values) for table in self._stretches[1:])) > 0:
            notes.append(f"Of the reference's rows, {count:,} were accepted after the first fit.")
        return notes

    def _take_reference(self, X: Any) -> Table:
        self._check_settings()
        table, self.set_aside_ = cleaned(read_reference(X, self.given, self.by))
        table, self._audit = audit(table, "Monitor")
        self._adopt(table.layout)
        return table

    def _fitted(self, stretches: list[Table]) -> tuple[Pipeline, Learned]:
        cycles, period = read_cycles(self.cycles, stretches[0].labels)
        if not (isinstance(self.cycles, str) and self.cycles == "auto"):
            _require_turns(stretches[0], cycles, period)
        earlier = self._pipeline if len(stretches) > 1 else None
        with small_algebra(3 * self.n_features_in_ + 10):  # the width of a window's features
            return Pipeline.fit(stretches, self.detector, cycles, period, earlier)

    def _learn(self, stretches: list[Table]) -> Learned:
        self._pipeline, learned = self._fitted(stretches)
        names = [self._columns[column] for column in self._watched]
        self._stretches, self._learned = stretches, describe(learned, names)
        self.n_samples_ = sum(len(table.values) for table in stretches)
        self.rows_per_day_ = (
            DAY / self._pipeline.context.clock.step * len(self._pipeline.context.groups)
        )
        self.reset()
        return learned

    def _check_settings(self) -> None:
        check_between("alpha", self.alpha, 0, 1)
        if not isinstance(self.detector, Detector | None):
            raise ValueError(f"detector must be a tailwise detector, not {self.detector!r}.")
        if self.detector is not None and self.detector.alpha not in (Hotelling().alpha, self.alpha):
            raise ValueError(
                f"The detector's alpha={self.detector.alpha} would have no effect, since all "
                f"checks share the monitor's. Write Monitor(detector, alpha={self.detector.alpha})."
            )

    @property
    def _follows_clock(self) -> bool:
        fitted = self._pipeline.expectation.regression if self._stretches else None
        return fitted is not None and fitted.driven_by(["clock", "weekday", "weekend"]).any()

    def _findings(self) -> list[Finding]:
        return self._learned + self._audit

    def _start(self, group: Any) -> dict[str, Any]:
        return self._pipeline.start(group)

    def _judge(self, rows: Table, state: dict[str, Any]) -> Judgement:
        return self._pipeline.judge(rows, state)


def _require_turns(reference: Table, cycles: Collection[str], period: float | None) -> None:
    """A cycle that was asked for must come round in the reference."""
    turns = [np.ptp(seconds(reference.labels)) / PERIODS[name] for name in cycles]
    if (
        min(turns + ([len(reference.values) / period] if period else []), default=np.inf)
        < LEAST_REPEATS
    ):
        raise ValueError("The reference is too short for the cycles named. Give two turns of each.")
