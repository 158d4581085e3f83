"""Time one piece of work in tailwise and in its peers, and check that the results agree."""

import resource
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data"
CASES = {}


@dataclass
class Race:
    """`agree(our_result, peer_result)` says whether the two did the same work."""

    ours: Callable
    peers: dict[str, Callable]
    agree: Callable


class Unavailable(Exception):
    """A case needs data or a peer that this machine lacks."""


def case(name):
    """Register a function that prepares the data and returns a `Race`."""

    def register(prepare):
        CASES[name] = prepare
        return prepare

    return register


def real_data(name):
    if not (DATA / name).exists():
        raise Unavailable(f"{name} is absent")
    return DATA / name


def best_time(work, budget=1.0):
    """The result and the best warm time. Work that runs for over ten seconds is timed once."""
    start = time.perf_counter()
    result = work()
    if (cold := time.perf_counter() - start) > 10:
        return result, cold
    times = []
    while len(times) < (3 if cold < 3 else 1) or (sum(times) < budget and len(times) < 1000):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def peak_megabytes(work):
    """What Python, NumPy and Numba allocate at the peak, beyond the input."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def peak_resident_gigabytes():
    """Of this process, so far."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def run(name):
    """One row of the table."""
    race = CASES[name]()
    race.ours()  # compile
    ours, our_time = best_time(race.ours)
    peers = {peer: best_time(work) for peer, work in race.peers.items()}
    memory = f"{peak_megabytes(race.ours):,.0f}"
    if not peers:
        return [name, _duration(our_time), "none", "", "", memory, ""]
    fastest = min(peers, key=lambda peer: peers[peer][1])
    differ = [peer for peer, (result, _) in peers.items() if not race.agree(ours, result)]
    agreement = f"NO: {', '.join(differ)}" if differ else "yes"
    peer_time = peers[fastest][1]
    ratio = f"{peer_time / our_time:.1f}×"
    return [name, _duration(our_time), fastest, _duration(peer_time), ratio, memory, agreement]


def _duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"
