"""The comparison of groups."""

from functools import partial

import numpy as np

import tailwise as tw
from benchmarks.sweep.analyses import analysis, standard_error, tested


def comparison(method, scenario):
    """The second group has from a half to twice the rows of the first, and follows it in time."""
    second = round(scenario.rows * 2 ** np.random.default_rng(scenario.seed).uniform(-1, 1))
    a, b = scenario.record(scenario.rows + second).split(scenario.rows)
    moved = b.shifted(5 * standard_error(scenario, min(scenario.rows, second)))
    return tested(*(tw.compare(a.data, rows.data, method=method).p_value for rows in (b, moved)))


for method in ("hotelling", "density_ratio"):
    analysis(f"compare-{method}", 0.05)(partial(comparison, method))
