"""The searches for change points."""

import numpy as np

import tailwise as tw
from benchmarks.sweep.analyses import analysis, segmented, standard_error, without
from benchmarks.sweep.scenarios import ROWS


@analysis("Segmenter", 0.05)
def segmenter(scenario):
    record, row = scenario.record(scenario.rows), 2 * scenario.rows // 5
    step = 15 * standard_error(scenario, row) * (np.arange(scenario.rows) >= row)
    false, planted = (tw.Segmenter().fit_predict(r.data) for r in (record, record.shifted(step)))
    return segmented(false, planted, row, margin=scenario.rows / 10)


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
