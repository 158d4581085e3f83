"""The steps that bring version 1 detectors up to date."""

import numpy as np

from tailwise.io.classes import State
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


_DETECTOR = [
    *MODEL,
    rename(memory_="decorrelation_lag_"),
    add_fitted(order_=None, aside_scores_=None),
]
STEPS: dict[str, list[Step]] = {
    "AutoDetector": [*_DETECTOR, drop("scores_in_blocks_"), add_fitted(sampled_=np.arange(0))],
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
