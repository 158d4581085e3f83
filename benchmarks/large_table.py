"""Hotelling on more rows than it may hold: ``python -m benchmarks.large_table [GIGABYTES]``.

The rows are made as they are read, so nothing is written to disk.
"""

import sys
import time

import dask.array as da
import numpy as np

import tailwise as tw
from benchmarks.harness import peak_resident_gigabytes

WIDTH = 50

if __name__ == "__main__":
    count = round(float((sys.argv[1:] or [10])[0]) * 1e9 / (8 * WIDTH))
    rows = da.random.default_rng(0).standard_normal((count, WIDTH), chunks=(200_000, WIDTH))
    start = time.perf_counter()
    detector = tw.Hotelling().fit(rows)
    share = np.mean(detector.p_values(rows) < 0.01).compute()
    seconds, peak = time.perf_counter() - start, peak_resident_gigabytes()
    print(f"{count:,} rows in {seconds:.0f} s, peak {peak:.2f} GB, {share:.2%} flagged")
