"""What `Monitor` and `Cusum` share: a reference and a stream of rows in, a `Detection` out."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tailwise.data.blocks import Array
from tailwise.data.calendar import as_dates, is_dated
from tailwise.data.fitted import FittedColumns
from tailwise.data.layout import Layout, Table
from tailwise.monitoring import stream
from tailwise.monitoring.audit import Finding
from tailwise.monitoring.stream import Judgement, Listing, Streams
from tailwise.report.detection import Detection
from tailwise.stats.cleaning import BadCells


class Chart(FittedColumns, BaseEstimator):
    """A control chart. A subclass supplies `fit`, `_start`, `_judge` and the two rates."""

    _saved = "n_samples_ rows_per_day_ set_aside_ _audit _streams"
    n_samples_: int
    rows_per_day_: float
    set_aside_: list[BadCells]
    _audit: list[Finding]
    _patience: int  # an event ends after so many rows without an alarm

    def _start(self, group: Any) -> dict[str, Any]:
        """The state of a new stream."""
        raise NotImplementedError

    def _judge(self, rows: Table, state: dict[str, Any]) -> Judgement:
        """Score the next rows of one stream, and bring its state up to date."""
        raise NotImplementedError

    @property
    def threshold_(self) -> float:
        """The score above which a row is an alarm."""
        raise NotImplementedError

    @property
    def false_alarm_rate_(self) -> float:
        """The share of normal rows that are expected to raise an alarm."""
        raise NotImplementedError

    @property
    def false_alarms_per_day_(self) -> float:
        """How many normal rows a day are expected to raise an alarm; NaN without dates."""
        return self.false_alarm_rate_ * self.rows_per_day_

    @property
    def audit_(self) -> pd.DataFrame:
        """What the reference showed, and what was done about it: one row a finding."""
        findings, rate = list(self._findings()), self.false_alarm_rate_
        if self.n_samples_ * rate < 3:
            few = f"{self.n_samples_:,} rows are few for a false-alarm rate of {rate:g}"
            findings.append(Finding("", few, "the limit rests on a fitted tail"))
        return pd.DataFrame(findings, columns=Finding._fields)

    @property
    def notes_(self) -> list[str]:
        """What was fitted, in sentences."""
        return []

    @property
    def open_events_(self) -> pd.DataFrame:
        """The events that are still running in the stream of `update`."""
        listings = [
            Listing(event, track, each.group, True)
            for each in self._streams.by_group.values()
            for track, event in each.open_events.items()
        ]
        return stream.tabulate(self, listings)

    def reset(self) -> Self:
        """Make `update` begin a new stream.

        Returns
        -------
        self
        """
        self._streams = Streams()
        return self

    def scan(self, X: Any) -> Detection:
        """Judge rows as a stream of their own. No row is judged by a later one.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
            Dated rows are judged in time order, and others as they come.

        Returns
        -------
        Detection
            In the order of `X`.
        """
        table = self._match(X)
        if self._follows_clock and not is_dated(table.labels):
            raise ValueError(
                "The sensors follow the clock, and these rows have no dates. Give them their "
                "dates, or use update if they follow straight on from the reference."
            )
        return stream.run(self, table, Streams())

    def update(self, rows: Any, labels: Any = None) -> Detection:
        """Carry on the chart's own stream, with the values that `scan` gives.

        Parameters
        ----------
        rows : array, frame, Series or dict
            One row or many.
        labels : sequence, optional
            The times of the rows of a plain array.

        Returns
        -------
        Detection
            Its `events` are those that these rows began, carried on or ended.
        """
        table = self._match(rows)
        if labels is not None:
            if len(labels) != table.values.shape[0]:
                raise ValueError(f"There are {len(labels)} labels for {len(table.values)} rows.")
            table = replace(table, labels=as_dates(pd.Index(labels)))
        return stream.run(self, table, self._streams)

    @property
    def _follows_clock(self) -> bool:
        return False

    def _excesses(self, scores: Array) -> Array:
        """What each alarm adds to the severity of its event."""
        return scores - self.threshold_

    def _findings(self) -> list[Finding]:
        return self._audit

    def _match(self, X: Any) -> Table:
        if not hasattr(self, "_streams"):
            raise NotFittedError(f"Fit the {type(self).__name__} to a reference first.")
        return self._layout.match(X, type(self).__name__, vector=True)

    def _adopt(self, layout: Layout) -> None:
        """Take the columns of a new fit."""
        self._layout = layout
        for derived in ("_columns", "_watched"):
            self.__dict__.pop(derived, None)

    @cached_property
    def _columns(self) -> list[Any]:
        return self._layout.columns().tolist()

    @cached_property
    def _watched(self) -> Array:
        """The positions of the columns in use."""
        mask = self._layout.mask
        return np.arange(self._layout.n_columns) if mask is None else np.flatnonzero(mask)
