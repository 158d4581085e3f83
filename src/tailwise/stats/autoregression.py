"""Each column's forecast from its own past, where there may be gaps."""

import numpy as np
from scipy import linalg

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel
from tailwise.stats.dependence import autocorrelation

_MOST_LAGS = 10


def fit_weights(centred: Array) -> Array:
    """Lags by columns: Yule-Walker weights, each column at the order that BIC prefers."""
    known, lags = ~np.isnan(centred), min(_MOST_LAGS, len(centred) // 10)
    pairs = np.array(
        [(known[lag:] & known[: len(known) - lag]).sum(axis=0) for lag in range(lags + 1)]
    )
    shares = pairs / pairs[0] * (len(known) / (len(known) - np.arange(lags + 1)))[:, None]
    correlations = autocorrelation(np.nan_to_num(centred), lags) / np.maximum(shares, 0.05)
    weights = np.zeros((lags, centred.shape[1]))
    for column, (r, count) in enumerate(zip(correlations.T, pairs[0], strict=True)):
        least = 0.0
        for order in range(1, lags + 1 if r[0] else 0):
            fit = linalg.solve_toeplitz(r[:order], r[1 : order + 1])
            if (left := 1 - fit @ r[1 : order + 1]) <= 0:  # gaps can make correlations impossible
                break
            if (cost := count * np.log(left) + order * np.log(count)) < least:
                least, weights[:order, column] = cost, fit
    return weights[: np.flatnonzero(weights.any(axis=1)).max(initial=-1) + 1].copy()


@kernel
def subtract_forecasts(rows: Array, weights: Array, past: Array, doubts: Array) -> None:
    """A gap takes its forecast's place in the past, which makes later forecasts less certain."""
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            value, forecast, deviation = rows[row, column], 0.0, 0.0
            for lag in range(len(weights) - 1, -1, -1):
                forecast += weights[lag, column] * past[lag, column]
                deviation += weights[lag, column] * doubts[lag, column]
                past[lag + 1, column], doubts[lag + 1, column] = (
                    past[lag, column],
                    doubts[lag, column],
                )
            doubt = np.sqrt(1 + deviation**2)
            rows[row, column] = (value - forecast) / doubt
            past[0, column], doubts[0, column] = (
                (value, 0.0) if value == value else (forecast, min(doubt, 1e6))
            )
