"""The comparison of groups."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special, stats

import tailwise as tw
from benchmarks.sweep.analyses import analysis, standard_error, tested


def groups(scenario):
    """The second group has from a half to twice the rows of the first, and follows it in time."""
    second = round(scenario.rows * 2 ** np.random.default_rng(scenario.seed).uniform(-1, 1))
    return scenario.record(scenario.rows + second).split(scenario.rows)


def comparison(method, scenario):
    a, b = groups(scenario)
    moved = b.shifted(5 * standard_error(scenario, min(len(a.values), len(b.values))))
    return tested(*(tw.compare(a.data, rows.data, method=method).p_value for rows in (b, moved)))


for method in ("auto", "hotelling", "density_ratio"):
    analysis(f"compare-{method}", 0.05)(partial(comparison, method))


def half_power_shift(sizes, width):
    """The Mahalanobis distance at which Hotelling's two-sample test rejects half the time."""
    spare = sum(sizes) - width - 1
    limit = stats.f.isf(0.05, width, spare)
    return np.sqrt(special.ncfdtrinc(width, spare, 0.5, limit) * (1 / sizes[0] + 1 / sizes[1]))


@analysis(
    "compare-auto-faint",
    0.05,
    because="the shift is the one that Hotelling's test finds half the time, by its exact law",
    noise=["Gaussian"],
    dependence=["none"],
    cycles=["none"],
    gaps=["none"],
    columns=["1", "2-5", "6-20"],
)
def faint_shift(scenario):
    """The shift is in one column, or in a random direction."""
    a, b = groups(scenario)
    rng = np.random.default_rng([scenario.seed, 2])
    direction = rng.normal(size=scenario.columns)
    if rng.random() < 0.5:
        direction *= np.arange(scenario.columns) == b.target
    rows = scenario.record(20_000).values / b.spreads
    precision = np.linalg.inv(np.atleast_2d(np.cov(rows.T)))
    size = half_power_shift([len(a.values), len(b.values)], scenario.columns)
    shift = size * direction / np.sqrt(direction @ precision @ direction) * b.spreads
    moved = replace(b, values=b.values + shift)
    return tested(*(tw.compare(a.data, rows.data).p_value for rows in (b, moved)))
