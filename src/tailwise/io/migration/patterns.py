"""The patterns and families of version 1."""

from tailwise.io.classes import State
from tailwise.io.migration.steps import TRANSFORMER, Step, add_fitted, drop, is_fitted, rename
from tailwise.patterns.gaps import Factors


def _add_factors(state: State) -> State:
    """Version 1 scaled up the index of a sample with gaps as if it held that pattern alone."""
    if not is_fitted(state):
        return state
    return state | {"factors_": Factors(state["directions_"].T[:, :, None], 0.0)}


_PATTERNS = [*TRANSFORMER, add_fitted(members_=None, preparation_={}), _add_factors]

STEPS: dict[str, list[Step]] = {
    "EOF": _PATTERNS,
    "MCF": _PATTERNS,
    "Gamma": [drop("mean", "covariance", "largest_radius")],
    "Gaussian": [drop("skew", "lean_", "mean", "covariance"), rename(scale="cov")],
    "SkewNormal": [drop("lean_", "mean", "covariance")],
}
