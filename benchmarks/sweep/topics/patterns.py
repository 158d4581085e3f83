"""The tests of extreme patterns."""

from functools import partial

import numpy as np

import tailwise as tw
from benchmarks.sweep.analyses import analysis, tested, without
from benchmarks.sweep.scenarios import COLUMNS


def pattern_test(p_value, scenario):
    """The planted effect gives one column a long upper tail."""
    record = scenario.record(scenario.rows)
    bursts = 3 * np.random.default_rng(scenario.seed).standard_exponential(scenario.rows)
    tests = (tw.MCF().fit(rows.data).test(99) for rows in (record, record.shifted(bursts)))
    return tested(*(getattr(evidence, p_value) for evidence in tests))


analysis(
    "MCF-asymmetry",
    0.05,
    noise=["Gaussian", "heavy", "ties"],
    because="its null hypothesis is symmetric data",
)(partial(pattern_test, "asymmetry_p"))

analysis(
    "MCF-tail",
    0.05,
    noise=["Gaussian"],
    cycles=["none"],
    because="its null hypothesis is Gaussian data",
)(partial(pattern_test, "tail_p"))

analysis(
    "MCF-direction",
    0.05,
    columns=without(COLUMNS, "1"),
    noise=["Gaussian"],
    relation=["unrelated columns"],
    dependence=["none", "all columns"],
    cycles=["none"],
    units=["plain", "offset"],
    because="its null hypothesis is noise that is alike in all directions",
)(partial(pattern_test, "direction_p"))
