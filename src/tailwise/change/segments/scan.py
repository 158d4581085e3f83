"""The deviance that a change at each row would save, by generalised least squares."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tailwise.change.segments.gaussian import light_innovations
from tailwise.data.blocks import Array
from tailwise.data.threads import kernel
from tailwise.stats.autoregression import Autoregression


@dataclass(frozen=True)
class Whitened:
    """A regression on one level or line, whitened. Arrays are columns by rows, and 0 at a gap."""

    errors: Array
    ones: Array
    ramps: Array  # zero throughout for a level
    times: Array
    transients: Array  # a whitened unit step is `ones`, plus these over its first rows

    @classmethod
    def of(
        cls, values: Array, times: Array, sloped: bool, noise: Autoregression, light: bool = True
    ) -> Self:
        """The errors are in the data's units. With `light`, their heavy tail is undone."""
        noise, gaps = replace(noise, means=0 * noise.means), 0 * values
        start, times = noise.start(), times - times.mean()

        def whiten(rows: Array) -> Array:
            state = {name: part.copy() for name, part in start.items()}
            return np.ascontiguousarray(noise.whiten(rows, state).T)

        errors, ones = whiten(values), whiten(gaps + 1)
        ramps = whiten(gaps + times[:, None]) if sloped else np.zeros_like(ones)
        errors = light_innovations(errors) if light else errors
        _project(errors, ones, ramps)
        transients = np.cumsum(noise.weights[::-1], axis=0)[::-1]
        return cls(errors, ones, ramps, times, np.ascontiguousarray(transients.T))

    @property
    def counts(self) -> Array:
        """The number of values in each column."""
        return np.count_nonzero(self.ones, axis=1)

    @property
    def squares(self) -> Array:
        """Each column's sum of squared errors."""
        return np.vecdot(self.errors, self.errors)

    def split_gains(self, sloped: bool, margin: int) -> Array:
        """The squared error saved by a new level or line from each row, given `margin` values."""
        return _splits(
            self.errors, self.ones, self.ramps, self.times, self.transients, sloped, margin
        )

    def window_gains(self, widths: Array, variances: Array) -> tuple[Array, Array, Array]:
        """At each row, the best step between so many rows on each side: gain, width and column."""
        return _windows(self.errors, self.ones, self.transients, widths, variances)


@kernel
def _project(errors: Array, ones: Array, ramps: Array) -> None:
    """Zero the gaps, and take the best level or line out of the errors."""
    for column in range(len(errors)):
        e, u, v = errors[column], ones[column], ramps[column]
        for i in range(len(e)):
            if e[i] != e[i]:
                e[i] = u[i] = v[i] = 0.0
        uu = u @ u + 1e-300
        rest = v - (u @ v / uu) * u
        e -= (u @ e / uu) * u + (rest @ e / (rest @ rest + 1e-300)) * rest


@kernel
def _ahead(transient: Array, series: Array) -> Array:
    """At each row, the product of the transient with the rows from there on."""
    products = np.zeros(len(series))
    for lag in range(min(len(transient), len(series))):
        weight, later = transient[lag], series[lag:]
        for i in range(len(later) if weight else 0):
            products[i] += weight * later[i]
    return products


@kernel
def _splits(
    errors: Array,
    ones: Array,
    ramps: Array,
    times: Array,
    transients: Array,
    sloped: bool,
    margin: int,
) -> Array:
    gains = np.zeros(errors.shape)
    for column in range(len(errors)):
        e, u, v, h = errors[column], ones[column], ramps[column], transients[column]
        he, hu, hv, hh = _ahead(h, e), _ahead(h, u), _ahead(h, v), _ahead(h * h, 1.0 * (u != 0))
        all_uu, count = u @ u + 1e-300, np.count_nonzero(u)
        tilt = u @ v / all_uu
        all_ww = v @ v - tilt * tilt * all_uu + 1e-300  # w = v - tilt·u is orthogonal to u
        ue = we = uu = uw = ww = 0.0
        after = 0
        for i in range(len(e) - 1, 0, -1):
            if u[i] == 0:
                continue
            w, hw, after = v[i] - tilt * u[i], hv[i] - tilt * hu[i], after + 1
            ue, we = ue + u[i] * e[i], we + w * e[i]
            uu, uw, ww = uu + u[i] * u[i], uw + u[i] * w, ww + w * w
            if not margin <= after <= count - margin:
                continue
            # The step s and the ramp r from this row, less their parts along u and w.
            su, sw, se = uu + hu[i], uw + hw, ue + he[i]
            ss = uu + 2 * hu[i] + hh[i] - su * su / all_uu - sw * sw / all_ww
            if ss <= 1e-9 * (uu + hh[i]):
                continue
            gains[column, i] = se * se / ss
            if sloped:
                t = times[i] - tilt
                ru, rw, re = uw - t * uu, ww - t * uw, we - t * ue
                rs = ru + hw - t * hu[i] - ru * su / all_uu - rw * sw / all_ww
                rr = rw - t * ru - ru * ru / all_uu - rw * rw / all_ww - rs * rs / ss
                if rr > 1e-12 * ww:
                    gains[column, i] += (re - rs * se / ss) ** 2 / rr
    return gains


@kernel
def _windows(
    errors: Array, ones: Array, transients: Array, widths: Array, variances: Array
) -> tuple[Array, Array, Array]:
    count = errors.shape[1]
    best, (best_width, best_column) = np.zeros(count), np.zeros((2, count), np.int64)
    sums, counts = np.zeros((2, count + 1))
    for column in range(len(errors)):
        e, u, h = errors[column], ones[column], transients[column]
        for i in range(count):
            sums[i + 1], counts[i + 1] = sums[i] + e[i], counts[i] + (u[i] != 0)
        he, hh, lasting = _ahead(h, e), h @ h, 1 - h[:1].sum()
        for width in widths:
            overlap = h[:width].sum()
            for i in range(width, count - width + 1):
                left, right = counts[i] - counts[i - width], counts[i + width] - counts[i]
                if u[i] == 0 or min(left, right) < widths[0]:
                    continue
                rise = left * (sums[i + width] - sums[i]) - right * (sums[i] - sums[i - width])
                both = left + right
                score = lasting * rise + both * he[i]
                variance = lasting * left * (lasting * right + 2 * overlap) + both * hh
                variance *= both * variances[column]
                if score * score > best[i] * variance > -1e-300:
                    best[i], best_width[i], best_column[i] = score**2 / variance, width, column
    return best, best_width, best_column
