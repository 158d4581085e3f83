import os
from functools import partial
from subprocess import PIPE, Popen

import numpy as np
import pandas as pd

import tailwise as tw
from benchmarks.harness import Race, Unavailable, case, real_data

# Runs the preset once for each line that it reads, and prints how many columns drifted.
EVIDENTLY = """
import sys, pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset
rows = pd.read_csv(sys.argv[1])
a, b = rows[: len(rows) // 2], rows[len(rows) // 2 :]
for _ in sys.stdin:
    print(Report([DataDriftPreset()]).run(b, a).dict()["metrics"][0]["value"]["count"], flush=True)
"""


@case("compare, the halves of census")
def census():
    """A baseline only: the preset tests each column by a distance, and no relations."""
    if not (python := os.environ.get("EVIDENTLY_PYTHON")):  # it needs pandas below 3
        raise Unavailable("EVIDENTLY_PYTHON does not name an interpreter with Evidently")
    rows = pd.read_csv(path := real_data("tables/census.csv.gz"))
    a, b = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    peer = Popen([python, "-c", EVIDENTLY, path], stdin=PIPE, stdout=PIPE, text=True)

    def preset():
        print(file=peer.stdin, flush=True)
        return float(peer.stdout.readline())

    preset()  # wait for its imports
    peers = {"Evidently's drift preset": preset}
    return Race(
        lambda: tw.compare(a, b), peers, lambda ours, n: n == (ours.summary().p_value < 0.05).sum()
    )


def frames(method, count):
    a, b = map(pd.DataFrame, np.random.default_rng(0).normal(size=(2, count, 10)))
    return Race(lambda: tw.compare(a, b, method=method), {}, None)


for method in ("auto", "hotelling", "density_ratio"):
    for count in (200, 100_000):
        case(f"compare by {method}, 2 frames of {count:,} × 10")(partial(frames, method, count))
