"""The registry of analyses: each runs on a scenario with and without a planted effect."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmarks.sweep.scenarios import CONTEXT, FACTORS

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
