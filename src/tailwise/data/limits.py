"""Refusing work that cannot fit in memory, before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from tailwise.data.blocks import Rows, is_lazy

_ALWAYS_FITS = 2**27  # below this, asking the system costs more than it can save
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller's name in versions 2 and 1: the limit, the use, and the cache that can be freed.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def free_memory() -> int:
    """The bytes that the machine has free, or fewer if a container allows fewer."""
    return min([psutil.virtual_memory().available, *_room_in_cgroups()])


def _room_in_cgroups() -> Iterator[int]:
    """The limit of every group above this process applies to it."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents) if controller in _CGROUP_FILES else ():
            folder, (limit, use, cache) = _CGROUPS / controller / level, _CGROUP_FILES[controller]
            with suppress(OSError, ValueError):  # not visible from here, or "max"
                room = int((folder / limit).read_text()) - int((folder / use).read_text())
                counts = (folder / "memory.stat").read_text().split()
                yield room + int(counts[counts.index(cache) + 1])


def require_memory(n_bytes: float, work: str, remedy: str) -> None:
    """Raise ValueError, with an estimate, if `work` needs more memory than is free."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := free_memory()):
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
