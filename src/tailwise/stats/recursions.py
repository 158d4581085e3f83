"""The compiled loops of an autoregression. Both work in place, on centred rows."""

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel

_BLOCK = 256  # rows that stay in the cache while each column takes its turn
_MOST_DOUBT = 1e6  # keeps the doubt finite through an endless gap


@kernel
def subtract_forecasts(rows: Array, weights: Array, past: Array, doubts: Array) -> None:
    """Turn rows into residuals.

    `past` holds the latest values, newest first. A gap takes its forecast's place there, and
    `doubts` holds that forecast's error, in innovations, which makes later ones less certain.
    """
    lags = len(weights)
    slopes, values, errors = np.empty(lags), np.empty(lags + _BLOCK), np.empty(lags + _BLOCK)
    for first in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        for column in range(rows.shape[1]):
            order = lags
            while order and weights[order - 1, column] == 0:
                order -= 1
            for lag in range(order):
                slopes[lag] = weights[lag, column]
                values[count + lag], errors[count + lag] = past[lag, column], doubts[lag, column]
            for row in range(first, first + count):
                now = first + count - 1 - row  # the buffers fill backwards
                earlier, unsure = values[now + 1 :], errors[now + 1 :]
                value, forecast, error = rows[row, column], 0.0, 0.0
                for lag in range(order):
                    forecast += slopes[lag] * earlier[lag]
                    error += slopes[lag] * unsure[lag]
                doubt = np.sqrt(1 + error**2)
                rows[row, column] = (value - forecast) / doubt
                values[now], errors[now] = (
                    (value, 0.0) if value == value else (forecast, min(doubt, _MOST_DOUBT))
                )
            for lag in range(order):
                past[lag, column], doubts[lag, column] = values[lag], errors[lag]


@kernel
def add_forecasts(rows: Array, ladder: Array) -> None:
    """Turn innovations into rows. `ladder[p]` holds the weights for a past of p rows."""
    for row in range(len(rows)):
        order = min(row, len(ladder) - 1)
        for lag in range(order):
            for column in range(rows.shape[1]):
                rows[row, column] += ladder[order, lag, column] * rows[row - 1 - lag, column]
