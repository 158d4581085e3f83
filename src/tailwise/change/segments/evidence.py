"""The test of one stretch of rows for a change of any kind."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tailwise.change.costs import Cost
from tailwise.change.segments.gaussian import dithered, signed_ranks
from tailwise.change.segments.lines import block_means, pieces
from tailwise.change.segments.placing import innovations, profile
from tailwise.change.segments.relations import related_pairs
from tailwise.change.segments.shifts import Question, Shift, find_shifts
from tailwise.change.segments.simulation import simulated_test
from tailwise.data.blocks import Array
from tailwise.expected.least_squares import winsorised

_SHARES = {"level": 0.6, "spread": 0.25, "relation": 0.15}  # of alpha, by how common each kind is
KINDS = tuple(_SHARES)
_BLOCKS = 1000  # a stretch of twice as many rows is also tested as the means of so many blocks
_CERTAIN = np.log(1e-10)  # no slower test is run once a change is this sure
_LEAST_BLOCKS = 5  # on each side of a change, as the default `min_size` asks of rows
_BURSTS = 30  # loud spells are noise if so many of their correlation times fit into the stretch
_PLACING_CELLS = 100_000  # a change is placed again later, among fewer rows and more columns
_LEAST_MOMENT_ROWS = 10  # fewer say little of a spread or a correlation


class Change(NamedTuple):
    """A possible change."""

    log_p: float
    row: int
    kind: str
    joint: bool = False  # whether it was tested together with others


@dataclass(frozen=True)
class Record:
    """The rows that have a value, and what may change in them."""

    values: Array
    times: Array
    cost: Cost
    kinds: tuple[str, ...]
    min_size: int
    floors: Array | float = 0.0  # each column's least variance of innovations

    def test(self, start: int, stop: int, alpha: float) -> list[Change]:
        """The strongest change in these rows, then any others that are plain at once.

        A stretch gets its length's share of `alpha`, and its p-values allow for that.
        """
        if stop - start < 2 * self.min_size:
            return []
        values, times = self.values[start:stop], self.times[start:stop]
        log_share = np.log(len(values) / len(self.values))
        if not self.kinds:
            log_p, row = simulated_test(self.cost, values, self.min_size)
            return [Change(log_p - log_share, start + row, "")]
        kind, best = "", list[Shift]()
        for tried, shifts in self._tests(values, times, np.log(alpha) + log_share):
            if shifts and (not best or shifts[0].log_p < best[0].log_p):
                kind, best = tried, shifts
        changes: list[Change] = []
        for shift in best:
            row = start + self._place(kind, values, times, shift)
            if all(abs(row - other.row) >= self.min_size for other in changes):
                changes.append(Change(shift.log_p - log_share, row, kind, shift.joint))
        return changes

    def judge(self, start: int, row: int, stop: int) -> Change:
        """A change that was placed by other means, tested between its neighbours."""
        found = self.test(start, stop, alpha=1e-300)
        return Change(found[0].log_p if found else 0.0, row, "")

    def _tests(
        self, values: Array, times: Array, limit: float
    ) -> Iterator[tuple[str, list[Shift]]]:
        """Each kind of change is a shift in the mean of some function of the rows."""
        sloped, size = self.cost.sloped, max(len(values) // _BLOCKS, 1)
        moment_rows = max(self.min_size, _LEAST_MOMENT_ROWS)
        kinds = [kind for kind in self.kinds if kind != "relation" or values.shape[1] > 1]
        shares = {kind: _SHARES[kind] / sum(map(_SHARES.__getitem__, kinds)) for kind in kinds}

        def shifts(kind: str, series: Array, size: int, share: float = 1) -> list[Shift]:
            log_share, count = np.log(share * shares[kind]), len(series) // size
            margin = self.min_size if kind == "level" else moment_rows
            margin = max(-(-margin // size), min(margin, _LEAST_BLOCKS))
            question = Question(sloped, margin, floors=self.floors)
            if kind != "level":
                question = Question(False, margin, max(count / _BURSTS, _LEAST_BLOCKS))
            clock = times[: count * size].reshape(-1, size).mean(axis=1)
            means = block_means(series, size) if size > 1 else series
            found = find_shifts(means, clock, question, limit + log_share)
            return [
                Shift(log_p - log_share, row * size, start * size, stop * size, columns, joint)
                for log_p, row, start, stop, columns, joint in found
            ]

        if size > 1:  # blocks show slow, weak dependence that single rows hide
            yield "level", (coarse := shifts("level", values, size, 0.5))
            if coarse and coarse[0].log_p < _CERTAIN:
                return
        yield "level", shifts("level", values, 1, 0.5 if size > 1 else 1)
        if "spread" not in kinds or len(values) < 2 * moment_rows:
            return
        errors = innovations(dithered(values) - pieces(winsorised(values), times, sloped))
        errors[:, ~(np.fmax.reduce(values) > np.fmin.reduce(values))] = np.nan
        if np.any(self.floors):  # steps far below the record's own are all alike
            errors += np.sqrt(self.floors) * np.random.default_rng(1).normal(0, 0.5, errors.shape)
        ranks = signed_ranks(errors)
        yield "spread", shifts("spread", ranks**2, size)  # Conover's scores
        if "relation" in kinds:
            pairs, chosen = related_pairs(ranks)
            found = shifts(
                "relation", ranks.take(pairs[:, 0], 1) * ranks.take(pairs[:, 1], 1), size, chosen
            )
            yield "relation", [s._replace(columns=pairs[s.columns[0]]) for s in found]

    def _place(self, kind: str, values: Array, times: Array, shift: Shift) -> int:
        """The likeliest row, from the values as they were read."""
        if shift.log_p > 0 or (shift.joint and len(values) < 2 * _BLOCKS):
            return shift.row
        _, row, start, stop, columns, _ = shift
        sloped = self.cost.sloped and not shift.joint and stop - start > len(values) / 2
        if kind == "level":
            columns = columns[: max(_PLACING_CELLS // (stop - start), 1)]
        part = values[start:stop].take(columns, 1)
        gains = profile(kind, part, times[start:stop], sloped, row - start, self.min_size)
        rows = np.arange(max(start + 1, self.min_size), min(stop, len(values) - self.min_size + 1))
        return int(rows[gains[rows - start].argmax()])
