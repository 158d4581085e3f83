"""Print the false-alarm table: ``python -m benchmarks.false_alarms [WORD ...] [--repeats N]``.

Each cell is the mean share of new, normal rows that is flagged, over many references.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import tailwise as tw
from tests.simulate import NORMAL_DATA, orders

ALPHAS = np.array([0.05, 0.01, 0.001])
DETECTORS = {
    "Hotelling": lambda: tw.Hotelling(),
    "Hotelling, 2 components": lambda: tw.Hotelling(2),
    "Hotelling, robust": lambda: tw.Hotelling(robust=True),
    "NeighborDensity": lambda: tw.NeighborDensity(),
    "MixtureDensity": lambda: tw.MixtureDensity(),
    "MixtureDensity, Bayesian": lambda: tw.MixtureDensity(bayesian=True),
    "VonMisesFisher": lambda: tw.VonMisesFisher(),
    "MCFDetector": lambda: tw.MCFDetector(),
    "AutoDetector": lambda: tw.AutoDetector(),
}
KINDS = NORMAL_DATA | {"Mixed types, 500": (orders, 500)}
PEERS = ("KNN", "IForest", "MCD")


def our_rates(name, reference, new):
    return (DETECTORS[name]().fit(reference).p_values(new)[:, None] < ALPHAS).mean(axis=0)


def peer_rates(name, reference, new):
    """PyOD sets its limit at the `contamination` quantile of the training scores."""
    from pyod.models import iforest, knn, mcd

    make = {"KNN": knn.KNN, "IForest": iforest.IForest, "MCD": mcd.MCD}[name.removeprefix("PyOD ")]
    with warnings.catch_warnings(action="ignore"):
        model = (make() if make is knn.KNN else make(random_state=0)).fit(reference)
    limits = np.quantile(model.decision_scores_, 1 - ALPHAS)
    return (model.decision_function(new)[:, None] > limits).mean(axis=0)


def cell(name, draw, n_rows, repeats):
    rng = np.random.default_rng(2027)
    rates = peer_rates if name.startswith("PyOD") else our_rates

    def rows(count):
        """Only `AutoDetector` takes text, so the others get it one-hot encoded."""
        drawn = draw(rng, count)
        if isinstance(drawn, pd.DataFrame) and name != "AutoDetector":
            return pd.get_dummies(drawn).to_numpy(float)
        return drawn

    runs = [rates(name, rows(n_rows), rows(4000)) for _ in range(repeats)]
    return " / ".join(f"{100 * rate:.{2 if rate < 0.02 else 1}f}" for rate in np.mean(runs, axis=0))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--repeats", type=int, default=400)
    options = parser.parse_args()
    print("| Detector |", " | ".join(KINDS), "|")
    print("| --- " * (len(KINDS) + 1) + "|")
    for name in [*DETECTORS, *(f"PyOD {peer}" for peer in PEERS)]:
        if any(word.lower() in name.lower() for word in options.words):
            repeats = options.repeats // (4 if name.startswith("PyOD") else 1)
            cells = [cell(name, *kind, repeats) for kind in KINDS.values()]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
