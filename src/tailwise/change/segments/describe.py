"""What a segmentation says: what moved at each change, and how sure its place is."""

from typing import Any, NamedTuple

import numpy as np

from tailwise.change.segments.evidence import Record
from tailwise.change.segments.lines import fit_lines, pieces
from tailwise.change.segments.placing import profile
from tailwise.change.segments.relations import related_pairs
from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.scale import root_mean_squares

_PLAUSIBLE = 7.35  # the deviance within which a step's true place lies 95% of the time
_CLEAR = 3.0  # standard errors from which a move is named, if there is one column
_MOST_NAMED = 3


class Move(NamedTuple):
    """One thing that differs between two segments."""

    strength: float  # in standard errors
    kind: str
    columns: tuple[int, ...]
    words: str


def describe(
    record: Record, start: int, row: int, stop: int, names: list[Any], tested: str = ""
) -> dict[str, Any]:
    """The change at `row`, between its neighbours. `tested` is the kind that its test found."""
    values, times = record.values[start:stop], record.times[start:stop]
    cut, sloped = row - start, record.cost.sloped
    residuals = values - pieces(values, times, sloped, (cut,))
    noise = Autoregression.fit(residuals)
    amounts, strengths = _differences(values, residuals, times, cut, sloped, noise)
    if "spread" not in record.kinds:
        del amounts["spread"], strengths["spread"]
    clear = np.sqrt(_CLEAR**2 + 2 * np.log(len(names)))
    moves = [
        Move(
            strength[i],
            kind,
            (i,),
            f"{kind} {amounts[kind][i]:+.4g}" + " a row" * (kind == "slope"),
        )
        for kind, strength in strengths.items()
        for i in np.flatnonzero(strength >= min(clear, strength.max())).tolist()
    ]
    if "relation" in record.kinds and len(names) > 1:
        moves += _relation_moves(noise.whiten(residuals), cut)
    moves.sort(key=lambda move: -move.strength)
    lead = next((move for move in moves if _tested_as(move.kind) == tested), moves[0])
    moves = [lead, *(move for move in moves if move is not lead and move.strength >= clear)]
    columns = list(dict.fromkeys(column for move in moves for column in move.columns))
    kind = _tested_as(lead.kind)
    shown = dict.fromkeys(c for m in moves if _tested_as(m.kind) == kind for c in m.columns)
    gains = profile(kind, values.take(list(shown), 1), times, sloped, cut, record.min_size)
    tried = np.arange(min(record.min_size, cut), max(len(values) - record.min_size, cut) + 1)
    plausible = start + tried[gains[tried - (tried == len(gains))] >= gains[cut] - _PLAUSIBLE]
    return {
        "earliest": plausible[0],
        "latest": plausible[-1],
        "column": names[columns[0]],
        **{kind: amount[columns[0]] for kind, amount in amounts.items()},
        "moved": _phrase(moves, names),
        "kind": lead.kind,
        "columns": [names[column] for column in columns],
    }


def _tested_as(kind: str) -> str:
    return "level" if kind == "slope" else kind


def _differences(
    values: Array, residuals: Array, times: Array, cut: int, sloped: bool, noise: Autoregression
) -> tuple[dict[str, Array], dict[str, Array]]:
    """By how much each column's level, slope and spread moved, and by how many standard errors."""
    sides = slice(cut), slice(cut, None)
    (level, slope), (new_level, new_slope) = (fit_lines(values[s], times[s], sloped) for s in sides)
    counts = np.array([(values[side] == values[side]).sum(axis=0) for side in sides]).clip(2)
    deviations = np.array([root_mean_squares(residuals[side]) for side in sides])
    deviations *= np.sqrt(counts / (counts - 1))
    long_run = deviations**2 * np.maximum(noise.correlation_times, 1) / counts
    long_run += 1e-24 * root_mean_squares(values) ** 2 + 1e-300
    amounts = {"level": new_level - level - slope * (times[cut] - times[0])}
    errors = {"level": np.sqrt(long_run.sum(axis=0) * (4 if sloped else 1))}
    if sloped:
        spans = np.array([[np.ptp(times[side]) + 1] for side in sides])
        amounts["slope"] = new_slope - slope
        errors["slope"] = np.sqrt(12 * (long_run / spans**2).sum(axis=0))
    amounts["spread"] = deviations[1] - deviations[0]
    # The variance of a standard deviation, from the squares' own scatter and dependence.
    scatter = np.array(
        [
            root_mean_squares(residuals[side] / (d + 1e-300) * residuals[side] - d)
            for side, d in zip(sides, deviations, strict=True)
        ]
    )
    times_of_squares = (np.maximum(noise.correlation_times, 1) + 1) / 2
    errors["spread"] = np.sqrt((scatter**2 * times_of_squares / counts / 4).sum(axis=0))
    errors["spread"] += 1e-3 * errors["level"] + 1e-12 * root_mean_squares(values)
    return amounts, {k: np.nan_to_num(np.abs(amounts[k]) / errors[k]) for k in amounts}


def _relation_moves(errors: Array, cut: int) -> list[Move]:
    """The pair whose correlation moved most, by Fisher's z."""
    pairs, sides = related_pairs(errors)[0], np.split(np.nan_to_num(errors), [cut])
    units = [side / (np.linalg.norm(side, axis=0) + 1e-300) for side in sides]
    before, after = (np.vecdot(u.T[pairs[:, 0]], u.T[pairs[:, 1]]) for u in units)
    error = np.sqrt(sum(1 / max(len(side) - 3, 1) for side in sides))
    strengths = np.abs(np.arctanh(0.999 * after) - np.arctanh(0.999 * before)) / error
    i = strengths.argmax()
    words = f"correlation {before[i]:.2f} to {after[i]:.2f}"
    return [Move(strengths[i], "relation", tuple(pairs[i].tolist()), words)]


def _phrase(moves: list[Move], names: list[Any]) -> str:
    by_columns: dict[tuple[int, ...], list[str]] = {move.columns: [] for move in moves}
    for move in sorted(moves, key=lambda move: move.kind):
        by_columns[move.columns].append(move.words)
    parts = [
        (" and ".join(str(names[i]) for i in columns) + ": ") * (len(names) > 1) + ", ".join(words)
        for columns, words in by_columns.items()
    ]
    more = len(parts) - _MOST_NAMED
    return "; ".join(parts[:_MOST_NAMED] + [f"and {more} more"] * (more > 0))
