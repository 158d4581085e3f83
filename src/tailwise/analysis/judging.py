"""Taking a table through a model, piece by piece, and joining the results."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from tailwise.analysis.cluster import ordered_map
from tailwise.analysis.labels import abnormal
from tailwise.analysis.scoring import (
    Part,
    Screened,
    expect_rows,
    judge_rows,
    judged_columns,
    screen_rows,
)
from tailwise.analysis.source import Source, group_places
from tailwise.data.blocks import Array
from tailwise.data.gaps import all_finite
from tailwise.data.order import time_order
from tailwise.report.detection import Context, Detection, event_keys
from tailwise.report.groups import group_traits

_SCREENED_ROWS = 50_000  # a longer table is screened against a random sample of itself
_CLEAR_SHARE = 0.1  # of alpha: leaving out so few normal rows hardly moves the false-alarm rate


def judge_each_row(model: Any, source: Source, n_reference: int, client: Any) -> Detection:
    """Judge all rows but the first `n_reference`, by a detector or a classifier."""
    run = _Pass(source, n_reference)
    parts = list(ordered_map(partial(judge_rows, model), ((x,) for x in run.pieces()), client))
    expect = partial(_expect, model, source, n_reference)
    return run.result(model, judged_columns(model), parts, expect)


def screen_each_row(detector: Any, source: Source, client: Any) -> Detection:
    """Fit `detector` to the bulk of the table, and judge each row as if it had been left out."""
    from tailwise.detectors.screening import Screening  # scikit-learn is slow to import

    places, sample = source.sample(_SCREENED_ROWS)
    screening, judged = Screening.fit(detector, source.for_model(sample))
    run, screened = _Pass(source, 0), Screened(screening, places, np.array(judged))

    def tasks() -> Iterator[tuple[Any, Screened]]:
        stop = 0
        for rows in run.pieces():
            start, stop = stop, stop + rows.shape[0]
            yield rows, screened.within(start, stop)

    parts = list(ordered_map(screen_rows, tasks(), client))
    expect = partial(_expect, detector, source, 0, screening)
    found = run.result(detector, judged_columns(detector), parts, expect)
    group, traits = np.concatenate([part.group for part in parts]), {}
    if screening.groups:
        text = {name: sample.categories[name] for name in detector._categories}
        numbers = pd.DataFrame(sample.values, columns=source.columns)
        traits = group_traits(numbers, text, judged.group)
    return replace(found, group=group, context=replace(found.context, traits=traits))


def _expect(model: Any, source: Source, n_reference: int, screening: Any = None) -> Array:
    pieces = _Pass(source, n_reference).pieces()
    return np.concatenate([expect_rows(model, rows, screening) for rows in pieces])


def judge_series(chart: Any, source: Source, n_reference: int) -> Detection:
    """Judge all rows but each group's first `n_reference`, in time order."""
    source.sort_by_time()
    run = _Pass(source, n_reference)
    if source.is_held:
        return run.whole_result(chart.scan)

    def scans(run: _Pass) -> Iterator[Detection]:
        return map(copy.deepcopy(chart).reset().update, run.pieces())

    def expect() -> Array:
        return np.concatenate([scan.expect() for scan in scans(_Pass(source, n_reference))])

    parts, columns = [], []
    for scan in scans(run):
        parts.append(Part.of(scan))
        columns = scan.columns
    found = run.result(chart, columns, parts, expect)
    if source.has_times and source.table is None and not _is_in_order(found):
        raise ValueError(f"{source.name} is too large to sort. Sort it, or turn the monitor off.")
    return found


def screen_series(monitor: Any, source: Source) -> Detection:
    """Judge a series against a robust fit to itself, or to stretches of it if it is large."""
    source.sort_by_time()
    if source.is_held:
        return _Pass(source, 0).whole_result(monitor.screen)
    sample = source.bounded()
    # The screening's own model may have learned a fault that its held-out fits found.
    is_fault = monitor.screen(source.for_model(sample)).p_value < _CLEAR_SHARE * monitor.alpha
    sample = sample.with_values(np.where(is_fault[:, None], np.nan, sample.values))
    return judge_series(monitor.fit(source.for_model(sample)), source, 0)


def _is_in_order(found: Detection) -> bool:
    members = [slice(None)] if found.groups is None else group_places(found.groups).values()
    return all(time_order(found.index[places], numbers=True) is None for places in members)


class _Pass:
    """One trip through a table, which keeps what the result needs to know of the rows."""

    def __init__(self, source: Source, n_reference: int) -> None:
        self._source, self._n_reference = source, n_reference
        self._indexes: list[pd.Index] = []
        self._groups: list[Any] = []
        self._marks: list[Any] = []
        self._is_reference: list[Array] = []
        self._missing = np.zeros(len(source.columns), int)

    def pieces(self, *, whole: bool = False) -> Iterator[Any]:
        """The rows to judge, as the model takes them."""
        for piece, is_reference in self._source.marked(self._n_reference, whole=whole):
            self._indexes.append(piece.index)
            self._groups.append(piece.groups)
            self._marks.append(piece.given.get(self._source.roles.labels))
            self._is_reference.append(is_reference)
            if not is_reference.all():
                rows = piece.take(~is_reference) if is_reference.any() else piece
                if not (issparse(rows.values) or all_finite(rows.values)):
                    self._missing += np.count_nonzero(np.isnan(rows.values), axis=0)
                yield self._source.for_model(rows)
        if all(flags.all() for flags in self._is_reference):
            raise ValueError(
                f"Taking {self._n_reference:,} rows as the reference leaves none to judge."
            )

    def whole_result(self, scan: Callable[[Any], Detection]) -> Detection:
        """The result of one scan of all the rows to judge."""
        (found,) = map(scan, self.pieces(whole=True))
        return self.result(found.model, found.columns, [Part.of(found)], found.expect)

    def result(
        self, model: Any, columns: list[Any], parts: list[Part], expect: Callable[[], Array]
    ) -> Detection:
        """The parts as one result for all rows, in the caller's order."""
        source, is_reference = self._source, np.concatenate(self._is_reference)
        judged = np.flatnonzero(~is_reference)
        places = judged if source.order is None else source.order[judged]
        back = slice(None) if source.order is None else source.order.argsort()

        def spread(values: Array, blank: Any) -> Array:
            full = np.full((len(is_reference), *values.shape[1:]), blank, values.dtype)
            full[places] = values
            return full

        score, p_value, alarm, blame, readings = (
            np.concatenate(arrays) for arrays in zip(*(part[:5] for part in parts), strict=True)
        )
        events = None if parts[0].events is None else _stitched(parts, judged)
        truth = None
        if source.has_labels:
            truth = abnormal(np.concatenate(self._marks)[back], source.roles.labels)
        missing = Counter(dict(zip(source.columns, self._missing.tolist(), strict=True)))
        return Detection(
            score=spread(score, np.nan),
            p_value=spread(p_value, np.nan),
            alarm=spread(alarm, False),
            blame=spread(blame, -1),
            threshold=float(model.threshold_),
            columns=columns,
            labels=self._indexes[0].append(self._indexes[1:])[back],
            readings=readings[places[alarm].argsort()],
            expect=lambda: spread(expect(), np.nan),
            list_events=None if events is None else events.copy,
            model=model,
            groups=None if source.roles.by is None else np.concatenate(self._groups)[back],
            order=source.order,
            context=Context(
                name=source.name,
                is_reference=is_reference[back],
                truth=truth,
                missing={name: missing[name] for name in columns if missing[name]},
            ),
        )


def _stitched(parts: list[Part], judged: Array) -> pd.DataFrame:
    """An event that spans pieces is listed by each, and is whole in the last.

    Its positions count the rows of the chart's stream, and become those among all the rows.
    """
    pieces = np.split(judged, np.cumsum([len(part.score) for part in parts[:-1]], dtype=int))
    stream = np.concatenate(
        [x if part.order is None else x[part.order] for x, part in zip(pieces, parts, strict=True)]
    )
    tables = [part.events for part in parts if part.events is not None and len(part.events)]
    events = pd.concat(tables or [parts[0].events], ignore_index=True)
    last_listings = {key: place for place, key in enumerate(event_keys(events))}
    events = events.iloc[list(last_listings.values())].sort_values("first_row", kind="stable")
    positions = ["began_row", "first_row", "last_row"]
    events[positions] = stream.take(events[positions].to_numpy(int), mode="clip")
    return events.reset_index(drop=True)
