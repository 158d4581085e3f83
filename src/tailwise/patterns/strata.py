"""The seasons within which a sample's covariance stays the same, for surrogates to keep."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import fft, special, stats

from tailwise.data.blocks import Array
from tailwise.data.calendar import clock_seconds, is_dated
from tailwise.expected.cycles import clock_features
from tailwise.stats.autoregression import Autoregression

_LEVEL = 0.05  # a false finding only costs the tail test some power
_AXES = 4  # whose correlations are watched
_PHASES = 12  # of a cycle in undated rows, as a year has months
_LEAST_ROWS = 3  # of a stratum, on average: fewer leave nothing to randomise
_LEAST_REPEATS = 3
_MOST_EMPTY = 5  # labels that span more steps than this for each row do not count steps
_FINE = 8  # frequencies tried for each of the Fourier ones, so that the phase holds to the end


def find_strata(rows: Array, labels: pd.Index) -> Array:
    """A code for each row: its month, time of day or weekday, or its phase in undated rows.

    Each counts only if the rows' size or shape follows it. Otherwise all codes are zero.
    """
    features, codes = _features(rows), np.zeros(len(rows), int)
    dates: Any = labels
    if is_dated(dates):
        parts = [dates.month, dates.hour // 3, clock_features(clock_seconds(dates))["weekday"]]
        cycles = [part for part in parts if _follows(features, pd.factorize(np.asarray(part))[0])]
    else:
        cycles = _hidden_cycle(features, _places(labels))
    for cycle in cycles:
        finer = pd.factorize(codes * (np.max(cycle) + 1) + np.asarray(cycle))[0]
        codes = finer if len(rows) >= _LEAST_ROWS * (finer.max() + 1) else codes
    return codes


def _features(rows: Array) -> Array:
    """Normal scores of each row's size, and of its squares and products along the leading axes."""
    standard = rows / rows.std(axis=0)
    first, second = np.triu_indices(min(rows.shape[1], _AXES))
    products = np.column_stack(
        [standard[:, first] * standard[:, second], (standard**2).sum(axis=1)]
    )
    scores = special.ndtri(stats.rankdata(products, axis=0) / (len(rows) + 1))
    return (scores - scores.mean(axis=0))[:, np.ptp(scores, axis=0) > 0]


def _follows(features: Array, codes: Array) -> bool:
    """An analysis of variance, with the noise taken at the frequency at which the codes recur."""
    count, n_codes = len(codes), codes.max() + 1
    if n_codes < 2 or count < _LEAST_ROWS * n_codes or not features.size:
        return False
    means = pd.DataFrame(features).groupby(codes).transform("mean").to_numpy()
    noise = Autoregression.fit(features - means)
    frequency = max(np.count_nonzero(np.diff(codes)), 1) / n_codes / count
    power = noise.scales**2 * noise.spectrum(np.array([frequency]))[0] * count / (count - n_codes)
    ratios = (means**2).sum(axis=0) / (n_codes - 1) / np.maximum(power, 1e-12)
    return bool(special.fdtrc(n_codes - 1, count - n_codes, ratios.max()) < _LEVEL / len(ratios))


def _places(labels: pd.Index) -> Array:
    """Each row's step, which passes over the empty rows that the fit left out."""
    if labels.dtype.kind in "iuf" and (steps := np.diff(labels.to_numpy(float))).min() > 0:
        places = np.append(0, np.maximum(np.round(steps / np.median(steps)), 1).cumsum())
        if places[-1] < _MOST_EMPTY * len(labels):
            return places.astype(int)
    return np.arange(len(labels))


def _hidden_cycle(features: Array, places: Array) -> list[Array]:
    """The phases of the highest peak of the periodogram, if it stands out from the spectrum."""
    count = int(places[-1]) + 1
    spaced = np.zeros((count, features.shape[1]))
    spaced[places] = features
    size = fft.next_fast_len(_FINE * count)
    frequencies = fft.rfftfreq(size)
    power = np.abs(fft.rfft(spaced, size, axis=0)) ** 2 / count
    power[frequencies < _LEAST_REPEATS / count] = 0
    if not power.any():
        return []
    frequency = frequencies[power.max(axis=1).argmax()]
    if abs(1 / round(1 / frequency) - frequency) * count < 0.5:  # a whole period fits as well
        frequency = 1 / round(1 / frequency)
    turns = frequency * places
    wave = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
    fitted = wave @ np.linalg.lstsq(wave, features, rcond=1e-6)[0]
    noise = Autoregression.fit(features - fitted)
    expected = noise.scales**2 * noise.spectrum(np.array([frequency]))[0]
    peak = np.max((fitted**2).sum(axis=0) / 2 / np.maximum(expected, 1e-12))
    if peak < np.log(features.size / _LEVEL):  # each ordinate of noise is exponential
        return []
    return [(turns * _PHASES + 1e-6).astype(int) % _PHASES]
