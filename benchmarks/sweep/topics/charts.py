"""The control charts."""

import numpy as np

import tailwise as tw
from benchmarks.sweep.analyses import NEW_ROWS, analysis, flagged


def chart(model, scenario, shift):
    """Power is the chance of an alarm in the first ten rows of a shift."""
    reference, new = scenario.record(scenario.rows + NEW_ROWS).split(scenario.rows)
    model.fit(reference.data)
    start = NEW_ROWS // 2
    faulty = model.scan(new.shifted(shift * (np.arange(NEW_ROWS) >= start)).data).alarm
    return flagged(model.scan(new.data).alarm, np.any(faulty[start : start + 10]))


@analysis("Monitor", 0.01)
def monitor(scenario):
    return chart(tw.Monitor(), scenario, shift=3)


@analysis(
    "Monitor-context",
    0.01,
    context=True,
    container=["pandas", "dated pandas", "Polars"],
    because="given and by name the columns of a frame",
)
def monitor_in_context(scenario):
    return chart(tw.Monitor(**scenario.roles), scenario, shift=3)


@analysis("Monitor-screen", 0.01)
def monitor_screen(scenario):
    record, rows = scenario.record(scenario.rows), np.arange(scenario.rows)
    fault = (rows >= scenario.rows // 2) & (rows < scenario.rows // 2 + 10)
    normal, planted = (tw.Monitor().screen(r.data) for r in (record, record.shifted(6 * fault)))
    return flagged(normal.alarm, planted.alarm[fault].any())


@analysis("Cusum", 1 / 200)
def cusum(scenario):
    return chart(tw.Cusum(200), scenario, shift=2)
