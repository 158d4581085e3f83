"""The tests of extreme patterns."""

from dataclasses import replace
from functools import partial

import numpy as np

import tailwise as tw
from benchmarks.sweep.analyses import analysis, tested, without
from benchmarks.sweep.scenarios import COLUMNS, PERIODS


def pattern_test(p_value, seasonal, scenario):
    """The planted effect gives one column a long upper tail."""
    record = scenario.record(scenario.rows)
    bursts = 3 * np.random.default_rng(scenario.seed).standard_exponential(scenario.rows)
    records = [record, record.shifted(bursts)]
    records = [with_seasonal_variance(each, scenario) if seasonal else each for each in records]
    return tested(*(getattr(tw.MCF().fit(each.data).test(99), p_value) for each in records))


def with_seasonal_variance(record, scenario):
    """The spread swings by 30 to 80% over a day, or over a week if the record holds four."""
    rng = np.random.default_rng([scenario.seed, 2])
    period = rng.choice([p for p in PERIODS.values() if p == 24 or 4 * p <= scenario.rows])
    turns = np.arange(scenario.rows)[:, None] / period + rng.random()
    swing = 1 + rng.uniform(0.3, 0.8) * np.cos(2 * np.pi * turns)
    means = np.nanmean(record.values, axis=0)
    return replace(record, values=means + (record.values - means) * swing)


NULLS = {
    "asymmetry": {
        "noise": ["Gaussian", "heavy", "ties"],
        "because": "its null hypothesis is symmetric data",
    },
    "tail": {
        "noise": ["Gaussian"],
        "cycles": ["none"],
        "because": "its null hypothesis is Gaussian data",
    },
    "direction": {
        "columns": without(COLUMNS, "1"),
        "noise": ["Gaussian"],
        "relation": ["unrelated columns"],
        "dependence": ["none", "all columns"],
        "cycles": ["none"],
        "units": ["plain", "offset"],
        "because": "its null hypothesis is noise that is alike in all directions",
    },
}

for test, null in NULLS.items():
    analysis(f"MCF-{test}", 0.05, **null)(partial(pattern_test, f"{test}_p", False))
    # A cycle of the mean, in step with one of the spread, makes the data lopsided.
    analysis(f"MCF-{test}-seasonal", 0.05, **null | {"cycles": ["none"]})(
        partial(pattern_test, f"{test}_p", True)
    )
