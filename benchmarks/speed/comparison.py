from functools import partial

import numpy as np
import pandas as pd

import tailwise as tw
from benchmarks.harness import Race, Unavailable, case, real_data


@case("compare, the halves of census")
def census():
    """A baseline only: the preset tests each column by a distance, and no relations."""
    try:
        from evidently import Report
        from evidently.presets import DataDriftPreset
    except ImportError as error:  # as its release 0.7.23 does with pandas 3.1
        raise Unavailable(f"Evidently cannot be imported: {error}") from error

    rows = pd.read_csv(real_data("tables/census.csv.gz"))
    a, b = rows[: len(rows) // 2], rows[len(rows) // 2 :]

    def agree(ours, theirs):
        n_drifted = theirs.dict()["metrics"][0]["value"]["count"]
        return n_drifted == (ours.summary().p_value < 0.05).sum()

    peers = {"Evidently's drift preset": lambda: Report([DataDriftPreset()]).run(b, a)}
    return Race(lambda: tw.compare(a, b), peers, agree)


def frames(method, count):
    a, b = map(pd.DataFrame, np.random.default_rng(0).normal(size=(2, count, 10)))
    return Race(lambda: tw.compare(a, b, method=method), {}, None)


for method in ("auto", "hotelling", "density_ratio"):
    for count in (200, 100_000):
        case(f"compare by {method}, 2 frames of {count:,} × 10")(partial(frames, method, count))
