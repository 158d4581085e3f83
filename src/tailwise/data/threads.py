"""Compiled kernels, and the thread pool that runs them."""

import collections
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Held while a pool runs: a second pool, nested or from another thread, would only crowd the cores.
_cores = threading.Lock()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with Numba: cached, free of the GIL, and with fast math that keeps NaN and inf."""
    import numba

    compile_ = functools.partial(
        numba.njit, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy"
    )
    try:
        return compile_(cache=True)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return compile_()(function)


@functools.cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy brings a second BLAS, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """As many threads as BLAS may use, so that ``threadpool_limits`` governs both."""
    counts = (library.num_threads for library in _blas().lib_controllers)
    return min(counts, default=os.cpu_count() or 1)


@contextlib.contextmanager
def _claim_cores() -> Iterator[int]:
    """Yield how many threads the caller may start, and keep BLAS to one meanwhile."""
    if not _cores.acquire(blocking=False):
        yield 1
        return
    try:
        count = thread_count()
        with _blas().limit(limits=1):
            yield count
    finally:
        _cores.release()


def small_algebra(size: int) -> contextlib.AbstractContextManager[Any]:
    """Keep BLAS to one thread for a middling matrix: once woken, its threads spin for a while."""
    return _claim_cores() if 10 < size < 300 else contextlib.nullcontext()


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``[function(item) for item in items]``, on threads."""
    if len(items) < 2:
        return [function(item) for item in items]
    with _claim_cores() as count:
        if count == 1:
            return [function(item) for item in items]
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(function, items))


def results_in_order(futures: Iterable[Any], ahead: int) -> Iterator[Any]:
    """The results of futures that are submitted as they are drawn, at most `ahead` in advance."""
    running: collections.deque[Any] = collections.deque()
    for future in futures:
        running.append(future)
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
