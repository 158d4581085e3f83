"""Which detectors of whole rows suit a reference, or a table that holds outliers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from tailwise.data.blocks import Array, Rows, spread_places
from tailwise.data.layout import flatten
from tailwise.data.limits import gather
from tailwise.detectors.base import Detector
from tailwise.detectors.hotelling import Hotelling
from tailwise.stats.ellipsoid import Ellipsoid, column_scales
from tailwise.stats.skew import usual_departures

SAMPLE_ROWS = 10_000  # keeps the cost of neighbours linear in the rows
_WIDEST_MIXTURE = 150
_NEAR = 5
_DEPARTURE = 2  # units of distance, for a usual entry in a column that is mostly zero
_FAR_ROWS, _FAR_SHARE = 300, 0.1  # a cluster of less than this share cannot hide its own rows


class Choice(NamedTuple):
    """Fitted detectors, and why they were chosen."""

    members: list[Any]
    reason: str


def without_copies(rows: Array) -> Array:
    """Which rows to keep of a table whose rows were copied, as by a join or by oversampling.

    A row's copies would vouch for it when it is held out. Counts and ratings repeat by nature.
    """
    if not rows.size or len(np.unique(rows[:, 0])) > len(rows) * 0.75:
        return np.ones(len(rows), bool)
    copy_of = pd.util.hash_pandas_object(pd.DataFrame(rows), index=False).factorize()[0]
    counts, rank = np.bincount(copy_of), pd.Series(copy_of).groupby(copy_of).cumcount().to_numpy()
    usual, distinct = np.median(counts), rows[rank == 0]
    if usual < 2 or all(len(np.unique(x)) <= len(distinct) / 2 for x in distinct.T):
        return np.ones(len(rows), bool)
    # A state that is repeated far more than the others keeps its weight.
    return rank < np.maximum(counts // (2 * usual) * 2, 1)[copy_of]


def for_reference(rows: Rows, sampled: Array, calibration: str, lag: int) -> Choice:
    """One detector fitted to all the rows, or two fitted to the `sampled` ones."""
    if issparse(rows):
        from tailwise.detectors.neighbor_density import NeighborDensity

        nearby = NeighborDensity(metric="cosine", calibration=calibration)
        reason = "The angle to neighbours, since the rows are sparse."
        return Choice([nearby._fit_table(flatten(rows, sparse=True))], reason)
    gaussian = Hotelling(calibration=calibration)._fit_table(flatten(rows))
    if calibration == "exact":
        return Choice([gaussian], "Hotelling's T², since no other member has exact limits.")
    if gaussian.calibration_ == "exact":
        reason = "Hotelling's T², since the reference looks Gaussian and independent."
        return Choice([gaussian], reason)
    # These bring in Numba, which a Gaussian reference need not wait for.
    from tailwise.detectors.mixture import MixtureDensity
    from tailwise.detectors.neighbor_density import NeighborDensity

    sample = flatten(gather(rows[sampled], "A sample of the reference"))
    count, width = sample.values.shape
    fits = width <= min(_WIDEST_MIXTURE, count / 4)
    shape: Detector
    if fits and (mixture := MixtureDensity()._fit_table(sample)).n_components_ > 1:
        shape = mixture
        reason = (
            f"A mixture of {mixture.n_components_} Gaussians and the distance to neighbours, "
            "since one Gaussian does not describe the reference."
        )
    elif lag:
        reason = "Hotelling's T², since the reference is one cloud that varies slowly."
        return Choice([gaussian], reason)
    else:
        shape = Hotelling(calibration="held_out")._fit_table(sample)
        reason = (
            "Hotelling's T² and the distance to neighbours, since the reference is one cloud "
            "that cannot be shown to be Gaussian."
        )
    return Choice([shape, NeighborDensity()._fit_table(sample)], reason)


def for_screening(rows: Array) -> Choice:
    """Three detectors that outliers among the rows sway little. Each holds a score of every row."""
    # In standard deviations, every entry of a column that is mostly zero would be far out.
    departures = usual_departures(rows)
    scales = np.maximum(column_scales(rows[0], rows.std(axis=0)), departures / _DEPARTURE)
    few = spread_places(len(rows), _FAR_ROWS)
    near = _neighbors(rows, np.arange(len(rows)), _NEAR, scales)
    far = _neighbors(rows, few, max(round(_FAR_SHARE * len(few)), 1), scales)
    return Choice(
        [_robust_cloud(rows, scales * (departures > 0)), near, far],
        "A robust T² and the distances to near and far neighbours, since there is no reference.",
    )


def _neighbors(rows: Array, fitted: Array, count: int, scales: Array) -> Detector:
    """Neighbours among the `fitted` rows, on these scales, with a score of every row."""
    from tailwise.detectors.neighbor_density import NeighborDensity

    detector = NeighborDensity(count, scale=False)._fit_table(flatten(rows[fitted] / scales))
    detector._space = replace(detector._space, map=1 / scales)
    scores, others = np.empty(len(rows)), np.delete(np.arange(len(rows)), fitted)
    scores[fitted], scores[others] = detector._held_out, detector._score_rows(rows[others])
    detector._held_out = scores
    return detector


def _robust_cloud(rows: Array, tied_scales: Array) -> Hotelling:
    """A column that is mostly one value keeps its scale, though the bulk has no variance there."""
    cloud = Hotelling(robust=True)._fit_table(flatten(rows))
    if tied_scales.any():
        covariance = cloud.covariance_ + np.diag(tied_scales**2)
        cloud._ellipsoid = Ellipsoid.from_covariance(cloud.location_, covariance)
        cloud._held_out = cloud._score_rows(rows)
    return cloud
