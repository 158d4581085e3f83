"""MCF beside xeofs's EOF on a chunked field larger than either may hold.

``python -m benchmarks.large_field [GIGABYTES] [NAME ...]`` prints the time and peak resident memory
of each, in a process of its own. The field is made as it is read, so nothing is written to disk.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import dask.array as da
import numpy as np
import xarray as xr

import tailwise as tw
from benchmarks.harness import peak_resident_gigabytes
from benchmarks.speed.patterns import amplitudes, coordinates, waves, xeofs_ratios

N_LAT, N_LON, STEPS_A_CHUNK = 180, 360, 250


def lazy_field(gigabytes, reads):
    count = round(gigabytes * 1e9 / (4 * N_LAT * N_LON))
    coords = coordinates(count, N_LAT, N_LON)
    maps = waves(coords["lat"], coords["lon"])
    # Each step's noise is a window on one long series, which is as cheap as a read from disk.
    noise = np.random.default_rng(1).standard_normal(2**24, "f4")
    windows = np.lib.stride_tricks.sliding_window_view(noise, N_LAT * N_LON)
    starts = np.random.default_rng(2).choice(len(windows), count, replace=False)
    sizes = amplitudes(np.random.default_rng(3), count)

    def chunk(steps):
        reads.append(len(steps) / count)
        values = np.tensordot(sizes[steps], maps, 1)
        for one, start in zip(values, starts[steps], strict=True):
            one += windows[start].reshape(N_LAT, N_LON)
        return values

    steps = da.arange(count, chunks=STEPS_A_CHUNK)
    shape = {"new_axis": (1, 2), "chunks": (*steps.chunks, N_LAT, N_LON)}
    values = steps.map_blocks(chunk, name="field", meta=np.empty((0, 0, 0), "f4"), **shape)
    return xr.DataArray(values, coords, tuple(coords))


FITS = {
    "MCF": lambda field: f"{len(tw.MCF().fit(field).radii_)} patterns",
    "EOF": lambda field: f"EOF 1 has {tw.EOF().fit(field).explained_variance_ratio_[0]:.2%}",
    "xeofs": lambda field: f"EOF 1 has {xeofs_ratios(field)[0]:.2%}",
}


def measure(name, gigabytes):
    field = lazy_field(gigabytes, reads := [])
    start = time.perf_counter()
    result = FITS[name](field)
    seconds = time.perf_counter() - start
    peak = peak_resident_gigabytes()
    return f"| {name} | {seconds:.1f} s | {peak:.2f} GB | {sum(reads):.0f} | {result} |"


def main(gigabytes=8, *names):
    print("| Fit | Time | Peak resident | Passes | Result |\n| --- | --: | --: | --: | --- |")
    for name in names or FITS:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(process.submit(measure, name, float(gigabytes)).result(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
