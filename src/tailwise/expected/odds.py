"""From a discriminant's log odds to the chance of a level as unlikely as the one in the cell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tailwise.data.blocks import Array

GAP, UNSEEN = -1, -2  # the codes of cells that hold no known level
_MOST_TOLD = 32  # rarer levels than these are judged by their frequency alone
_EM_STEPS = 15


@dataclass(frozen=True)
class Odds:
    """Each category's frequencies, and how far its discriminant can be trusted."""

    counts: Array  # of the levels of one category after another, commonest first
    starts: Array  # where each category's counts begin
    sizes: Array  # how many of its levels have log odds
    doubts: Array  # the share of rows whose level ignores the other columns

    @classmethod
    def count(cls, codes: Array) -> Odds:
        """Of codes that count from the commonest level."""
        tallies = [np.bincount(column[column >= 0], minlength=1) for column in codes.T]
        sizes = np.array([len(tally) for tally in tallies], int)
        counts = np.concatenate([np.empty(0, int), *tallies])
        return cls(counts, np.cumsum(sizes) - sizes, sizes, np.full(len(sizes), 0.5))

    def limited(self, n_indicators: Array) -> Odds:
        """With log odds only for levels that the discriminant can tell apart."""
        return replace(self, sizes=np.minimum(n_indicators + 1, _MOST_TOLD))

    def tempered(self, log_odds: Array, codes: Array) -> Odds:
        """With the doubts that best explain these held-out rows, by EM."""
        doubts = self.doubts.copy()
        for columns, priors, posteriors in self._posteriors(log_odds):
            told = (codes[:, columns] >= 0) & (codes[:, columns] < len(priors))
            own = np.where(told, codes[:, columns], 0).T[None]
            ratios = np.take_along_axis(posteriors / priors, own, axis=0)[0].T
            for _ in range(_EM_STEPS):
                shares = told * doubts[columns] / (ratios + doubts[columns] * (1 - ratios))
                doubts[columns] = np.maximum(shares.mean(axis=0), len(codes) ** -2.0)
        # Less one row, so that a single level out of place does not vouch for itself.
        return replace(self, doubts=np.maximum(doubts - 1 / len(codes), len(codes) ** -2.0))

    def surprises(self, log_odds: Array, codes: Array, *, held_out: bool = False) -> Array:
        """Rows by categories: minus the log chance of so unlikely a level; NaN for a gap."""
        chances = self._rarities(codes, held_out)
        for columns, priors, posteriors in self._posteriors(log_odds):
            levels = codes[:, columns].T
            told = (levels >= 0) & (levels < len(priors))
            posteriors += self.doubts[columns, None] * (priors - posteriors)
            own = np.take_along_axis(posteriors, np.where(told, levels, 0)[None], axis=0)
            tails = (posteriors * (posteriors <= own)).sum(axis=0)
            chances[:, columns] = np.where(told, tails, chances[:, columns].T).T
        return np.where(codes == GAP, np.nan, -np.log(np.maximum(chances, 1e-300)))

    def likeliest(self, log_odds: Array, codes: Array) -> Array:
        """Each cell's likeliest level."""
        best = np.zeros_like(codes)
        for columns, _, posteriors in self._posteriors(log_odds):
            best[:, columns] = posteriors.argmax(axis=0).T
        return best

    def _rarities(self, codes: Array, held_out: bool) -> Array:
        """The share of rows whose level is as rare. A new level is as rare as one seen once."""
        chances = np.ones(codes.shape)
        for column, counts in enumerate(np.split(self.counts, self.starts)[1:]):
            ordered, total = np.sort(counts), max(counts.sum(), 1)
            known = (codes[:, column] >= 0) & (codes[:, column] < len(counts))
            seen = np.append(counts, 0)[np.where(known, codes[:, column], -1)]
            # Good and Turing: levels that are seen r times have the mass of those seen r + 1 times.
            places = ordered.searchsorted(seen + (not held_out), "right")
            others = np.append(0, ordered.cumsum())[places] - (held_out & known)
            chances[:, column] = (others + 1 / total) / total
        return chances

    def _posteriors(self, log_odds: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Categories of one size at a time: priors and posteriors, levels by columns by rows."""
        firsts = np.cumsum(self.sizes) - self.sizes
        for size in np.unique(self.sizes):
            columns, levels = np.flatnonzero(self.sizes == size), np.arange(size)[:, None]
            counts = np.maximum(self.counts[self.starts[columns] + levels], 1)
            priors = (counts / counts.sum(axis=0))[..., None]
            joint = log_odds.T[firsts[columns] + levels] + np.log(priors)
            weights = np.exp((joint - joint.max(axis=0)).clip(-50))
            yield columns, priors, weights / weights.sum(axis=0)
