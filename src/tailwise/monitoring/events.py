"""Alarms that follow each other closely, merged into events."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array

_ONSET_ALARMS = 3
_COLUMNS = [
    "start",
    "end",
    "peak",
    "alarms",
    "p_value",
    "onset",
    "overall",
    "direction",
    "began_row",
]


class Alarms(NamedTuple):
    """The rows of a batch that raised an alarm."""

    rows: Array  # counted from the start of the stream
    labels: pd.Index
    p_values: Array
    blame: Array  # alarms by columns; negative where the column is too low
    ages: Array  # how many rows ago the cause is thought to have begun


@dataclass(frozen=True)
class Event:
    """A run of alarms, in memory that does not grow with it."""

    first_row: int
    last_row: int
    began_row: int
    start: Any
    end: Any
    peak: Any
    p_value: float
    n_alarms: int
    onset: Array  # signed shares of the blame, summed over the first alarms
    overall: Array  # unsigned shares, summed over all

    @classmethod
    def of(cls, alarms: Alarms, run: slice, n_before: int = 0) -> Event:
        """Of a run of alarms, which may carry on from `n_before` earlier ones."""
        rows, blame = alarms.rows[run].tolist(), alarms.blame[run]
        shares = blame / np.maximum(np.abs(blame).sum(axis=1, keepdims=True), 1e-300)
        peak = run.start + int(alarms.p_values[run].argmin())
        return cls(
            first_row=rows[0],
            last_row=rows[-1],
            began_row=rows[0] - int(alarms.ages[run.start]),
            start=alarms.labels[run.start],
            end=alarms.labels[run.stop - 1],
            peak=alarms.labels[peak],
            p_value=float(alarms.p_values[peak]),
            n_alarms=len(rows),
            onset=shares[: max(_ONSET_ALARMS - n_before, 0)].sum(axis=0),
            overall=np.abs(shares).sum(axis=0),
        )

    def joined(self, later: Event) -> Event:
        """The event, carried on by another."""
        worse = later if later.p_value < self.p_value else self
        return replace(
            self,
            last_row=later.last_row,
            end=later.end,
            peak=worse.peak,
            p_value=worse.p_value,
            n_alarms=self.n_alarms + later.n_alarms,
            onset=self.onset + later.onset,
            overall=self.overall + later.overall,
        )

    def record(self, names: Sequence[Any]) -> dict[str, Any]:
        """As a row of the events table."""
        direction = "up" if self.onset[np.abs(self.onset).argmax()] > 0 else "down"
        blamed = [leading(shares, names) for shares in (self.onset, self.overall)]
        values = [self.start, self.end, self.peak, self.n_alarms, self.p_value, *blamed, direction]
        return dict(zip(_COLUMNS, [*values, self.began_row], strict=True))


def merge(current: Event | None, alarms: Alarms, patience: int, one_way: bool) -> list[Event]:
    """`current` and the events that follow it.

    An event ends after `patience` rows without an alarm or, if `one_way`, when its column turns.
    """
    events = [] if current is None else [current]
    breaks = np.diff(alarms.rows) > patience + 1
    if one_way:
        breaks |= np.vecdot(alarms.blame[1:], alarms.blame[:-1]) < 0
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(alarms.rows)]
    for start, stop in itertools.pairwise(edges):
        continues = start == 0 and current and alarms.rows[0] - current.last_row <= patience + 1
        if continues and not (one_way and alarms.blame[0] @ events[0].onset < 0):
            events[0] = events[0].joined(Event.of(alarms, slice(0, stop), events[0].n_alarms))
        else:
            events.append(Event.of(alarms, slice(start, stop)))
    return events


def leading(parts: Array, names: Sequence[Any]) -> list[Any]:
    """The columns to blame: at most three, each with a third of the largest part or more."""
    sizes = np.nan_to_num(np.abs(parts))
    order = np.argsort(-sizes, kind="stable")[:3]
    return [names[place] for place in order if sizes[place] >= sizes[order[0]] / 3]


def tabulate(events: Sequence[Event], names: Sequence[Any]) -> pd.DataFrame:
    """One row an event."""
    table = pd.DataFrame([event.record(names) for event in events], columns=_COLUMNS)
    table["first_row"] = np.array([event.first_row for event in events], int)
    table["last_row"] = np.array([event.last_row for event in events], int)
    return table
