"""Flagged rows that follow each other closely, merged into events."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.report.detection import EVENT_COLUMNS

ALARM_KINDS = ("outlier", "shift", "jump", "shape", "range", "frozen")
_ONSET_ALARMS = 3
_SHIFT_ALARMS = 5  # so many outliers, nearly all on one side, are a shift


class Flags(NamedTuple):
    """The rows of a batch that raised an alarm, or that call for a notice."""

    places: Array  # in the batch
    blame: Array  # rows by columns; negative where the column is too low
    values: Array
    expected: Array
    kinds: Array | None = None  # of alarms: positions in ALARM_KINDS
    ages: Array | None = None  # how many rows ago the cause is thought to have begun
    breaks: Array | None = None  # true where a new event begins, however close the last

    @classmethod
    def concatenate(cls, parts: Sequence[Flags]) -> Flags:
        """Join flags of the same batch, in the order given."""
        fields: Any = zip(*parts, strict=True)
        return cls._make(None if each[0] is None else np.concatenate(each) for each in fields)


class Timeline(NamedTuple):
    """Where the flagged rows stand, and how far they pass the limit."""

    rows: Array  # among all the rows so far
    turns: Array  # among those of their own group
    labels: Any
    p_values: Array
    excesses: Array


@dataclass(frozen=True)
class Event:
    """A run of flagged rows, in memory that does not grow with it."""

    first_row: int
    last_row: int
    began_row: int
    last_turn: int
    start: Any
    end: Any
    peak: Any
    p_value: float
    n_rows: int
    severities: Array  # by kind of alarm
    onset: Array  # signed shares of the blame, summed over the first rows
    overall: Array  # unsigned shares, summed over all
    net: Array  # signed shares, summed over all
    values: Array  # at the peak
    expected: Array

    @classmethod
    def of(cls, flags: Flags, when: Timeline, run: slice, n_before: int = 0) -> Event:
        """Of a run of flagged rows, which may carry on from `n_before` earlier ones."""
        blame, first, last = flags.blame[run], run.start, run.stop - 1
        shares = blame / np.maximum(np.abs(blame).sum(axis=1, keepdims=True), 1e-300)
        peak, severities = first, np.zeros(len(ALARM_KINDS))
        if flags.kinds is not None:
            peak += int(when.p_values[run].argmin())
            severities += np.bincount(flags.kinds[run], when.excesses[run], len(ALARM_KINDS))
        return cls(
            first_row=int(when.rows[first]),
            last_row=int(when.rows[last]),
            began_row=int(when.rows[first] - (0 if flags.ages is None else flags.ages[first])),
            last_turn=int(when.turns[last]),
            start=when.labels[first],
            end=when.labels[last],
            peak=when.labels[peak],
            p_value=np.nan if flags.kinds is None else float(when.p_values[peak]),
            n_rows=len(blame),
            severities=severities,
            onset=shares[: max(_ONSET_ALARMS - n_before, 0)].sum(axis=0),
            overall=np.abs(shares).sum(axis=0),
            net=shares.sum(axis=0),
            values=flags.values[peak].copy(),
            expected=flags.expected[peak].copy(),
        )

    def joined(self, later: Event) -> Event:
        """The event, carried on by another."""
        worse = later if later.p_value < self.p_value else self
        return replace(
            worse,
            first_row=self.first_row,
            began_row=self.began_row,
            start=self.start,
            last_row=later.last_row,
            last_turn=later.last_turn,
            end=later.end,
            n_rows=self.n_rows + later.n_rows,
            severities=self.severities + later.severities,
            onset=self.onset + later.onset,
            overall=self.overall + later.overall,
            net=self.net + later.net,
        )

    def record(self, names: Sequence[Any], notice: str | None) -> dict[str, Any]:
        """As a row of the events table. A `notice` is the kind of an event without alarms."""
        named = self.overall.any()
        main, lead = int(self.overall.argmax()), self.onset[np.abs(self.onset).argmax()]
        kind = notice or ALARM_KINDS[self.severities.argmax()]
        one_sided = abs(self.net[main]) > 0.8 * self.overall[main]
        if kind == "outlier" and self.n_rows >= _SHIFT_ALARMS and one_sided:
            kind = "shift"
        return {
            "start": self.start,
            "end": self.end,
            "peak": self.peak,
            "alarms": 0 if notice else self.n_rows,
            "p_value": self.p_value,
            "onset": leading(self.onset, names) if named else [],
            "overall": leading(self.overall, names) if named else [],
            "direction": "" if notice not in (None, "given") else "up" if lead > 0 else "down",
            "began_row": self.began_row,
            "first_row": self.first_row,
            "last_row": self.last_row,
            "severity": self.severities.sum(),
            "kind": kind,
            "value": self.values[main] if named else np.nan,
            "expected": self.expected[main] if named else np.nan,
        }


def merge(current: Event | None, flags: Flags, when: Timeline, patience: int) -> list[Event]:
    """`current` and the events that follow it. One ends after `patience` rows without a flag."""
    before = -np.inf if current is None else current.last_turn
    begins = np.diff(when.turns, prepend=before) > patience + 1
    begins = begins if flags.breaks is None else begins | flags.breaks
    edges = [*np.flatnonzero(begins).tolist(), len(begins)]
    events = [] if current is None else [current]
    if edges[0]:
        events[0] = events[0].joined(Event.of(flags, when, slice(0, edges[0]), events[0].n_rows))
    return events + [Event.of(flags, when, slice(*run)) for run in itertools.pairwise(edges)]


def leading(parts: Array, names: Sequence[Any]) -> list[Any]:
    """The columns to blame: at most three, each with a third of the largest part or more."""
    sizes = np.abs(parts)
    order = np.argsort(-sizes, kind="stable")[:3].tolist()
    return [names[place] for place in order if sizes[place] >= sizes[order[0]] / 3]


def tabulate(records: list[dict[str, Any]]) -> pd.DataFrame:
    """One row an event, in time order."""
    records.sort(key=lambda record: (record["first_row"], record["kind"]))
    return pd.DataFrame(records, columns=EVENT_COLUMNS) if records else _no_events().copy()


@functools.cache
def _no_events() -> pd.DataFrame:
    whole = dict.fromkeys(["alarms", "began_row", "first_row", "last_row"], int)
    real = dict.fromkeys(["p_value", "severity", "value", "expected"], float)
    return pd.DataFrame(columns=EVENT_COLUMNS).astype(whole | real | {"open": bool})
