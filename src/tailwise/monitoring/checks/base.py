"""What a check is given, and what it must do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from tailwise.data.blocks import Array
from tailwise.expected.learning import Learned
from tailwise.expected.model import Expectation, Residuals
from tailwise.expected.series import Series
from tailwise.stats.calibration import empirical_law
from tailwise.stats.dependence import cluster_size, decorrelation_lag
from tailwise.stats.ellipsoid import Ellipsoid
from tailwise.stats.imputation import imputed
from tailwise.stats.laws import TabulatedLaw
from tailwise.stats.moments import Moments

State = dict[str, Any]
SURE = 15.0  # the surprise at the edge of a guard, which is an alarm at any alpha in use
_QUICK = 0.1  # the gain of a level's filter
SPARSE = 0.5  # the share of gaps beyond which a column is sparse
_HEAVY = 8  # kurtosis


class Batch(NamedTuple):
    """Consecutive rows of one stream, by columns."""

    values: Array
    residuals: Residuals
    elapsed: Array  # the rows' worth of time before each row
    outside: Array  # true where a given value is far outside the reference
    rounded: Array | None = None  # true for readings that are coarser than the reference's

    def noise(self, columns: Array) -> Array:
        """The standard residuals of these columns, which are in order."""
        standard = self.residuals.standard
        return standard if len(columns) == standard.shape[1] else standard.take(columns, axis=1)

    def take(self, rows: slice) -> Batch:
        """Some of the rows."""
        residuals: Any = (None if part is None else part[rows] for part in self.residuals)
        return Batch(
            self.values[rows], Residuals(*residuals), self.elapsed[rows], self.outside[rows]
        )


@dataclass(frozen=True)
class Reference:
    """Normal rows with held-out residuals, in runs that are each a stream of their own."""

    rows: Batch
    runs: list[slice]
    expectation: Expectation
    varying: Array  # the positions of the columns that vary
    flags: Array  # those of columns that are nearly always 0 and otherwise 1, or the reverse
    driven: Array  # true for the columns that follow a given one

    @classmethod
    def of(cls, series: Series, learned: Learned, flags: Array, given: list[str]) -> Reference:
        """The series without its outages."""
        varying, residuals = np.flatnonzero(learned.varying), learned.residuals
        values = np.where(learned.outages, np.nan, series.values)
        driven = learned.expectation.regression.driven_by(given)
        rows = Batch(values, residuals, series.elapsed, np.zeros(len(values), bool))
        return cls(rows, series.runs, learned.expectation, varying, np.flatnonzero(flags), driven)

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.rows.values.shape[1]

    @cached_property
    def noise(self) -> Array:
        """The standard residuals of the columns that vary."""
        return self.rows.noise(self.varying)

    @cached_property
    def sparse(self) -> Array:
        """Whether each column is mostly gaps."""
        return np.isnan(self.rows.values).mean(axis=0) > SPARSE

    def well_behaved(self) -> Reference | None:
        """Without the heavy-tailed, drifting and sparse columns, if there are some and others."""
        squares = (self.noise - np.nanmean(self.noise, axis=0)) ** 2
        light = np.nanmean(squares**2, axis=0) < _HEAVY * np.nanmean(squares, axis=0) ** 2
        light &= self.expectation.level.gains[self.varying] < _QUICK
        light &= ~self.sparse[self.varying]
        return replace(self, varying=self.varying[light]) if 0 < light.sum() < len(light) else None

    @cached_property
    def lag(self) -> int:
        """The decorrelation lag of the noise."""
        return decorrelation_lag(self.noise) if len(self.varying) else 0

    @cached_property
    def cloud(self) -> Ellipsoid:
        """The mean and covariance of the noise."""
        noise = self.noise
        gaps = np.isnan(noise)
        complete = noise[~gaps.any(axis=1)]
        if len(complete) < min(len(noise) / 10, 3 * noise.shape[1]):
            complete = imputed(noise[~gaps.all(axis=1)])
        if len(complete) < 1.2 * noise.shape[1] + 2:
            return Ellipsoid.from_wide(complete)
        return Ellipsoid.from_moments(Moments.of(complete))

    def stream(
        self, function: Callable[[Batch, State], Array], start: Callable[[], State]
    ) -> Array:
        """`function` of each run as a new stream, one after another."""
        return np.concatenate([function(self.rows.take(run), start()) for run in self.runs])


class Verdict(NamedTuple):
    """What one check makes of a batch."""

    surprises: Array  # minus the log p-value of each row; NaN if it cannot be judged
    blame: Callable[[Array], Array]  # these rows by all columns; negative where too low


class Check(Protocol):
    """A statistic of the stream, with its state, its blame and its held-out law."""

    kind: ClassVar[str]  # of its events

    @property
    def weight(self) -> float:
        """Its share of `alpha`, beside the row check's 1."""

    def start(self) -> State:
        """The state of a new stream."""

    def judge(self, batch: Batch, state: State) -> Verdict:
        """Judge the next rows, and bring `state` up to date."""


Fitted = list[tuple[Check, Array]]  # checks that apply, each with its held-out surprises


def calibrate(scores: Array, lag: int, shape: float = 0.1) -> tuple[TabulatedLaw, Array]:
    """The law of held-out scores, which may have gaps, and their surprises under it."""
    known = scores[~np.isnan(scores)]
    law = empirical_law(known, cluster_size(known, lag), shape)
    return law, -law.log_sf(scores)


def widen(parts: Array, columns: Array, width: int) -> Array:
    """Blame of some columns as blame of all."""
    blame = np.zeros((len(parts), width))
    blame[:, columns] = np.nan_to_num(parts)
    return blame
