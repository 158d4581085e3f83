"""The searches for change points."""

import numpy as np

import tailwise as tw
from benchmarks.sweep.analyses import analysis, segmented, standard_error, without
from benchmarks.sweep.scenarios import ROWS


def _changes(scenario, planted):
    """Those found in a scenario's noise, or with a step planted two fifths of the way along."""
    record, row = scenario.record(scenario.rows), 2 * scenario.rows // 5
    step = 15 * standard_error(scenario, row) * (np.arange(scenario.rows) >= row)
    return tw.Segmenter().fit_predict(record.shifted(planted * step).data)


def _outcome(scenario):
    false, planted = _changes(scenario, False), _changes(scenario, True)
    return segmented(false, planted, 2 * scenario.rows // 5, margin=scenario.rows / 10)


analysis("Segmenter", 0.05)(_outcome)


@analysis("Segmenter, over three changes", 0.0025)
def shattered(scenario):
    outcome = _outcome(scenario)
    return outcome._replace(false_alarms=outcome.severity > 3)


@analysis("Segmenter, beside a real change", 0.05)
def accompanied(scenario):
    found = _changes(scenario, True)
    outcome = segmented(found, found, 2 * scenario.rows // 5, margin=scenario.rows / 10)
    return outcome._replace(false_alarms=len(found) > outcome.power)


@analysis(
    "SubspaceChange",
    0.05,
    columns=["1"],
    rows=without(ROWS, "30-99"),
    because="it takes one column, and regimes of six windows of at least 8 rows",
)
def subspace(scenario):
    record, row, t = scenario.record(scenario.rows), scenario.rows // 2, np.arange(scenario.rows)
    tone = 5 * np.sin(t) * (t >= row)
    model = tw.SubspaceChange()
    false, planted = (model.fit_predict(rows.data) for rows in (record, record.shifted(tone)))
    return segmented(false, planted, row, margin=model.window_)
