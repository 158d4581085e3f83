"""Return levels."""

from dataclasses import replace

import numpy as np

import tailwise as tw
from benchmarks.sweep.analyses import (
    Outcome,
    analysis,
)
from tailwise.stats.dependence import cluster_peaks


@analysis("fit_tail", 0.05, columns=["1"], because="it takes one series")
def return_level(scenario):
    """The 95% interval misses the level that is passed once in a record's length.

    The true level is read off 100 such lengths. The planted effect makes the upper half of the
    values twice as large.
    """
    record, long = scenario.record(scenario.rows), scenario.record(100 * scenario.rows).values[:, 0]
    middle = np.nanmedian(long)
    stretched = replace(record, values=record.values + (record.values - middle).clip(0))
    tail, wilder = tw.fit_tail(record.data), tw.fit_tail(stretched.data)
    peaks = long[cluster_peaks(long, tail.threshold, tail.run)]
    events = round(np.isfinite(long).sum() / np.isfinite(record.values).sum())
    truth = np.sort(peaks)[-min(events, len(peaks))]
    low, high = tail.return_level_interval(tail.duration)
    beyond = max(low - truth, truth - high) / record.spreads[0]
    found = wilder.return_level_interval(wilder.duration)[0] > truth
    return Outcome(beyond > 0, found, beyond, f"off by {beyond:.2g} standard deviations")
