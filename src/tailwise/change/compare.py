"""Whether groups of rows differ, and in which columns."""

from dataclasses import replace
from typing import Any, overload

import numpy as np
import pandas as pd

from tailwise.change.comparison import Comparison, WindowComparison
from tailwise.change.groups.drift import find_drift
from tailwise.change.groups.means import compare_means
from tailwise.change.groups.ratio import compare_densities
from tailwise.change.groups.reading import LEAST_ROWS, read_groups, stack
from tailwise.change.groups.windows import compare_windows
from tailwise.data.blocks import Array
from tailwise.data.checks import check_choice, require_rows
from tailwise.data.layout import Table


@overload
def compare(
    a: Any, b: Any, *more: Any, method: str = ..., random_state: int | None = ..., every: None = ...
) -> Comparison: ...


@overload
def compare(
    a: Any, b: Any = ..., *more: Any, method: str = ..., random_state: int | None = ..., every: Any
) -> WindowComparison: ...


def compare(
    a: Any,
    b: Any = None,
    *more: Any,
    method: str = "auto",
    random_state: int | None = 0,
    every: Any = None,
) -> Comparison | WindowComparison:
    """Test whether groups of rows differ, and say in which columns.

    The groups may differ in size, and may have gaps. Rows may depend on their neighbours, and
    dated ones are put in time order.

    Parameters
    ----------
    a, b, *more : array, frame or DataArray
        The groups. Labelled columns are matched to those of `a`.
    method : {"auto", "hotelling", "density_ratio"}, default "auto"
        "auto" tests for drift in each column's distribution, categories and share missing, and in
        the relations between columns. The others take only numbers. "hotelling" compares means,
        whatever the covariances. "density_ratio" compares joint distributions; its p-value comes
        from 999 permutations, so it is at least 0.001.
    random_state : int, default 0
        Seeds the permutations.
    every : int, str or timedelta, optional
        Compare window by window: a number of rows, or a span such as "6h", "7D" or "month". Each
        window of `b` is compared with `a`. Without `b`, each later window of `a` is compared with
        its first.

    Returns
    -------
    Comparison, or WindowComparison with `every`

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> before, after = np.random.default_rng(0).normal(size=(2, 100, 3))
    >>> result = tw.compare(before, after * [1, 3, 1])
    >>> result.p_value < 0.001, result.changes[1]
    (True, 'standard deviation from 1 to 2.98')
    """
    check_choice("method", method, ["auto", "hotelling", "density_ratio"])
    if every is None and b is None:
        raise ValueError("Give a second group, or windows to cut this one into with every.")
    if every is not None and (more or method != "auto"):
        raise ValueError("every takes one table, or a reference and a later one, by method 'auto'.")
    sources = [a, *more] if b is None else [a, b, *more]
    tables, bad, ignored = read_groups(sources, categories=method == "auto")
    if every is not None:
        return compare_windows(tables, every, bad, ignored)
    result = _by_drift(tables) if method == "auto" else _by_one_test(tables, method, random_state)
    return replace(result, set_aside=bad, ignored=ignored)


def _by_drift(tables: list[Table]) -> Comparison:
    stacked, sizes = stack(tables), [len(table.values) for table in tables]
    p_value, columns, relations = find_drift(stacked, sizes)
    gaps = np.vstack([np.isnan(stacked.values), stacked.codes < 0])
    missing = np.add.reduceat(gaps, np.cumsum([0, *sizes[:-1]]), axis=1, dtype=float) / sizes
    moments = np.full((len(gaps), len(tables) + 1), np.nan)
    moments[: len(stacked.values)] = np.vstack(_moments([t.values for t in tables])).T
    effects = np.where(gaps.all(axis=1), np.nan, columns.effects)
    drift = np.column_stack([columns.p_values, effects, missing])
    names = stacked.names
    return Comparison(
        float(columns.effects.max()),
        p_value,
        pd.Series(effects, names, name="contribution"),
        "auto",
        pd.DataFrame(moments[:, :-1], names, _numbered("mean", tables)),
        pd.Series(moments[:, -1], names, name="deviation"),
        drift=pd.DataFrame(drift, names, ["p_value", "effect", *_numbered("missing", tables)]),
        changes=pd.Series(columns.changes, names, name="change"),
        relations=pd.DataFrame(relations),
    )


def _by_one_test(tables: list[Table], method: str, random_state: int | None) -> Comparison:
    known = np.min([np.count_nonzero(~np.isnan(table.values), axis=0) for table in tables], axis=0)
    require_rows(known.max(), LEAST_ROWS, "compare", "No column has as many in every group.")
    usable = known >= LEAST_ROWS
    groups = [table.values[:, usable] for table in tables]
    means, deviations = _moments(groups)
    scales = np.hypot(deviations, np.ptp(means, axis=0) / 2)
    varying, parts = scales > 0, np.zeros(len(scales))
    standard = [(group[:, varying] - means[0, varying]) / scales[varying] for group in groups]
    statistic, p_value, ratio = 0.0, 1.0, None
    if varying.any() and method == "hotelling":
        statistic, p_value, parts[varying] = compare_means(standard)
    elif varying.any():
        rng = np.random.default_rng(random_state)
        statistic, p_value, parts[varying], ratio = compare_densities(standard, rng)
        shares = np.split(ratio, np.cumsum([len(group) for group in groups[:-1]]))
        ratio = np.concatenate(list(map(Table.in_given_order, tables, shares)))

    columns, names = tables[0].layout.columns(), _numbered("mean", tables)
    table = pd.DataFrame(np.vstack([means, deviations, parts]).T, columns[usable])
    table = table.set_axis([*names, "deviation", "contribution"], axis=1).reindex(columns)
    contributions, deviation = table["contribution"], table["deviation"]
    return Comparison(
        float(statistic), float(p_value), contributions, method, table[names], deviation, ratio
    )


def _moments(groups: list[Array]) -> tuple[Array, Array]:
    """Each group's means, and the standard deviations within the groups. NaN without values."""
    # Measured from one of its own values, a constant column is exactly zero.
    origin = np.fmin.reduce([np.fmin.reduce(group) for group in groups])
    means, squares, freedom = [], 0.0, np.zeros(len(origin))
    for group in groups:
        known = ~np.isnan(group)
        centred, counts = np.where(known, group - origin, 0), known.sum(axis=0)
        means.append(centred.sum(axis=0) / np.where(counts, counts, np.nan))
        centred -= np.nan_to_num(means[-1])
        centred *= known
        squares += np.einsum("ij,ij->j", centred, centred)
        freedom += np.maximum(counts - 1, 0)
    return np.array(means) + origin, np.sqrt(squares / np.where(freedom, freedom, np.nan))


def _numbered(name: str, tables: list[Table]) -> list[str]:
    return [f"{name}_{i + 1}" for i in range(len(tables))]
