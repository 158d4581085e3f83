"""The steps that bring version 1 detectors up to date."""

import numpy as np

from tailwise.io.classes import State, build
from tailwise.io.migration.steps import (
    MODEL,
    TRANSFORMER,
    Step,
    add_fitted,
    drop,
    is_fitted,
    rename,
)


def streaming(state: State) -> State:
    """The latest rows were not kept, so the next batch is judged without them."""
    if not is_fitted(state):
        return state
    return state | {"latest_rows_": np.empty((0, state["layout_"].n_columns))}


def neighbor_index(state: State) -> State:
    """A flag stood for the metric."""
    metric = "manhattan" if state["manhattan_"] else "euclidean"
    return drop("manhattan_")(state) | {"metric": metric}


def auto(state: State) -> State:
    """It judged whole rows of numbers, and each member by its own law."""
    state = {name: value for name, value in state.items() if name != "sampled_"}
    state |= {"given": (), "by": None}
    if not is_fitted(state):
        return state
    members = state["members_"]
    laws = [member._law for member in members] if len(members) > 1 else []
    encoding = build(
        "Encoding", {"layout": state["layout_"], "levels": [], "adjustment": None, "unused": []}
    )
    return state | {"encoding_": encoding, "cells_": None, "laws_": laws}


_DETECTOR = [
    *MODEL,
    rename(memory_="decorrelation_lag_"),
    add_fitted(order_=None, aside_scores_=None),
]
STEPS: dict[str, list[Step]] = {
    "AutoDetector": [*_DETECTOR, drop("scores_in_blocks_"), auto],
    "BayesOdds": MODEL,
    "Hotelling": [*_DETECTOR, streaming, add_fitted(support_=None)],
    "LMNN": TRANSFORMER,
    "MCFDetector": _DETECTOR,
    "MixtureDensity": [
        *_DETECTOR,
        streaming,
        drop("n_components_", "weights_", "means_", "covariances_"),
    ],
    "NeighborDensity": _DETECTOR,
    "NeighborIndex": [neighbor_index],
    "NeighborOdds": MODEL,
    "VonMisesFisher": [*_DETECTOR, drop("mean_directions_", "concentrations_", "weights_")],
}
