"""Spectral lines: cycles that stand out from a series' own dependence."""

import numpy as np
from scipy import special

from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression


def line_p_values(series: Array, places: Array, frequencies: Array) -> Array:
    """At each frequency, the least p-value of any centred column's power over that of its noise.

    `places` are the rows' steps. The F test counts only as many rows as are independent.
    """
    waves = np.exp(2j * np.pi * np.outer(places, frequencies))
    design = np.hstack([waves.real, waves.imag])
    noise = Autoregression.fit(series - design @ np.linalg.lstsq(design, series, rcond=1e-6)[0])
    left = 1 - design.shape[1] / len(series)  # of the noise, by the fit
    power = np.abs(waves.T @ series) ** 2 / len(series) * left
    ratios = power / np.maximum(noise.scales**2 * noise.spectrum(frequencies), 1e-12)
    freedom = np.maximum(left * len(series) / noise.correlation_times.clip(1), 1)
    return special.fdtrc(2, freedom, ratios).min(axis=1)
