"""The way of a row through a monitor: its expected value, the checks, and one p-value."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.layout import Table
from tailwise.data.threads import thread_map
from tailwise.detectors.base import Detector
from tailwise.expected.explaining import Settings
from tailwise.expected.learning import Learned, learn
from tailwise.expected.model import Expectation
from tailwise.monitoring.checks.base import Batch, Check, Reference, State, Verdict
from tailwise.monitoring.checks.flags import FlagCheck, find_flags
from tailwise.monitoring.checks.frozen import FrozenCheck
from tailwise.monitoring.checks.jump import JumpCheck
from tailwise.monitoring.checks.level_range import RangeCheck
from tailwise.monitoring.checks.mewma import MewmaCheck
from tailwise.monitoring.checks.reading_range import ReadingCheck
from tailwise.monitoring.checks.rounding import Rounding
from tailwise.monitoring.checks.row import RowCheck
from tailwise.monitoring.checks.shape import ShapeCheck
from tailwise.monitoring.context import Context
from tailwise.monitoring.events import ALARM_KINDS, Flags
from tailwise.monitoring.notices import Notices
from tailwise.monitoring.stream import Judgement
from tailwise.stats.calibration import least_p_law
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.laws import TabulatedLaw

_CHECKS = (MewmaCheck, JumpCheck, ShapeCheck, FlagCheck, RangeCheck, ReadingCheck, FrozenCheck)
_LOG_SMALLEST_P = -690.0
_THREADED_CELLS = 2**16
_OVERLAP = 4  # from simulated AR(1) references of about 20 decorrelation lags
_PLAIN = 7.0  # a surprise that is an alarm in itself, and needs no shape to explain it
_USUAL = 3.0  # standard deviations


@dataclass(frozen=True)
class Pipeline:
    """All that a monitor has learned."""

    context: Context
    expectation: Expectation
    varying: Array
    cloud: Ellipsoid | None  # of the noise
    rounding: Rounding | None
    notices: Notices
    checks: list[Check]
    law: TabulatedLaw  # of the largest weighted surprise

    @classmethod
    def fit(
        cls,
        stretches: list[Table],
        detector: Detector | None,
        cycles: Collection[str],
        period: float | None,
        earlier: Pipeline | None = None,
    ) -> tuple[Pipeline, Learned]:
        """Learn from tables whose rows come group by group, and in time order within each."""
        context, series = Context.learn(stretches)
        flags = find_flags(series.values)
        settings = context.given, context.clock.step, cycles, period, flags
        learned = learn(series, Settings(*settings, earlier.expectation if earlier else None))
        reference = Reference.of(series, learned, flags, [each.feature for each in context.given])
        fitted = RowCheck.fit(reference, detector, stretches[0].layout)
        fitted += [each for check in _CHECKS for each in check.fit(reference)]
        if light := reference.well_behaved():
            fitted += RowCheck.fit(light, None, stretches[0].layout) + MewmaCheck.fit(light)
        largest = np.fmax.reduce([held_out + np.log(check.weight) for check, held_out in fitted])
        # Held-out rows that are few correlation times apart still have much in common.
        largest += np.log1p(_OVERLAP * reference.lag / len(largest))
        law = least_p_law(largest[~np.isnan(learned.residuals.standard).all(axis=1)])
        given = [series.features[each.feature] for each in context.given]
        pipeline = cls(
            context=context,
            expectation=learned.expectation,
            varying=reference.varying,
            cloud=reference.cloud if len(reference.varying) > 1 else None,
            rounding=Rounding.fit(reference),
            notices=Notices.fit(
                np.column_stack([series.values, *given]), context.clock.longest_pause
            ),
            checks=[c.under(law) if isinstance(c, ShapeCheck) else c for c, _ in fitted],
            law=law,
        )
        return pipeline, learned

    @property
    def detector(self) -> Detector | None:
        """That of the row check; None if no column varies."""
        return self.checks[0].detector if isinstance(self.checks[0], RowCheck) else None

    def threshold(self, alpha: float) -> float:
        """The score above which a row is an alarm."""
        return -math.log(alpha)

    def start(self, group: Any) -> State:
        """The state of a new stream."""
        return {
            "clock": self.context.clock.start(),
            "expectation": self.expectation.start(self.context.number(group)),
            "rounding": self.rounding.start() if self.rounding else {},
            "notices": self.notices.start(),
            "checks": [check.start() for check in self.checks],
        }

    def judge(self, rows: Table, state: State) -> Judgement:
        """Score the next rows of one stream. The score is minus the log of the p-value."""
        features, elapsed, sides = self.context.read(rows, state["clock"])
        residuals = self.expectation.residuals(rows.values, features, elapsed, state["expectation"])
        batch = Batch(rows.values, residuals, elapsed, np.nansum(np.abs(sides), axis=1) > 0)
        batch = self.rounding.undo(batch, state["rounding"]) if self.rounding else batch

        def verdict(number: int) -> Verdict:
            return self.checks[number].judge(batch, state["checks"][number])

        mapper: Any = thread_map if rows.values.size > _THREADED_CELLS else map
        verdicts = list(mapper(verdict, range(len(self.checks))))
        surprises = np.array([verdict.surprises for verdict in verdicts]) + self._log_weights
        log_p = np.maximum(self.law.log_sf(np.fmax.reduce(surprises)), _LOG_SMALLEST_P)
        return Judgement(
            scores=0 - log_p,
            p_values=np.exp(log_p),
            expected=residuals.expected,
            explain=lambda places: self._explain(batch, verdicts, surprises[:, places], places),
            notices=self.notices.find(rows, batch, sides, state["notices"]),
        )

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
        frozen = np.argmax(kinds == ALARM_KINDS.index("frozen"))
        leaders[surprises[frozen] > 0] = frozen  # a frozen sensor explains all the rest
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
        noise, cells = (
            standard[places][:, self.varying],
            (np.arange(len(at)), self.varying.searchsorted(columns)),
        )
        noise[cells] = np.nan
        implied = self.cloud.fill(noise)[0][cells]
        batch.residuals.expected[places, columns] += implied * scales[places, columns]
        blame[at, columns] = np.copysign(blame[at, columns], standard[places, columns] - implied)
