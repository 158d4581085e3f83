"""What `compare` returns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.stats.cleaning import BadCells


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    statistic : float
        The largest effect, T², or the relative Pearson divergence.
    p_value : float
    contributions : Series
        For "auto", each column's effect. Otherwise, how much of the statistic goes when a column's
        difference is taken away; related columns overlap, so the parts need not add up. NaN for a
        column that could not be compared.
    method : str
    means : DataFrame
        Columns by groups. NaN for a column of categories.
    deviations : Series
        Each column's standard deviation within the groups.
    ratio : ndarray or None
        For "density_ratio": the first group's density over the pooled one, at every group's rows.
    set_aside : tuple of list of BadCells
        For each group, the fill values, such as -999, that were taken as gaps.
    drift : DataFrame or None
        For "auto": each column's `p_value`, `effect` and share missing, as in `summary`.
    changes : Series or None
        For "auto": how each column with a p-value below 0.05 changed, in its own units.
    relations : DataFrame or None
        For "auto": the pairs of columns whose rank correlation changed, largest change first.
    ignored : tuple
        The columns of ids or free text, which were not compared.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> before, after = np.random.default_rng(0).normal(size=(2, 100, 3))
    >>> result = tw.compare(before, after + [0, 2, 0])
    >>> bool(result.p_value < 0.001), int(result.contributions.idxmax())
    (True, 1)
    """

    statistic: float
    p_value: float
    contributions: pd.Series = field(repr=False)
    method: str
    means: pd.DataFrame = field(repr=False)
    deviations: pd.Series = field(repr=False)
    ratio: Array | None = field(default=None, repr=False)
    set_aside: tuple[list[BadCells], ...] = field(default=(), repr=False)
    drift: pd.DataFrame | None = field(default=None, repr=False)
    changes: pd.Series | None = field(default=None, repr=False)
    relations: pd.DataFrame | None = field(default=None, repr=False)
    ignored: tuple[object, ...] = field(default=(), repr=False)

    def _repr_html_(self) -> str:
        table = self.summary() if self.changes is None else self.summary().join(self.changes)
        return f"<p>p = {self.p_value:.3g}</p>{table.to_html(max_rows=60)}"

    def summary(self) -> pd.DataFrame:
        """Tabulate how the groups differ in each column.

        Returns
        -------
        DataFrame
            One row a column, largest contribution first: the means, `difference` and
            `contribution`. `difference` is in standard deviations, from the first group to the one
            farthest from it. "auto" adds `p_value`, adjusted for the number of columns; `effect`,
            the largest change in any aspect, on the scale of standard deviations; and each group's
            share missing.
        """
        shifts = np.nan_to_num(self.means.to_numpy() - self.means.to_numpy()[:, :1])
        farthest = shifts[np.arange(len(shifts)), np.abs(shifts).argmax(axis=1)]
        difference = (farthest / self.deviations).mask(self.deviations.eq(0) & (farthest == 0), 0)
        table = self.means.assign(difference=difference, contribution=self.contributions)
        if self.drift is not None:
            table = pd.concat([table, self.drift], axis=1)
        return table.sort_values("contribution", ascending=False, kind="stable")


@dataclass(frozen=True, eq=False)
class WindowComparison:
    """The result of `compare` with `every`. Windows are labelled by their first row.

    Attributes
    ----------
    p_value : float
        For a difference in any window: the least of the windows' adjusted p-values.
    windows : DataFrame
        What `summary` returns.
    effects, p_values : DataFrame
        Windows by columns. A p-value is adjusted for the columns, and is at least its window's.
    n_reference : int
        The number of rows that each window was compared with.
    set_aside : tuple of list of BadCells
        For each table, the fill values, such as -999, that were taken as gaps.
    ignored : tuple
        The columns of ids or free text, which were not compared.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(400, 3))
    >>> rows[300:, 1] += 2
    >>> (tw.compare(rows, every=100).summary().p_value < 0.01).to_dict()
    {100: False, 200: False, 300: True}
    """

    p_value: float
    windows: pd.DataFrame = field(repr=False)
    effects: pd.DataFrame = field(repr=False)
    p_values: pd.DataFrame = field(repr=False)
    n_reference: int
    set_aside: tuple[list[BadCells], ...] = field(repr=False)
    ignored: tuple[object, ...] = field(repr=False)

    def _repr_html_(self) -> str:
        return f"<p>p = {self.p_value:.3g}</p>{self.summary().to_html(max_rows=60)}"

    def summary(self) -> pd.DataFrame:
        """Tabulate how each window differs from the reference.

        Returns
        -------
        DataFrame
            One row a window, in time order: its number of `rows`, its `p_value`, adjusted for the
            number of windows, and the `column` that moved most, with its `effect` and `change`.
            A window of fewer than three rows is not tested, and has NaN.
        """
        return self.windows.copy()
