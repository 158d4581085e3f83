"""The way of a row through a monitor: its expected value, the checks, and one p-value."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.layout import Table
from tailwise.detectors.base import Detector
from tailwise.expected.cycles import clock_features
from tailwise.expected.given import Given
from tailwise.expected.learning import Learned, Series, Settings, learn
from tailwise.expected.model import Expectation, Residuals
from tailwise.monitoring.checks.base import Batch, Check, Reference, State, Verdict, widen
from tailwise.monitoring.checks.flags import FlagCheck, find_flags
from tailwise.monitoring.checks.frozen import FrozenCheck
from tailwise.monitoring.checks.jump import JumpCheck
from tailwise.monitoring.checks.level_range import RangeCheck
from tailwise.monitoring.checks.mewma import MewmaCheck
from tailwise.monitoring.checks.rounding import Rounding
from tailwise.monitoring.checks.row import RowCheck
from tailwise.monitoring.checks.shape import ShapeCheck
from tailwise.monitoring.clock import Clock
from tailwise.monitoring.events import ALARM_KINDS, Flags
from tailwise.monitoring.notices import MissingWatch, gap_notice, notice
from tailwise.monitoring.stream import Judgement, group_key, split_groups
from tailwise.stats.calibration import least_p_law
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.laws import TabulatedLaw

# The row check comes before these, and the frozen check must stay last.
_CHECKS = (MewmaCheck, JumpCheck, ShapeCheck, FlagCheck, RangeCheck, FrozenCheck)
_LOG_SMALLEST_P = -690.0
_PLAIN = 7.0  # a surprise that is an alarm in itself, and needs no shape to explain it
_USUAL = 3.0  # standard deviations


@dataclass(frozen=True)
class Pipeline:
    """All that a monitor has learned."""

    clock: Clock
    given: list[Given]
    groups: dict[Any, int]  # each known group's number
    expectation: Expectation
    varying: Array
    cloud: Ellipsoid | None  # of the noise
    rounding: Rounding | None
    missing: MissingWatch
    checks: list[Check]
    law: TabulatedLaw  # of the largest weighted surprise

    @classmethod
    def fit(
        cls,
        stretches: list[Table],
        detector: Detector | None,
        cycles: Collection[str],
        period: float | None,
    ) -> tuple[Pipeline, Learned]:
        """Learn from tables whose rows come group by group, and in time order within each."""
        runs: list[tuple[Any, Table]] = [(None, table) for table in stretches]
        if stretches[0].groups is not None:
            runs = [
                (group_key(g), t.take(rows))
                for t in stretches
                for g, rows in split_groups(t).items()
            ]
        groups = {group: number for number, group in enumerate(dict(runs))}
        tables = [table for _, table in runs]
        clock = Clock.of([table.labels for table in tables])
        given = [
            Given.of(name, np.concatenate([t.given[name] for t in tables]))
            for name in tables[0].given
        ]
        contexts = [_context(table, clock, given, clock.start()) for table in tables]
        edges = np.cumsum([0, *(len(table.values) for table in tables)]).tolist()
        series = Series(
            values=np.concatenate([table.values for table in tables]),
            features={
                name: np.concatenate([c[0][name] for c in contexts]) for name in contexts[0][0]
            },
            elapsed=np.concatenate([elapsed for _, elapsed, _ in contexts]),
            runs=list(map(slice, edges, edges[1:])),
            groups=None if None in groups else [groups[group] for group, _ in runs],
            n_first_runs=edges.index(len(stretches[0].values)),
        )
        flags = find_flags(series.values)
        learned = learn(series, Settings(given, clock.step, cycles, period, flags))
        residuals = learned.residuals
        varying = np.flatnonzero(learned.varying)
        rows = Batch(
            np.where(learned.outages, np.nan, series.values),
            residuals,
            residuals.standard.take(varying, axis=1),
            series.elapsed,
        )
        reference = Reference(
            rows, series.runs, learned.expectation, varying, np.flatnonzero(flags)
        )
        fitted = RowCheck.fit(reference, detector, tables[0].layout)
        fitted += [each for check in _CHECKS for each in check.fit(reference)]
        largest = np.fmax.reduce([held_out + np.log(check.weight) for check, held_out in fitted])
        law = least_p_law(largest[~np.isnan(residuals.standard).all(axis=1)])
        checks = [check for check, _ in fitted]
        cloud = reference.cloud if len(varying) > 1 else None
        health = Rounding.fit(reference), MissingWatch.fit(reference)
        return cls(
            clock, given, groups, learned.expectation, varying, cloud, *health, checks, law
        ), learned

    def start(self, group: Any) -> State:
        """The state of a new stream."""
        return {
            "clock": self.clock.start(),
            "expectation": self.expectation.start(self.groups.get(group_key(group), -1)),
            "rounding": self.rounding.start() if self.rounding else {},
            "missing": self.missing.start(),
            "checks": [check.start() for check in self.checks],
        }

    def judge(self, rows: Table, state: State) -> Judgement:
        """Score the next rows of one stream. The score is minus the log of the p-value."""
        features, elapsed, sides = _context(rows, self.clock, self.given, state["clock"])
        residuals = self.expectation.residuals(rows.values, features, elapsed, state["expectation"])
        batch = Batch(rows.values, residuals, self._noise(residuals), elapsed)
        notices = {"missing": self.missing.watch(batch, state["missing"]), "gap": gap_notice(batch)}
        if self.rounding and (steps := self.rounding.undo(batch, state["rounding"])) is not None:
            rounded = widen(steps > 0, self.varying, rows.values.shape[1])
            batch = batch._replace(rounded=rounded > 0)
            notices["rounding"] = notice(rounded, rows.values, residuals.expected)
        if self.given and sides.any():
            values = np.array([rows.given[each.name] for each in self.given], object).T
            notices["given"] = notice(sides, values, np.full(sides.shape, np.nan))
        verdicts = [
            check.judge(batch, s) for check, s in zip(self.checks, state["checks"], strict=True)
        ]
        surprises = np.array([verdict.surprises for verdict in verdicts]) + self._log_weights
        log_p = np.maximum(self.law.log_sf(np.fmax.reduce(surprises)), _LOG_SMALLEST_P)
        if np.isnan(residuals.deviations.sum()):  # no average or window may speak for an empty row
            log_p[np.isnan(residuals.deviations).all(axis=1) & np.isnan(surprises[-1])] = np.nan
        return Judgement(
            scores=0 - log_p,
            p_values=np.exp(log_p),
            expected=residuals.expected,
            explain=lambda places: self._explain(batch, verdicts, surprises[:, places], places),
            notices={kind: flags for kind, flags in notices.items() if flags},
        )

    def _noise(self, residuals: Residuals) -> Array:
        every = len(self.varying) == residuals.standard.shape[1]
        return residuals.standard if every else residuals.standard.take(self.varying, axis=1)

    @cached_property
    def _log_weights(self) -> Array:
        return np.log([[check.weight] for check in self.checks])

    def _explain(
        self, batch: Batch, verdicts: list[Verdict], surprises: Array, places: Array
    ) -> Flags:
        """Blame comes from the most surprised check, or from a simpler one that is sure as well."""
        kinds = np.array([ALARM_KINDS.index(check.kind) for check in self.checks])
        surprises = np.nan_to_num(surprises, nan=-np.inf)
        simple = np.where(kinds[:, None] == ALARM_KINDS.index("shape"), -np.inf, surprises)
        leaders = np.where(simple.max(axis=0) > _PLAIN, simple, surprises).argmax(axis=0)
        leaders[surprises[-1] > 0] = len(kinds) - 1  # a frozen sensor explains all the rest
        blame = np.empty((len(places), batch.values.shape[1]))
        for leader in np.unique(leaders):
            blame[leaders == leader] = verdicts[leader].blame(places[leaders == leader])
        kinds = kinds[leaders]
        joint = (kinds == ALARM_KINDS.index("outlier")) | (kinds == ALARM_KINDS.index("shift"))
        self._expect_from_others(batch, places[joint], blame, joint.nonzero()[0])
        return Flags(places, blame, batch.values[places], batch.residuals.expected[places], kinds)

    def _expect_from_others(self, batch: Batch, places: Array, blame: Array, at: Array) -> None:
        """Where the blamed value is usual in itself, expect of it what the other sensors imply."""
        if self.cloud is None:
            return
        columns = np.abs(blame[at]).argmax(axis=1)
        standard, scales = batch.residuals.standard, batch.residuals.scales
        usual = np.isin(columns, self.varying) & (np.abs(standard[places, columns]) < _USUAL)
        at, places, columns = at[usual], places[usual], columns[usual]
        noise, cells = batch.noise[places], (np.arange(len(at)), self.varying.searchsorted(columns))
        noise[cells] = np.nan
        implied = self.cloud.fill(noise)[0][cells]
        batch.residuals.expected[places, columns] += implied * scales[places, columns]
        blame[at, columns] = np.copysign(blame[at, columns], standard[places, columns] - implied)


def _context(
    rows: Table, clock: Clock, given: list[Given], last_time: Array
) -> tuple[dict[str, Array], Array, Array]:
    """The features, the time elapsed, and the side on which each given value is out of range."""
    wall, elapsed = clock.read(rows.labels, len(rows.values), last_time)
    features = {} if wall is None else clock_features(wall)
    sides = np.zeros((len(elapsed), len(given)))
    for column, each in enumerate(given):
        features[each.feature], sides[:, column] = each.encode(rows.given[each.name])
    return features, elapsed, sides
