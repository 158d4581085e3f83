"""How likely noise is to reach a gain somewhere in a scan. Chances are given as logarithms."""

from typing import Any

import numpy as np
from scipy import special

from tailwise.change.segments.lines import block_means
from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.scale import root_mean_squares

_SAMPLE_ROWS = 2000
_BLOCK = 4  # rows, whose mean averages out most of the white noise
_FITTED = 5  # parameters of two lines and their cut, which the residuals have lost


def log_tail(gain: Array | float, freedom: Array | float) -> Array:
    """Of the χ² distribution. Where that underflows, its leading term stands in."""
    half = np.maximum(gain, 1e-9) / 2
    leading = (freedom / 2 - 1) * np.log(half) - half - special.gammaln(freedom / 2)
    tail = special.chdtrc(freedom, 2 * half)
    return np.where(tail > 1e-300, np.log(tail + 1e-300), leading)


def log_split_chance(gain: float, freedom: float, count: int, margin: int, jumps: float) -> float:
    """That the best of all splits of `count` rows gains this much.

    The gain moves like a diffusion in log time, whose crossings are counted. `jumps` is the share
    of rows that are a new look besides: under strong dependence, a step is mostly its first row.
    """
    span = 4 * np.log(max(count / margin - 1, 1.5))
    looks = min(1 + span * max(gain - freedom, 1) / 2 + jumps * count, count)
    return float(np.log(looks) + log_tail(gain, freedom))


def pooled(total: float, freedom: int, errors: Array) -> tuple[float, float]:
    """The columns' total gain as one χ² value and its degrees of freedom, by three cumulants."""
    errors = errors[:, :_SAMPLE_ROWS]
    units = errors / (np.linalg.norm(errors, axis=1, keepdims=True) + 1e-300)
    gram = units @ units.T if len(units) < units.shape[1] else units.T @ units
    first, second, third = len(units), np.sum(gram**2) + 1e-9, np.sum(gram @ gram * gram) + 1e-9
    scale, pooled_freedom = third / second, freedom * second**3 / third**2
    return (total - freedom * first) / scale + pooled_freedom, pooled_freedom


def studentised(gain: Any, n_independent: Any) -> Any:
    """The χ² value as rare as this gain, when the noise is known from so many independent rows."""
    return n_independent * np.log1p(gain / n_independent)


def hidden_dependence(residuals: Array, noise: Autoregression) -> Array:
    """For each column, how many times its block means outdo the long-run variance of `noise`.

    A short record seldom proves a slow wander under white noise, so the fit leaves it out.
    """
    means = block_means(residuals, _BLOCK)
    variances = root_mean_squares(means) ** 2 + 1e-300
    phi = np.nansum(means[1:] * means[:-1], axis=0) / (len(means) * variances + 1e-300)
    phi = (phi + (_FITTED + 3 * phi) / max(len(means), 1)).clip(0, 0.9)  # less its bias
    long_run = _BLOCK * variances * (1 + phi) / (1 - phi)
    modelled = root_mean_squares(residuals) ** 2 * noise.correlation_times + 1e-300
    return np.where(noise.dependent, np.maximum(long_run / modelled, 1), 1)
