"""The serial dependence within groups."""

import numpy as np

from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression

_LONGEST_SAMPLE = 20_000  # enough for correlation times of some hundreds of rows
_SHORT = 2000  # from here on, a group shows by itself any dependence that matters


def noise_models(groups: list[Array]) -> list[Autoregression]:
    """Each group's own fit or, for a short group, that of all together if it is more dependent."""
    models = [Autoregression.fit(group[:_LONGEST_SAMPLE]) for group in groups]
    if min(map(len, groups)) >= _SHORT:
        return models
    heads = [group[:_SHORT] for group in groups]
    pooled = Autoregression.fit(np.vstack([head - head.mean(axis=0) for head in heads]))
    return [
        max(model, pooled, key=_dependence) if len(group) < _SHORT else model
        for group, model in zip(groups, models, strict=True)
    ]


def _dependence(model: Autoregression) -> float:
    return np.log(model.correlation_times).sum()
