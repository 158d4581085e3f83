"""Taking rows through a chart: in time order, a stream for each group, a batch at a time."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, is_lazy
from tailwise.data.gaps import all_finite, count_missing
from tailwise.data.layout import Table
from tailwise.monitoring import events
from tailwise.monitoring.events import Event, Flags, Timeline
from tailwise.report.detection import Detection

if TYPE_CHECKING:
    from tailwise.monitoring.chart import Chart

ALARMS = "alarms"  # the track of events that have alarms; each kind of notice has its own
_BATCH_CELLS = 2**19


class Judgement(NamedTuple):
    """Of a batch. `explain(places)` is called for the alarms alone, and may refine `expected`."""

    scores: Array
    p_values: Array
    expected: Array
    explain: Callable[[Array], Flags]
    notices: dict[str, Flags]


@dataclass
class Stream:
    """All that a chart keeps of one group's rows so far."""

    group: Any
    state: dict[str, Any]
    n_rows: int = 0
    open_events: dict[str, Event] = field(default_factory=dict)  # by track

    def advance(
        self, count: int, flagged: dict[str, tuple[Flags, Timeline]], patience: int
    ) -> list[Listing]:
        """Take `count` more rows, and list the events that they began, carried on or ended."""
        self.n_rows += count
        listings = []
        for track in {*flagged, *self.open_events}:
            listed = [self.open_events.pop(track)] if track in self.open_events else []
            if track in flagged:
                listed = events.merge(listed[0] if listed else None, *flagged[track], patience)
            if is_open := self.n_rows - listed[-1].last_turn <= patience + 1:
                self.open_events[track] = listed[-1]
            listings += [Listing(e, track, self.group, is_open and e is listed[-1]) for e in listed]
        return listings


@dataclass
class Streams:
    """A stream for each group, under its `group_key`."""

    by_group: dict[Any, Stream] = field(default_factory=dict)
    n_rows: int = 0


class Listing(NamedTuple):
    """An event, with what the events table says of it besides."""

    event: Event
    track: str
    group: Any
    is_open: bool


def run(chart: Chart, table: Table, streams: Streams) -> Detection:
    """Carry the streams on by the table's rows, and answer in the caller's order."""
    if is_lazy(table.values) or not all_finite(table.values):
        count_missing(table)  # refuses an infinite value before any row is judged
    given_labels, table = table.labels, table.in_time_order()
    count, threshold, first = table.values.shape[0], chart.threshold_, streams.n_rows
    # The expected values of a long scan are seldom wanted, and are worked out again if they are.
    is_long = table.values.size > _BATCH_CELLS
    before = (copy.copy(chart), copy.deepcopy(streams)) if is_long else None
    expected = np.empty(0 if is_long else table.values.shape)
    scores, p_values, blame = np.empty(count), np.empty(count), np.full(count, -1, np.int32)
    readings, found = [], {}
    for stream, rows, batch in _batches(chart, table, streams):
        judgement, tracks = _judge(chart, batch, stream, threshold)
        scores[rows], p_values[rows] = judgement.scores, judgement.p_values
        if not is_long:
            expected[rows] = judgement.expected
        flagged = {}
        for track, flags in tracks.items():
            at = _positions(rows, flags.places)
            labels = at + first if table.labels is None else table.labels[at]
            excesses, turns = chart._excesses(scores[at]), flags.places + stream.n_rows
            flagged[track] = flags, Timeline(at + first, turns, labels, p_values[at], excesses)
            if track == ALARMS:
                cells = np.arange(len(at)), np.abs(flags.blame).argmax(axis=1)
                blame[at] = chart._watched[cells[1]]
                readings.append(np.column_stack([at, flags.values[cells], flags.expected[cells]]))
        for listing in stream.advance(len(judgement.scores), flagged, chart._patience):
            found[listing.track, listing.event.first_row] = listing
    streams.n_rows += count

    def expect() -> Array:
        values = expected if before is None else _expected(table, *before)
        return chart._layout.unmask(table.in_given_order(values))

    scores = table.in_given_order(scores)
    return Detection(
        score=scores,
        p_value=table.in_given_order(p_values),
        alarm=scores > threshold,
        blame=table.in_given_order(blame),
        threshold=threshold,
        columns=chart._columns,
        labels=range(first, first + count) if given_labels is None else given_labels,
        readings=_in_given_order(readings, table.order),
        expect=expect,
        list_events=lambda: tabulate(chart, list(found.values())),
        model=chart,
        groups=None if table.groups is None else table.in_given_order(table.groups),
        order=table.order,
    )


def tabulate(chart: Chart, listings: list[Listing]) -> pd.DataFrame:
    """The events table."""
    names = [*(chart._columns[column] for column in chart._watched), *chart._layout.given]
    records = [
        event.record(names, None if track == ALARMS else track) | {"group": group, "open": is_open}
        for event, track, group, is_open in listings
    ]
    return events.tabulate(records)


def group_key(group: Any) -> str | None:
    """The same for 7, 7.0 and "7", since files and frames differ in how they keep a label."""
    return None if group is None else str(group).removesuffix(".0")


def split_groups(table: Table) -> dict[Any, Array]:
    """The positions of each group's rows, in the order in which the groups first come."""
    assert table.groups is not None
    if len(table.groups) == 1:
        return {table.groups.tolist()[0]: np.zeros(1, int)}
    codes, groups = pd.factorize(table.groups)
    members = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(groups.tolist(), members, strict=False))


def _batches(
    chart: Chart, table: Table, streams: Streams
) -> Iterator[tuple[Stream, slice | Array, Table]]:
    """Each group's stream, with the positions of some of its rows and those rows in memory."""
    count, width = table.values.shape
    step = _BATCH_CELLS // width + 1
    for start in range(0, count, step):
        span = slice(start, start + step)
        block = table if count <= step else table.take(span)
        values = np.require(block.values, float, ["C", "W", "E"])  # as the kernels are compiled
        block = block if values is block.values else block.with_values(values)
        parts = {None: None} if block.groups is None else split_groups(block)
        for group, rows in parts.items():
            if (key := group_key(group)) not in streams.by_group:
                streams.by_group[key] = Stream(group, chart._start(group))
            if rows is None:
                yield streams.by_group[key], span, block
            else:
                yield streams.by_group[key], rows + start, block.take(rows)


def _positions(rows: slice | Array, places: Array) -> Array:
    return places + rows.start if isinstance(rows, slice) else rows[places]


def _judge(
    chart: Chart, batch: Table, stream: Stream, threshold: float
) -> tuple[Judgement, dict[str, Flags]]:
    """The judgement, and the flagged rows of each track that has any."""
    judgement = chart._judge(batch, stream.state)
    places = (judgement.scores > threshold).nonzero()[0]
    return judgement, judgement.notices | (
        {ALARMS: judgement.explain(places)} if len(places) else {}
    )


def _expected(table: Table, chart: Chart, streams: Streams) -> Array:
    expected = np.empty(table.values.shape)
    for stream, rows, batch in _batches(chart, table, copy.deepcopy(streams)):
        expected[rows] = _judge(chart, batch, stream, chart.threshold_)[0].expected
    return expected


def _in_given_order(readings: list[Array], order: Array | None) -> Array:
    """From rows of a position, a value and an expected value."""
    if not readings:
        return np.empty((0, 2))
    places, *pairs = np.concatenate(readings).T
    places = places if order is None else order[places.astype(int)]
    return np.column_stack(pairs)[places.argsort()]
