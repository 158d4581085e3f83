"""Completing rows that have gaps, so that a model can learn from the cells that they do have."""

import numpy as np

from tailwise.data.blocks import Array, spread_sample
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.moments import Moments

_SAMPLE_CELLS = 2**16
_ROWS_A_COLUMN = 20
_STEPS = 20  # each removes about the known share of what error is left


def imputed(rows: Array) -> Array:
    """The rows with each gap drawn from a Gaussian, given the known cells of its row.

    The Gaussian is fitted by stochastic EM. Most likely values, in the place of draws, would make
    the columns seem more closely related than they are. Every column needs a known cell.
    """
    rng, width = np.random.default_rng(0), rows.shape[1]
    sample = spread_sample(rows, max(_SAMPLE_CELLS // width, _ROWS_A_COLUMN * width))
    means, deviations = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)
    filled = np.where(np.isnan(sample), rng.normal(means, deviations, sample.shape), sample)
    for _ in range(_STEPS):
        fit = Ellipsoid.from_moments(Moments.of(filled))
        filled = _drawn(fit, sample, rng)
    return np.where(np.isnan(rows) & (deviations == 0), means, _drawn(fit, rows, rng))


def _drawn(fit: Ellipsoid, rows: Array, rng: np.random.Generator) -> Array:
    """Matheron's rule: a free draw, moved by what follows from its miss in the known cells."""
    noise = (rng.standard_normal(rows.shape) * np.sqrt(fit.variances)) @ fit.axes.T * fit.scales
    return np.where(np.isnan(rows), fit.fill(rows - noise)[0] + noise, rows)
