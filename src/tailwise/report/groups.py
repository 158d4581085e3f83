"""The distinct groups of a table that was screened, in words."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.report.findings import counted, word
from tailwise.stats.scale import medians, robust_scales

_MOST_TRAITS = 3
_LEAST_SHIFT = 1  # robust deviations, for a column of numbers to be named
_LEAST_EXCESS = 0.5  # of the rows, for a level to be named


class Trait(NamedTuple):
    """A column's median or commonest level in a group, and the same in the bulk."""

    column: Any
    value: Any
    usual: Any


def group_traits(
    numbers: pd.DataFrame, text: dict[Any, Array], group: Array
) -> dict[int, list[Trait]]:
    """What sets each group apart from group 0, the most telling first."""
    bulk = numbers.to_numpy()[group == 0]
    usual, traits = medians(bulk), {}
    for label in range(1, group.max(initial=0) + 1):
        rows = numbers.to_numpy()[group == label]
        own = medians(rows)
        spreads = robust_scales(np.concatenate([bulk - usual, rows - own]))
        shifts = np.abs(own - usual) / (spreads + 1e-100)
        leaders = np.argsort(-shifts)[:_MOST_TRAITS]
        leaders = leaders[shifts[leaders] >= min(_LEAST_SHIFT, shifts.max())]
        traits[label] = [
            *_levels_apart(text, group, label)[:1],
            *(Trait(numbers.columns[at], float(own[at]), float(usual[at])) for at in leaders),
        ]
    return traits


def _levels_apart(text: dict[Any, Array], group: Array, label: int) -> list[Trait]:
    found = []
    for name, cells in text.items():
        own, usual = (pd.Series(cells[group == x]).value_counts(True) for x in (label, 0))
        excess = own.sub(usual, fill_value=0)
        if len(own) and len(usual) and excess.max() > _LEAST_EXCESS:
            found.append((-excess.max(), Trait(name, excess.idxmax(), usual.idxmax())))
    return [trait for _, trait in sorted(found, key=lambda pair: pair[0])]


def group_sentences(group: Array, traits: dict[int, list[Trait]]) -> list[str]:
    """One sentence a group, and one on how their rows were judged."""
    sentences = [
        f"{counted(int((group == label).sum()), 'row')} form a group with "
        + ", ".join(f"{x.column} {word(x.value)} (the bulk has {word(x.usual)})" for x in own)
        + "."
        for label, own in traits.items()
    ]
    return [*sentences, "A group's rows are judged among themselves, so check that it is normal."]
