"""Tiles: blocks that cut columns too, for fields that are too wide or chunked in space."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from tailwise.data.blocks import Array, Rows, is_lazy, merge_lazily
from tailwise.data.threads import thread_map

TileFunction = Callable[[Array, slice, slice], Array]
Merge = Callable[[Array, Array], Array]

_TILE_CELLS = 2**17


def fold_tiles(
    function: TileFunction,
    values: Rows,
    axis: int,
    merge: Merge = np.add,
    shape: tuple[int, int] | None = None,
) -> Array:
    """Merge ``function(tile, rows, columns)`` along `axis`, and stack it along the other.

    `rows` and `columns` are the slices where the tile lies. One pass, whatever the chunks.
    """
    if not is_lazy(values):
        return _fold_chunk(function, values, (0, 0), axis, merge, shape)
    import dask

    shared = dask.delayed(function, traverse=False)  # sent to each worker once
    chunks = values.to_delayed()
    starts = [np.cumsum((0, *sizes)).tolist() for sizes in values.chunks]
    stripes: dict[int, list[object]] = {}
    for (i, j), chunk in np.ndenumerate(chunks):
        if values.chunks[0][i] and values.chunks[1][j]:
            origin = (starts[0][i], starts[1][j])
            task = dask.delayed(_fold_chunk)(shared, chunk, origin, axis, merge, shape)
            stripes.setdefault(i if axis else j, []).append(task)
    return np.concatenate(dask.compute(*(merge_lazily(merge, tasks) for tasks in stripes.values())))


def _fold_chunk(
    function: TileFunction,
    chunk: Array,
    origin: tuple[int, int],
    axis: int,
    merge: Merge,
    shape: tuple[int, int] | None,
) -> Array:
    if shape is None:
        width = min(chunk.shape[1], max(1024, _TILE_CELLS // len(chunk)))
        shape = (_TILE_CELLS // width, width)
    spans = [
        [(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(chunk.shape, shape, strict=True)
    ]
    kept, folded = spans[1 - axis], spans[axis]
    n_groups = min(max(4 // len(kept), 1), len(folded))  # a lone stripe is shared among threads

    def apply(rows: tuple[int, int], columns: tuple[int, int]) -> Array:
        places = [slice(at + a, at + b) for at, (a, b) in zip(origin, (rows, columns), strict=True)]
        with np.errstate(invalid="ignore"):  # some files hold signalling NaNs
            return function(chunk[slice(*rows), slice(*columns)], *places)

    def fold(task: tuple[tuple[int, int], int]) -> Array:
        stripe, group = task
        pairs = ((stripe, span) if axis else (span, stripe) for span in folded[group::n_groups])
        return functools.reduce(merge, itertools.starmap(apply, pairs))

    parts = thread_map(fold, list(itertools.product(kept, range(n_groups))))
    starts = range(0, len(parts), n_groups)
    return np.concatenate([functools.reduce(merge, parts[at : at + n_groups]) for at in starts])
