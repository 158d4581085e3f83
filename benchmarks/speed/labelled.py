import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import tailwise as tw
from benchmarks.harness import Race, Unavailable, case
from tests.metric.reference import nearest_of_class, triplet_loss

METRIC_LEARN = """
import sys, metric_learn, numpy as np
data = np.load(sys.argv[1])
np.save(sys.argv[2], metric_learn.LMNN(n_neighbors=3).fit(data["X"], data["y"]).components_)
"""


def overlapping(count, width, shares=(1 / 3,) * 3):
    """Standardised, so that both libraries choose the same targets and minimise the same loss."""
    rng = np.random.default_rng(0)
    y = rng.choice(len(shares), count, p=shares)
    X = rng.normal(size=(count, width)) + 2 / width**0.5 * rng.normal(size=(len(shares), width))[y]
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def metric_learn(python, X, y):
    """metric-learn needs scikit-learn below 1.6, and so an interpreter of its own."""
    with tempfile.TemporaryDirectory() as folder:
        given, learned = Path(folder, "data.npz"), Path(folder, "map.npy")
        np.savez(given, X=X, y=y)
        subprocess.run([python, "-c", METRIC_LEARN, given, learned], check=True)
        return np.load(learned)


@case("LMNN, 5,000 × 30, beside metric-learn")
def lmnn():
    if not (python := os.environ.get("METRIC_LEARN_PYTHON")):
        raise Unavailable("METRIC_LEARN_PYTHON does not name an interpreter with metric-learn")
    X, y = overlapping(5000, 30)

    def no_worse(*maps):
        targets = nearest_of_class(X, y, 3)
        ours, theirs = (triplet_loss(X @ L.T, y, targets, np.ones(len(y))) for L in maps)
        return ours <= theirs

    peers = {"metric-learn": lambda: metric_learn(python, X, y)}
    return Race(lambda: tw.LMNN().fit(X, y).components_, peers, no_worse)


@case("LMNN, 300 × 10 frame")
def small_lmnn():
    X, y = overlapping(300, 10)
    frame = pd.DataFrame(X)
    return Race(lambda: tw.LMNN().fit(frame, y), {}, None)


@case("LMNN, 50,000 × 50")
def large_lmnn():
    X, y = overlapping(50_000, 50)
    return Race(lambda: tw.LMNN().fit(X, y), {}, None)


def classify(ours, peer, X, y):
    """Fit to one half and predict the other. To agree is to lose under 0.02 balanced accuracy."""
    from sklearn.metrics import balanced_accuracy_score

    half = len(y) // 2
    train, test = X[:half], X[half:]

    def no_worse(*predictions):
        ours, theirs = (balanced_accuracy_score(y[half:], labels) for labels in predictions)
        return ours > theirs - 0.02

    def run(model):
        return lambda: model.fit(train, y[:half]).predict(test)

    return Race(run(ours), {"scikit-learn": run(peer)}, no_worse)


def neighbors(count, width, container=np.asarray):
    """The peer is handed the k that NeighborOdds must find, and tunes no threshold."""
    from sklearn.neighbors import KNeighborsClassifier

    X, y = overlapping(2 * count, width, (0.5, 0.5))
    k = tw.NeighborOdds().fit(X[:count], y[:count]).n_neighbors_
    return classify(tw.NeighborOdds(), KNeighborsClassifier(k, n_jobs=-1), container(X), y)


def bayes(X, y, model):
    from sklearn import naive_bayes
    from sklearn.model_selection import TunedThresholdClassifierCV

    return classify(tw.BayesOdds(), TunedThresholdClassifierCV(getattr(naive_bayes, model)()), X, y)


def words(count, width, length=50):
    rng = np.random.default_rng(0)
    y = (rng.random(count) < 0.1).astype(int)
    drawn = (width * rng.random((count, length)) ** (3 - y[:, None])).astype(np.int32)
    cells = np.arange(count, dtype=np.int32).repeat(length), drawn.ravel()
    return sparse.csr_array((np.ones(drawn.size), cells), (count, width)), y


def flags(count, width):
    X, y = overlapping(count, width, (0.9, 0.1))
    return pd.DataFrame(X > 0.5), y


RACES = {
    "NeighborOdds, 500 × 8 frame": lambda: neighbors(500, 8, pd.DataFrame),
    "NeighborOdds, 30,000 × 8": lambda: neighbors(30_000, 8),
    "NeighborOdds, 20,000 × 32": lambda: neighbors(20_000, 32),
    "BayesOdds, 500 × 20 frame of flags": lambda: bayes(*flags(1000, 20), "BernoulliNB"),
    "BayesOdds, 100,000 × 20,000 sparse counts": lambda: bayes(
        *words(200_000, 20_000), "MultinomialNB"
    ),
    "BayesOdds, 100,000 × 20 measurements": lambda: bayes(
        *overlapping(200_000, 20, (0.9, 0.1)), "GaussianNB"
    ),
}
for name, prepare in RACES.items():
    case(f"{name}, fit and predict")(prepare)
