"""Whole processes, from start to exit."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Race, case, real_data
from tests import simulate

FOLDER = tempfile.TemporaryDirectory()
SCRIPT = """
import sys, pandas, scipy.stats, sklearn.covariance
rows = pandas.read_csv(sys.argv[1]).to_numpy()
distances = sklearn.covariance.EmpiricalCovariance().fit(rows).mahalanobis(rows)
print((distances > scipy.stats.chi2(rows.shape[1]).isf(0.01)).sum())
"""


def python(*arguments):
    return lambda: subprocess.check_output([sys.executable, *map(str, arguments)], text=True)


def command(*arguments):
    return Race(python("-m", "tailwise", *arguments), {}, None)


def table(rows):
    path = Path(FOLDER.name) / f"{len(rows)}.csv"
    pd.DataFrame(rows.round(5)).add_prefix("x").to_csv(path, index=False)
    return path


for count in (1000, 1_000_000):

    @case(f"command: detect --method hotelling, {count:,} × 20 CSV")
    def detect(count=count):
        path = table(np.random.default_rng(0).standard_normal((count, 20)))
        return Race(
            python("-m", "tailwise", "detect", path, "--method", "hotelling"),
            {"pandas and scikit-learn": python("-c", SCRIPT, path)},
            lambda ours, theirs: np.isclose(
                int(ours.split()[0].replace(",", "")), json.loads(theirs), 0.1, 5
            ),
        )


def skewed():
    return table(simulate.skewed(np.random.default_rng(0), 2000))


case("command: --help")(lambda: command("--help"))
case("command: detect, 2,000 × 5")(lambda: command("detect", skewed()))
case("command: changes, 2,000 × 5")(lambda: command("changes", skewed()))
case("command: compare, 2,000 × 5")(lambda: command("compare", skewed(), skewed()))
case("command: tail, 2,000 rows")(lambda: command("tail", skewed(), "--column", "x0"))
case("command: patterns, Kaplan")(
    lambda: command("patterns", real_data("climate/kaplan_sst.nc"), "--detrend")
)
