"""The price of changes: what noise alone gains from them with chance alpha."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from tailwise.change.segments.costs import MEAN, TREND
from tailwise.data.blocks import Array

_LONGEST_SAMPLE = 20_000


class Penalty(NamedTuple):
    """The price of one change, and a surcharge for crowding a series with them."""

    each: float
    crowding: float

    @classmethod
    def at_level(
        cls,
        alpha: float,
        model: int,
        count: int,
        min_size: int,
        phi: Array,
        times: Array,
        weights: Array,
    ) -> "Penalty":
        """The price that the best split's gain passes with chance `alpha`.

        One split's gain is a sum of χ² variables with the given `weights`, here matched in three
        cumulants. Over all splits it moves like a diffusion in log time, whose crossings are
        counted. The allowances for the columns' `phi` and correlation `times` come from simulation.
        """
        moved = 1 if model == MEAN else 2
        first, second, third = (moved * np.sum(weights**power) for power in (1, 2, 3))
        scale, freedom = third / second, second**3 / third**2
        span = (4 if model == TREND else 3) * np.log(max(count / min_size - 1, 1.5))
        # As φ nears 1, a step is mostly its first row's jump, and each row is a new look.
        jumps = count * np.mean(phi.clip(0) ** 4)

        def surplus(level: float) -> float:
            looks = min(1 + span * max(level - freedom, 1) / 2 + jumps, count)
            return looks * special.chdtrc(freedom, level) - min(-np.log1p(-alpha), 1)

        level = optimize.brentq(surplus, 0, 20 * freedom + 2000)
        # Fitted pieces take up some of the noise's dependence and variance, which flatters them.
        flattery = 1 + np.mean(np.minimum(2 * moved * times / count, 0.4))
        crowding = 2.5 * moved**2 * np.minimum(times, 2.5).sum() / count
        return cls((first + scale * (level - freedom)) * flattery, crowding)

    def of(self, n_changes: int) -> float:
        """The price of so many changes."""
        return n_changes * (self.each + self.crowding * n_changes)


def column_weights(values: Array) -> Array:
    """The eigenvalues of the correlations between the columns' steps, shrunk by their noise."""
    width = values.shape[1]
    if width == 1:
        return np.ones(1)
    steps = np.nan_to_num(np.diff(values[:_LONGEST_SAMPLE], axis=0))
    steps -= steps.mean(axis=0)
    limit = 3 * np.abs(steps).mean(axis=0)  # a shared jump is no correlation of the noise
    steps = steps.clip(-limit, limit)
    steps /= np.maximum(np.linalg.norm(steps, axis=0), 1e-300)
    eigenvalues = np.zeros(width)
    eigenvalues[: min(steps.shape)] = np.linalg.svd(steps, compute_uv=False) ** 2
    by_chance = 1.5 * width * (width - 1) / len(steps)
    trust = np.sqrt(max(1 - by_chance / max(np.sum((eigenvalues - 1) ** 2), 1e-12), 0))
    return 1 + trust * (eigenvalues - 1)
