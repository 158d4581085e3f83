"""Minimising the triplet loss: L-BFGS on the map, over the impostors found so far."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from tailwise.data.blocks import Array
from tailwise.data.progress import progress
from tailwise.metric.triplets import Triplets, find_impostors

_STEPS = 20  # between searches for impostors
_FIRST_SQUARE = 10.0  # targets start this far off: a margin that is small beside it has few in it
_BRIEF, _THOROUGH = 32, 2**23  # pairs in a search's longer lists: for each row, and in all
_RIDGE = 1e-3


class Solution(NamedTuple):
    """Where the steps ended."""

    components: Array
    loss: float
    n_iter: int
    converged: bool


def descend(
    white: Array,
    start: Array,
    edges: Array,
    targets: Array,
    weights: Array,
    max_iter: int,
    tol: float,
) -> Solution:
    """Find the best map of `white`, rows of unit covariance, beginning at the map `start`.

    The loss over some impostors never exceeds the loss over all. So once the steps have stopped
    and a search adds nothing to the loss, the map is also the best one for all impostors.
    """
    scatter = pair_scatter(white, targets)
    start = start * np.sqrt(_FIRST_SQUARE / np.vdot(start @ scatter, start))
    # Where the steps to the targets have unit covariance, every direction is about equally stiff.
    root = np.linalg.cholesky(scatter * (len(scatter) / _FIRST_SQUARE))
    basis, current = np.linalg.inv(root), start @ root
    rows = white @ basis.T
    # An early map can have far more impostors than the best one, so searches are short at first.
    brief, thorough = _BRIEF * len(rows), max(_THOROUGH, 4 * _BRIEF * len(rows))
    terms = Triplets(rows, weights, targets, find_impostors(rows @ current.T, edges, targets, 0)[0])
    loss, most, n_iter, converged = np.inf, brief, 0, False
    with progress("Learning the metric") as advance:
        while n_iter < max_iter and not converged:
            step = _step(terms, current, min(_STEPS, max_iter - n_iter))
            current, n_iter = step.components, n_iter + max(step.n_iter, 1)
            most = most if n_iter < max_iter else thorough
            found, complete = find_impostors(rows @ current.T, edges, targets, most)
            terms = terms._replace(impostors=terms.impostors + found)
            before, loss = loss, terms.loss_and_gradient(current)[0]
            slack = tol * max(loss, 1)
            if loss - step.loss <= slack and (step.converged or before - step.loss <= slack):
                converged, most = complete or most == thorough, thorough
            advance()
    return Solution(current @ basis, loss, n_iter, converged)


def pair_scatter(white: Array, partners: Array) -> Array:
    """The mean outer product of the steps from rows to their partners, made invertible."""
    steps = ((white - white[column])[column >= 0] for column in partners.T)
    scatter = np.sum([step.T @ step for step in steps], axis=0) / np.count_nonzero(partners >= 0)
    return scatter + _RIDGE * max(scatter.diagonal().mean(), 1e-12) * np.eye(len(scatter))


def _step(terms: Triplets, components: Array, count: int) -> Solution:
    def flat(vector: Array) -> tuple[float, Array]:
        loss, gradient = terms.loss_and_gradient(vector.reshape(components.shape))
        return loss, gradient.ravel()

    options = {"maxiter": count, "ftol": 1e-8, "gtol": 0}
    result = minimize(flat, components.ravel(), jac=True, method="L-BFGS-B", options=options)
    return Solution(result.x.reshape(components.shape), result.fun, result.nit, result.success)
