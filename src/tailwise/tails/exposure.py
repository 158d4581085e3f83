"""How much of the season of its extremes each year of a record has seen."""

import numpy as np

from tailwise.data.blocks import Array

_FEWEST_YEARS = 5  # in which a month is seen, for its rate of extremes to be taken in full
_EVEN_EXTREMES = 3  # added evenly over the year, so that a few extremes do not make a season


def by_month(amounts: Array, years: Array, months: Array) -> Array:
    """Sums of rows in time order, as years by 12 months by series."""
    keys = 12 * np.unique(years, return_inverse=True)[1] + months
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    sums = np.zeros((12 * (keys.max() // 12 + 1), amounts.shape[1]))
    np.add.at(sums, keys[starts], np.add.reduceat(amounts, starts, dtype=float))
    return sums.reshape(-1, 12, amounts.shape[1])


def season_seen(observed: Array, whole: Array, extremes: Array) -> Array:
    """The share of the extremes' season that is observed, as years by series.

    `observed` is from `by_month`. `whole` is what a complete month holds of it, and `extremes`
    counts those of all years; both are months by series. A month that is seldom seen fades into
    one that is out of season, since one chance extreme in it would outweigh the rest.
    """
    seen = np.minimum(observed / np.where(whole > 0, whole, 1), 1)
    years, total = seen.sum(axis=0), extremes.sum(axis=0)
    fewest = np.minimum(_FEWEST_YEARS, years.max(axis=0) / 2)
    shares = total * _shares(extremes / np.maximum(years, fewest).clip(1e-9))
    shares += _EVEN_EXTREMES * _shares(whole * np.minimum(years, fewest))
    return np.einsum("yms,ms->ys", seen, _shares(shares))


def _shares(weights: Array) -> Array:
    return weights / weights.sum(axis=0).clip(1e-300)
