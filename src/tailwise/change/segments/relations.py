"""The pairs of columns whose relation is worth a test."""

import numpy as np

from tailwise.data.blocks import Array, spread_sample

_SAMPLE_ROWS = 2000
_PARTS = 4  # a correlation that turns may be zero over the whole record, but not in its parts
_LEAST_PAIRS = 15  # all pairs of six columns
_GROUP = 256  # pairs are sought within groups of so many columns, which keeps the time linear


def related_pairs(errors: Array) -> tuple[Array, float]:
    """The pairs that are most related in parts of the record, and their share of those tried."""
    signs = np.sign(np.nan_to_num(spread_sample(errors, _SAMPLE_ROWS)))
    pairs, strengths = [], []
    for group in np.array_split(np.arange(signs.shape[1]), -(-signs.shape[1] // _GROUP)):
        a, b = np.triu_indices(len(group), 1)
        parts = np.array_split(signs[:, group], _PARTS)
        strengths.append(sum((part.T @ part)[a, b] ** 2 for part in parts))
        pairs.append(np.column_stack([group[a], group[b]]))
    order = np.argsort(-np.concatenate(strengths), kind="stable")
    chosen = order[: max(_LEAST_PAIRS, signs.shape[1])]
    return np.concatenate(pairs)[chosen], len(chosen) / len(order)
