"""Rates by slice, the worst runs and the errors, as Markdown."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import special

from benchmarks.sweep.scenarios import LEAST_CORRELATION_TIMES

BOUND = 2  # times the nominal rate
LEAST_RUNS = 400  # for a slice to be bound
SHORT = f"under {LEAST_CORRELATION_TIMES} correlation times, or one cycle"
MISSED = "MISSED"
_SHOWN = 5


class Rate(NamedTuple):
    """A mean over runs, and its 99% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, shares):
        """Clopper and Pearson's interval, for as many trials as would vary like these shares.

        For decisions, that is the number of runs. For shares of rows, it allows for rows that err
        together (Korn and Graubard's effective sample size).
        """
        mean, variance = np.mean(shares), np.var(shares)
        trials = len(shares) * (mean * (1 - mean) / variance if np.ptp(shares) else 1)
        hits, misses = trials * mean, trials * (1 - mean)
        low = special.betaincinv(hits, misses + 1, 0.005) if hits else 0.0
        high = special.betaincinv(hits + 1, misses, 0.995) if misses else 1.0
        return cls(mean, low, high)

    def __str__(self):
        return f"{self.mean:.1%} ({self.low:.1%} to {self.high:.1%})"


class Slice(NamedTuple):
    name: str
    runs: int
    false_alarms: Rate
    power: Rate
    verdict: str

    @classmethod
    def of(cls, name, runs, nominal):
        false_alarms = Rate.of([run.false_alarms for run in runs])
        above = false_alarms.low > BOUND * nominal
        if name != SHORT and len(runs) >= LEAST_RUNS:
            verdict = MISSED if above else "holds"
        else:
            verdict = "above, not bound" if above else "not bound"
        return cls(name, len(runs), false_alarms, Rate.of([run.power for run in runs]), verdict)


def slices(runs, analysis):
    """All finished runs, then each level of each factor. Short records are a slice apart."""
    finished = [run for run in runs if not run.error]
    long = [run for run in finished if not run.short]
    groups = {"all": long}
    for factor, levels in analysis.factors.items():
        for level in levels if len(levels) > 1 else ():
            groups[f"{factor}: {level}"] = [run for run in long if run.levels.get(factor) == level]
    groups[SHORT] = [run for run in finished if run.short]
    return [Slice.of(name, group, analysis.nominal) for name, group in groups.items() if group]


def errors(runs):
    """The failed runs, by their message less its numbers. The commonest kind comes first."""
    kinds = defaultdict(list)
    for run in runs:
        if run.error:
            kinds[re.sub(r"[\d.,]+", "", run.error)].append(run)
    return sorted(kinds.values(), key=len, reverse=True)


def report(name, analysis, runs):
    """The lines of one analysis's section."""
    seconds, failed = sum(run.seconds for run in runs), errors(runs)
    yield f"## {name}\n"
    yield (
        f"Nominal rate {analysis.nominal:.1%}; {len(runs):,} runs, of which "
        f"{sum(map(len, failed))} raised an error; {seconds:,.0f} CPU-seconds."
    )
    if analysis.because:
        yield f"Some levels are left out: {analysis.because}."
    yield "\n| Slice | Runs | False alarms | Power | Bound |\n| --- | --: | --: | --: | --- |"
    for row in slices(runs, analysis):
        yield f"| {' | '.join(map(str, row))} |"
    wrong = [run for run in runs if run.false_alarms and not run.short]
    if wrong:
        yield "\nWorst runs, short records aside:\n"
    for run in sorted(wrong, key=lambda run: -run.severity)[:_SHOWN]:
        yield f"- seed {run.seed}: {run.detail} ({run.scenario})"
    if failed:
        yield "\nErrors:\n"
    for kind in failed:
        yield f"- {len(kind)} like seed {kind[0].seed}: {kind[0].error} ({kind[0].scenario})"
    yield ""
