"""A null law from held-out scores: their ranks, and beyond the largest a fitted tail."""

import numpy as np
from scipy import special

from tailwise.data.blocks import Array, Rows, opening_sample
from tailwise.stats import pareto
from tailwise.stats.laws import Law, TabulatedLaw

_TIE = 1e-9  # scores this close, relatively, differ by rounding alone
_EXACT_RANKS = 1000  # below the top thousand, knots thin out geometrically

_SHAPES = np.linspace(-0.8, 1.0, 19)[:, None, None]
_SHAPE_DOUBT = 0.3  # the prior's standard deviation
_REACH = np.concatenate([np.geomspace(0.05, 1e3, 60), np.geomspace(2e3, 1e30, 30)])


def empirical_law(scores: Array, cluster_size: float = 1.0, shape: float = 0.1) -> TabulatedLaw:
    """The law of a new score that is exchangeable with `scores`.

    A new score passes the k-th largest of n with chance k / (n + 1), whatever the distribution.
    When high scores come in clusters of mean size c, that is (k - 1 + c) / (n + c).
    `shape` is the Pareto shape that such scores usually have: small samples lean on it.
    """
    ordered = np.sort(scores)
    count = len(ordered)
    thinned = np.geomspace(min(_EXACT_RANKS, count), count, _EXACT_RANKS).round().astype(int)
    knots = np.unique(np.concatenate([ordered[-_EXACT_RANKS:], ordered[-np.unique(thinned)]]))
    knots = knots[np.append(np.diff(knots) > _TIE * np.abs(knots[1:]), True)]
    ranks = count - np.searchsorted(ordered, knots - _TIE * np.abs(knots))
    # Each knot stands just above its ties, so that rounding cannot lift one of them past it.
    knots = knots + _TIE * np.abs(knots) / 2
    log_chances = np.log((ranks - 1 + cluster_size) / (count + cluster_size))
    beyond, log_drop = _tail(ordered, cluster_size, shape)
    log_top = np.log(cluster_size / (count + cluster_size))
    return TabulatedLaw(np.append(knots, beyond), np.append(log_chances, log_top + log_drop))


def _tail(ordered: Array, cluster_size: float, shape: float) -> tuple[Array, Array]:
    """Knots beyond the largest score, and the log chance of each given that it is passed.

    A generalised Pareto tail, averaged over its posterior. A single best fit would ignore how
    little the sample says, and give several times too many alarms.
    """
    top = ordered[-1]
    size = min(len(ordered) // 3, round(3 * np.sqrt(len(ordered))), 300)
    base = ordered[-size - 1]
    excesses = ordered[-size:] - base
    excesses = excesses[excesses > _TIE * abs(top)]
    if len(excesses) == 0:  # the top is one tie: measure from the scores below it
        below = ordered[ordered < base - _TIE * abs(top)]
        base = below[-1] if len(below) else top - max(1e-6 * abs(top), 1e-30)
        excesses = np.array([top - base])
    scales = np.median(excesses) * np.geomspace(1 / 8, 16, 36)[:, None]
    densities = (1 + _SHAPES) * pareto.log_survival(excesses / scales, _SHAPES) - np.log(scales)
    prior = -0.5 * ((_SHAPES - shape) / _SHAPE_DOUBT) ** 2
    posterior = prior + densities.sum(axis=2, keepdims=True) / cluster_size
    spread = max(np.median(excesses), (top - base) / 10)
    knots = top + _TIE * abs(top) + np.append(1e-6, _REACH) * spread
    survival = pareto.log_survival((knots - base) / scales, _SHAPES)
    log_chances = special.logsumexp(posterior + survival, axis=(0, 1))
    return knots, log_chances - log_chances[0]


def straggler_limit(scores: Array, cluster_size: float, shape: float) -> float:
    """The largest score, but for any few that lie far beyond the tail of those below them."""
    ordered = np.sort(scores)
    for count in range(min(5, len(ordered) // 15), 0, -1):
        rest, law = ordered[:-count], empirical_law(ordered[:-count], cluster_size, shape)
        if np.sqrt(count) * (law.log_sf(ordered[-count]) - law.log_sf(rest[-1])) < np.log(0.003):
            return float(rest[-1])
    return float(ordered[-1])


def least_p_law(surprises: Array) -> TabulatedLaw:
    """The law of minus the log of the least of several p-values, from held-out ones.

    The least falls below a level somewhat more often than one p-value would. That factor is
    measured as far out as there are rows to measure it, and held from there on.
    """
    count = len(surprises)
    levels = np.geomspace(1, min(15 / count, 0.25), 12)
    shares = np.array([np.count_nonzero(surprises >= -np.log(level)) for level in levels]) / count
    log_chances = np.log(np.maximum(shares, levels))
    knots = -np.log(levels)
    return TabulatedLaw(
        np.append(knots, 1e4), np.append(log_chances, log_chances[-1] + knots[-1] - 1e4)
    )


def fits_law(scores: Array, law: Law) -> bool:
    """Whether independent held-out scores give no cause to doubt `law`.

    The tests are quick to reject: doubting a true law costs a little power, while trusting a false
    one multiplies the false alarms.
    """
    count = len(scores)
    sample = scores[:: -(-count // 4000)]
    normal = special.ndtri(law.sf(sample).clip(1e-15, 1 - 1e-15))
    excess_spread = (normal.var() - 1) * np.sqrt(len(sample) / 2)
    if not -2.5 < excess_spread < 1.3:
        return False
    levels = np.array([0.01, 0.001, 0.1 / count])
    passed = np.array([np.count_nonzero(scores > limit) for limit in law.isf(levels)])
    return bool((special.bdtrc(passed - 1, count, levels) > 0.01).all())


def looks_skewed(rows: Rows) -> bool:
    """Whether a column is plainly asymmetric, which shows long before the scores' tail does."""
    centred = opening_sample(rows)
    centred = centred - centred.mean(axis=0)
    count, deviations = len(centred), centred.std(axis=0)
    standard = centred / np.where(deviations > 0, deviations, 1)
    evidence = np.abs((standard * standard * standard).mean(axis=0)) * np.sqrt(count / 6)
    return bool(evidence.max() > -special.ndtri(0.005 / len(evidence)))
