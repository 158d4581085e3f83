"""Missing and infinite cells, and values too large or too small to square."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import issparse

from tailwise.data.blocks import Array, Rows, map_blocks, reduce_blocks, spread_sample
from tailwise.data.layout import Table

_MAGNITUDES = (1e-100, 1e100)  # squares, and their ratios to rounding errors, must fit in a double
_LARGEST_SCORED = 1e120  # far beyond any reference, and still safe to square
_SAMPLE_ROWS = 64


class _InfiniteValue(ValueError):
    """Raised from within a block, which cannot tell where it lies."""


def all_finite(block: Rows) -> bool:
    """Whether a dense or sparse block has no missing or infinite cell."""
    cells = block.data if issparse(block) else block
    # A sum of squares is the quicker test, and settles it unless it overflows.
    quick = cells.flags.c_contiguous and np.isfinite(np.vdot(cells, cells))
    return bool(quick or np.isfinite(cells).all())


def complete_rows(block: Rows) -> Array:
    """Whether each row of a dense or sparse block has no missing or infinite cell."""
    if all_finite(block):
        return np.ones(block.shape[0], bool)
    return _count((block != block) + (abs(block) == np.inf), axis=1) == 0


def has_direction(block: Rows) -> Array:
    """Whether each row of a dense or sparse block is complete, and not all zeros."""
    return complete_rows(block) & (_count(block != 0, axis=1) > 0)


def count_missing(table: Table) -> Array:
    """The number of missing cells in each column. An infinite cell is refused."""
    if table.values.shape[0] == 0:
        return np.zeros(table.values.shape[1], int)
    with _naming_infinite_cell(table):
        return reduce_blocks(_count_missing, np.add, table.values)


def check_magnitudes(table: Table, sizes: Array | None = None) -> None:
    """Refuse a column whose units would overflow or underflow a sum of squares.

    `sizes` are the columns' largest absolute values. By default a sample of rows gives them.
    """
    if sizes is None:
        sample = abs(spread_sample(table.values, _SAMPLE_ROWS))
        sizes = np.fmax.reduce(
            sample.max(axis=0).toarray().reshape(1, -1) if issparse(sample) else sample
        )
    least, most = _MAGNITUDES
    sizes = sizes.astype(float)
    if (beyond := (sizes > most) | ((sizes > 0) & (sizes < least))).any():
        raise ValueError(
            f"Values of size {sizes[beyond][0]:.0e} in {table.layout.describe(beyond.argmax())} "
            f"cannot be squared safely. Change its units, to between {least:g} and {most:g}."
        )


def map_finite(
    function: Callable[[Rows], Array],
    table: Table,
    if_complete: Callable[[Rows], Array] | None = None,
    **options: Any,
) -> Any:
    """`map_blocks` over a table, refusing an infinite cell and clipping a huge one.

    Blocks without gaps may go their own way.
    """

    def checked(block: Rows) -> Array:
        if _is_ordinary(block):
            return (if_complete or function)(block)
        _refuse_infinite(block)
        return function(block if issparse(block) else _clipped(block))

    with _naming_infinite_cell(table):
        return map_blocks(checked, table.values, **options)


def _is_ordinary(block: Rows) -> bool:
    """Whether no cell is missing or huge."""
    cells = block.data if issparse(block) else block
    squares = (
        np.vdot(cells, cells) if cells.flags.c_contiguous else np.einsum("ij,ij", cells, cells)
    )
    return float(squares) < _LARGEST_SCORED**2


def _clipped(block: Array) -> Array:
    largest = min(_LARGEST_SCORED, float(np.finfo(block.dtype).max))
    return block.clip(-largest, largest)


def _count(flags: Any, axis: int) -> Array:
    return np.asarray(flags.sum(axis=axis)).ravel()


def _count_missing(block: Rows) -> Array:
    if all_finite(block):
        return np.zeros(block.shape[1], int)
    _refuse_infinite(block)
    return _count(block != block, axis=0)


def _refuse_infinite(block: Rows) -> None:
    if np.isinf(block.data if issparse(block) else block).any():
        raise _InfiniteValue("The data holds an infinite value. Correct it, or make it NaN.")


@contextlib.contextmanager
def _naming_infinite_cell(table: Table) -> Iterator[None]:
    try:
        yield
    except _InfiniteValue:
        infinite = abs(table.values) == np.inf
        row = int(_count(infinite, axis=1).nonzero()[0][0])
        column = int(_count(infinite[row : row + 1], axis=0).argmax())
        raise ValueError(
            f"Infinite value (inf) in row {row}, {table.layout.describe(column)}. "
            "Correct it, or mark it missing with NaN."
        ) from None
