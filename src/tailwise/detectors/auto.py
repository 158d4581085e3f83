"""One default that chooses among the detectors, or combines them."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils.validation import check_is_fitted

from tailwise.data.blocks import Array, Rows, map_blocks, spread_places
from tailwise.data.gaps import has_direction
from tailwise.data.layout import Table, flatten
from tailwise.detectors import members, pooling
from tailwise.detectors.base import Detector
from tailwise.detectors.cells import CellCheck, Flags
from tailwise.detectors.encoding import Encoding
from tailwise.stats.calibration import least_p_law
from tailwise.stats.dependence import decorrelation_lag
from tailwise.stats.imputation import imputed
from tailwise.stats.laws import TabulatedLaw
from tailwise.stats.skew import LogScales

_WIDEST_CELLS = 300  # columns of numbers; in a wider table single cells are not predicted
_ROWS_A_NUMBER = 5  # nor with fewer rows than this for each


class AutoDetector(Detector):
    """Choose a detector from the reference alone, or combine several and calibrate them as one.

    `Hotelling` is used alone where the reference looks Gaussian, or is one slowly varying cloud.
    Otherwise `NeighborDensity` joins it, or joins a `MixtureDensity` if there are several modes,
    on a sample of at most 10,000 rows. Each cell is then also predicted from the rest of its row,
    as it is wherever there are categories or booleans. The score is minus the log of the least
    p-value. Ids and free text are set aside. Sparse rows are judged by the angle to neighbours.

    Parameters
    ----------
    alpha : float, default 0.01
        The chance that a new, normal row is flagged.
    calibration : {"auto", "exact", "held_out"}, default "auto"
        "exact" takes `Hotelling` alone, with its F law. "held_out" never uses that law.
    given : list of column names, optional
        Columns that explain the numbers, and are not themselves judged.
    by : column name, optional
        Judge the numbers against the level and spread of the row's group. Small groups are pooled.

    Attributes
    ----------
    members_ : list of detectors
        Those that judge whole rows.
    reason_ : str
        What was chosen, and why.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(600, 2)) + [[0, 0], [9, 9]] * 300
    >>> detector = tw.AutoDetector().fit(rows)
    >>> [type(member).__name__ for member in detector.members_]
    ['MixtureDensity', 'NeighborDensity']
    >>> detector.predict([[9.0, 9.0], [4.5, 4.5]])
    array([ 1, -1])
    """

    _saved = "members_ reason_ _encoding _cells _laws"
    _accepts_sparse = True
    _fits_in_blocks = True
    _learns_from_gaps = True
    _cells: CellCheck | None
    _laws: list[TabulatedLaw]  # one for each member and score of the cells; none for a lone member

    def __init__(
        self, *, alpha: float = 0.01, calibration: str = "auto", given: Any = (), by: Any = None
    ) -> None:
        self.alpha = alpha
        self.calibration = calibration
        self.given = given
        self.by = by

    @property
    def unused_(self) -> list[Any]:
        """The columns that were set aside as ids, dates or free text."""
        return list(self._encoding.unused)

    @property
    def notes_(self) -> list[str]:
        """What was made of the columns, in sentences."""
        encoding, notes = self._encoding, []
        if encoding.levels:
            notes.append(f"Judged as categories: {list(encoding.layout.categories)}.")
        if encoding.unused:
            notes.append(f"Set aside as ids, dates or free text: {encoding.unused}.")
        if encoding.adjustment and self.by is not None:
            count = len(encoding.adjustment.groups)
            notes.append(f"Judged within {count:,} groups of {self.by!r}; any others are pooled.")
        return notes

    def _flatten(self, X: Any, dim: str | None = None) -> Table:
        return flatten(X, dim=dim, sparse=True, given=self.given, by=self.by, categories=True)

    def _fit_bulk(self, table: Table) -> Array:
        if issparse(table.values) or self.calibration == "exact":
            return super()._fit_bulk(table)
        self._fit_table(table, screening=True)
        return np.ones(len(self._held_out), bool)

    def _fit_table(self, table: Table, *, screening: bool = False) -> Self:
        self._begin_fit()
        self._encoding, table = Encoding.fit(self._without_empty_columns(table))
        rows, usable = self._take_reference(table)
        self._layout, codes = self._encoding.without_text, self._encoding.codes(table)[usable]
        if codes.size and self.calibration == "exact":
            raise ValueError('Categories have no exact limits. Use calibration="auto".')
        self.decorrelation_lag_ = 0 if screening or not rows.shape[1] else decorrelation_lag(rows)
        sampled, flags = spread_places(len(codes), members.SAMPLE_ROWS), Flags.none()
        if not (screening or issparse(rows)):
            sampled = sampled[members.without_copies(np.asarray(rows[sampled]))]
        levels = codes[sampled]
        if not issparse(rows) and self.calibration != "exact":
            flags = Flags.find(sample := np.asarray(table.values[np.flatnonzero(usable)[sampled]]))
            levels = np.hstack([flags.codes(sample), levels])
        self.members_, self.reason_ = self._choose(rows, sampled, flags, screening)
        self._cells, self._laws, self._held_out = None, [], np.full(len(usable), np.nan)
        if len(self.members_) == 1 and not levels.size:
            (only,) = self.members_
            self._held_out[usable], self.calibration_ = only._held_out, only.calibration_
            self._law, self._training_law = only._law, only._training_law
            return self
        surprises = self._pool(np.asarray(rows[sampled]), sampled, levels, flags, screening)
        self._held_out[usable] = self._with_unsampled(surprises, sampled, table.take(usable), codes)
        law = pooling.SURPRISE if screening else least_p_law(surprises)
        self.calibration_, self._law, self._training_law = "held_out", law, law
        return self

    def _choose(self, rows: Rows, sampled: Array, flags: Flags, screening: bool) -> members.Choice:
        if len(flags.rare):
            rows = rows[:, np.setdiff1d(np.arange(rows.shape[1]), flags.rare)]
        if not rows.shape[1]:
            return members.Choice([], "The odds of each level, since there are only categories.")
        if screening:
            return members.for_screening(rows[sampled])
        return members.for_reference(rows, sampled, self.calibration, self.decorrelation_lag_)

    def _pool(
        self, sample: Array, sampled: Array, levels: Array, flags: Flags, screening: bool
    ) -> Array:
        """Fit the check of cells if it can say anything, and the laws. Give held-out surprises."""
        lag, width = self.decorrelation_lag_, sample.shape[1] - len(flags.columns)
        held_out = (member._held_out for member in self.members_)
        scores = [x if len(x) == len(sampled) else x[sampled] for x in held_out]
        if levels.size or width <= min(_WIDEST_CELLS, len(sample) / _ROWS_A_NUMBER):
            self._cells, of_cells = CellCheck.fit(sample, levels, flags, lag)
            self.reason_ += " Each cell is also set against what the rest of its row predicts."
            scores += list(of_cells)
        if screening:
            self._laws = pooling.robust_laws(self.members_, self._cells, scores, sample)
        else:
            self._laws = pooling.held_out_laws(self.members_, self._cells, scores, lag)
        return np.fmax.reduce(pooling.surprises(self._laws, scores))

    def _with_unsampled(self, scores: Array, sampled: Array, table: Table, codes: Array) -> Array:
        """The sample's held-out scores, and the others' scores as new rows."""
        every, others = np.empty(len(codes)), np.delete(np.arange(len(codes)), sampled)
        every[sampled] = scores
        if len(others):
            rows = table.values[others]
            rows = np.hstack([np.asarray(rows), codes[others]]) if codes.size else rows
            every[others] = self._score_rows(rows)
        return every

    def _usable(self, block: Rows) -> Array:
        return has_direction(block) if issparse(block) else super()._usable(block)

    def _imputed(self, rows: Array) -> Array:
        scales = LogScales.fit(rows)
        return np.where(np.isnan(rows), scales.invert(imputed(scales.apply(rows))), rows)

    def _read(self, X: Any) -> Table:
        check_is_fitted(self, "calibration_")
        only_numbers = isinstance(X, np.ndarray) and X.dtype.kind == "f"
        layout = self._layout if only_numbers else self._encoding.layout
        table = layout.match(X, type(self).__name__, sparse=True)
        if issparse(table.values) and not (self.members_ and self.members_[0]._accepts_sparse):
            return table.with_values(csr_array(table.values).toarray())
        return table

    def _match(self, X: Any) -> Table:
        table = self._read(X)  # refuses an unfitted model
        return self._encoding.encode(table)

    def _score_reference(self, table: Table) -> Array:
        return self._score_table(self._encoding.encode(table))

    @property
    def _categories(self) -> tuple[Any, ...]:
        return self._encoding.layout.categories

    @property
    def _scores_in_blocks(self) -> bool:
        return all(member._scores_in_blocks for member in self.members_)

    def _for_members(self, block: Array) -> Any:
        """The columns of the matrix that the members judge."""
        if self._cells is None:
            return slice(None)
        return np.setdiff1d(
            np.arange(block.shape[1] - len(self._categories)), self._cells.flags.rare
        )

    def _surprises(self, block: Array) -> Array:
        """Scores by rows: minus the log p-value, or NaN where there is none."""
        rows = np.ascontiguousarray(block[:, self._for_members(block)])
        scores = [member._score_rows(rows) for member in self.members_]
        if cells := self._cells:
            scores += list(map_blocks(lambda part: cells.scores(part).T, block, shape=(2,)).T)
        return pooling.surprises(self._laws, scores)

    def _score(self, block: Rows) -> Array:
        if not self._laws:
            return self.members_[0]._score_block(block)
        return np.fmax.reduce(self._surprises(block))

    _score_gappy = _score

    def _explain(self, block: Rows) -> Array:
        if not self._laws:
            return self.members_[0]._explain(block)
        columns, parts = self._for_members(block), np.zeros((len(self._laws), *block.shape))
        for part, member in zip(parts, self.members_, strict=False):
            part[:, columns] = np.nan_to_num(member._explain(block[:, columns]))
        if self._cells:
            parts[-2:] = self._cells.parts(block)
        shared = pooling.shared_parts(parts, self._surprises(block), len(self.members_))
        return np.where(np.isnan(block), np.nan, shared)

    def _expect(self, block: Rows) -> Array:
        return self._cells.expect(block) if self._cells else self.members_[0]._expect(block)

    def _expect_table(self, table: Table) -> Array:
        return self._encoding.decode(super()._expect_table(self._encoding.encode(table)), table)

    def _predictors(self, column: int) -> list[Any]:
        context = [*self._layout.given, *([] if self.by is None else [self.by])]
        if self._layout.given or self._cells is None or column not in self._cells.numbers:
            return context
        numbers = self._cells.numbers
        closest = self._cells.model.basis.cloud.closest(int(numbers.searchsorted(column)))
        return [*context, *self._layout.in_use()[numbers[closest]].tolist()]
