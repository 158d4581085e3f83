"""What a monitor has learned, in words."""

from typing import Any

import numpy as np

from tailwise.expected.learning import Learned
from tailwise.monitoring.audit import Finding
from tailwise.stats.scale import root_mean_squares

_DRIFTING = 0.35  # of a sensor's variance, taken up by its moving level


def describe(learned: Learned, names: list[Any]) -> list[Finding]:
    """A finding for each thing that a column follows, and for what was set aside of it."""
    model, residuals, found = learned.expectation, learned.residuals, []
    counters = [] if model.counters is None else model.counters.columns.tolist()
    left = root_mean_squares(residuals.standard * residuals.scales) ** 2
    moving = left < (1 - _DRIFTING) * np.nanvar(residuals.deviations, axis=0)
    for column, name in enumerate(names):
        if column in counters:
            found.append(Finding(name, "a counter", "watched by its steps"))
        fits = filter(None, [model.regression, model.profile])
        if causes := [cause for fit in fits for cause in fit.follows(column)]:
            found.append(Finding(name, f"follows {', '.join(causes)}", "judged against that"))
        if gain := model.level.gains[column]:
            action = f"its level is followed over about {1 / gain:,.0f} rows, within a range"
            found.append(Finding(name, "drifting" if moving[column] else "wandering", action))
        if count := np.count_nonzero(learned.outages[:, column]):
            finding = f"far from expected in stretches of {count:,} rows"
            found.append(Finding(name, finding, "not learned from"))
    if model.modes:
        finding = f"{len(model.modes.centres)} operating modes"
        found.append(Finding("", finding, "each row is judged within its own"))
    if model.wear:
        finding = "machines differ in ways that move many sensors together"
        found.append(
            Finding("", finding, "a machine may move in those ways, as far as they differ")
        )
    return found
