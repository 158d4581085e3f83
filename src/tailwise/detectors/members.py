"""Which detectors of whole rows suit a reference, or a table that holds outliers."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from tailwise.data.blocks import Array, Rows, spread_places
from tailwise.data.layout import flatten
from tailwise.data.limits import gather
from tailwise.detectors.base import Detector
from tailwise.detectors.hotelling import Hotelling
from tailwise.stats.ellipsoid import Ellipsoid

SAMPLE_ROWS = 10_000  # keeps the cost of neighbours linear in the rows
_WIDEST_MIXTURE = 150
_NEAR = 5
_MOSTLY = 0.5  # of rows: a robust fit can take these alone for the bulk
_FAR_ROWS, _FAR_SHARE = 300, 0.1  # a cluster of less than this share cannot hide its own rows


class Choice(NamedTuple):
    """Fitted detectors, and why they were chosen."""

    members: list[Any]
    reason: str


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
    from tailwise.detectors.neighbor_density import NeighborDensity

    few = spread_places(len(rows), _FAR_ROWS)
    far = NeighborDensity(max(round(_FAR_SHARE * len(few)), 1))._fit_table(flatten(rows[few]))
    scores = far._score_rows(rows)
    scores[few] = far._held_out
    far._held_out = scores
    return Choice(
        [_robust_cloud(rows), NeighborDensity(_NEAR)._fit_table(flatten(rows)), far],
        "A robust T² and the distances to near and far neighbours, since there is no reference.",
    )


def _robust_cloud(rows: Array) -> Hotelling:
    """A column that is mostly one value keeps its whole variance, though the bulk has none."""
    cloud = Hotelling(robust=True)._fit_table(flatten(rows))
    is_tied = (rows == np.median(rows, axis=0)).mean(axis=0) > _MOSTLY
    if (variances := is_tied * rows.var(axis=0)).any():
        covariance = cloud.covariance_ + np.diag(variances)
        cloud._ellipsoid = Ellipsoid.from_covariance(cloud.location_, covariance)
        cloud._held_out = cloud._score_rows(rows)
    return cloud
