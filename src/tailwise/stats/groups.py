"""Distinct groups of rows: components of a mixture, joined wherever they overlap."""

import numpy as np

from tailwise.data.blocks import Array

# Means this many times the sum of their deviations apart leave 1% of rows on the wrong side.
# The two halves of an even spread are 1.73 apart.
_APART = 2.3
_DIFFUSE = 2  # times as wide as another, a component is scatter around it and no bridge from it


def join_components(means: Array, covariances: Array) -> Array:
    """A label for each component, shared by those that no gap parts."""
    widths = np.exp(np.linalg.slogdet(covariances)[1] / (2 * means.shape[1]))
    labels, order = np.arange(len(means)), widths.argsort()
    for rank, own in enumerate(order[1:], 1):
        tighter = order[:rank]
        gaps = np.array([_separation(means[[own, x]], covariances[[own, x]]) for x in tighter])
        bridged = (widths[own] < _DIFFUSE * widths[tighter]) | (gaps == gaps.min())
        labels[np.isin(labels, labels[tighter[bridged & (gaps < _APART)]])] = labels[own]
    return labels


def _separation(means: Array, covariances: Array) -> float:
    """The distance between two means over the sum of the deviations, along Fisher's direction."""
    step = means[0] - means[1]
    direction = np.linalg.solve(covariances.sum(axis=0), step)
    return float(step @ direction / (np.sqrt(covariances @ direction @ direction).sum() + 1e-300))
