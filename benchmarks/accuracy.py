"""Print the mean AUC on the ADBench tables: ``python -m benchmarks.accuracy [WORD ...]``.

Each is fitted on a random half of the normal rows (at most 3,000), and tested on as many others
and at most 1,000 anomalies. The word "screen" prints the figures without a reference, on at most
5,000 random rows of each table.
"""

import sys
import warnings

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

import tailwise as tw
from benchmarks.harness import real_data


def splits(seed=0):
    rng = np.random.default_rng(seed)
    for path in sorted(real_data("adbench").glob("*.npz")):
        table = np.load(path)
        rows, labels = table["X"].astype(float), table["y"]
        normal, strange = (rng.permutation(np.flatnonzero(labels == kind)) for kind in (0, 1))
        size = min(len(normal) // 2, 3000)
        test = np.concatenate([normal[size : 2 * size], strange[:1000]])
        yield path.stem, rows[normal[:size]], rows[test], labels[test]


def screening():
    """The mean shares of normal rows and of anomalies that are flagged, and the mean AUC."""
    figures = []
    for path in sorted(real_data("adbench").glob("*.npz")):
        table = np.load(path)
        chosen = np.sort(np.random.default_rng(0).permutation(len(table["y"]))[:5000])
        found, labels = tw.detect(table["X"][chosen].astype(float)), table["y"][chosen]
        flagged = [found.alarm[labels == kind].mean() for kind in (0, 1)]
        figures.append([*flagged, roc_auc_score(labels, found.score)])
    return np.mean(figures, axis=0)


def ours(name):
    return lambda reference, test: getattr(tw, name)().fit(reference).anomaly_score(test)


def pyod(name):
    def score(reference, test):
        from pyod.models import iforest, knn

        scaler = StandardScaler().fit(reference)
        model = knn.KNN() if name == "KNN" else iforest.IForest(random_state=0)
        with warnings.catch_warnings(action="ignore"):
            return model.fit(scaler.transform(reference)).decision_function(scaler.transform(test))

    return score


METHODS = {
    **{
        name: ours(name)
        for name in ("AutoDetector", "NeighborDensity", "MixtureDensity", "Hotelling")
    },
    **{f"PyOD {name}": pyod(name) for name in ("KNN", "IForest")},
}

if __name__ == "__main__":
    data = [split for seed in range(3) for split in splits(seed)]
    print("| Detector | Mean AUC |\n| --- | --: |")
    for name, score in METHODS.items():
        if any(word.lower() in name.lower() for word in sys.argv[1:] or [""]):
            areas = [roc_auc_score(labels, score(*tables)) for _, *tables, labels in data]
            print(f"| {name} | {np.mean(areas):.3f} |", flush=True)
    if "screen" in (sys.argv[1:] or ["screen"]):
        sentence = "No reference: {:.2%} of normal rows and {:.1%} of anomalies flagged, AUC {:.3f}"
        print("\n" + sentence.format(*screening()))
