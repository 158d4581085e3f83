"""The check of single cells: a number far from what its row predicts, or an odd level."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tailwise.data.blocks import Array
from tailwise.expected.cells import CellModel, Cells
from tailwise.expected.odds import GAP, UNSEEN
from tailwise.stats.skew import LogScales

_RARE_FLAG = 0.01  # of rows: in standard deviations, a rarer flag would outweigh any number
_MANY_FLAGGED = 0.05  # of rows: with so many rare flags set, distances miss part of the table
_ODD_LEVEL = 3  # a level that is less surprising than this, or 1 in 20, is not blamed
_SUSPECTS, _LEAST_SUSPECT = 4, 0.25  # the largest residuals, down to this share of the largest
_FREEDOM = 5  # of the Student law by which residuals count as misfit
_LEVEL_FAVOUR = 5  # log likelihood: about what a number gains by being free to take any value


@dataclass(frozen=True)
class Flags:
    """The columns of two values, such as booleans and one-hot codes, which count as categories."""

    columns: Array
    values: Array  # the usual one of each, and the other
    rare: Array  # the columns among them that distances leave out

    @classmethod
    def none(cls) -> Flags:
        """No column is a flag."""
        return cls(np.arange(0), np.empty((2, 0)), np.arange(0))

    @classmethod
    def find(cls, rows: Array) -> Flags:
        """Of rows that may have gaps."""
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        n_low, n_high = (rows == low).sum(axis=0), (rows == high).sum(axis=0)
        is_flag = (low < high) & (n_low + n_high == (rows == rows).sum(axis=0))
        is_rare = is_flag & (np.minimum(n_low, n_high) < _RARE_FLAG * len(rows))
        # Among one-hot columns, an empty one is a level that has yet to come.
        unset = (low == 0) & (high == 0) & (np.count_nonzero(is_rare) > 1)
        values = np.where(n_low >= n_high, [low, high + unset], [high, low])
        columns = np.flatnonzero(is_flag | unset)
        return cls(columns, values[:, columns], np.flatnonzero(is_rare | unset))

    def codes(self, rows: Array) -> Array:
        """Rows by flags."""
        cells = rows[:, self.columns]
        return np.select([np.isnan(cells), *(cells == self.values[:, None])], [GAP, 0, 1], UNSEEN)


@dataclass(frozen=True)
class CellCheck:
    """A `CellModel` of a matrix that has numbers and flags, and then the codes of categories."""

    numbers: Array
    flags: Flags
    scales: LogScales
    model: CellModel
    sees_more: bool  # than distances do, which lack text and rare flags

    @classmethod
    def fit(cls, rows: Array, codes: Array, flags: Flags, lag: int) -> tuple[CellCheck, Array]:
        """The check, and its held-out `scores`. `codes` are the flags' and then the categories'."""
        numbers = np.setdiff1d(np.arange(rows.shape[1]), flags.columns)
        scales = LogScales.fit(rows[:, numbers])
        model, cells = CellModel.fit(scales.apply(rows[:, numbers].astype(float)), codes, lag)
        surprises = model.odds.surprises(cells.log_odds, codes, held_out=True)
        flagged = (codes[:, flags.columns.searchsorted(flags.rare)] > 0).any(axis=1).mean()
        sees_more = bool(codes.shape[1] > len(flags.columns) or flagged > _MANY_FLAGGED)
        return cls(numbers, flags, scales, model, sees_more), _largest(cells, surprises)

    @property
    def n_categories(self) -> int:
        """With the flags."""
        return len(self.model.odds.sizes)

    def scores(self, block: Array) -> Array:
        """Two a row: the largest residual, and the largest surprise at a level; NaN for none."""
        cells, codes = self._predict(block)
        return _largest(cells, self.model.odds.surprises(cells.log_odds, codes))

    def parts(self, block: Array) -> Array:
        """For each of the two scores, rows by columns: 1 for the cell to blame, if there is one.

        A wrong cell makes its relatives look wrong too. So the likeliest are mended in turn, and
        the one that leaves the least misfit is blamed.
        """
        cells, codes = self._predict(block)
        numbers, rows = self.scales.apply(block[:, self.numbers]), np.arange(len(block))
        surprises = np.nan_to_num(self.model.odds.surprises(cells.log_odds, codes))
        sizes = np.abs(np.nan_to_num(cells.residuals))
        to_number, left = np.zeros(sizes.shape), np.full(len(block), np.inf)
        for suspects in np.argsort(-sizes, axis=1)[:, :_SUSPECTS].T:
            is_suspect = np.arange(sizes.shape[1]) == suspects[:, None]
            misfit = _misfit(
                self.model.predict(np.where(is_suspect, cells.expected, numbers), codes)
            )
            better = (misfit < left) & (sizes[rows, suspects] >= sizes.max(axis=1) * _LEAST_SUSPECT)
            to_number[better], left[better] = is_suspect[better], misfit[better]
        oddest = surprises.max(axis=1, keepdims=True, initial=0)
        mended = np.where(
            surprises == oddest, self.model.odds.likeliest(cells.log_odds, codes), codes
        )
        after = _misfit(self.model.predict(numbers, mended))
        numbers_fit = (after < left + _LEVEL_FAVOUR)[:, None]
        mends = (oddest > _ODD_LEVEL) & (after < _misfit(cells) - _LEVEL_FAVOUR / 2)[:, None]
        to_level = self._joined(0 * sizes, surprises == oddest)
        return np.where(
            [numbers_fit & mends, numbers_fit], to_level, self._joined(to_number, 0 * codes)
        )

    def expect(self, block: Array) -> Array:
        """The matrix with each number's expected value, and each category's likeliest level."""
        cells, codes = self._predict(block)
        levels = self.model.odds.likeliest(cells.log_odds, codes).astype(float)
        count = len(self.flags.columns)
        levels[:, :count] = np.where(levels[:, :count], *self.flags.values[::-1])
        return self._joined(self.scales.invert(cells.expected), levels)

    def _predict(self, block: Array) -> tuple[Cells, Array]:
        text = block[:, len(self.numbers) + len(self.flags.columns) :].astype(int)
        codes = np.hstack([self.flags.codes(block), text])
        return self.model.predict(self.scales.apply(block[:, self.numbers]), codes), codes

    def _joined(self, numbers: Array, levels: Array) -> Array:
        """In the order of the matrix."""
        places = np.concatenate([self.numbers, self.flags.columns])
        order = np.append(
            places.argsort(), np.arange(len(places), len(self.numbers) + levels.shape[1])
        )
        return np.hstack([numbers, levels])[:, order]


def _misfit(cells: Cells) -> Array:
    """Minus the log likelihood of each row's residuals."""
    squares = np.nan_to_num(cells.residuals).clip(-1e30, 1e30) ** 2
    return (_FREEDOM + 1) / 2 * np.log1p(squares / _FREEDOM).sum(axis=1)


def _largest(cells: Cells, surprises: Array) -> Array:
    sizes = np.abs(cells.residuals), surprises
    return np.array([np.fmax.reduce(size, axis=1, initial=np.nan) for size in sizes])
