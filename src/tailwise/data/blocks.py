"""Row blocks: one map and one merge, run on threads for arrays and as tasks for Dask."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tailwise.data.threads import thread_map

Array: TypeAlias = NDArray[Any]
Rows: TypeAlias = Any  # two-dimensional: a NumPy array, a CSR matrix or a Dask array
Summary = TypeVar("Summary")

_BLOCK_CELLS = 2**18  # in the cache, yet long enough that threads seldom wait for the GIL
_MIN_BLOCK_ROWS = 256  # fewer would starve the matrix products on wide data


def is_lazy(rows: Rows) -> bool:
    """Whether `rows` is a Dask collection."""
    return hasattr(rows, "__dask_graph__")


def opening_sample(rows: Rows) -> Array:
    """The first rows of a spread of columns, less the very first: enough for a quick diagnosis."""
    sample = np.asarray(rows[:4096, :: -(-rows.shape[1] // 64)], float)
    return sample - sample[0]


def row_squares(block: Array) -> Array:
    """Each row's sum of squares. BLAS is quicker for long rows that lie together in memory."""
    if block.shape[1] >= 16 and block.flags.c_contiguous:
        return np.vecdot(block, block)
    return np.einsum("ij,ij->i", block, block)


def spread_places(count: int, size: int) -> Array:
    """At most `size` positions, in order. Random ones, since even steps could follow a cycle."""
    return np.sort(np.random.default_rng(0).choice(count, min(size, count), replace=False))


def spread_sample(rows: Rows, size: int) -> Rows:
    """At most `size` rows from all over the data, in memory."""
    sample = rows if rows.shape[0] <= size else rows[spread_places(rows.shape[0], size)]
    return sample.compute() if is_lazy(sample) else sample


def map_blocks(
    function: Callable[[Any], Array],
    rows: Rows,
    *,
    shape: tuple[int, ...] = (),
    dtype: DTypeLike = float,
    block_rows: int | None = None,
) -> Any:
    """Stack ``function(block)``, which holds one result of `shape` a row. Dask input stays lazy.

    Blocks fit the cache and share the threads. A function that does both for itself asks for
    `block_rows` at a time instead.
    """
    if is_lazy(rows):
        rows = _whole_rows(rows)
        return rows.map_blocks(
            functools.partial(
                map_blocks, function, shape=shape, dtype=dtype, block_rows=block_rows
            ),
            drop_axis=1,
            new_axis=list(range(1, 1 + len(shape))),
            chunks=(rows.chunks[0], *((size,) for size in shape)),
            meta=np.empty((0, *shape), dtype),
        )
    results = np.empty((rows.shape[0], *shape), dtype)

    def fill(spans: Sequence[slice]) -> None:
        for span in spans:
            results[span] = function(rows[span])

    if block_rows is None:
        thread_map(fill, _tasks(rows))
    else:
        fill([slice(at, at + block_rows) for at in range(0, rows.shape[0], block_rows)])
    return results


def reduce_blocks(
    summarise: Callable[[Any], Summary], merge: Callable[[Summary, Summary], Summary], rows: Rows
) -> Summary:
    """Summarise each block of at least one row, and merge the summaries in row order."""
    return reduce_parts(summarise, merge, [rows])[0]


def reduce_parts(
    summarise: Callable[[Any], Summary],
    merge: Callable[[Summary, Summary], Summary],
    parts: Sequence[Rows],
) -> list[Summary]:
    """`reduce_blocks` on each of several slices of one array, in a single pass over it."""
    if is_lazy(parts[0]):
        import dask

        return list(dask.compute(*(_reduce_lazily(summarise, merge, part) for part in parts)))

    def fold(task: tuple[int, Sequence[slice]]) -> Summary:
        return functools.reduce(merge, (summarise(parts[task[0]][span]) for span in task[1]))

    # A few long tasks bound the summaries alive at once, each of which may be columns squared.
    most = max(16 // len(parts), 1)
    tasks = [(part, spans) for part, rows in enumerate(parts) for spans in _tasks(rows, most)]
    done = itertools.groupby(zip(tasks, thread_map(fold, tasks), strict=True), lambda x: x[0][0])
    return [functools.reduce(merge, (summary for _, summary in group)) for _, group in done]


def _reduce_lazily(
    summarise: Callable[[Any], Summary], merge: Callable[[Summary, Summary], Summary], rows: Rows
) -> Any:
    import dask

    rows = _whole_rows(rows)
    reduce_chunk = dask.delayed(functools.partial(reduce_blocks, summarise, merge))
    chunks = zip(rows.to_delayed(optimize_graph=False).ravel(), rows.chunks[0], strict=True)
    return merge_lazily(merge, [reduce_chunk(chunk) for chunk, length in chunks if length])


def merge_lazily(merge: Callable[[Summary, Summary], Summary], tasks: list[Any]) -> Any:
    """Merge the results of Dask tasks pairwise, so that few are held at once."""
    import dask

    if len(tasks) == 1:
        return tasks[0]
    half = len(tasks) // 2
    return dask.delayed(merge)(merge_lazily(merge, tasks[:half]), merge_lazily(merge, tasks[half:]))


def _whole_rows(rows: Rows) -> Rows:
    return rows if rows.numblocks[1] == 1 else rows.rechunk({0: "auto", 1: -1})


def _tasks(rows: Rows, most: int = 64) -> list[list[slice]]:
    """Blocks grouped into tasks. The cuts ignore the thread count, and so do the results."""
    count = rows.shape[0]
    width = rows.shape[1] if isinstance(rows, np.ndarray) else rows.nnz // max(count, 1)
    size = max(_BLOCK_CELLS // max(width, 8), _MIN_BLOCK_ROWS)
    spans = [slice(start, start + size) for start in range(0, count, size)]
    step = max(-(-len(spans) // most), 1)
    cuts = range(0, len(spans) + step, step)
    return [spans[start:stop] for start, stop in itertools.pairwise(cuts)]
