"""Expectation-maximisation over row blocks, for any family of mixtures."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from tailwise.data.blocks import Array, Rows, map_blocks, reduce_blocks, spread_sample
from tailwise.data.progress import progress
from tailwise.stats.folds import contiguous_folds, training_summaries

Sums = tuple[Any, ...]  # sufficient statistics, which add; the first is each component's count
_SIZES_TRIED = (1, 2, 3, 4, 6, 8, 12)


class Mixture(Protocol):
    """The parameters of a mixture. They never change: a step makes new ones."""

    @property
    def counts(self) -> Array:
        """How many rows each component holds."""

    @property
    def n_parameters(self) -> float:
        """For the information criterion; infinite if a component has too few rows to stand."""

    def expect(self, block: Rows, shares: Array | None = None) -> tuple[float, Sums]:
        """The block's log likelihood and its sums, under `shares` if those are given."""

    def maximised(self, sums: Sums) -> Self:
        """The best parameters for these sums."""


Model = TypeVar("Model", bound=Mixture)


class Fit(NamedTuple):
    """Where EM stopped."""

    mixture: Any
    log_likelihood: float  # a row, before the last step
    n_iter: int
    converged: bool


def responsibilities(log_joint: Array) -> tuple[Array, Array]:
    """From components by rows: each row's log density, and each component's share in it."""
    if len(log_joint) == 1:
        return log_joint[0], np.ones_like(log_joint)
    top = log_joint.max(axis=0)
    shares = np.exp(np.maximum(log_joint - top, -200))  # no slow subnormals, no empty component
    total = shares.sum(axis=0)
    shares /= total
    return top + np.log(total), shares


def add(a: Sums, b: Sums) -> Sums:
    """The sums of both sets of rows."""
    return tuple(x + y for x, y in zip(a, b, strict=True))


def expect(mixture: Mixture, rows: Rows) -> tuple[float, Sums]:
    """The log likelihood and the sums of all the rows, in one pass."""
    return reduce_blocks(mixture.expect, lambda a, b: (a[0] + b[0], add(a[1], b[1])), rows)


def run(mixture: Mixture, rows: Rows, max_iter: int, tol: float) -> Fit:
    """Step until the mean log likelihood gains less than `tol`."""
    previous = -np.inf
    with progress("Fitting a mixture", max_iter) as advance:
        for n_iter in range(1, max_iter + 1):
            total, sums = expect(mixture, rows)
            mixture, value = mixture.maximised(sums), total / rows.shape[0]
            if len(mixture.counts) == 1 or abs(value - previous) < tol:
                return Fit(mixture, value, n_iter, True)
            previous = value
            advance()
    return Fit(mixture, previous, max_iter, False)


def start(blank: Callable[[int], Model], sample: Rows, points: Rows, size: Any, lag: int) -> Model:
    """The best of several short fits to `sample`. With size "auto", the best size by BIC too.

    `points` are the same rows where Euclidean distance suits them, for the first partitions.
    """
    count = sample.shape[0]

    def fitted(size: int, seed: int) -> Fit:
        shares, mixture = _partition(points, size, seed), blank(size)
        for _ in range(2):  # the second time, sums are taken about the right centres
            mixture = mixture.maximised(mixture.expect(sample, shares)[1])
        return run(mixture, sample, 20, 1e-3)

    def best(size: int, n_starts: int) -> Fit:
        fits = (fitted(size, seed) for seed in range(n_starts if size > 1 else 1))
        return max(fits, key=lambda fit: (fit.mixture.n_parameters < np.inf, fit.log_likelihood))

    if size != "auto":
        if size > count:
            raise ValueError(f"n_components={size} needs as many rows, but there are {count}.")
        return best(size, 2 if count > 1000 else 8).mixture
    # Dependent rows say less. Long stays in each mode look like dependence too, hence the cap.
    worth = count / np.clip(lag / 2, 1, 5)
    fits, merits = [], []
    for size in _SIZES_TRIED:
        fits.append(best(size, 2))
        penalty = fits[-1].mixture.n_parameters * np.log(worth) / 2
        merits.append(worth * fits[-1].log_likelihood - penalty)
        if len(fits) - np.argmax(merits) > 2 or 10 * size > count:
            break
    return fits[np.argmax(merits)].mixture


def held_out_scores(
    mixture: Model, rows: Rows, gap: int, score: Callable[[Model, Rows], Array]
) -> Array:
    """Score contiguous blocks, each after the mixture has been refitted without it.

    One step from the full fit removes nearly all trace of a block, and costs one pass for all of
    them. A small reference gets a few more.
    """
    count = rows.shape[0]
    folds = list(contiguous_folds(count, gap, 20))
    rests = training_summaries(lambda block: mixture.expect(block)[1], add, rows, folds)
    scores = []
    for fold, sums in zip(folds, rests, strict=True):
        refit = mixture.maximised(sums)
        if len(mixture.counts) > 1 and count < 2000:
            refit = run(refit, rows[fold.training_rows(count)], 3, 1e-3).mixture
        scores.append(map_blocks(functools.partial(score, refit), rows[fold.test]))
    return np.asarray(np.concatenate(scores))


def _partition(points: Rows, size: int, seed: int) -> Array:
    """Components by rows: one at the nearest of some well-spread rows, nearly zero elsewhere."""
    if size == 1:
        return np.ones((1, points.shape[0]))
    from sklearn.cluster import KMeans, kmeans_plusplus  # slow to import, and often not needed

    if seed:  # rough starts differ more, and so find what k-means cannot
        centres, _ = kmeans_plusplus(points, size, random_state=seed)
    else:
        with warnings.catch_warnings(action="ignore"):  # fewer distinct rows than clusters
            means = KMeans(size, n_init=5, max_iter=10, random_state=0)
            centres = means.fit(spread_sample(points, 250 * size)).cluster_centers_
    labels = (points @ centres.T - np.vecdot(centres, centres) / 2).argmax(axis=1)
    return (labels == np.arange(size)[:, None]) + 1e-30
