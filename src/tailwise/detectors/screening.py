"""Judging a table against itself, when there is no clean reference."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from tailwise.data.blocks import Array
from tailwise.data.layout import flatten
from tailwise.detectors.base import Detector
from tailwise.detectors.hotelling import Hotelling
from tailwise.stats.cleaning import set_aside


def screen(detector: Detector, X: Any) -> tuple[Array, Array]:
    """Fit `detector` to the bulk of `X`, and give every row's score and p-value.

    A robust fit first sets aside rows that stand clearly apart, so that a cluster of them cannot
    mask itself. That takes the largest group of rows for the normal one. Rows in the bulk are then
    judged as if left out, and the others as new rows. So are rows with fill values, outages or wild
    cells, which the detector lists in `set_aside_`.

    Parameters
    ----------
    detector : Detector
        It is fitted in place.
    X : array, frame, DataArray or Dask collection

    Returns
    -------
    scores, p_values : ndarray
        One entry a row, in the order of `X`.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(200, 3))
    >>> rows[:30] += 10
    >>> scores, p_values = tw.screen(tw.AutoDetector(), rows)
    >>> bool((p_values[:30] < 0.01).all())
    True
    """
    if issparse(X):
        raise ValueError("screen needs dense rows. Fit the detector, and use training_p_values_.")
    table = flatten(X).in_time_order()
    cleaned, findings = set_aside(table, kinds=detector._bad_kinds())
    bulk = Hotelling(robust=True)._fit_table(cleaned)._in_bulk()
    detector._fit_table(cleaned.with_values(cleaned.values[bulk]))
    detector.set_aside_ = findings
    scores, p_values = np.full((2, len(bulk)), np.nan)
    scores[bulk], p_values[bulk] = detector._held_out, detector.training_p_values_
    if table.order is not None:
        detector._order = table.order[bulk].argsort().argsort()
    others = np.isnan(scores)
    scores[others] = detector.anomaly_score(table.values[others])
    p_values[others] = detector.p_values_of(scores[others])
    return table.in_given_order(scores), table.in_given_order(p_values)
