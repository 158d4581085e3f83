"""What a model makes of one piece of the rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.analysis.learning import is_classifier
from tailwise.data.blocks import Array
from tailwise.data.layout import Table
from tailwise.neighbors.sparse import dense
from tailwise.report.detection import Detection


class Part(NamedTuple):
    """The fields of a `Detection` that hold neither the model nor the rows."""

    score: Array
    p_value: Array
    alarm: Array
    blame: Array
    readings: Array
    events: pd.DataFrame | None = None
    order: Array | None = None
    group: Array | None = None

    @classmethod
    def of(cls, scan: Detection) -> "Part":
        """The arrays and events of a chart's result."""
        rows = scan.score, scan.p_value, scan.alarm, scan.blame
        return cls(*rows, np.reshape(scan.readings, (-1, 2)), scan.events, scan.order)


class Screened(NamedTuple):
    """A screening, and the rows of its fit, which have been judged as if left out of it."""

    screening: Any
    places: Array
    results: Array  # their scores, p-values and groups

    def within(self, start: int, stop: int) -> "Screened":
        """Those from `start` up to `stop`, counted from `start`."""
        span = slice(*self.places.searchsorted([start, stop]))
        return Screened(self.screening, self.places[span] - start, self.results[:, span])


def judged_columns(model: Any) -> list[Any]:
    """The names of the columns that the model has in use."""
    return [*model._layout.in_use().tolist(), *getattr(model, "_categories", ())]


def judge_rows(model: Any, rows: Any) -> Part:
    """Score rows one by one, with a detector or a classifier."""
    blame = np.full(rows.shape[0], -1, np.int32)
    if is_classifier(model):
        alarm = (score := model.log_odds(rows)) > model.threshold_
        return Part(
            score, np.full(len(score), np.nan), alarm, blame, np.full((alarm.sum(), 2), np.nan)
        )
    alarm = (score := model.anomaly_score(rows)) > model.threshold_
    readings = np.empty((0, 2))
    if alarm.any():
        blame[alarm], readings = _blamed_cells(model, rows[alarm])
    return Part(score, model.p_values_of(score), alarm, blame, readings)


def screen_rows(rows: Any, screened: Screened) -> Part:
    """Complete a screening for these rows. Each alarm is explained within its group."""
    screening, results = screened.screening, np.empty((3, rows.shape[0]))
    results[:, screened.places] = screened.results
    if (fresh := np.bincount(screened.places, minlength=rows.shape[0]) == 0).any():
        results[:, fresh] = screening.judge(rows[fresh])
    score, p_value, group = *results[:2], results[2].astype(int)
    alarm, blame = p_value < screening.detector.alpha, np.full(len(score), -1, np.int32)
    readings, columns = np.empty((alarm.sum(), 2), object), judged_columns(screening.detector)
    for label, model in enumerate(screening.by_group or [screening.detector]):
        if (own := alarm & (group == label)).any():
            leaders, readings[own[alarm]] = _blamed_cells(model, rows[own])
            blame[own] = _places(judged_columns(model), columns)[leaders]
    readings = readings if screening.detector._categories else readings.astype(float)
    return Part(score, p_value, alarm, blame, readings, group=group)


def expect_rows(model: Any, rows: Any, screening: Any = None) -> Array:
    """A detector's expected values, as rows by `judged_columns`."""
    columns = judged_columns(model)
    if is_classifier(model):
        return np.full((rows.shape[0], len(columns)), np.nan)
    expected = model._expect_table(model._read(rows))
    if screening and screening.groups:
        group = screening.groups.assign(model._flatten(rows).values)
        for label in np.unique(group):
            own, members = screening.by_group[label], np.flatnonzero(group == label)
            places = _places(judged_columns(own), columns)
            values = expect_rows(own, rows[group == label])
            expected[np.ix_(members, places[places >= 0])] = values[:, places >= 0]
    return expected


def _places(names: list[Any], columns: list[Any]) -> Array:
    """A group may lack a column of the whole table, or make more of one. That gives -1."""
    return pd.Index(columns, object, tupleize_cols=False).get_indexer(
        pd.Index(names, object, tupleize_cols=False)
    )


def _blamed_cells(detector: Any, rows: Any) -> tuple[Array, Array]:
    """Each row's leading column, and that column's value and expected value."""
    parts, mask = detector.explain(rows).to_numpy(), detector._layout.mask
    parts = parts if mask is None else np.delete(parts, np.flatnonzero(~mask), axis=1)
    leaders, table = np.nan_to_num(parts, nan=-np.inf).argmax(axis=1), detector._read(rows)
    values, cells = _cells(table, detector._categories), (np.arange(len(leaders)), leaders)
    return leaders, np.column_stack([values[cells], detector._expect_table(table)[cells]])


def _cells(table: Table, categories: tuple[Any, ...]) -> Array:
    gaps = np.full(table.values.shape[0], None)
    text = [table.categories.get(name, gaps) for name in categories]
    return np.column_stack([dense(table.values), *text])
