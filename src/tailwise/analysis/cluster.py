"""Using a Dask cluster that the user already has."""

import contextlib
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from tailwise.data.threads import results_in_order

_TIMEOUT = 10  # seconds to reach a scheduler, at first and after losing it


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
    log = logging.getLogger("distributed")
    level = log.level
    log.setLevel(logging.CRITICAL + 1)  # Dask logs tracebacks for the failures that it also raises
    try:
        with Client(address, timeout=_TIMEOUT) as client:
            try:
                yield client
            except Exception as error:
                if client.status == "running" and not isinstance(error, CancelledError):
                    raise
                raise ConnectionError(
                    f"Lost the scheduler at {address}. Restart it, or leave --scheduler out."
                ) from error
    finally:
        log.setLevel(level)


def ordered_map(function: Callable[..., Any], tasks: Iterable[Any], client: Any) -> Iterator[Any]:
    """``starmap(function, tasks)``, on the cluster if there is one, with few tasks in flight."""
    if client is None:
        return itertools.starmap(function, tasks)
    futures = (client.submit(function, *task, pure=False) for task in tasks)
    return results_in_order(futures, 2 * max(sum(client.nthreads().values()), 1))
