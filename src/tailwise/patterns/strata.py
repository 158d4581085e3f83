"""The seasons within which a sample's covariance stays the same, for surrogates to keep."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import fft, special, stats

from tailwise.data.blocks import Array
from tailwise.data.calendar import clock_seconds, is_dated
from tailwise.expected.cycles import clock_features
from tailwise.patterns.lines import line_p_values
from tailwise.stats.autoregression import Autoregression

_LEVEL = 0.05
# For the rows' size, among the clock's cycles and among all periods. Lenient, since a cycle that is
# missed breaks the tail test, and a false one costs it little power.
_SIZE_LEVEL, _SEARCH_LEVEL = 0.15, 1.0
_AXES = 4  # whose correlations are watched
_PHASES = 12  # of a cycle in undated rows, as a year has months
_ROWS_A_PHASE = 8
_LEAST_ROWS = 3  # of a stratum, on average: fewer leave nothing to randomise
_LEAST_REPEATS = 1.5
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
        parts = [pd.factorize(np.asarray(part))[0] for part in parts]
        cycles = [part for part in parts if _follows(features, part)]
    else:
        places = _places(labels)
        cycles = _hidden_cycle(features[:, -1:], places, _SEARCH_LEVEL)
        cycles = cycles or _hidden_cycle(features, places, _LEVEL)
    for cycle in cycles:
        finer = pd.factorize(codes * (np.max(cycle) + 1) + np.asarray(cycle))[0]
        codes = finer if len(rows) >= _LEAST_ROWS * (finer.max() + 1) else codes
    return codes


def _features(rows: Array) -> Array:
    """Normal scores of each row's products along the leading axes, and last of its size."""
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
    p_values = special.fdtrc(n_codes - 1, count - n_codes, ratios)
    return bool(p_values[-1] < _SIZE_LEVEL or p_values.min() < _LEVEL / len(ratios))


def _places(labels: pd.Index) -> Array:
    """Each row's step, which passes over the empty rows that the fit left out."""
    if labels.dtype.kind in "iuf" and (steps := np.diff(labels.to_numpy(float))).min() > 0:
        places = np.append(0, np.maximum(np.round(steps / np.median(steps)), 1).cumsum())
        if places[-1] < _MOST_EMPTY * len(labels):
            return places.astype(int)
    return np.arange(len(labels))


def _hidden_cycle(features: Array, places: Array, level: float) -> list[Array]:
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
    p_value = line_p_values(features, places, np.array([frequency]))[0]
    if p_value > level / features.size:
        return []
    phases = int(np.clip(len(places) // _ROWS_A_PHASE, 3, _PHASES))
    return [(frequency * places * phases + 1e-6).astype(int) % phases]
