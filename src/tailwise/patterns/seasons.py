"""The seasonal cycle and the trend of a dated field."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array, Rows, is_lazy
from tailwise.data.calendar import decimal_years, is_dated, require_dates
from tailwise.data.gaps import check_magnitudes
from tailwise.data.layout import Table, flatten
from tailwise.data.survey import Survey, survey
from tailwise.data.tiles import fold_tiles
from tailwise.patterns.base import without_bad_cells
from tailwise.patterns.centred import Centred
from tailwise.stats.cleaning import set_aside
from tailwise.stats.cleaning_notes import describe_all

_HARMONICS = 4
_CELLS_A_BATCH = 50_000


def anomalies(field: Any, detrend: bool = False, *, dim: str | None = None) -> Any:
    """The field less its seasonal cycle.

    For monthly or coarser data the cycle is the mean of each calendar month. For finer data it is
    four annual harmonics, with the mean of each hour if there are several a day. Gaps stay gaps.

    Parameters
    ----------
    field : DataArray, or pandas frame or series
        Dated, and at least two years long. A chunked field gives a chunked result.
    detrend : bool, default False
        Remove each cell's straight line in time as well.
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
    if not _spans_two_years(table.labels):
        raise ValueError("A seasonal cycle needs dates that span at least two years.")
    return _without(field, table, [_cycle(table.labels), *([_trend(table)] if detrend else [])])


def detrended(field: Any) -> Any:
    """The field less each cell's straight line in time."""
    table = flatten(field)
    require_dates(table.labels)
    return _without(field, table, [np.ones(table.values.shape[0]), _trend(table)])


def has_seasonal_cycle(field: Any) -> bool:
    """Whether the time of year explains clearly more of the field's variance than chance would."""
    table = flatten(field)
    if not _spans_two_years(table.labels):
        return False
    table, _ = without_bad_cells(table)
    columns, design = survey(table), _cycle(table.labels)
    sizes = np.where(columns.varies, np.fmax(-columns.lows, columns.highs), 0)
    check_magnitudes(table, np.where(sizes == sizes.max(), sizes, 0))
    data = Centred.surveyed(table.values, columns, columns.varies.astype(float))
    basis, sizes, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, sizes > 1e-8 * sizes[0]]
    explained = np.sum(data.combine(basis).astype(float) ** 2)
    by_chance = (basis.shape[1] - 1) / len(basis)
    return bool(explained > min(0.02 + 2 * by_chance, (1 + by_chance) / 2) * data.sum_of_squares())


def _spans_two_years(dates: pd.Index | None) -> bool:
    return is_dated(dates) and np.ptp(decimal_years(dates)) > 1.9


def _cycle(dates: Any) -> Array:
    years = decimal_years(dates)
    step = np.median(np.diff(np.unique(years)))
    if step > 27 / 366:
        return pd.get_dummies(np.asarray(dates.month)).to_numpy(float)
    angles = 2 * np.pi * np.outer(years % 1, np.arange(1, _HARMONICS + 1))
    hours = pd.get_dummies(np.asarray(dates.hour) * (step < 0.9 / 366)).to_numpy(float)
    return np.hstack([hours, np.cos(angles), np.sin(angles)])


def _trend(table: Table) -> Array:
    times = decimal_years(table.labels) if is_dated(table.labels) else np.arange(len(table.index))
    return (times - times.mean()) / times.std()


def _without(field: Any, table: Table, terms: list[Array]) -> Any:
    """`field` less its least-squares fit to `terms`, in the same container."""
    clean, bad = without_bad_cells(table)
    # A wild cell must not bend the fit, but stays in the result: it may be a real record.
    has_wild = any(cells.kind == "wild" for cells in bad)
    table, bad = set_aside(table, kinds=["fill"]) if has_wild else (clean, bad)
    values, design, columns = table.values, np.column_stack(terms), survey(clean)
    # A constant cell, such as land, must come out as exactly zero.
    level = np.where(columns.varies, columns.means, columns.lows)
    slopes = _regress(clean.values, design, columns) * columns.varies
    coefficients = -np.vstack([slopes, level], dtype=values.dtype)
    design = np.column_stack([design, np.ones(len(design))]).astype(values.dtype)
    if is_lazy(values):
        import dask.array as da

        design = da.from_array(design, (values.chunks[0], -1))
        coefficients = da.from_array(coefficients, (-1, values.chunks[1]))
    with np.errstate(invalid="ignore"):  # some files hold signalling NaNs
        rest = design.dot(coefficients)
        rest += values
    result = labelled_like(field, table, rest)
    if bad:
        result.attrs["notes"] = [*result.attrs.get("notes", ()), *describe_all(bad)]
    return result


def labelled_like(field: Any, table: Table, rest: Rows) -> Any:
    """The values `rest` with the labels of `field`, which was flattened to `table`."""
    if (grid := table.layout.grid) is not None:
        ordered = field.transpose(grid.sample_dim, ...)
        return ordered.copy(data=rest.reshape(ordered.shape)).transpose(*field.dims).drop_encoding()
    frame = pd.DataFrame(np.asarray(rest), table.own_index, table.layout.columns())
    return frame.iloc[:, 0].rename(field.name) if getattr(field, "ndim", 2) == 1 else frame


def _regress(values: Rows, design: Array, columns: Survey) -> Array:
    """Terms by cells: each centred cell's coefficients, from the samples that it has."""
    count, size = design.shape
    products = Centred.surveyed(values, columns, np.ones(values.shape[1])).combine(design).T
    coefficients = np.linalg.pinv(design.T @ design, hermitian=True) @ products
    gappy = np.flatnonzero(columns.varies & (columns.counts < count))
    pairs = (design[:, :, None] * design[:, None, :]).reshape(count, -1)
    for start in range(0, len(gappy), _CELLS_A_BATCH):
        cells = gappy[start : start + _CELLS_A_BATCH]
        normal = fold_tiles(
            lambda raw, rows, _: ~np.isnan(raw).T @ pairs[rows], values[:, cells], 0
        )
        normal = normal.reshape(-1, size, size) + 1e-10 * np.eye(size)  # a month may be all gaps
        coefficients[:, cells] = np.linalg.solve(normal, products.T[cells, :, None])[..., 0].T
    return coefficients
