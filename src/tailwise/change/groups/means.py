"""Whether groups share a mean: T² with each group's own long-run covariance."""

import numpy as np
from scipy import fft, linalg, special

from tailwise.change.groups.noise import noise_models
from tailwise.data.blocks import Array

_MOST_DIMENSIONS = 2000
_RIDGE = 1e-13  # on columns of unit variance: what differs without varying is not divided by 0
_BAND = 3  # correlation times of rows for each cosine term
_LEAST_TERMS = 3


def compare_means(groups: list[Array]) -> tuple[float, float, Array]:
    """The statistic, its p-value and each column's part, for standardised columns with gaps."""
    means = np.array([np.nanmean(group, axis=0) for group in groups])
    # Scaled so, a row with gaps has the pull on each mean that it really has.
    residuals = [
        np.nan_to_num(group - mean) / np.mean(group == group, axis=0)
        for group, mean in zip(groups, means, strict=True)
    ]
    if (len(groups) - 1) * means.shape[1] <= _MOST_DIMENSIONS:
        result = _jointly(means, residuals)
        if result is not None:
            return result
    return _by_column(means, residuals)


def _replicates(residuals: list[Array]) -> list[Array]:
    """For each group, nearly independent rows that each vary like the group's mean.

    For independent rows, any n - 1 contrasts will do. Otherwise only the slowest cosine terms
    do, after each is lifted by the fall of the fitted spectrum.
    """
    replicates = []
    for rows, model in zip(residuals, noise_models(residuals), strict=True):
        count = len(rows)
        if not model.dependent.any():
            terms = rows[1:] - rows[0] / (1 + np.sqrt(count))
        else:
            longest = max(model.correlation_times.max(), 1)
            kept = min(max(int(count / longest / _BAND), _LEAST_TERMS), count - 1)
            terms = fft.dct(rows, norm="ortho", axis=0)[1 : kept + 1]
            power = model.spectrum(np.arange(kept + 1) / (2 * count))
            lifts = power[0] / power[1:]
            # A low lift may be chance.
            terms *= np.sqrt(np.maximum(lifts, np.median(lifts, axis=1, keepdims=True)))
        replicates.append(terms / np.sqrt(count))
    return replicates


def _jointly(means: Array, residuals: list[Array]) -> tuple[float, float, Array] | None:
    """Wald's statistic against the T² law of matching variance; None if the rows are too few."""
    within = sum(rows.T @ rows for rows in residuals) / sum(map(len, residuals))
    centred = means - means.mean(axis=0)
    spreads, axes = np.linalg.eigh(within + centred.T @ centred)
    axes = axes[:, spreads > 1e-12 * spreads[-1]]  # a copied column adds no direction
    # Dependence may hide in a direction of little variance, so it is fitted along principal axes.
    axes = axes @ np.linalg.eigh(axes.T @ within @ axes)[1]
    replicates = _replicates([rows @ axes for rows in residuals])
    contrasts, width = linalg.helmert(len(means)), axes.shape[1]
    size = len(contrasts) * width
    counts, sizes = np.array([list(map(len, groups)) for groups in (replicates, residuals)])
    # The law below needs more terms a column the less the groups are alike and independent.
    needed = min(sizes.max() / sizes.min(), 3) if (counts == sizes - 1).all() else 3
    if counts.min() < needed * width:
        return None
    covariances = [rows.T @ rows / len(rows) for rows in replicates]
    parts = list(zip(contrasts.T, covariances, replicates, strict=True))
    total = sum(np.kron(np.outer(signs, signs), covariance) for signs, covariance, _ in parts)
    precision = np.linalg.inv(total + _RIDGE * np.eye(size) / sum(map(len, residuals)))
    precision = precision.reshape(len(contrasts), width, len(contrasts), width)
    doubt = 1e-12
    for signs, covariance, rows in parts:
        share = np.einsum("a,aibj,b->ij", signs, precision, signs) @ covariance
        doubt += (np.sum(share * share.T) + np.trace(share) ** 2) / len(rows)
    freedom = size * (size + 1) / doubt
    differences = contrasts @ means @ axes
    pull = np.einsum("aibj,bj->ai", precision, differences)
    statistic = float(np.sum(pull * differences))
    spare = max(freedom - size + 1, 1)
    p_value = special.fdtrc(size, spare, statistic * spare / (size * freedom))
    # A column's part is the fall of the statistic when that column alone is free to differ.
    pulls = axes @ pull.T
    weights = np.einsum("ci,aibj,cj->cab", axes, precision, axes, optimize=True)
    return statistic, p_value, np.einsum("ca,cab,cb->c", pulls, np.linalg.pinv(weights), pulls)


def _by_column(means: Array, residuals: list[Array]) -> tuple[float, float, Array]:
    """Welch's test of each column, as χ², summed against the law that their correlations give."""
    replicates, n_groups = _replicates(residuals), len(means)
    counts = np.array([len(rows) for rows in replicates])[:, None]
    variances = np.array([np.mean(rows**2, axis=0) for rows in replicates]) + _RIDGE
    shares = 1 / variances / np.sum(1 / variances, axis=0)
    wald = np.sum((means - np.sum(shares * means, axis=0)) ** 2 / variances, axis=0)
    doubt = np.sum((1 - shares) ** 2 / counts, axis=0) / (n_groups**2 - 1)
    ratio = wald / (n_groups - 1) / (1 + 2 * (n_groups - 2) * doubt)
    # For unequal groups, Welch's degrees of freedom are slightly too many. Over columns it adds up.
    most = counts.min() * (1 + (counts.min() / counts.max()) ** 2)
    chances = special.fdtrc(n_groups - 1, np.minimum(1 / (3 * doubt), most), ratio)
    parts = special.chdtri(n_groups - 1, chances.clip(1e-300))
    scale, width = redundancy(residuals), means.shape[1]
    summed = special.chdtrc((n_groups - 1) * width / scale, parts.sum() / scale)
    # The sum sees many small differences, and the least chance a single large one.
    least = min(summed, width * chances.min())
    return float(parts.sum()), least * (2 - least), parts


def redundancy(residuals: list[Array]) -> float:
    """How many columns say what one says: its summed squared correlations, less chance's share."""
    rows = np.vstack(residuals)
    rows = rows[:: -(-len(rows) // 1000)]
    rows = rows / np.maximum(np.linalg.norm(rows, axis=0), 1e-300)
    count, width = max(len(rows) - len(residuals), 1), rows.shape[1]
    gram = rows.T @ rows if width < len(rows) else rows @ rows.T
    return max(np.sum(gram**2) / width - (width - 1) / count, 1)
