"""The drift test: each column's distribution, the levels together, and the relations."""

from typing import Any, NamedTuple

import numpy as np

from tailwise.change.groups import wording
from tailwise.change.groups.aspects import compare_categories, compare_numbers
from tailwise.change.groups.blocks import Blocks
from tailwise.change.groups.combine import holm, simes
from tailwise.change.groups.joint import compare_levels
from tailwise.change.groups.reading import Stacked
from tailwise.change.groups.relations import Relations, compare_relations
from tailwise.data.blocks import Array

# How the false-alarm rate is shared. The levels get enough to keep most of Hotelling's power.
_LEVELS, _COLUMNS, _RELATIONS = 0.45, 0.4, 0.15
_CHANGED = 0.05  # the adjusted p-value below which a column or a relation is described


class Columns(NamedTuple):
    """One entry a column."""

    p_values: Array
    effects: Array
    changes: Array


def find_drift(table: Stacked, sizes: list[int]) -> tuple[float, Columns, dict[str, Any]]:
    """The p-value, the columns' findings and the changed relations, for groups of these sizes."""
    blocks, width = Blocks(sizes), len(table.values)
    numbers = compare_numbers(table.values, blocks)
    texts = [
        compare_categories(codes, categories, blocks)
        for codes, categories in zip(table.codes, table.categories, strict=True)
    ]
    own = np.r_[numbers.p_values, [text.p_value for text in texts]]
    effects = np.r_[numbers.effects, [text.effect for text in texts]]

    scores = np.vstack([numbers.ranks, *(text.scores for text in texts)])
    labels, owners = table.names[:width].tolist(), list(range(width))
    for at, text in enumerate(texts, width):
        labels += [f"{table.names[at]} = {category}" for category in text.scored]
        owners += [at] * len(text.scored)
    relations = compare_relations(scores, np.array(owners), blocks)

    of_relations = np.fmin.reduce(relations.p_values, initial=np.nan)
    parts = np.array([compare_levels(numbers.levels, blocks), simes(own), of_relations])
    p_value = np.fmin(simes(parts, np.array([_LEVELS, _COLUMNS, _RELATIONS])), 1)

    whole = _COLUMNS if np.isnan(of_relations) else _COLUMNS + _RELATIONS
    relations = relations._replace(p_values=np.fmin(relations.p_values * whole / _RELATIONS, 1))
    columns = Columns(np.fmin(holm(own) * whole / _COLUMNS, 1), effects, np.full(len(own), "", "O"))
    for at in np.flatnonzero(columns.p_values < _CHANGED).tolist():
        if at < width:
            groups = [table.values[at, rows] for rows in blocks.groups]
            columns.changes[at] = wording.of_numbers(groups, numbers.aspects[at])
        else:
            columns.changes[at] = wording.of_categories(texts[at - width].shares)
    _add_relations(columns, relations, np.array(owners, int), labels)
    return float(p_value), columns, _changed(relations, labels)


def _add_relations(columns: Columns, relations: Relations, owners: Array, names: list[Any]) -> None:
    """Count each relation against both its columns, unless one of them changed by itself."""
    pairs, correlations, p_values = relations
    ends, moves = owners[pairs], np.ptp(correlations, axis=0)
    unexplained = (columns.p_values[ends] >= _CHANGED).all(axis=0)
    for side in ends:
        np.minimum.at(columns.p_values, side[unexplained], p_values[unexplained])
    changed = np.flatnonzero(unexplained & (p_values < _CHANGED))
    for pair in changed[np.argsort(moves[changed])]:  # the largest is written last
        for at, other in zip(ends[:, pair], pairs[::-1, pair], strict=True):
            columns.effects[at] = max(columns.effects[at], moves[pair])
            columns.changes[at] = wording.of_relation(names[other], correlations[:, pair])


def _changed(relations: Relations, names: list[Any]) -> dict[str, Any]:
    """The columns of a table of the relations that changed, largest change first."""
    pairs, correlations, p_values = relations
    order = np.argsort(-np.ptp(correlations, axis=0))
    order = order[p_values[order] < _CHANGED]
    first, second = ([names[at] for at in side[order]] for side in pairs)
    by_group = {f"correlation_{i}": row[order] for i, row in enumerate(correlations, 1)}
    return {"column": first, "other": second, **by_group, "p_value": p_values[order]}
