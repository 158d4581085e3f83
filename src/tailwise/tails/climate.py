"""The covariates that a tail's location follows. One value of each makes a climate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array

YEAR = "year"
Climate = Mapping[Any, float] | None


def is_year(name: Any) -> bool:
    """Whether a column, index or dimension of this name holds years."""
    return str(name).lower() == YEAR


def are_distinct(covariates: pd.DataFrame) -> bool:
    """Whether every covariate varies, and none is a linear function of the others."""
    if covariates.shape[1] == 0:
        return True
    values = covariates.dropna().to_numpy(float)
    if not np.ptp(values, axis=0).all():
        return False
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    return bool(np.linalg.matrix_rank(standard, rtol=1e-8) == values.shape[1])


@dataclass(frozen=True)
class Climates:
    """Turns covariates into rows of a design: a constant, then each one standardised."""

    names: list[Any]
    centres: Array
    spreads: Array

    @classmethod
    def of(cls, covariates: pd.DataFrame) -> Climates:
        """Standardise as these rows call for."""
        names, values = list(covariates), covariates.to_numpy(float)
        if not are_distinct(covariates):
            raise ValueError(
                f"Among {names}, one is constant or follows from the others. Leave it out."
            )
        return cls(names, values.mean(axis=0), values.std(axis=0))

    def design(self, values: Array) -> Array:
        """From rows by covariates."""
        return np.c_[np.ones(len(values)), (values - self.centres) / self.spreads]

    def design_at(self, at: Climate, defaults: Array) -> Array:
        """The design at `defaults`, with the covariates that `at` names set to its values."""
        values = defaults.copy()
        for name, value in (at or {}).items():
            if (name := YEAR if is_year(name) else name) in self.names:
                values[:, self.names.index(name)] = value
        return self.design(values)


def check_climate(at: Any, names: list[Any], dated: bool) -> None:
    """Require known names. A year is known to any dated fit: without a trend, all are alike."""
    if at is not None and not isinstance(at, Mapping):
        raise ValueError(f'A climate is a dict such as {{"year": 1950}}, not {at!r}.')
    for name, value in (at or {}).items():
        if name not in names and not (dated and is_year(name)):
            raise ValueError(f"The fit follows {names or 'no covariate'}, not {name!r}.")
        if not (isinstance(value, Real) and np.isfinite(float(value))):
            raise ValueError(f"A climate takes one number for {name!r}, not {value!r}.")
