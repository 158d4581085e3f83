"""What `Monitor` and `Cusum` share: a stream of rows in, and scores, alarms and events out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tailwise.data.blocks import Array
from tailwise.data.calendar import decimal_years, is_dated
from tailwise.data.checks import require_rows
from tailwise.data.containers import is_field
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Layout, Table, flatten
from tailwise.data.limits import gather
from tailwise.monitoring import events
from tailwise.monitoring.audit import audit
from tailwise.monitoring.events import Alarms, Event

_BATCH_CELLS = 2**21
_LEAST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Scan:
    """What a chart made of some rows.

    Attributes
    ----------
    score, p_value, alarm : ndarray
        One entry a row. A row that cannot be judged has a NaN score and p-value, and no alarm.
    blame : ndarray
        For an alarm, the position of the column most to blame; otherwise -1.
    index : Index
        The rows' labels, or their numbers in the stream.
    threshold : float
        The score above which a row is an alarm.
    """

    score: Array
    p_value: Array
    alarm: Array
    blame: Array
    threshold: float
    _labels: pd.Index | range = field(repr=False)
    _events: list[Event] = field(repr=False)
    _names: list[Any] = field(repr=False)

    @property
    def index(self) -> pd.Index:
        """The rows' labels, or their numbers in the stream."""
        return pd.Index(self._labels)

    @cached_property
    def events(self) -> pd.DataFrame:
        """The events that these rows began, carried on or ended.

        `start`, `end` and `peak` are row labels, and `p_value` is the peak's. `onset` and `overall`
        list the columns to blame, and `direction` is the way that the first of them moved.
        `began_row` estimates where the cause began; it, `first_row` and `last_row` are positions.
        """
        return events.tabulate(self._events, self._names)

    def _repr_html_(self) -> str:
        return self.events.to_html(max_rows=60)


class Judgement(NamedTuple):
    """Of a batch. `causes(rows)` gives `Alarms.blame` and `Alarms.ages`, for those that need it."""

    scores: Array
    p_values: Array
    causes: Callable[[Array], tuple[Array, Array]]


@dataclass
class Stream:
    """All that a chart remembers of the rows so far."""

    memory: dict[str, Array]
    n_rows: int = 0
    event: Event | None = None


class Chart(BaseEstimator):
    """A control chart. A subclass supplies `_fit`, `_fresh_memory`, `_judge` and `threshold_`."""

    _layout: Layout
    _patience: int
    _one_way: ClassVar[bool] = False

    def _fit(self, rows: Array) -> None:
        """Learn from the reference, whose rows may have gaps."""
        raise NotImplementedError

    def _fresh_memory(self) -> dict[str, Array]:
        raise NotImplementedError

    def _judge(self, rows: Array, memory: dict[str, Array]) -> Judgement:
        """Score the next rows, and bring `memory` up to date."""
        raise NotImplementedError

    @property
    def threshold_(self) -> float:
        """The score above which a row is an alarm."""
        raise NotImplementedError

    @property
    def _alarm_rate(self) -> float:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Audit the reference, normal rows in time order, and learn from it."""
        table = flatten(X, vector=True)
        table = table.with_values(gather(table.values, "A chart's reference"))
        require_rows(len(table.values), _LEAST_ROWS, type(self).__name__)
        self._audit = audit(table)
        table = table.keep_columns(self._audit.watched)
        self._layout, self.n_features_in_ = table.layout, table.layout.n_columns
        self._names = table.layout.columns()[self._audit.watched].tolist()
        self.n_samples_, self.rows_per_day_ = len(table.values), _rows_per_day(table.labels)
        self._fit(table.values.astype(float, copy=False))
        return self.reset()

    @property
    def audit_(self) -> pd.DataFrame:
        """What the reference showed, and what was done about it: one row a finding."""
        return self._audit.table(self._layout.columns(), self.n_samples_, self._alarm_rate)

    @property
    def false_alarms_per_day_(self) -> float:
        """How many normal rows a day are expected to raise an alarm; NaN without dates."""
        return self._alarm_rate * self.rows_per_day_

    def reset(self) -> Self:
        """Make `update` begin a new stream."""
        self._stream = Stream(self._fresh_memory())
        return self

    def scan(self, X: Any) -> Scan:
        """Judge rows in time order, as a stream of their own. No row is judged by a later one."""
        table = self._match(X)
        return self._run(table, Stream(self._fresh_memory()))

    def update(self, rows: Any, labels: Any = None) -> Scan:
        """Carry on the chart's own stream by one row or many, with the values that `scan` gives.

        `labels` gives the rows of a plain array their times, for the events.
        """
        table = self._match(rows)
        if labels is not None:
            if len(labels) != table.values.shape[0]:
                raise ValueError(f"There are {len(labels)} labels for {len(table.values)} rows.")
            table = replace(table, labels=np.asarray(labels, object))
        return self._run(table, self._stream)

    def _match(self, X: Any) -> Table:
        if not hasattr(self, "_stream"):
            raise NotFittedError(f"Fit the {type(self).__name__} to a reference first.")
        X = pd.Series(X) if isinstance(X, dict) else X
        if np.ndim(X) < 2 and not is_field(X):  # one row, unless it is a series of the one column
            named = isinstance(X, pd.Series) and list(X.index) == self._layout.names
            if named or np.ndim(X) == 0 or self.n_features_in_ > 1:
                X = X.to_frame().T if isinstance(X, pd.Series) else np.atleast_2d(X)
        return self._layout.match(X, type(self).__name__, vector=True)

    def _run(self, table: Table, stream: Stream) -> Scan:
        count, threshold = table.values.shape[0], self.threshold_
        numbers = range(stream.n_rows, stream.n_rows + count)
        labels = numbers if table.labels is None else table.labels
        scores, p_values, blame = np.empty(count), np.empty(count), np.full(count, -1, np.int32)
        found = [] if stream.event is None else [stream.event]
        for span, rows in _batches(table):
            scores[span], p_values[span], causes = self._judge(rows, stream.memory)
            if len(places := (scores[span] > threshold).nonzero()[0]):
                at = places + span.start
                named = at + numbers.start if table.labels is None else table.labels[at]
                alarms = Alarms(at + numbers.start, named, p_values[at], *causes(places))
                blame[at] = np.flatnonzero(self._audit.watched)[np.abs(alarms.blame).argmax(axis=1)]
                last = found.pop() if found else None
                found += events.merge(last, alarms, self._patience, self._one_way)
        stream.n_rows += count
        still_open = found and stream.n_rows - found[-1].last_row <= self._patience + 1
        stream.event = found[-1] if still_open else None
        return Scan(
            scores, p_values, scores > threshold, blame, threshold, labels, found, self._names
        )


def _batches(table: Table) -> Iterator[tuple[slice, Array]]:
    """The rows in memory, a batch at a time. Infinite values are refused before any is judged."""
    count, width = table.values.shape
    if np.isinf(table.values).any():
        count_missing(table)
    step = _BATCH_CELLS // width + 1
    for start in range(0, count, step):
        span = slice(start, start + step)
        yield span, np.asarray(table.values[span], float)


def _rows_per_day(labels: pd.Index | None) -> float:
    if labels is None or not is_dated(labels):
        return np.nan
    years = np.ptp(decimal_years(labels[:2000])) / (len(labels[:2000]) - 1)
    return 1 / (365.25 * years) if years > 0 else np.nan
