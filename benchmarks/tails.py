"""Coverage, verdicts and trends of `fit_tail` on simulated daily weather.

python -m benchmarks.tails [RUNS] [YEARS] [MODEL]
"""

import sys

import numpy as np
import pandas as pd

import tailwise as tw
from tests.tails.weather import TAILS, Weather

PERIOD = 50
KINDS = {
    "independent": {"season": 0, "phi": 0},
    "dependent": {"season": 0, "phi": 0.8},
    "seasonal": {"phi": 0},
    "seasonal, dependent": {},
    "seasonal, dependent, trending": {"warming": 1.0},
}


def judge(weather, seed, years, model):
    tail = tw.fit_tail(weather.record(np.random.default_rng(seed), years), model)
    (low, high), truth = tail.return_level_interval(PERIOD), weather.level(PERIOD)
    return {
        "covers": low <= truth <= high,
        "too low": high < truth,
        "bounded": tail.verdict == "bounded",
        "trend": "year" in tail.slopes,
    }


def main(runs=200, years=60, model="auto"):
    rows = {}
    for tail in TAILS:
        for kind, settings in KINDS.items():
            weather, first = Weather(tail, **settings), len(rows) * int(runs)
            found = [judge(weather, first + run, int(years), model) for run in range(int(runs))]
            rows[tail, kind] = pd.DataFrame(found).mean()
    print(pd.DataFrame(rows).T.map("{:.1%}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
