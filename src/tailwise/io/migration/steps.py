"""The common steps of a migration. Each takes the state of one object, and returns the next."""

import copy
from collections.abc import Callable
from typing import Any

from tailwise.io.classes import State

Step = Callable[[State], State]


def is_fitted(state: State) -> bool:
    """Whether the state of a model holds more than settings."""
    return any(name.endswith("_") and name != "sklearn_output_config_" for name in state)


def add(**defaults: Any) -> Step:
    """Supply settings or fields that the file lacks."""
    return lambda state: copy.deepcopy(defaults) | state


def add_fitted(**defaults: Any) -> Step:
    """Supply fitted attributes that the file lacks, unless the model was never fitted."""
    return lambda state: add(**defaults)(state) if is_fitted(state) else state


def drop(*names: str) -> Step:
    """Leave out what is no longer saved."""
    return lambda state: {name: value for name, value in state.items() if name not in names}


def rename(**new_names: str) -> Step:
    """Give attributes their new names, as ``old="new"``."""
    return lambda state: {new_names.get(name, name): value for name, value in state.items()}


NO_BAD_CELLS = add_fitted(set_aside_=[])
MODEL = [drop("n_features_in_"), NO_BAD_CELLS]
TRANSFORMER = [*MODEL, rename(sklearn_output_config_="set_output")]
