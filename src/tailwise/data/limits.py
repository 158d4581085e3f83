"""Refusing work that cannot fit in memory, before it starts."""

import psutil

from tailwise.data.blocks import Rows, is_lazy

_ALWAYS_FITS = 2**27  # below this, asking the system costs more than it can save


def require_memory(n_bytes: float, work: str, remedy: str) -> None:
    """Raise ValueError, with an estimate, if `work` needs more memory than the machine has free."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := psutil.virtual_memory().available):
        raise ValueError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {remedy}"
        )


def gather(rows: Rows, work: str) -> Rows:
    """`rows` in memory: a Dask array is computed, unless it is too large."""
    if not is_lazy(rows):
        return rows
    require_memory(2 * rows.nbytes, work, "Use fewer rows.")
    return rows.compute()
