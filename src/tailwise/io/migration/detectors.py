"""The steps that bring version 1 detectors up to date."""

import numpy as np

from tailwise.io.classes import State
from tailwise.io.migration.steps import drop, is_fitted


def streaming(state: State) -> State:
    """The latest rows were not kept, so the next batch is judged without them."""
    if not is_fitted(state):
        return state
    return state | {"latest_rows_": np.empty((0, state["layout_"].n_columns))}


def neighbor_index(state: State) -> State:
    """A flag stood for the metric."""
    metric = "manhattan" if state["manhattan_"] else "euclidean"
    return drop("manhattan_")(state) | {"metric": metric}
