"""The detectors, and screening."""

from functools import partial

import numpy as np

import tailwise as tw
from benchmarks.sweep.analyses import NEW_ROWS, analysis, flagged, without
from benchmarks.sweep.scenarios import COLUMNS


def judged(p_values):
    """Without the rows that had too many gaps to be given a p-value."""
    p_values = np.asarray(p_values)
    return p_values[~np.isnan(p_values)]


def detector(make, scenario):
    reference, new = scenario.record(scenario.rows + NEW_ROWS).split(scenario.rows)
    model = make().fit(reference.data)
    return flagged(*(judged(model.p_values(rows.data)) < 0.01 for rows in (new, new.shifted(6))))


for name, make in {
    "AutoDetector": tw.AutoDetector,
    "Hotelling": tw.Hotelling,
    "Hotelling-robust": partial(tw.Hotelling, robust=True),
    "NeighborDensity": tw.NeighborDensity,
    "MixtureDensity": tw.MixtureDensity,
    "MCFDetector": tw.MCFDetector,
}.items():
    analysis(name, 0.01)(partial(detector, make))


@analysis("VonMisesFisher", 0.01, columns=without(COLUMNS, "1"), because="one column has no angle")
def directions(scenario):
    return detector(tw.VonMisesFisher, scenario)


@analysis("screen", 0.01)
def screen(scenario):
    record, wild = scenario.record(scenario.rows), np.arange(scenario.rows) % 40 == 20
    normal, planted = (
        tw.screen(tw.AutoDetector(), rows.data)[1] for rows in (record, record.shifted(8 * wild))
    )
    return flagged(judged(normal) < 0.01, judged(np.asarray(planted)[wild]) < 0.01)
