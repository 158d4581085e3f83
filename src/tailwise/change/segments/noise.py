"""How likely a series of residuals is, as noise that may have slow dependence and heavy tails."""

import numpy as np
from scipy import linalg, signal, special

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel

_TERM_PRICE, _LAG_PRICE = 3.0, 4.0
_MOST_LAGS = 13  # a year of months, and one
_DECAYS = (0.0, 0.5, 0.75, 0.9, 0.97)
_FREEDOMS = (12.0, 6.0, 3.0, 1.5)


def noise_deviance(innovations: Array, residuals: Array, floor: float, grain: float) -> float:
    """The least -2 log likelihood of standardised AR(1) innovations, with a price on each term.

    No variance is taken below `floor`, and no heavy-tailed scale below the readings' `grain`.
    """
    count = len(innovations)
    innovations, price = _less_slow_dependence(innovations, residuals)
    innovations, lags_price = _less_cycles(innovations)
    squares = innovations * innovations
    variance = max(squares.mean(), floor)
    deviance = count * np.log(variance) + squares.sum() / variance
    if squares @ squares > (3 + np.sqrt(24 / count)) * count * variance**2:
        past, fit = np.append(0.0, residuals[:-1]), np.array([0.0, 0.0, variance])
        for freedom in _FREEDOMS:
            misfit = _refit_student(fit, innovations, past, freedom, max(floor, grain))
            constant = np.log(freedom / 2) + 2 * special.betaln(freedom / 2, 0.5) - np.log(np.pi)
            heavier = count * (np.log(fit[2]) + constant) + misfit + _TERM_PRICE
            if heavier > deviance + _TERM_PRICE:
                break
            deviance = min(deviance, heavier)
    return float(deviance + price + lags_price)


def _less_slow_dependence(innovations: Array, residuals: Array) -> tuple[Array, float]:
    """Take out what a fading sum of past innovations predicts, as under AR(2) or ARMA(1, 1)."""
    count, total = len(innovations), innovations @ innovations
    best, least = (innovations, 0.0), total * np.exp(-_TERM_PRICE / count)
    for decay in _DECAYS if count >= 20 else ():
        past, now = residuals[1:-1], innovations[2:]
        faded = signal.lfilter([1.0], [1.0, -decay], innovations[1:-1])
        cross = past @ faded
        gram, pull = (
            np.array([[past @ past, cross], [cross, faded @ faded]]),
            np.array([past @ now, faded @ now]),
        )
        slopes = np.linalg.solve(gram + 1e-12 * np.diag(gram.diagonal() + 1), pull)
        # Negative slow dependence is what needless cuts leave behind.
        if (left := total - slopes @ pull) < least and (decay == 0 or slopes[1] > 0):
            rest = np.concatenate([innovations[:2], now - slopes[0] * past - slopes[1] * faded])
            best, least = (rest, _TERM_PRICE), left
    return best


def _less_cycles(innovations: Array) -> tuple[Array, float]:
    """Take out a longer autoregression, such as seasons leave."""
    count = len(innovations)
    lags = np.arange(min(_MOST_LAGS, count // 10) + 1)
    products = np.array([innovations[lag:] @ innovations[: count - lag] for lag in lags])
    products[0] = products[0] * (1 + 1e-9) + 1e-12
    # The Cholesky factor's diagonal holds the prediction error of each order.
    errors = np.linalg.cholesky(products[np.abs(lags - lags[:, None])]).diagonal()
    order = int(np.argmin(2 * count * np.log(errors) + _LAG_PRICE * lags))
    if order == 0:
        return innovations, 0.0
    slopes = linalg.solve_toeplitz(products[:order], products[1 : order + 1])
    return np.convolve(innovations, np.append(1, -slopes))[:count], _LAG_PRICE * order


@kernel
def _refit_student(fit: Array, values: Array, past: Array, freedom: float, floor: float) -> float:
    """Improve `fit`: the centre, slope on `past` and squared scale under Student's law.

    Returns the term of the deviance that depends on the values.
    """
    centre, slope, spread = fit[0], fit[1], fit[2]
    for _ in range(50):
        w = wx = wxx = we = wxe = wee = 0.0
        for i in range(len(values)):
            x, e = past[i], values[i] - centre - slope * past[i]
            weight = 1 / (freedom * spread + e * e)
            w, wx, wxx = w + weight, wx + weight * x, wxx + weight * x * x
            we, wxe, wee = we + weight * e, wxe + weight * x * e, wee + weight * e * e
        turn = (w * wxe - wx * we) / (w * wxx - wx * wx + 1e-9 * w * w)
        shift = (we - turn * wx) / w
        was, centre, slope, spread = spread, centre + shift, slope + turn, max(wee / w, floor)
        if len(values) * (spread / was - 1) ** 2 + freedom * (shift * we + turn * wxe) < 0.02:
            break
    misfit = 0.0
    for i in range(len(values)):
        misfit += np.log(1 + (values[i] - centre - slope * past[i]) ** 2 / (freedom * spread))
    fit[0], fit[1], fit[2] = centre, slope, spread
    return (freedom + 1) * misfit
