"""Whether a fitted tail describes its events."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.tails.likelihood import Likelihood, level_at, log_rate_at
from tailwise.tails.model import Model
from tailwise.tails.peaks import peak_likelihood

_RESAMPLES = 199
_MOST_POINTS = 2**18  # resamples are fitted in batches of so many points
_THRESHOLDS, _LEAST_PEAKS = 12, 15  # of the stability table


def probabilities(kind: str, points: Likelihood, parameters: Array) -> Array:
    """Series by events: the chance of a milder event in the same climate. Uniform, if all fits."""
    events = points.counts[0]
    design, parameters = points.design[events], parameters[:, None]
    logs = log_rate_at(parameters, design, points.values[:, events])
    if kind == "gev":
        return np.exp(-np.exp(logs))
    return -np.expm1(logs - log_rate_at(parameters, design, 0))


def fit_p(model: Model, resolution: float) -> float:
    """The Anderson-Darling test, against fits to samples from the fitted law.

    Rounded values are first spread over their `resolution`, or their ties would be a misfit.
    """
    rng, points = np.random.default_rng(0), model.likelihood
    events = points.counts[0]
    design, draws = points.design[events], rng.random((_RESAMPLES + 1, events.sum()))
    if model.kind == "gev":
        rates = -np.log(draws)
    else:
        rates = draws * np.exp(log_rate_at(model.parameters, design, 0))
    values = points.values.repeat(len(draws), axis=0)
    values[1:, events] = level_at(model.parameters, design, rates[1:])
    values[0, events] += (draws[0] - 0.5) * resolution / model.unit
    if model.kind == "gpd":
        values = np.abs(values)  # a peak stays above the threshold
    statistics: list[float] = []
    for batch in np.array_split(values, min(values.size // _MOST_POINTS + 1, len(values))):
        samples = replace(points.take(np.zeros(len(batch), int)), values=batch)
        statistics += [*_anderson(probabilities(model.kind, samples, samples.maximum()[0]))]
    return float(np.mean(np.array(statistics) >= statistics[0]))


def _anderson(uniform: Array) -> Array:
    ordered, count = np.sort(uniform).clip(1e-12, 1 - 1e-12), uniform.shape[1]
    logs = np.log(ordered) + np.log1p(-ordered[:, ::-1])
    return -count - logs @ (2 * np.arange(count) + 1) / count


def stability(model: Model) -> pd.DataFrame:
    """The shape over ever higher thresholds, by their rise above the fitted one."""
    points = model.likelihood
    events = points.counts[0]
    excesses, rows = points.values[0, events], {}
    steps = np.unique(excesses)
    between = np.r_[0, (steps[1:] + steps[:-1]) / 2]
    shares = np.geomspace(1, min(_LEAST_PEAKS / len(excesses), 1), _THRESHOLDS)
    for rise in np.unique(between[steps.searchsorted(np.quantile(excesses, 1 - shares))]):
        kept = excesses > rise
        unit, exposures = np.mean(excesses[kept] - rise), points.exposures[0, ~events] * kept.mean()
        design = np.r_[points.design[events][kept], points.design[~events]]
        higher = peak_likelihood((excesses[kept] - rise) / unit, exposures, design)
        refit = replace(model, likelihood=higher, parameters=higher.maximum()[0])
        shape = [np.nan] * 3 if refit.failed[0] else [refit.shape[0], *refit.shape_interval(0.95)]
        rows[rise * model.unit[0]] = [kept.sum(), *shape]
    return pd.DataFrame.from_dict(rows, "index", columns=["n_events", "shape", "low", "high"])
