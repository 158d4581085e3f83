"""Screen a table of 20 mixed columns: ``python -m benchmarks.mixed_table [ROWS]``."""

import sys
import time

import numpy as np
import pandas as pd

import tailwise as tw
from benchmarks.harness import peak_resident_gigabytes
from tests import simulate


def mixed_table(count):
    """Twelve columns of numbers, three of booleans and five of text."""
    rng = np.random.default_rng(0)
    parts = [simulate.orders(rng, count, zones).add_suffix(f" {zones}") for zones in (8, 30, 200)]
    return pd.concat(parts, axis=1).drop(columns="service 200")


if __name__ == "__main__":
    rows = mixed_table(int((sys.argv[1:] or [10**6])[0]))
    start, cpu = time.perf_counter(), time.process_time()
    share = tw.detect(rows).alarm.mean()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    peak = peak_resident_gigabytes()
    print(f"{seconds:.1f} s ({cpu:.1f} of CPU), peak {peak:.2f} GB, {share:.2%} flagged")
