"""Whether groups of rows differ, and in which columns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tailwise.change.groups.means import compare_means
from tailwise.change.groups.ratio import compare_densities
from tailwise.change.series import as_series
from tailwise.data.blocks import Array
from tailwise.data.checks import check_choice, require_rows
from tailwise.data.gaps import check_magnitudes, count_missing
from tailwise.data.layout import Table, flatten
from tailwise.data.limits import require_memory
from tailwise.stats.cleaning import BadCells

_LEAST_ROWS = 3


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    statistic : float
        T², or the relative Pearson divergence.
    p_value : float
    contributions : Series
        How much of the statistic goes when a column's difference is taken away. Related columns
        overlap, so the parts need not add up. NaN for a column that could not be compared.
    method : str
    means : DataFrame
        Columns by groups.
    deviations : Series
        Each column's standard deviation within the groups.
    ratio : ndarray or None
        For "density_ratio": the first group's density over the pooled one, at every group's rows.
    set_aside : tuple of list of BadCells
        For each group, the fill values, such as -999, that were taken as gaps.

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

    def _repr_html_(self) -> str:
        return f"<p>p = {self.p_value:.3g}</p>{self.summary().to_html(max_rows=60)}"

    def summary(self) -> pd.DataFrame:
        """Tabulate how the groups differ in each column.

        Returns
        -------
        DataFrame
            One row a column, largest contribution first: the means, `difference` and
            `contribution`. `difference` is in standard deviations, from the first group to the one
            farthest from it.
        """
        shifts = np.nan_to_num(self.means.to_numpy() - self.means.to_numpy()[:, :1])
        farthest = shifts[np.arange(len(shifts)), np.abs(shifts).argmax(axis=1)]
        difference = (farthest / self.deviations).mask(self.deviations.eq(0) & (farthest == 0), 0)
        table = self.means.assign(difference=difference, contribution=self.contributions)
        return table.sort_values("contribution", ascending=False, kind="stable")


def compare(
    a: Any, b: Any, *more: Any, method: str = "hotelling", random_state: int | None = 0
) -> Comparison:
    """Test whether groups of rows differ, and say in which columns.

    The groups may differ in size and covariance. Rows may depend on their neighbours, and dated
    ones are put in time order. Gaps are allowed; a column needs three values in every group.

    Parameters
    ----------
    a, b, *more : array, frame or DataArray
        The groups. Labelled columns are matched to those of `a`.
    method : {"hotelling", "density_ratio"}, default "hotelling"
        "hotelling" compares means. "density_ratio" sees any difference of distribution; its
        p-value comes from 999 permutations, so it is at least 0.001.
    random_state : int, default 0
        Seeds the permutations.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> before, after = np.random.default_rng(0).normal(size=(2, 100, 3))
    >>> result = tw.compare(before, after + [0, 1, 0])
    >>> result.p_value < 0.001, int(result.contributions.idxmax())
    (True, 1)
    """
    check_choice("method", method, ["hotelling", "density_ratio"])
    first = flatten(a, vector=True)
    tables = [first, *(first.layout.match(other, "compare", vector=True) for other in (b, *more))]
    require_memory(8 * sum(table.values.nbytes for table in tables), "compare", "Use fewer rows.")
    series, bad = zip(*(_read(table, i) for i, table in enumerate(tables, 1)), strict=True)
    groups = tuple(table.values for table in series)
    counts = [len(table.values) - count_missing(table) for table in series]
    known = np.min(counts, axis=0)
    require_rows(known.max(), _LEAST_ROWS, "compare", "No column has as many in every group.")
    usable = known >= _LEAST_ROWS

    # Measured from one of its own values, a constant column is exactly zero.
    origin = np.fmin.reduce(groups[0][:, usable])
    groups = tuple(group[:, usable] - origin for group in groups)
    means = np.array([np.nanmean(group, axis=0) for group in groups])
    squares = sum(np.nansum((g - mean) ** 2, axis=0) for g, mean in zip(groups, means, strict=True))
    deviations = np.sqrt(squares / (np.sum(counts, axis=0)[usable] - len(groups)))
    scales = np.hypot(deviations, means.std(axis=0))
    varying, parts = scales > 0, np.zeros(len(scales))
    standard = [group[:, varying] / scales[varying] for group in groups]
    statistic, p_value, ratio = 0.0, 1.0, None
    if varying.any() and method == "hotelling":
        statistic, p_value, parts[varying] = compare_means(standard)
    elif varying.any():
        rng = np.random.default_rng(random_state)
        statistic, p_value, parts[varying], ratio = compare_densities(standard, rng)
        shares = np.split(ratio, np.cumsum([len(group) for group in groups[:-1]]))
        ratio = np.concatenate(list(map(Table.in_given_order, series, shares)))

    columns, names = first.layout.columns(), [f"mean_{i + 1}" for i in range(len(groups))]
    table = pd.DataFrame(np.vstack([means + origin, deviations, parts]).T, columns[usable])
    table = table.set_axis([*names, "deviation", "contribution"], axis=1).reindex(columns)
    return Comparison(
        float(statistic),
        float(p_value),
        table["contribution"],
        method,
        table[names],
        table["deviation"],
        ratio,
        bad,
    )


def _read(table: Table, number: int) -> tuple[Table, list[BadCells]]:
    """A group's rows that have a value, in time order, and its fill values."""
    table, bad = as_series(table, "compare")
    if (empty := np.isnan(table.values).all(axis=1)).any():
        table = table.take(~empty)
    require_rows(len(table.values), _LEAST_ROWS, f"Group {number}")
    check_magnitudes(table)
    return table, bad
