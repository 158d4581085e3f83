"""What is known of rows besides their sensors: the time, the given columns and the machine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.layout import Table
from tailwise.expected.cycles import clock_features
from tailwise.expected.given import Given
from tailwise.expected.series import Series
from tailwise.expected.terms import Features
from tailwise.monitoring.clock import Clock
from tailwise.monitoring.stream import group_key, split_groups


class Situation(NamedTuple):
    """One entry a row."""

    features: Features
    elapsed: Array  # the rows' worth of time before it
    sides: Array  # by given column: -1 or 1 if far outside the reference, NaN if missing, else 0


@dataclass(frozen=True)
class Context:
    """The reference's clock, given columns and groups."""

    clock: Clock
    given: list[Given]
    groups: dict[Any, int]  # each known group's number, under its key

    @classmethod
    def learn(cls, stretches: list[Table]) -> tuple[Context, Series]:
        """From tables whose rows come group by group, and in time order within each."""
        keys, runs = zip(*(run for table in stretches for run in _runs(table)), strict=True)
        groups = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        columns = {name: np.concatenate([r.given[name] for r in runs]) for name in runs[0].given}
        given = [Given.of(name, values) for name, values in columns.items()]
        context = cls(Clock.of([run.labels for run in runs]), given, groups)
        features, elapsed, _ = zip(
            *(context.read(r, context.clock.start()) for r in runs), strict=True
        )
        edges = np.cumsum([0, *(len(run.values) for run in runs)]).tolist()
        return context, Series(
            values=np.concatenate([run.values for run in runs]),
            features={name: np.concatenate([f[name] for f in features]) for name in features[0]},
            elapsed=np.concatenate(elapsed),
            runs=list(map(slice, edges, edges[1:])),
            groups=None if None in groups else [groups[key] for key in keys],
            stretches=np.repeat(range(len(stretches)), [len(t.values) for t in stretches]),
        )

    def number(self, group: Any) -> int:
        """The group's number; -1 for a new one."""
        return self.groups.get(group_key(group), -1)

    def read(self, rows: Table, last_time: Array) -> Situation:
        """Of the next rows of one stream. `last_time` is brought up to date."""
        wall, elapsed = self.clock.read(rows.labels, len(rows.values), last_time)
        features = {} if wall is None else clock_features(wall)
        sides = np.zeros((len(elapsed), len(self.given)))
        for column, each in enumerate(self.given):
            features[each.feature], sides[:, column] = each.encode(rows.given[each.name])
        return Situation(features, elapsed, sides)


def _runs(table: Table) -> list[tuple[Any, Table]]:
    if table.groups is None:
        return [(None, table)]
    return [(group_key(group), table.take(rows)) for group, rows in split_groups(table).items()]
