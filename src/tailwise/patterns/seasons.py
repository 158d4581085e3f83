"""The seasonal cycle and the trend of a dated field."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, Rows, is_lazy
from tailwise.data.calendar import is_dated, require_dates
from tailwise.data.gaps import check_magnitudes
from tailwise.data.layout import Table, flatten
from tailwise.data.survey import Survey, survey
from tailwise.data.threads import thread_map
from tailwise.data.tiles import fold_tiles
from tailwise.patterns.base import surveyed_without_bad_cells
from tailwise.patterns.centred import Centred
from tailwise.patterns.cycles import (
    Cycles,
    chosen_cycles,
    cycle_design,
    holds_years,
    in_years,
    spans_two_years,
)
from tailwise.stats.cleaning import set_aside
from tailwise.stats.cleaning_notes import describe_all

Base = tuple[int | str, int | str]

_DAY_DIGITS = np.array([10_000, 100, 1])  # a date as the number YYYYMMDD
_BATCH_NUMBERS = 2**24  # of the normal equations of cells with gaps
_STRIP_CELLS = 2**18  # a strip of the result stays in the cache while the field is added to it


def anomalies(
    field: Any,
    detrend: bool = False,
    *,
    base: Base | None = None,
    cycles: Cycles = "year",
    dim: str | None = None,
) -> Any:
    """The field less its seasonal cycle, or other cycles.

    For monthly or coarser data the cycle is the mean of each calendar month. For finer data it is
    four annual harmonics, with the mean of each hour if there are several a day. Annual values have
    none, and lose only their mean. Gaps stay gaps.

    Parameters
    ----------
    field : DataArray, or pandas frame or series
        At least two cycles long. A chunked field gives a chunked result.
    detrend : bool, default False
        Remove each cell's straight line in time as well.
    base : pair of years or dates, optional
        The first and last of the period that the cycle is taken from, such as ``(1991, 2020)``.
        A trend is still that of the whole record.
    cycles : {"year", "week", "day", "auto"}, a period in rows, or a list, default "year"
        "auto" removes those that the data shows. A period needs no dates.
    dim : str, optional
        The time dimension, if it has another name.

    Returns
    -------
    DataArray, frame or series
        In the order given. Fill values such as -999 become gaps, and ``attrs["notes"]`` lists them.

    Examples
    --------
    >>> import numpy as np, pandas as pd, tailwise as tw
    >>> months = pd.date_range("2000", periods=36, freq="MS")
    >>> series = pd.Series(months.month + (months.year == 2001) * 3.0, months)
    >>> tw.anomalies(series).round(6).unique()
    array([-1.,  2.])
    """
    table = flatten(field, dim=dim)
    require_dates(table.labels)
    rows = None if base is None else base_rows(table, base)
    clean = surveyed_without_bad_cells(table)
    terms = [cycle_design(table, cycle) for cycle in chosen_cycles(clean[0], cycles)]
    return _without(field, table, clean, terms, detrend, rows)


def has_seasonal_cycle(field: Any) -> bool:
    """Whether the time of year explains clearly more of the field's variance than chance would."""
    table = flatten(field)
    if not can_show_seasons(table):
        return False
    design = cycle_design(table, "year")
    table, columns, _ = surveyed_without_bad_cells(table)
    sizes = np.where(columns.varies, np.fmax(-columns.lows, columns.highs), 0)
    check_magnitudes(table, np.where(sizes == sizes.max(), sizes, 0))
    data = Centred.surveyed(table.values, columns, columns.varies.astype(float))
    basis, sizes, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, sizes > 1e-8 * sizes[0]]
    explained = np.sum(data.combine(basis).astype(float) ** 2)
    by_chance = (basis.shape[1] - 1) / len(basis)
    return bool(explained > min(0.02 + 2 * by_chance, (1 + by_chance) / 2) * data.sum_of_squares())


def can_show_seasons(table: Table) -> bool:
    """Whether the rows span two years, at several times of year."""
    return spans_two_years(table.labels) and cycle_design(table, "year").shape[1] > 1


def base_rows(table: Table, base: Base) -> Array:
    """The positions of the rows in the base period, of which both ends count in full."""
    ends = [[int(n) for n in re.findall(r"\d+", str(end))[:3]] for end in np.ravel(base)]
    if len(ends) != 2 or not all(ends):
        raise ValueError(
            f"base is a first and a last year or date, such as (1991, 2020), not {base!r}."
        )
    dates: Any = table.index
    if is_dated(dates):
        days = np.column_stack([dates.year, dates.month, dates.day]) @ _DAY_DIGITS
    elif holds_years(dates):
        days = np.floor(dates.to_numpy(float)) * _DAY_DIGITS[0] + 101
    else:
        raise ValueError("A base period needs dated rows. Give dates or years, or leave base out.")
    first, last = (
        np.dot([*end, pad, pad][:3], _DAY_DIGITS) for end, pad in zip(ends, (0, 99), strict=True)
    )
    years = np.array([first, last, days.min(), days.max()], int) // _DAY_DIGITS[0]
    rows = np.flatnonzero((first <= days) & (days <= last))
    if not len(rows) or years[0] < years[2] or years[1] > years[3]:
        raise ValueError(
            f"The base period {base[0]} to {base[1]} does not lie within the record. "
            f"Choose one from {years[2]} to {years[3]}."
        )
    return rows


def _trend(table: Table) -> Array:
    timed = is_dated(table.labels) or holds_years(table.labels)
    times = in_years(table.labels) if timed else np.arange(len(table.index))
    return (times - times.mean()) / times.std()


def _without(
    field: Any,
    table: Table,
    surveyed: tuple[Table, Survey, list[Any]],
    cycles: list[Array],
    detrend: bool,
    base: Array | None,
) -> Any:
    """`field` less its least-squares fit to the cycles and the trend, in the same container."""
    clean, columns, bad = surveyed
    # A wild cell must not bend the fit, but stays in the result: it may be a real record.
    has_wild = any(cells.kind == "wild" for cells in bad)
    table, bad = set_aside(table, kinds=["fill"]) if has_wild else (clean, bad)
    design, fitted = fit_cycles(clean, columns, cycles, detrend, base)
    result = labelled_like(field, table, less_fit(table.values, design, fitted))
    if bad:
        result.attrs["notes"] = [*result.attrs.get("notes", ()), *describe_all(bad)]
    return result


def fit_cycles(
    clean: Table, columns: Survey, cycles: list[Array], detrend: bool, base: Array | None
) -> tuple[Array, Array]:
    """Rows by terms, and terms by cells: those of the cycles, any trend, and last the level."""
    ones = np.ones((len(clean.index), 1))
    cycle = np.hstack(cycles or [ones])
    design = np.column_stack([cycle, _trend(clean)]) if detrend else cycle
    fitted = _fit(clean.values, design, columns) if detrend or base is None else None
    if base is not None:
        if np.linalg.matrix_rank(cycle[base]) < np.linalg.matrix_rank(cycle):
            raise ValueError("The base period does not cover the whole cycle. Lengthen it.")
        part = clean.take(base)
        if fitted is not None:
            part = part.with_values(less_fit(part.values, design[base, -1:], fitted[-2:-1]))
        in_base = _fit(part.values, cycle[base], survey(part))
        fitted = in_base if fitted is None else np.insert(in_base, -1, fitted[-2], axis=0)
    assert fitted is not None
    return np.hstack([design, ones]), fitted


def _fit(values: Rows, design: Array, columns: Survey) -> Array:
    """Terms by cells, and last the level. A constant cell, such as land, has only that."""
    level = np.where(columns.varies, columns.means, columns.lows)
    return np.vstack([_regress(values, design, columns) * columns.varies, level])


def less_fit(values: Rows, design: Array, coefficients: Array) -> Rows:
    """`values` less the product of the other two, which is never held whole."""
    design, coefficients = design.astype(values.dtype), coefficients.astype(values.dtype)
    if is_lazy(values):
        import dask.array as da

        design = da.from_array(design, (values.chunks[0], -1))
        return values - design.dot(da.from_array(coefficients, (-1, values.chunks[1])))
    rest, step = np.empty(values.shape, values.dtype), max(_STRIP_CELLS // values.shape[1], 16)

    def subtract(start: int) -> None:
        rows = slice(start, start + step)
        with np.errstate(invalid="ignore"):  # some files hold signalling NaNs
            np.matmul(design[rows], coefficients, out=rest[rows])
            np.subtract(values[rows], rest[rows], out=rest[rows])

    thread_map(subtract, range(0, len(rest), step))
    return rest


def labelled_like(field: Any, table: Table, rest: Rows) -> Any:
    """The values `rest` with the labels of `field`, which was flattened to `table`."""
    if (grid := table.layout.grid) is not None:
        ordered = field.transpose(grid.sample_dim, ...)
        return ordered.copy(data=rest.reshape(ordered.shape)).transpose(*field.dims).drop_encoding()
    frame = pd.DataFrame(np.asarray(rest), table.own_index, table.layout.columns(), copy=False)
    return frame.iloc[:, 0].rename(field.name) if getattr(field, "ndim", 2) == 1 else frame


def _regress(values: Rows, design: Array, columns: Survey) -> Array:
    """Terms by cells: each centred cell's coefficients, from the samples that it has."""
    count, size = design.shape
    used = design.any(axis=0)  # a knot may have no row near it
    products = np.zeros((size, values.shape[1]))
    data = Centred.surveyed(values, columns, np.ones(values.shape[1]))
    products[used] = data.combine(design[:, used]).T
    coefficients = np.linalg.pinv(design.T @ design, 1e-10, hermitian=True) @ products
    gappy = np.flatnonzero(columns.varies & (columns.counts < count))
    if not len(gappy):
        return coefficients
    # Only terms that share a row have a product, which for a cycle's knots is very few.
    first, second = np.nonzero(np.abs(design).T @ np.abs(design))
    pairs, batch = design[:, first] * design[:, second], _BATCH_NUMBERS // size**2
    for start in range(0, len(gappy), batch):
        cells = gappy[start : start + batch]
        normal = np.zeros((len(cells), size, size))
        normal[:, first, second] = fold_tiles(
            lambda raw, rows, _: ~np.isnan(raw).T @ pairs[rows], values[:, cells], 0
        )
        normal += 1e-10 * np.eye(size)  # a month may be all gaps
        coefficients[:, cells] = np.linalg.solve(normal, products.T[cells, :, None])[..., 0].T
    return coefficients
