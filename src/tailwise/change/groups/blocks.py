"""Whether groups share the mean of each of many scores, allowing for serial dependence.

Under the hypothesis all groups come from one process, so they share one long-run variance. Sums
over blocks of rows keep that variance, and bound the work on it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression

_MOST_BLOCKS = 512  # leaves independent rows 170 degrees of freedom
_BAND = 3  # correlation times of rows for each cosine term
_LEAST_TERMS = 6  # with fewer, no difference in a slow column could be significant
_HINT = 1.5  # standard errors of autocorrelation at which a score is treated as dependent


class Tests(NamedTuple):
    """One test a score. `p_values` is NaN for a score that does not vary or that a group lacks."""

    means: Array  # groups by scores
    p_values: Array
    independent: bool  # whether the single rows were seen to be independent


class Blocks:
    """The stacked rows of all groups, cut into runs of one length that each lie in one group."""

    def __init__(self, sizes: list[int]) -> None:
        self.sizes, self.length = np.array(sizes), -(-sum(sizes) // _MOST_BLOCKS)
        edges = np.cumsum([0, *sizes])
        self.groups = list(map(slice, edges[:-1], edges[1:]))
        starts = [np.arange(rows.start, rows.stop, self.length) for rows in self.groups]
        self.starts = np.concatenate(starts)
        self.lengths = np.diff(self.starts, append=edges[-1])
        self.owners = np.repeat(np.arange(len(sizes)), list(map(len, starts)))
        self._members = (self.owners == np.arange(len(sizes))[:, None]).astype(float)
        # Removing the groups' means leaves this share of each cosine term's variance.
        steps = self._members / np.sqrt(self._members.sum(axis=1, keepdims=True))
        self._left = 1 - np.sum(fft.dct(steps, norm="ortho") ** 2, axis=0)
        self._frequencies = np.linspace(0, 0.5, len(self.starts) + 1)

    def sums(self, scores: Array) -> Array:
        """Blocks by scores, from scores by rows."""
        return np.add.reduceat(scores, self.starts, axis=-1, dtype=float).T

    def totals(self, sums: Array) -> Array:
        """Groups by scores, from blocks by scores."""
        return self._members @ sums

    def test(self, sums: Array, counts: Array, *, alike: bool = False) -> Tests:
        """Test each score, given its sum and its number of values in each block.

        With `alike`, every dependent score is taken to be as slow as the slowest.
        """
        counts = np.broadcast_to(counts, sums.shape)
        sizes = self.totals(counts)
        means = self.totals(sums) / np.maximum(sizes, 1)
        residuals = sums - counts * means[self.owners]
        means[sizes == 0] = np.nan
        gaps = means - sums.sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)
        spread = np.abs(residuals).max(axis=0) / self.length + np.abs(gaps).max(axis=0)
        usable = spread > 1e-9  # scores are of order 1, so less is rounding
        p_values = np.full(len(usable), np.nan)
        if not usable.any():
            return Tests(means, p_values, False)
        residuals, sizes, gaps = residuals[:, usable], sizes[:, usable], gaps[:, usable]
        model, total = Autoregression.fit(residuals), sizes.sum(axis=0)
        squares = np.sum(residuals**2, axis=0).clip(1e-100)
        lagged = np.sum(residuals[1:] * residuals[:-1], axis=0) / squares
        power, times = self._dependence(model, lagged)
        if alike:
            times[times > 1] = times.max()
        variances, freedom = self._long_run_variances(residuals, power, times)
        # As if one row had strayed, so that a score which is constant in each group has a variance.
        floor = np.sum(sizes * gaps**2, axis=0) / total
        weights = sizes * total / (variances * len(residuals) + floor)
        centred = gaps - np.sum(weights * gaps, axis=0) / weights.sum(axis=0)
        statistics = np.sum(weights * centred**2 * _skew_discount(residuals, gaps, total), axis=0)
        contrasts = len(sizes) - 1
        p_values[usable] = special.fdtrc(contrasts, freedom, statistics / contrasts)
        dependent = model.dependent.any() or lagged.mean() * np.sqrt(residuals.size) > _HINT
        return Tests(means, p_values, self.length == 1 and not dependent)

    def _long_run_variances(
        self, residuals: Array, power: Array, times: Array
    ) -> tuple[Array, Array]:
        """The variance that a block adds to each group's sum, and its degrees of freedom.

        It is the power in the slowest cosine terms, each lifted by the fall of the fitted spectrum.
        """
        frequencies = self._frequencies
        wanted = np.maximum(len(residuals) / _BAND / times, _LEAST_TERMS)
        kept = (np.cumsum(self._left) - self._left)[:, None] < wanted
        freedom = self._left @ kept
        terms = fft.dct(residuals, norm="ortho", axis=0)
        at_zero = np.sum(terms**2 / power[:-1], axis=0, where=kept) / freedom
        # A short group's mean also feels faster swings, such as part of a cycle, by Fejér's kernel.
        spans = np.maximum(self.sizes / self.length, 1)[:, None]
        kernels = (np.sinc(spans * frequencies) / np.sinc(frequencies)) ** 2
        kernels[:, [0, -1]] /= 2
        return at_zero * (kernels @ power) / kernels.sum(axis=1, keepdims=True), freedom

    def _dependence(self, model: Autoregression, lagged: Array) -> tuple[Array, Array]:
        """Each score's spectrum over its value at zero, and the correlation time to allow for.

        The least of many p-values falls on the score whose dependence was most underrated. So a
        mere hint of it counts: no score is taken to be faster than the AR(1) of its `lagged`
        correlation.
        """
        count, frequencies = len(self.starts), self._frequencies
        # Each mean that was removed has lowered it by (1 + 3φ) / n.
        phi = np.minimum(lagged + len(self.sizes) * (1 + 3 * lagged) / count, 1 - 2 / (count + 1))
        hinted = lagged * np.sqrt(count) > _HINT
        plain = replace(model, weights=hinted * phi[None])
        own, least = model.correlation_times, plain.correlation_times
        # A negative correlation earns nothing: removing many means makes one by itself.
        slower = (hinted | (lagged < 0)) & (least > own)
        power = np.where(slower, plain.spectrum(frequencies), model.spectrum(frequencies))
        return power / power[0], np.maximum(own, least)


def _skew_discount(residuals: Array, gaps: Array, total: Array) -> Array:
    """Poisson's deviance over Pearson's, for a count with the skewness of each score.

    Without it, one rare event that falls in a small group would look like many standard errors.
    """
    squares = residuals**2
    second, third = squares.sum(axis=0), np.sum(squares * residuals, axis=0)
    excess = np.maximum(gaps * third * total / np.maximum(second**2, 1e-100), 1e-4)
    return 2 * ((1 + excess) * np.log1p(excess) - excess) / excess**2
