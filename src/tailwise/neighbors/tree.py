"""A balanced k-d tree over the distinct rows, with a bounding box at each node."""

from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel, thread_map
from tailwise.neighbors.exact import link_copies
from tailwise.neighbors.screen import Screen
from tailwise.stats.lanes import LANES

STRIP = 8  # rows whose distances are summed together, in registers
START, STOP, RIGHT, AXIS = range(4)  # the columns of `nodes`; a left child follows its parent
_BOX_AXES = 16


class Tree(NamedTuple):
    """Everything but `following` is in tree order. A node holds a run of rows."""

    rows: Array
    screened: Array  # float32, padded to whole strips with rows that are infinitely far
    origins: Array  # the first place where each row stands in the reference
    copies: Array  # how many times it does
    following: Array  # for each row of the reference, its next copy, or -1
    nodes: Array  # a leaf has RIGHT = 0
    boxes: Array  # nodes by axes by (low, high)


def build(rows: Array, screen: Screen) -> Tree:
    """The tree of contiguous float64 rows."""
    following, copies = np.empty(len(rows), np.int64), np.ones(len(rows), np.int64)
    table = np.full(1 << (2 * len(rows)).bit_length(), -1, np.int32)
    link_copies(rows.view(np.int64), table, following, copies)
    order, points = np.flatnonzero(copies), screen.apply(rows)
    count, width = len(order), rows.shape[1]
    leaf = LANES * (1 if width <= 6 else 2 if width <= 16 else 4)
    nodes = np.zeros((2 * -(-count // leaf) - 1, 4), np.int64)
    nodes[0, STOP] = count
    keys, n_axes = np.empty(count, np.float32), min(width, _BOX_AXES)

    def split(span: tuple[int, int]) -> None:
        _split(points, order, keys, nodes, *span, leaf, n_axes)

    # Subtrees are runs of nodes, and share out among threads once their roots are split.
    spans = [(0, len(nodes))]
    while len(spans) < min(count // 5000, 8):
        thread_map(split, [(root, root + 1) for root, _ in spans])
        cuts = [(root + 1, int(nodes[root, RIGHT]), stop) for root, stop in spans]
        spans = [half for cut in cuts for half in (cut[:2], cut[1:])]
    thread_map(split, spans)

    screened = np.full((-(-count // STRIP) * STRIP, width), np.inf, np.float32)
    points.take(order, axis=0, out=screened[:count], mode="clip")
    boxes = np.empty((len(nodes), n_axes, 2), np.float32)
    _enclose(screened, nodes, boxes)
    return Tree(rows.take(order, axis=0), screened, order, copies[order], following, nodes, boxes)


@kernel
def locate(tree: Tree, points: Array, homes: Array) -> None:
    """The first row of the leaf that each point falls in."""
    for point in range(len(points)):
        node = 0
        while tree.nodes[node, RIGHT]:
            right, axis = tree.nodes[node, RIGHT], tree.nodes[node, AXIS]
            node = right if points[point, axis] >= tree.boxes[right, axis, 0] else node + 1
        homes[point] = tree.nodes[node, START]


@kernel
def _split(
    points: Array,
    order: Array,
    keys: Array,
    nodes: Array,
    first: int,
    last: int,
    leaf: int,
    n_axes: int,
) -> None:
    for node in range(first, last):
        start, stop = nodes[node, START], nodes[node, STOP]
        n_left = (stop - start + leaf - 1) // leaf // 2
        if n_left == 0:
            continue
        axis = _widest_axis(points, order, start, stop, n_axes)
        for place in range(start, stop):
            keys[place] = points[order[place], axis]
        middle, right = start + n_left * leaf, node + 2 * n_left
        _select(keys, order, start, stop, middle)
        nodes[node, RIGHT], nodes[node, AXIS] = right, axis
        nodes[node + 1, START], nodes[node + 1, STOP] = start, middle
        nodes[right, START], nodes[right, STOP] = middle, stop


@kernel
def _widest_axis(points: Array, order: Array, start: int, stop: int, n_axes: int) -> int:
    """By mean deviation, over a few dozen rows."""
    step, widest, best = (stop - start + 31) // 32, 0, -1.0
    for axis in range(n_axes):
        total = spread = count = 0.0
        for place in range(start, stop, step):
            total += points[order[place], axis]
            count += 1
        for place in range(start, stop, step):
            spread += abs(points[order[place], axis] - total / count)
        if spread > best:
            widest, best = axis, spread
    return widest


@kernel
def _select(keys: Array, order: Array, start: int, stop: int, middle: int) -> None:
    """Bring the least keys before `middle`: quickselect, with no branch to mispredict."""
    draw = start
    while start < middle < stop:
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
        a, b, c = keys[start], keys[start + draw % (stop - start)], keys[stop - 1]
        pivot = a if b < a < c or c < a < b else c if a < c < b or b < c < a else b
        cut = _partition(keys, order, start, stop, pivot)
        if cut == start:  # the pivot is the least: set its ties aside
            start = _partition(keys, order, start, stop, np.nextafter(pivot, np.float32(np.inf)))
        elif cut <= middle:
            start = cut
        else:
            stop = cut


@kernel
def _partition(keys: Array, order: Array, start: int, stop: int, pivot: float) -> int:
    cut = np.uint64(start)  # unsigned positions skip the check for negative ones
    for place in range(cut, np.uint64(stop)):
        key, row = keys[place], order[place]
        keys[place], order[place] = keys[cut], order[cut]
        keys[cut], order[cut] = key, row
        cut += np.uint64(key < pivot)
    return int(np.int64(cut))


@kernel
def _enclose(points: Array, nodes: Array, boxes: Array) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        right = nodes[node, RIGHT]
        for axis in range(boxes.shape[1]):
            if right:
                low = min(boxes[node + 1, axis, 0], boxes[right, axis, 0])
                high = max(boxes[node + 1, axis, 1], boxes[right, axis, 1])
            else:
                low = high = points[nodes[node, START], axis]
                for row in range(nodes[node, START], nodes[node, STOP]):
                    low, high = min(low, points[row, axis]), max(high, points[row, axis])
            boxes[node, axis, 0], boxes[node, axis, 1] = low, high
