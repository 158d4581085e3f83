"""Using a Dask cluster that the user already has."""

import contextlib
from collections.abc import Iterator
from typing import Any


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
