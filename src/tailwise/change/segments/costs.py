"""The cost of any segment in constant time, from running sums."""

from typing import NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel

MEAN, MEANVAR, TREND = range(3)
MODELS = {"mean": MEAN, "meanvar": MEANVAR, "trend": TREND}
_LONGEST_CLOCK = 4_000_000  # beyond this, a segment's sum of squared times overflows


class Cost(NamedTuple):
    """What `fill_costs` reads. A term that all segmentations share may be left out of a cost."""

    model: int
    sums: Array  # of z, z² and t·z before each row, as far as the model needs them
    clock: Array  # of 1, t and t² over the known cells, in exact integers; empty without gaps
    values: Array
    phi: Array  # each column's AR(1) coefficient; empty for independent noise
    floor: Array  # each column's least variance

    @classmethod
    def of(
        cls,
        model: int,
        values: Array,
        floor: Array,
        phi: Array | None = None,
        whitened: Array | None = None,
    ) -> "Cost":
        """The plain cost of centred values or, given z = y - φ·lag(y), that under AR(1) noise."""
        count, width = values.shape
        gaps = bool(np.isnan(values).any())
        if gaps and model == TREND and count > _LONGEST_CLOCK:
            raise ValueError(
                f"A trend with gaps can span {_LONGEST_CLOCK:,} rows, not {count:,}. "
                "Drop the rows with gaps, or split the series."
            )
        plain_mean = model == MEAN and phi is None and not gaps
        sums = np.zeros((count + 1, 1 if plain_mean else 2 + (model == TREND), width))
        clock = np.zeros(((count + 1) * gaps, 3, width), np.int64)
        _accumulate(values if whitened is None else whitened, sums, clock)
        return cls(model, sums, clock, values, np.empty(0) if phi is None else phi, floor)


@kernel
def _accumulate(values: Array, sums: Array, clock: Array) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            known = not np.isnan(values[row, column])
            value = values[row, column] if known else 0.0
            terms, ticks = (value, value * value, value * row), (1, row, row * row)
            for k in range(sums.shape[1]):
                sums[row + 1, k, column] = sums[row, k, column] + terms[k]
            for k in range(3 if len(clock) else 0):
                clock[row + 1, k, column] = clock[row, k, column] + ticks[k] * known


@kernel
def fill_costs(cost: Cost, starts: Array, stops: Array, first: int, last: int, out: Array) -> None:
    """Set ``out[i]`` to the cost of rows ``starts[i]:stops[i]``, for i from `first` to `last`."""
    if cost.sums.shape[1] > 1:
        _fill_any(cost, starts, stops, first, last, out)
        return
    for i in range(first, last):  # a plain mean without gaps
        start, stop, explained = np.uint64(starts[i]), np.uint64(stops[i]), 0.0
        for column in range(cost.sums.shape[2]):
            explained += (cost.sums[stop, 0, column] - cost.sums[start, 0, column]) ** 2
        out[i] = -explained / max(stops[i] - starts[i], 1)


@kernel
def _fill_any(cost: Cost, starts: Array, stops: Array, first: int, last: int, out: Array) -> None:
    model, sums, clock, values, phis, floor = cost
    width = sums.shape[2]
    for i in range(first, last):
        start, stop, total = starts[i], stops[i], 0.0
        for column in range(width if stop > start else 0):
            # Under AR(1) noise the first row has no predecessor, and joins the fit last.
            head = values[start, column] if len(phis) else np.nan
            body = start if np.isnan(head) else start + 1
            count, centre = stop - body, (body + stop - 1) / 2
            spread = count * (count * float(count) - 1) / 12
            if len(clock):
                count, middle = clock[stop, 0, column] - clock[body, 0, column], (body + stop) // 2
                lean = clock[stop, 1, column] - clock[body, 1, column] - count * middle
                square = clock[stop, 2, column] - clock[body, 2, column]
                centre = middle + lean / max(count, 1)
                spread = square - middle * (2 * lean + count * middle) - lean * (centre - middle)
            share, tilt = 1 / max(count, 1), 1 / spread if model == TREND and count > 1 else 0.0
            level = (sums[stop, 0, column] - sums[body, 0, column]) * share
            error = sums[stop, 1, column] - sums[body, 1, column] - level * level * count
            slope = 0.0
            if model == TREND:
                moment = sums[stop, 2, column] - sums[body, 2, column] - level * count * centre
                slope = moment * tilt
                error -= slope * moment
            if body > start:
                phi = phis[column]
                reach = start - centre - phi / (1 - phi)
                miss = (1 - phi) * head - level - slope * reach
                if count > (model == TREND):
                    error += miss * miss / ((1 - phi) / (1 + phi) + share + reach * reach * tilt)
                count += 1
            if model == MEANVAR:
                variance = max(error / max(count, 1), floor[column])
                error = count * np.log(variance) + error / variance
            total += error
        out[i] = total


def segment_costs(cost: Cost, starts: Array | int, stops: Array | int) -> Array:
    """The cost of rows ``start:stop``, for each pair."""
    starts, stops = (np.array(side, np.int64) for side in np.broadcast_arrays(starts, stops))
    out = np.empty(starts.shape)
    fill_costs(cost, starts.ravel(), stops.ravel(), 0, out.size, out.ravel())
    return out


def split_costs(cost: Cost, starts: Array | int, cuts: Array, stops: Array | int) -> Array:
    """The cost of rows ``start:stop`` when a new segment begins at `cuts`."""
    return segment_costs(cost, starts, cuts) + segment_costs(cost, cuts, stops)
