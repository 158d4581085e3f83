"""Using a Dask cluster that the user already has."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tailwise.data.threads import results_in_order


@contextlib.contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """Yield a client, through which Dask collections then compute; None without an address."""
    if address is None:
        yield None
        return
    try:
        from dask.distributed import Client
    except ImportError:
        raise ValueError("A scheduler needs Dask: install tailwise with its dask extra.") from None
    with Client(address, timeout=10) as client:
        yield client


def ordered_map(function: Callable[..., Any], tasks: Iterable[Any], client: Any) -> Iterator[Any]:
    """``starmap(function, tasks)``, on the cluster if there is one, with few tasks in flight."""
    if client is None:
        return itertools.starmap(function, tasks)
    futures = (client.submit(function, *task, pure=False) for task in tasks)
    return results_in_order(futures, 2 * max(sum(client.nthreads().values()), 1))
