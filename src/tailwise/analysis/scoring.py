"""What a model makes of one piece of the rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.analysis.expectation import expected_values
from tailwise.analysis.learning import is_classifier
from tailwise.data.blocks import Array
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

    @classmethod
    def of(cls, scan: Detection) -> "Part":
        """The arrays and events of a chart's result."""
        rows = scan.score, scan.p_value, scan.alarm, scan.blame
        return cls(*rows, np.reshape(scan.readings, (-1, 2)), scan.events, scan.order)


class Screened(NamedTuple):
    """Rows that were in the fit, and have been judged as if left out of it."""

    places: Array
    score: Array
    p_value: Array

    def within(self, start: int, stop: int) -> "Screened":
        """Those from `start` up to `stop`, counted from `start`."""
        span = slice(*self.places.searchsorted([start, stop]))
        return Screened(self.places[span] - start, self.score[span], self.p_value[span])


def judged_columns(model: Any) -> list[Any]:
    """The names of the columns that the model has in use."""
    names, mask = model._layout.columns(), model._layout.mask
    return (names if mask is None else names[mask]).tolist()


def judge_rows(model: Any, rows: Any, screened: Screened | None = None) -> Part:
    """Score rows one by one, with a detector or a classifier."""
    score, p_value = np.full((2, len(rows)), np.nan)
    if is_classifier(model):
        score = model.log_odds(rows)
    elif screened is None:
        score = model.anomaly_score(rows)
        p_value = model.p_values_of(score)
    else:
        score[screened.places], p_value[screened.places] = screened.score, screened.p_value
        if (fresh := np.bincount(screened.places, minlength=len(rows)) == 0).any():
            score[fresh] = model.anomaly_score(rows[fresh])
            p_value[fresh] = model.p_values_of(score[fresh])
    alarm = score > model.threshold_ if screened is None else p_value < model.alpha
    blame, readings = np.full(len(rows), -1, np.int32), np.full((alarm.sum(), 2), np.nan)
    if alarm.any() and not is_classifier(model):
        blame[alarm], readings = _blamed_cells(model, rows[alarm])
    return Part(score, p_value, alarm, blame, readings)


def expect_rows(model: Any, rows: Any) -> Array:
    """A detector's expected values, as rows by `judged_columns`."""
    return expected_values(model, _values(model, rows))


def _blamed_cells(detector: Any, rows: Any) -> tuple[Array, Array]:
    """Each row's leading column, and that column's value and expected value."""
    parts, mask = detector.explain(rows).to_numpy(), detector._layout.mask
    leaders = np.nan_to_num(parts if mask is None else parts[:, mask], nan=-np.inf).argmax(axis=1)
    values, cells = _values(detector, rows), (np.arange(len(rows)), leaders)
    return leaders, np.column_stack([values[cells], expected_values(detector, values)[cells]])


def _values(model: Any, rows: Any) -> Array:
    return np.asarray(model._layout.match(rows, type(model).__name__).values)
