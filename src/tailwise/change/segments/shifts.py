"""The test for a change in the level or line of any of some columns, under their own noise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tailwise.change.segments.gaussian import dithered, light_residuals
from tailwise.change.segments.joint import joint_steps
from tailwise.change.segments.limits import (
    hidden_dependence,
    log_split_chance,
    log_tail,
    pooled,
    studentised,
)
from tailwise.change.segments.lines import pieces
from tailwise.change.segments.scan import Whitened
from tailwise.change.series import without_bursts
from tailwise.data.blocks import Array
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.partial_correlations import step_down, step_up

# How the chance of a false change is shared among the scans. The joint one uses almost none.
_SPLIT_SHARE, _WINDOW_SHARE, _POOLED_SHARE, _JOINT_SHARE = 0.65, 0.25, 0.1, 0.1
_WIDENING = 3  # each window is this many times as wide as the last
_MOST_LEADERS = 20  # columns that are enough to place a change


class Shift(NamedTuple):
    """Evidence of a change at `row`, from the rows `start:stop` of some columns."""

    log_p: float
    row: int
    start: int
    stop: int
    columns: Array
    joint: bool = False  # whether `log_p` is that of a set of changes


class Question(NamedTuple):
    """What shift to look for."""

    sloped: bool
    margin: int  # the fewest values on each side
    longest_time: float = np.inf  # dependence of a longer correlation time counts as change
    floors: Array | float = 0.0  # each column's least variance of innovations


def find_shifts(values: Array, times: Array, question: Question, limit: float) -> list[Shift]:
    """The strongest shift, and then any others apart from it whose `log_p` is below `limit`.

    All splits of the rows are scanned, column by column and pooled. So are windows of all widths,
    which see a short stretch that no single split does.
    """
    enough = (values == values).sum(axis=0) >= max(2 * question.margin, 4 + 2 * question.sloped)
    live = np.flatnonzero(enough & (np.fmax.reduce(values) > np.fmin.reduce(values)))
    if not len(live):
        return []
    floors = np.broadcast_to(question.floors, len(enough))[live]
    scan = _Scan(dithered(values.take(live, 1)), times, question, floors)
    windows = scan.windows(limit)
    best = min(scan.split(), *windows[:1], scan.pooled(), key=lambda shift: shift.log_p)
    found = [best, *(s for s in windows[1:] if not s.start <= best.row <= s.stop)]
    if (joint := scan.joint(best.columns[0])) and joint[0].log_p < min(limit, best.log_p):
        found = joint
    return [shift._replace(columns=live[shift.columns]) for shift in found]


class _Scan:
    """Score tests of every row, under the noise that is fitted as if nothing changed."""

    def __init__(self, values: Array, times: Array, question: Question, floors: Array) -> None:
        self.values, self.times, self.floors = values, times, floors
        self.sloped, self.margin, self.longest_time, _ = question
        (self.count, self.width), self.freedom = values.shape, 1 + self.sloped
        self.residuals, self.lines = light_residuals(values, times, self.sloped)
        self.noise = self._fit_noise(self.residuals)
        self.white = Whitened.of(self.residuals, times, self.sloped, self.noise)
        self.variances = np.maximum(
            self.white.squares / (self.white.counts - self.freedom), floors + 1e-300
        )
        self.gains = self.white.split_gains(self.sloped, self.margin) / self.variances[:, None]
        self.jumps = np.sum(self.white.transients**2, axis=1).clip(max=1) ** 2

    def split(self) -> Shift:
        """The best split of one column."""
        column, row = map(int, np.unravel_index(self.gains.argmax(), self.gains.shape))
        score, row = self.gains[column, row], max(row, self.margin)
        white, variance, n_independent = self._refit(column, (row,), self.sloped)
        wald = white.split_gains(self.sloped, self.margin)[0, row] / variance
        gain = studentised(np.sqrt(score * wald), n_independent)
        log_p = log_split_chance(gain, self.freedom, self.count, self.margin, self.jumps[column])
        log_p += np.log(self.width / _SPLIT_SHARE)
        return Shift(log_p, row, 0, self.count, self._leaders(row, score / 2))

    def pooled(self) -> Shift:
        """The best split of all columns together."""
        totals = self.gains.sum(axis=0)[self.margin : self.count - self.margin + 1]
        row = self.margin + int(totals.argmax())
        # A small error in each column's noise adds up, so the usual total is measured.
        total = totals.max() / max(np.median(totals) / (self.freedom * self.width), 1)
        gain, freedom = pooled(total, self.freedom, self.white.errors)
        log_p = log_split_chance(gain, freedom, self.count, self.margin, self.jumps.mean())
        log_p = log_p - np.log(_POOLED_SHARE) if self.width > 1 else np.inf
        return Shift(log_p, row, 0, self.count, self._leaders(row, 0))

    def windows(self, limit: float) -> list[Shift]:
        """The best step within a window, and others below `limit` that lie apart."""
        widths = max(self.margin, 2) * _WIDENING ** np.arange(20)
        if not len(widths := widths[4 * widths <= self.count]):
            return []
        gains, spans, columns = self.white.window_gains(widths, self.variances)
        log_looks = np.log(self.count * np.sqrt(len(widths)) * self.width / _WINDOW_SHARE)
        log_ps = log_looks + log_tail(gains[rows := np.flatnonzero(gains > 2 * log_looks)], 1)
        rows = np.union1d(rows[log_ps < limit], gains.argmax())
        shifts, taken = list[Shift](), np.zeros(self.count, bool)
        for row in rows[np.argsort(-gains[rows])].tolist():
            start, stop = row - int(spans[row]), row + int(spans[row])
            if start == stop or taken[start:stop].any():
                continue
            gain, taken[start:stop] = gains[row], True
            if not shifts:
                white, variance, n_independent = self._refit(
                    columns[row], (start, row, stop), False
                )
                wald = white.window_gains(np.array([widths[0], spans[row]]), np.array([variance]))
                gain = studentised(np.sqrt(gain * wald[0][row]), n_independent)
            shifts.append(
                Shift(log_looks + float(log_tail(gain, 1)), row, start, stop, columns[[row]])
            )
        return shifts

    def joint(self, column: int) -> list[Shift]:
        """The best set of steps in one column, if they could be passing for its dependence."""
        if not self.noise.dependent[column]:
            return []
        line = self.lines[:, [column]]
        both = np.column_stack([self.values[:, [column]] - line, self.residuals[:, column]])
        read, values = (without_bursts(both, self.margin) + line).T
        log_p, rows = joint_steps(
            read, values, self.times, self.sloped, self.margin, self.floors[column]
        )
        log_p, edges = log_p + np.log(self.width / _JOINT_SHARE), [0, *rows.tolist(), self.count]
        threes = zip(edges, edges[1:], edges[2:], strict=False)
        return [Shift(log_p, row, a, b, np.array([column]), True) for a, row, b in threes]

    def _fit_noise(self, residuals: Array) -> Autoregression:
        noise = Autoregression.fit(residuals)
        if not len(noise.weights) or self.longest_time == np.inf:
            return noise
        angles = np.arctanh(step_down(noise.weights)[0])  # their sum is half of log τ
        excess = angles.sum(axis=0) - np.log(self.longest_time) / 2
        angles -= angles.clip(0) * (excess / (angles.clip(0).sum(axis=0) + 1e-12)).clip(0, 1)
        return replace(noise, weights=step_up(np.tanh(angles)))

    def _refit(
        self, column: int, cuts: tuple[int, ...], sloped: bool
    ) -> tuple[Whitened, float, float]:
        """A column whitened by the noise that `cuts` leave, its variance, and its independent rows.

        A change passes for dependence in the score test, which understates it. Wald's test, under
        this noise, overstates it. Their geometric mean is the likelihood ratio, to second order.
        """
        values = without_bursts(self.residuals[:, [column]], self.margin)
        rest = values - pieces(values, self.times, sloped, cuts)
        noise = self._fit_noise(rest)
        white = Whitened.of(values, self.times, self.sloped, noise)
        count, used = white.counts[0], self.freedom + len(cuts) * (1 + sloped)
        variance = Whitened.of(rest, self.times, False, noise).squares[0] / max(count - used, 1)
        variance = max(variance, self.floors[column], 1e-12 * self.variances[column])
        hidden = hidden_dependence(rest, noise)[0] if self.longest_time == np.inf else 1
        # Both tests overstate by this factor, so it enters their geometric mean twice.
        return white, variance * hidden**2, count / max(noise.correlation_times[0] * hidden, 1)

    def _leaders(self, row: int, least: float) -> Array:
        columns = np.argsort(-self.gains[:, row])[:_MOST_LEADERS]
        return columns[self.gains[columns, row] >= least]
