"""What a segmentation says: how sure each change's place is, and what moved there."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.change.segments.choice import Problem
from tailwise.change.segments.costs import MEANVAR, TREND, Cost, split_costs
from tailwise.change.segments.fit import Column, bounds_of, pieces
from tailwise.data.blocks import Array

_PLAUSIBLE = 7.35  # the deviance within which a step's true place lies 95% of the time
_CLEAR = 3.0  # standard errors from which a move is named
_MOST_NAMED = 3


class Pieces(NamedTuple):
    """Each segment's least-squares fit, as segments by columns; NaN where it has no value."""

    level: Array  # at the segment's first row
    slope: Array
    deviation: Array
    n_values: Array

    @classmethod
    def of(cls, columns: list[Column], changes: Array, model: int) -> "Pieces":
        """Fit every column."""
        parts = [_column_pieces(column, changes, model) for column in columns]
        return cls(*np.stack(parts, axis=-1))

    def at(self, changes: Array, rows: Array) -> Array:
        """The fitted values of `rows`."""
        segment = np.searchsorted(changes, rows, side="right")
        offsets = rows - np.append(0, changes)[segment]
        return self.level[segment] + self.slope[segment] * offsets[:, None]


def _column_pieces(column: Column, changes: Array, model: int) -> Array:
    rows, values = column.rows, column.values
    bounds, table = bounds_of(column, changes), np.full((4, len(changes) + 1), np.nan)
    line, used = pieces(rows, values, bounds, 0.0, model == TREND), np.diff(bounds) > 0
    first, last = bounds[:-1][used], bounds[1:][used] - 1
    count = last - first + 1
    slope = (line[last] - line[first]) / np.maximum(rows[last] - rows[first], 1)
    level = line[first] - slope * (rows[first] - np.append(0, changes)[used])
    deviation = np.sqrt(np.add.reduceat((values - line) ** 2, first) / np.maximum(count - 1, 1))
    table[:, used] = level, slope, deviation, count
    return table


def intervals(problem: Problem, cost: Cost, changes: Array) -> Array:
    """The first and last row to which each change could move at little loss of likelihood."""
    edges, margin = problem.edges, problem.min_size
    ranks = np.concatenate([[0], np.searchsorted(edges, changes), [len(edges) - 1]])
    limits = np.empty((len(changes), 2), int)
    for i, (before, own, after) in enumerate(zip(ranks, ranks[1:], ranks[2:], strict=False)):
        tried = np.arange(before + margin, after - margin + 1)
        costs = split_costs(cost, edges[before], edges[tried], edges[after])
        plausible = tried[costs <= costs[own - tried[0]] + _PLAUSIBLE]
        limits[i] = edges[plausible[0] - 1] + 1, edges[plausible[-1]]  # a gap could hide it too
    return limits


def moves(fit: Pieces, changes: Array, model: int, names: list[Any], noise: Array) -> pd.DataFrame:
    """For each change, the column that moved most, by how much, and a phrase for all that moved.

    `noise` is each column's long-run standard deviation.
    """
    lengths = np.diff(changes, prepend=0)[:, None]
    rarity, rarity_cubed = (fit.n_values[:-1] ** -k + fit.n_values[1:] ** -k for k in (1.0, 3.0))
    amounts = {"level": fit.level[1:] - fit.level[:-1] - fit.slope[:-1] * lengths}
    evidence = [amounts["level"] / noise / np.sqrt(rarity * (4 if model == TREND else 1))]
    if model == TREND:
        amounts["slope"] = np.diff(fit.slope, axis=0)
        evidence.append(amounts["slope"] / noise / np.sqrt(12 * rarity_cubed))
    if model == MEANVAR:
        amounts["spread"] = np.diff(fit.deviation, axis=0)
        ratios = np.diff(np.log(fit.deviation + 1e-6 * noise), axis=0)
        evidence.append(ratios / np.sqrt(rarity / 2))
    strengths = np.nan_to_num(np.abs(evidence)).swapaxes(0, 1)  # changes, kinds, columns
    leaders = (strengths**2).sum(axis=1).argmax(axis=1)
    phrases = [
        _phrase({kind: amount[i] for kind, amount in amounts.items()}, strength, names)
        for i, strength in enumerate(strengths)
    ]
    sizes = {kind: amount[np.arange(len(changes)), leaders] for kind, amount in amounts.items()}
    return pd.DataFrame({"column": [names[i] for i in leaders], **sizes, "moved": phrases})


def _phrase(amounts: dict[str, Array], strength: Array, names: list[Any]) -> str:
    clear = strength >= min(_CLEAR, strength.max())
    moved = [i for i in np.argsort(-(strength**2).sum(axis=0)) if clear[:, i].any()]
    parts = []
    for i in moved[:_MOST_NAMED]:
        words = ", ".join(
            f"{kind} {amount[i]:+.4g}" + " a row" * (kind == "slope")
            for (kind, amount), shown in zip(amounts.items(), clear[:, i], strict=True)
            if shown
        )
        parts.append(f"{names[i]}: {words}" if len(names) > 1 else words)
    if len(moved) > _MOST_NAMED:
        parts.append(f"and {len(moved) - _MOST_NAMED} more")
    return "; ".join(parts)
