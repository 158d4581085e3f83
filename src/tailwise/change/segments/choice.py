"""Choosing the changes: split while a test finds one, then test each between its neighbours."""

import functools
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tailwise.change.segments.evidence import Change, Record
from tailwise.change.segments.wandering import find_bends
from tailwise.data.blocks import Array

_MOST_ROUNDS = 3  # changes seldom move after the second


def choose(
    record: Record, alpha: float, n_changes: int | None, rates: Array
) -> tuple[list[Change], list[Change]]:
    """The changes in order of time, and the best candidate of each segment that they leave."""
    changes: list[Change] = []
    if record.kinds:
        bends = find_bends(
            record.values, record.times, record.cost.sloped, record.min_size, alpha, rates
        )
        record = replace(record, floors=bends.floors)
        changes = [Change(p, int(row), "level", True) for row, p in zip(*bends[:2], strict=True)]
    search = _Search(record, alpha)
    whole = search.test(0, len(record.values))
    if (
        len(whole) > 1
        and whole[0].joint
        and whole[0].kind == "level"
        and whole[0].log_p <= search.limit
    ):
        changes = []  # the wander was a flight of steps
    for _ in range(_MOST_ROUNDS):
        rows, changes = _rows(changes), search.confirm(search.split(changes))
        if _rows(changes) == rows:
            break
    while n_changes is not None and len(changes) > n_changes:
        changes.remove(max(changes, key=lambda change: change.log_p))
    while n_changes is not None and len(changes) < n_changes:
        if not (candidates := search.candidates(changes)):
            raise ValueError(
                f"Only {len(changes)} changes can be placed, not {n_changes}: the segments left "
                "are constant or too short to split. Lower n_changes or min_size."
            )
        changes = _in_order([*changes, candidates[0]])
    return changes, search.candidates(changes)


class _Search:
    def __init__(self, record: Record, alpha: float) -> None:
        self.test = functools.cache(functools.partial(record.test, alpha=alpha))
        self.near = record.min_size
        self.count, self.limit = len(record.values), np.log(alpha)

    def split(self, changes: list[Change]) -> list[Change]:
        """Binary segmentation, of each segment and then of its parts."""
        changes, waiting = list(changes), list(pairwise([0, *_rows(changes), self.count]))
        while waiting:
            start, stop = waiting.pop()
            if found := _in_order([c for c in self.test(start, stop) if c.log_p <= self.limit]):
                changes += found
                waiting += pairwise([start, *_rows(found), stop])
        return _in_order(changes)

    def confirm(self, changes: list[Change]) -> list[Change]:
        """Place each change anew between its neighbours, or drop it if those rows show none."""
        kept: list[Change] = []
        for change, stop in zip(changes, [*_rows(changes), self.count][1:], strict=True):
            start = kept[-1].row if kept else 0
            found = self.test(start, stop)
            found = [each for each in found if each.log_p <= self.limit]
            if change.joint:  # it stands by its set, and can only be placed more finely
                near = [
                    e._replace(joint=True)
                    for e in found
                    if e.kind == change.kind and abs(e.row - change.row) < self.near
                ]
                found = near or [change] * (change.row - start >= self.near)
            kept += sorted(found, key=lambda each: abs(each.row - change.row))[:1]
        return kept

    def candidates(self, changes: list[Change]) -> list[Change]:
        """The best further change of each segment, strongest first."""
        segments = pairwise([0, *_rows(changes), self.count])
        found = [change for segment in segments for change in self.test(*segment)[:1]]
        return sorted(found, key=lambda change: change.log_p)


def _rows(changes: list[Change]) -> list[int]:
    return [change.row for change in changes]


def _in_order(changes: list[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: change.row)
