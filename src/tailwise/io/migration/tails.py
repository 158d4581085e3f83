"""The tails of version 1, which were stationary."""

from typing import NamedTuple

import numpy as np

from tailwise.io.classes import State
from tailwise.io.migration.steps import Step, add


class Estimate(NamedTuple):
    """Version 1's parameters, for excesses over the threshold whose mean is one."""

    log_likelihood: float
    shape: float
    scale: float
    rate: float


def _as_model(state: State) -> State:
    from tailwise.stats.pareto import excess_at
    from tailwise.tails.climate import Climates
    from tailwise.tails.likelihood import SHAPE_LIMITS, Likelihood, shape_parameter
    from tailwise.tails.model import Model, gaussian_shape
    from tailwise.tails.peaks import peak_likelihood

    best, gaussian = state.pop("best_"), gaussian_shape(np.array(state.pop("rarity_")))
    excesses = state["events"].to_numpy() - state["threshold"]
    count, unit, pace = len(excesses), excesses.mean(), len(excesses) / state["duration"]
    if state["model"] == "gev":
        each = np.ones((1, count), bool)
        likelihood = Likelihood(excesses[None] / unit, each, each, np.ones((count, 1)))
    else:
        likelihood = peak_likelihood(excesses / unit, np.array([count]), np.ones((count + 1, 1)))
    rate, shape = best.rate / pace, np.clip(best.shape, *np.add(SHAPE_LIMITS, [1e-12, -1e-12]))
    location, scale = best.scale * excess_at(rate, shape), best.scale * rate**shape
    parameters, none = [location, np.log(scale), shape_parameter(shape)], np.empty(0)
    parts = parameters, [state["threshold"]], unit, pace, none, gaussian, np.nan
    rows = (np.array([part]) for part in parts)
    return state | {"model_": Model(state["model"], likelihood, Climates([], none, none), *rows)}


STEPS: dict[str, list[Step]] = {
    "Tail": [add(side="upper", set_aside=(), years=None, partial_years=()), _as_model],
}
