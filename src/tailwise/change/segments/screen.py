"""The few rows of a long series at which a change is worth considering."""

import numpy as np

from tailwise.change.segments.costs import Cost, segment_costs, split_costs
from tailwise.data.blocks import Array

_ZOOM = np.arange(-4, 5)


def promising_ranks(cost: Cost, edges: Array, least_gain: float, min_size: int) -> Array:
    """The indices of `edges` at which splitting a window, of any width, gains most.

    Windows of each width are tried at steps of a quarter of it, so all widths together take
    linear time. The first and last edge are included.
    """
    last = len(edges) - 1
    found, step = [np.array([0, last])], max(min_size, 4)
    while step < last:
        cuts = np.arange(step, last, step)
        starts, stops = (edges[(cuts + side * step).clip(0, last)] for side in (-2, 2))
        gains = segment_costs(cost, starts, stops) - split_costs(cost, starts, edges[cuts], stops)
        around = np.pad(gains, 1)
        peaks = (gains > least_gain) & (gains >= around[:-2]) & (gains >= around[2:])
        cuts, starts, stops = cuts[peaks], starts[peaks, None], stops[peaks, None]
        stride = step
        while stride > 1:
            stride = -(-stride // 3)
            tried = (cuts[:, None] + stride * _ZOOM).clip(min_size, last - min_size)
            inside = edges[tried].clip(starts, stops)
            cuts = tried[np.arange(len(cuts)), split_costs(cost, starts, inside, stops).argmin(1)]
        found.append(cuts)
        step *= 2
    return np.unique(np.concatenate(found))
