"""The classes that a saved file may hold, and what is saved of each.

An object is saved as the parameters of its class, which for a dataclass or a NamedTuple are its
fields. A model adds the attributes that it and its bases name in `_saved`, once it is fitted.
In the file a leading underscore moves to the end, so `_law` is written ``law_``.
"""

import functools
import importlib
import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

State = dict[str, Any]

# Each lists its classes by module, in `SAVED_CLASSES`. None imports a module to do so.
_PACKAGES = (
    "change change.groups data detectors expected metric monitoring neighbors patterns stats tails"
)
_LISTS = [importlib.import_module(f"tailwise.{name}").SAVED_CLASSES for name in _PACKAGES.split()]
_VERSION_1 = {"io.migration.pipeline": "Baseline LastingChart Version1Pipeline"}
MODULES = {
    name: f"tailwise.{module}"
    for listed in (*_LISTS, _VERSION_1)
    for module, names in listed.items()
    for name in names.split()
}


def is_known(value: Any) -> bool:
    """Whether `value` is of one of the listed classes."""
    return MODULES.get(type(value).__name__) == type(value).__module__


def file_name(attribute: str) -> str:
    """What an attribute is called in a file."""
    return attribute[1:] + "_" if attribute.startswith("_") else attribute


@functools.cache
def saved_names(cls: Any) -> tuple[list[str], list[str]]:
    """The parameters of a class, and the fitted attributes that it saves."""
    fitted = [name for base in cls.__mro__ for name in vars(base).get("_saved", "").split()]
    return list(inspect.signature(cls).parameters), fitted


def state_of(value: Any) -> State:
    """All that is saved of an object of a listed class."""
    kind, (parameters, fitted) = type(value).__name__, saved_names(value.__class__)
    present = [name for name in fitted if hasattr(value, name)]
    if present and present != fitted:
        raise ValueError(f"This {kind} cannot be saved, since its fit failed. Fit it again.")
    state = {file_name(name): getattr(value, name) for name in parameters + present}
    if isinstance(state.get("random_state"), np.random.Generator | np.random.RandomState):
        raise ValueError(
            f"This {kind} cannot be saved with a generator as its random_state. "
            "Call set_params(random_state=0) first, which leaves the fit as it is."
        )
    if output := getattr(value, "_sklearn_output_config", None):
        state["set_output"] = output
    return state


def build(kind: str, state: State) -> Any:
    """The reverse of `state_of`. The state must have all that the class saves, and no more."""
    if kind not in MODULES:
        raise ValueError(f"unknown class {kind}")
    cls = getattr(importlib.import_module(MODULES[kind]), kind)
    state, (parameters, fitted) = dict(state), saved_names(cls)
    output = state.pop("set_output", None) if hasattr(cls, "set_output") else None
    fitted = fitted if any(file_name(name) in state for name in fitted) else []
    _require_names(kind, state, map(file_name, parameters + fitted))
    value = cls(**{name: state[file_name(name)] for name in parameters})
    for name in fitted:
        setattr(value, name, state[file_name(name)])
    return value.set_output(**output) if output else value


def _require_names(kind: str, state: State, names: Iterable[str]) -> None:
    wanted = set(names)
    if missing := wanted - state.keys():
        raise ValueError(f"its {kind} lacks {', '.join(sorted(missing))}")
    if unknown := state.keys() - wanted:
        raise ValueError(f"its {kind} has an unknown {', '.join(sorted(unknown))}")
