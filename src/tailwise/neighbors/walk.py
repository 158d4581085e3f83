"""Walking the tree with sixteen nearby queries at once, one in each lane."""

from typing import Any, NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel
from tailwise.neighbors.tree import AXIS, RIGHT, STRIP, Tree
from tailwise.stats.lanes import LANES, load, splat, store


class Queries(NamedTuple):
    """Query rows, their stand-ins, and the order that puts neighbours together."""

    rows: Array
    screened: Array
    order: Array
    homes: Array  # for each in that order, a row of the tree that is near it


@kernel
def gather_group(queries: Queries, first: int, last: int, group: Array, manhattan: Any) -> Any:
    """Lay queries side by side in `group`, and give their lengths. Spare lanes repeat the last."""
    for lane in range(LANES):
        query = queries.order[min(first + lane, last - 1)]
        for column in range(len(group)):
            group[column, lane] = queries.screened[query, column]
    lengths = splat(1e-15)  # covers underflow
    for column in range(len(group)):
        lengths = _add(lengths, load(group, column), manhattan)
    return lengths


@kernel
def next_leaf(
    tree: Tree, group: Array, limits: Any, stack: Array, depth: int, manhattan: Any
) -> tuple[int, int]:
    """The next leaf within some lane's limit, or -1 at the end, and the stack's new depth."""
    while depth:
        depth -= 1
        node, gaps = stack[depth], splat(0)
        for axis in range(tree.boxes.shape[1]):
            values = load(group, axis)
            low, high = splat(tree.boxes[node, axis, 0]), splat(tree.boxes[node, axis, 1])
            gaps = _add(gaps, values - min(max(values, low), high), manhattan)
        if gaps <= limits:
            near, far, axis = node + 1, tree.nodes[node, RIGHT], tree.nodes[node, AXIS]
            if far == 0:
                return node, depth
            if group[axis, LANES // 2] >= tree.boxes[far, axis, 0]:
                near, far = far, near
            stack[depth], stack[depth + 1] = far, near
            depth += 2
    return -1, 0


@kernel
def measure_strip(
    rows: Array, first: int, group: Array, limits: Any, found: Array, manhattan: Any
) -> bool:
    """Put the distances to a strip of rows in `found`, unless all are beyond the limits.

    The leading axes hold most of a distance, so most strips are given up after a few columns.
    """
    a = b = c = d = e = f = g = h = splat(0)
    row, start, width = np.uint64(first), 0, len(group)
    while start < width:
        stop = min(start + max(8, start // 2), width)
        for column in range(np.uint64(start), np.uint64(stop)):
            values = load(group, column)
            a = _add(a, values - splat(rows[row, column]), manhattan)
            b = _add(b, values - splat(rows[row + np.uint64(1), column]), manhattan)
            c = _add(c, values - splat(rows[row + np.uint64(2), column]), manhattan)
            d = _add(d, values - splat(rows[row + np.uint64(3), column]), manhattan)
            e = _add(e, values - splat(rows[row + np.uint64(4), column]), manhattan)
            f = _add(f, values - splat(rows[row + np.uint64(5), column]), manhattan)
            g = _add(g, values - splat(rows[row + np.uint64(6), column]), manhattan)
            h = _add(h, values - splat(rows[row + np.uint64(7), column]), manhattan)
        if not min(min(min(a, b), min(c, d)), min(min(e, f), min(g, h))) <= limits:
            return False
        start = stop
    totals = (a, b, c, d, e, f, g, h)
    for place in range(STRIP):
        store(found, place, totals[place])
    return True


@kernel
def _add(total: Any, step: Any, manhattan: Any) -> Any:
    return total + (step * step if manhattan is None else max(step, splat(0) - step))
