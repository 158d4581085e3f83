"""How a column changed, in its own units, from the first group to the one farthest from it."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.change.groups.aspects import TAIL
from tailwise.data.blocks import Array


def of_numbers(groups: list[Array], aspect: str) -> str:
    """Describe one aspect of a numeric column."""
    if aspect == "missing":
        return _shares("missing", np.array([np.isnan(group).mean() for group in groups]))
    groups = [group[~np.isnan(group)] for group in groups]
    if aspect in ("level", "rank"):
        means, median = np.array([(group.mean(), np.median(group)) for group in groups]).T
        # The mean is the more familiar, unless outliers make the two tell different stories.
        misleads = np.ptp(median) > 0 and np.ptp(means - median) > np.ptp(median) / 2
        if misleads and len(np.unique(np.concatenate(groups))) > 2:
            return _numbers("median", median)
        return _numbers("mean", means)
    if aspect in ("low", "high"):
        sign, side = (1, "above") if aspect == "high" else (-1, "below")
        pooled = sign * np.concatenate(groups)
        edge = np.quantile(pooled, 1 - TAIL, method="inverted_cdf")
        edge = min(edge, pooled[pooled < pooled.max()].max())
        shares = np.array([np.mean(sign * group > edge) for group in groups])
        return _shares(f"share {side} {sign * edge + 0:.6g}", shares)
    if aspect == "spread":
        return _numbers(
            "standard deviation", np.array([np.std(group - group[0]) for group in groups])
        )
    pooled = np.unique(np.concatenate(groups))
    # The largest gap between the distribution functions, as in Kolmogorov and Smirnov's test.
    below = np.array([np.sort(g).searchsorted(pooled, "right") / len(g) for g in groups])
    at = np.ptp(below, axis=0).argmax()
    return _shares(f"share above {pooled[at]:.6g}", 1 - below[:, at])


def of_categories(shares: pd.DataFrame) -> str:
    """Describe the first of the categories, and the first that moved the other way."""
    table = shares.to_numpy()
    rises = np.nan_to_num(table[:, -1] - table[:, 0])
    name = shares.index[0]
    if name is None:
        return _shares("missing", table[0])
    against = np.flatnonzero(
        (rises * np.sign(rises[0]) < -abs(rises[0]) / 2) & shares.index.notna()
    )
    told = [0, *against[:1]]
    return "; ".join(_shares(f"'{shares.index[at]}'", table[at]) for at in told)


def of_relation(other: Any, correlations: Array) -> str:
    """Describe a column's correlation with another."""
    return _change(f"correlation with {other}", correlations, ".2f")


def _shares(what: str, shares: Array) -> str:
    return _change(what, shares, ".1%" if np.ptp(shares) >= 0.002 else ".3%")


def _numbers(what: str, values: Array) -> str:
    """With enough digits to show the difference."""
    size = np.abs(values).max()
    hidden = np.log10(size / np.ptp(values)) if np.ptp(values) else 0
    digits = max(3 + hidden, np.log10(size) + 1 if 1 < size < 1e9 else 0)
    return _change(what, values, f",.{int(digits)}g")


def _change(what: str, values: Array, form: str) -> str:
    farthest = 1 + int(np.abs(values[1:] - values[0]).argmax())
    where = f" in group {farthest + 1}" if len(values) > 2 else ""
    return f"{what} from {values[0]:{form}} to {values[farthest]:{form}}{where}"
