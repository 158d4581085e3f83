"""Judging a series with no reference: each stretch by a monitor that is fitted to the others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.layout import Table
from tailwise.monitoring.checks.base import State
from tailwise.monitoring.events import Flags
from tailwise.monitoring.pipeline import Pipeline
from tailwise.monitoring.stream import Judgement, group_key, split_groups

_FOLDS, _FOLDS_IF_LONG = 4, 2
_LONG = 2**20  # cells: half of so many is reference enough
_MARGIN = 0.12  # of a stretch, on each side, so that a fault across its edge is not learned


@dataclass(frozen=True)
class CrossFitted:
    """Stands in for a pipeline. Each of its own sees every row, and speaks for one stretch."""

    pipelines: list[Pipeline]
    lengths: dict[Any, int]  # of each group's series

    @classmethod
    def fit(cls, table: Table, fit: Callable[[Table], Pipeline]) -> CrossFitted:
        """For rows that come group by group. A stretch is held out by making it a gap."""
        lengths: dict[Any, int] = {None: len(table.values)}
        if table.groups is not None:
            lengths = {group_key(g): len(rows) for g, rows in split_groups(table).items()}
        count = _FOLDS if table.values.size < _LONG else _FOLDS_IF_LONG
        places = np.concatenate([np.arange(n) * count / n for n in lengths.values()])[:, None]
        barred = (np.abs(places - fold - 0.5) <= 0.5 + _MARGIN for fold in range(count))
        others = (np.where(rows, np.nan, table.values) for rows in barred)
        return cls([fit(table.with_values(values)) for values in others], lengths)

    def threshold(self, alpha: float) -> float:
        """The score above which a row is an alarm."""
        return self.pipelines[0].threshold(alpha)

    def start(self, group: Any) -> State:
        """The state of a new stream."""
        states = [pipeline.start(group) for pipeline in self.pipelines]
        return {"states": states, "age": 0, "length": self.lengths[group_key(group)]}

    def judge(self, rows: Table, state: State) -> Judgement:
        """Score the next rows of one stream."""
        parts = [p.judge(rows, s) for p, s in zip(self.pipelines, state["states"], strict=True)]
        places = np.arange(len(rows.values))
        folds = (state["age"] + places) * len(parts) // state["length"]
        state["age"] += len(places)

        def own(name: str) -> Array:
            pieces = [getattr(part, name)[folds == fold] for fold, part in enumerate(parts)]
            return np.concatenate(pieces)

        def explain(alarms: Array) -> Flags:
            owners = folds[alarms]
            each = [parts[fold].explain(alarms[owners == fold]) for fold in np.unique(owners)]
            expected[:] = own("expected")
            return Flags.concatenate(each)

        expected = own("expected")
        return Judgement(own("scores"), own("p_values"), expected, explain, parts[0].notices)
