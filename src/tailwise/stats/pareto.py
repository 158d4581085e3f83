"""The generalised Pareto law, which excesses over a high threshold follow.

Excesses are in units of the scale, and all arguments broadcast.
"""

from typing import Any

import numpy as np
from scipy import special

from tailwise.data.blocks import Array


def log_survival(excess: Any, shape: Any) -> Array:
    """The log chance of passing `excess`: minus infinity beyond the end of a bounded tail."""
    shape = np.where(np.abs(shape) < 1e-12, 1e-12, shape)  # the exponential limit
    with np.errstate(divide="ignore"):
        return -np.log1p(np.maximum(shape * excess, -1)) / shape


def excess_at(rarity: Any, shape: Any) -> Array:
    """The excess that one in `rarity` passes."""
    return special.boxcox(rarity, shape)
