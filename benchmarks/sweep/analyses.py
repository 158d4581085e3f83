"""Every analysis that states an error rate, run on a scenario with and without a planted effect."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

import tailwise as tw
from benchmarks.sweep.scenarios import COLUMNS, CONTEXT, FACTORS, NOISES, ROWS
from tailwise.stats.dependence import cluster_peaks

ANALYSES = {}
NEW_ROWS = 1000


class Outcome(NamedTuple):
    false_alarms: float  # a share of the normal rows, or 0 or 1 for one decision
    power: float  # the same, with the effect planted
    severity: float  # ranks the worst runs
    detail: str


@dataclass(frozen=True)
class Analysis:
    run: Callable
    nominal: float
    factors: dict
    because: str


def analysis(name, nominal, *, context=False, because="", **only):
    """Register a function from a `Scenario` to an `Outcome`.

    `only` lists the levels of a factor to which the analysis applies, and `because` says where its
    documentation rules out the rest. `context` adds given columns, long stays and groups.
    """
    if only and not because:
        raise ValueError(f"Say why {name} does not apply to every scenario.")
    factors = FACTORS | (CONTEXT if context else {})
    factors |= {key: {level: factors[key][level] for level in only[key]} for key in only}

    def register(run):
        ANALYSES[name] = Analysis(run, nominal, factors, because)
        return run

    return register


def without(levels, *excluded):
    return [level for level in levels if level not in excluded]


def flagged(normal, faulty):
    """From the alarms among normal rows, and among faulty ones."""
    return Outcome(np.mean(normal), np.mean(faulty), np.mean(normal), f"{np.mean(normal):.1%}")


def tested(null_p, planted_p):
    """From two p-values, at 5%."""
    return Outcome(null_p <= 0.05, planted_p <= 0.05, -null_p, f"p = {null_p:.2g}")


def segmented(false, planted, row, margin):
    """From the changes found in noise, and with one planted at `row`."""
    found = (np.abs(planted - row) <= margin).any()
    return Outcome(len(false) > 0, found, len(false), f"{len(false)} changes")


def standard_error(scenario, count):
    """Of a difference between two means of `count` rows, in standard deviations."""
    return np.sqrt(2 * scenario.correlation_time / count)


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


@analysis(
    "screen",
    0.01,
    noise=without(NOISES, "several modes"),
    because="it takes the largest group of rows for the normal one",
)
def screen(scenario):
    record, wild = scenario.record(scenario.rows), np.arange(scenario.rows) % 40 == 20
    normal, planted = (
        tw.screen(tw.AutoDetector(), rows.data)[1] for rows in (record, record.shifted(8 * wild))
    )
    return flagged(judged(normal) < 0.01, judged(np.asarray(planted)[wild]) < 0.01)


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


def comparison(method, scenario):
    """The second group has from a half to twice the rows of the first, and follows it in time."""
    second = round(scenario.rows * 2 ** np.random.default_rng(scenario.seed).uniform(-1, 1))
    a, b = scenario.record(scenario.rows + second).split(scenario.rows)
    moved = b.shifted(5 * standard_error(scenario, min(scenario.rows, second)))
    return tested(*(tw.compare(a.data, rows.data, method=method).p_value for rows in (b, moved)))


for method in ("hotelling", "density_ratio"):
    analysis(f"compare-{method}", 0.05)(partial(comparison, method))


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
