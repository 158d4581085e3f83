"""The large-margin loss over triplets: a row, one of its targets, and an impostor.

Rows are sorted by class throughout, and class c is ``edges[c]:edges[c + 1]``.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel, thread_map
from tailwise.neighbors.index import NeighborIndex

_FIRST_LOOK = 32  # neighbours asked for at first; rows that fill their list ask for more
_ALWAYS_KEPT = 2  # without a few pairs outside the margin, nothing would stop a collapse
_SLACK = 1.1  # pairs this near the margin are likely to cross it before the next search
_PAIRS_PER_TASK, _MOST_TASKS = 100_000, 4


def find_targets(points: Array, edges: Array, k: int) -> Array:
    """Each row's `k` nearest of its own class, padded with -1 where the class is too small."""
    targets = np.full((len(points), k), -1)
    for start, stop in itertools.pairwise(edges.tolist()):
        if count := min(k, stop - start - 1):
            nearest = NeighborIndex(points[start:stop]).nearest(None, count)[1]
            targets[start:stop, :count] = start + nearest
    return targets


def find_rivals(points: Array, edges: Array, k: int) -> Array:
    """Each row's `k` nearest of other classes, padded likewise."""
    rivals = np.full((len(points), k), -1)
    for start, stop in itertools.pairwise(edges.tolist()):
        others = np.r_[:start, stop : len(points)]
        nearest = NeighborIndex(points[others]).nearest(points[start:stop], min(k, len(others)))[1]
        rivals[start:stop, : nearest.shape[1]] = others[nearest]
    return rivals


def find_impostors(
    points: Array, edges: Array, targets: Array, most: int
) -> tuple[csr_array, bool]:
    """Rows by rows: those of other classes in or near each row's margin. And whether that is all.

    Rows that fill their list ask for a longer one, while those lists come to `most` pairs or less.
    """
    margins = np.ones(len(points))
    for column in targets.T:
        squares = np.square(points - points[column]).sum(axis=1)
        margins = np.maximum(margins, np.where(column < 0, 0, 1 + squares))
    found, complete = [], True
    for own, others in _opposed_spans(edges):
        index, size = NeighborIndex(points[others]), others.stop - others.start
        rows, k = np.arange(own.start, own.stop), min(_FIRST_LOOK, size)
        while len(rows):
            distances, nearest = index.nearest(points[rows], k)
            squares, longer = np.square(distances, out=distances), min(4 * k, size)
            full = (squares[:, -1] < margins[rows]) & (k < size)
            if np.count_nonzero(full) * longer > most:
                full[:], complete = False, False
            kept = squares < _SLACK * margins[rows, None]
            kept[:, :_ALWAYS_KEPT] = True
            kept[full] = False
            pairs = np.repeat(rows, kept.sum(axis=1)), others.start + nearest[kept]
            found.append(np.array(pairs, np.int32))
            rows, k = rows[full], longer
    rows, columns = np.concatenate(found, axis=1)
    return csr_array((np.ones(len(rows), bool), (rows, columns)), (len(points),) * 2), complete


def _opposed_spans(edges: Array) -> Iterator[tuple[slice, slice]]:
    """Spans that pair each row once with every row of another class, by halving the classes."""
    if len(edges) > 2:
        half = len(edges) // 2
        sides = slice(edges[0], edges[half]), slice(edges[half], edges[-1])
        yield from (sides, (sides[1], sides[0]))
        yield from _opposed_spans(edges[: half + 1])
        yield from _opposed_spans(edges[half:])


class Triplets(NamedTuple):
    """The terms of the loss. Pairs outside the margin add nothing, so spare ones do no harm."""

    rows: Array
    weights: Array  # of each row's class
    targets: Array
    impostors: csr_array

    def loss_and_gradient(self, components: Array) -> tuple[float, Array]:
        """The loss under the map ``rows @ components.T``, and its gradient in `components`."""
        points, starts = self.rows @ components.T, self.impostors.indptr.astype(np.int64)
        impostors = self.impostors.indices.astype(np.int32, copy=False)

        def part(span: tuple[int, int]) -> tuple[float, Array]:
            forces = np.zeros_like(points)
            loss = _add_terms(points, self.weights, self.targets, starts, impostors, span, forces)
            return loss, forces.T @ self.rows

        tasks = min(1 + len(impostors) // _PAIRS_PER_TASK, _MOST_TASKS)
        cuts = np.searchsorted(starts, np.arange(tasks) * (len(impostors) / tasks)).tolist()
        spans = list(itertools.pairwise([*cuts, len(points)]))
        losses, gradients = zip(*thread_map(part, spans), strict=True)
        return sum(losses) / len(points), np.sum(gradients, axis=0) * (2 / len(points))


@kernel
def _add_terms(
    points: Array,
    weights: Array,
    targets: Array,
    starts: Array,
    impostors: Array,
    span: tuple[int, int],
    forces: Array,
) -> float:
    """Sum the terms of a span of rows, and add half their gradient in `points` to `forces`."""
    loss, margins, pulls = 0.0, np.empty(targets.shape[1]), np.empty(targets.shape[1])
    for row in range(span[0], span[1]):
        count = 0
        while count < len(margins) and targets[row, count] >= 0:
            square = _square(points, row, targets[row, count])
            loss += weights[row] * square
            margins[count], pulls[count] = 1 + square, weights[row]
            count += 1
        for place in range(starts[row], starts[row + 1]):
            other = np.int64(impostors[place])
            square, push = _square(points, row, other), 0.0
            for target in range(count):
                weight = weights[other] * (margins[target] > square)
                loss += weight * (margins[target] - square)
                pulls[target] += weight
                push += weight
            if push > 0:
                _add_spring(points, row, other, -push, forces)
        for target in range(count):
            _add_spring(points, row, targets[row, target], pulls[target], forces)
    return loss


@kernel
def _square(points: Array, a: int, b: int) -> float:
    total = 0.0
    for column in range(points.shape[1]):
        total += (points[a, column] - points[b, column]) ** 2
    return total


@kernel
def _add_spring(points: Array, a: int, b: int, stiffness: float, forces: Array) -> None:
    for column in range(points.shape[1]):
        force = stiffness * (points[a, column] - points[b, column])
        forces[a, column] += force
        forces[b, column] -= force
