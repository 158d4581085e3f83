"""The penalty that noise alone beats with chance alpha."""

import numpy as np
from scipy import optimize, special

from tailwise.change.segments.costs import MEAN
from tailwise.data.blocks import Array

K = dict(looks=1.0, spike=1.0, infl=1.0, cap=0.4)  # noqa: C408


def scan_penalty(
    alpha: float, model: int, count: int, min_size: int, phi: Array, weights: Array
) -> float:
    """The level that the best split's gain passes with chance `alpha`.

    One split's gain is a sum of χ² variables with the given `weights`, here matched in three
    cumulants. Over all splits it behaves like a diffusion in log time, whose crossings are counted.
    """
    moved = 1 if model == MEAN else 2
    first, second, third = (moved * np.sum(weights**power) for power in (1, 2, 3))
    scale, freedom = third / second, second**3 / third**2
    span = 2 * np.log(max(count / min_size - 1, 1.5)) * (2 if model == 2 else 1)
    memory = phi.clip(0)

    def excess(level: float) -> float:
        rate = max(level - freedom, 1) / 2
        looks = 1 + K["looks"] * span * rate + K["spike"] * count * np.mean(memory**4)
        return min(looks, count) * special.chdtrc(freedom, level) + np.log1p(-alpha)

    level = optimize.brentq(lambda x: excess(x) if x else 1, 0, 20 * freedom + 2000)
    inflation = 1 + np.mean(
        np.minimum(K["infl"] * 2 * moved * (1 + memory) / (1 - memory) / count, K["cap"])
    )
    return (first + scale * (level - freedom)) * inflation


def column_weights(values: Array) -> Array:
    """The eigenvalues of the correlations between the columns' steps, shrunk by their noise."""
    width = values.shape[1]
    if width == 1:
        return np.ones(1)
    steps = np.nan_to_num(np.diff(values[:20_000], axis=0))
    steps -= steps.mean(axis=0)
    limit = 3 * np.abs(steps).mean(axis=0)  # a shared jump is no correlation of the noise
    steps = steps.clip(-limit, limit)
    steps /= np.maximum(np.linalg.norm(steps, axis=0), 1e-300)
    eigenvalues = np.zeros(width)
    eigenvalues[: min(steps.shape)] = np.linalg.svd(steps, compute_uv=False) ** 2
    by_chance = 1.5 * width * (width - 1) / len(steps)
    trust = np.sqrt(max(1 - by_chance / max(np.sum((eigenvalues - 1) ** 2), 1e-12), 0))
    return 1 + trust * (eigenvalues - 1)
