"""Files of format version 1, mapped onto today's classes.

Version 1 saved each object's attributes under their own names. An object is read after its parts:
its names are made plain, its steps are applied in turn, and it is built as any other is.
"""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.io import state
from tailwise.io.classes import State, build, file_name
from tailwise.io.migration import charts, detectors
from tailwise.io.migration.steps import Step, add, add_fitted, drop, rename

_NO_BAD_CELLS = add_fitted(set_aside_=[])
_MODEL = [drop("n_features_in_"), _NO_BAD_CELLS]
_DETECTOR = [
    *_MODEL,
    rename(memory_="decorrelation_lag_"),
    add_fitted(order_=None, aside_scores_=None),
]
_TRANSFORMER = [*_MODEL, rename(sklearn_output_config_="set_output")]

_STEPS: dict[str, list[Step]] = {
    "AutoDetector": [*_DETECTOR, drop("scores_in_blocks_"), add_fitted(sampled_=np.arange(0))],
    "BayesOdds": _MODEL,
    "Comparison": [add(set_aside=())],
    "Cusum": [charts.cusum],
    "EOF": _TRANSFORMER,
    "Gamma": [drop("mean", "covariance", "largest_radius")],
    "Gaussian": [drop("skew", "lean_", "mean", "covariance"), rename(scale="cov")],
    "Hotelling": [*_DETECTOR, detectors.streaming, add_fitted(support_=None)],
    "LMNN": _TRANSFORMER,
    "Layout": [add(given=(), by=None, categories=(), given_text=(), inputs=())],
    "MCF": _TRANSFORMER,
    "MCFDetector": _DETECTOR,
    "MixtureDensity": [
        *_DETECTOR,
        detectors.streaming,
        drop("n_components_", "weights_", "means_", "covariances_"),
    ],
    "Monitor": [add(given=(), by=None, cycles="auto"), charts.monitor],
    "NeighborDensity": _DETECTOR,
    "NeighborIndex": [detectors.neighbor_index],
    "NeighborOdds": _MODEL,
    "Segmenter": [*_MODEL, add_fitted(order_=None)],
    "SkewNormal": [drop("lean_", "mean", "covariance")],
    "SubspaceChange": [_NO_BAD_CELLS],
    "Tail": [add(side="upper", set_aside=())],
    "VonMisesFisher": [*_DETECTOR, drop("mean_directions_", "concentrations_", "weights_")],
}
_PARTS = ("Audit", "Event", "Stream")  # left as states, for the steps of their owners


def _object(kind: str, saved: State) -> Any:
    plain = {file_name(name): value for name, value in saved.items()}
    for step in _STEPS.get(kind, []):
        plain = step(plain)
    return plain if kind in _PARTS else build(kind, plain)


def _dates(values: Array, zone: str | None, name: Any) -> pd.Index:
    """Version 1 wrote a zone as it prints, which need not say which it is. The times are UTC."""
    dates = state.BUILDERS["dates"]
    if minutes := re.fullmatch(r"pytz\.FixedOffset\((-?\d+)\)", zone or ""):
        return dates(values, datetime.timedelta(minutes=int(minutes[1])), name)
    try:
        return dates(values, zone, name)
    except (LookupError, ValueError):
        return dates(values, "UTC", name)


BUILDERS: state.Builders = state.BUILDERS | {"object": _object, "dates": _dates}
