"""How often the change methods cry wolf, and how well `Segmenter` matches people's annotations.

``python -m benchmarks.segmentation [TABLE ...] [--runs N]``
"""

import argparse
import itertools
import json

import numpy as np
from scipy.signal import lfilter

import tailwise as tw
from benchmarks.harness import real_data
from tests.simulate import ar1

NOISES = {
    "independent": lambda rng, n: ar1(rng, n, 0.0),
    "AR(1) 0.5": lambda rng, n: ar1(rng, n, 0.5),
    "AR(1) 0.9": lambda rng, n: ar1(rng, n, 0.9),
    "AR(1) 0.9 plus white noise": lambda rng, n: ar1(rng, n, 0.9) + ar1(rng, n, 0.0),
    "Student t₃": lambda rng, n: rng.standard_t(3, n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "counts of mean 0.3": lambda rng, n: rng.poisson(0.3, n).astype(float),
    "AR(1) 0.7 of t₃ shocks": lambda rng, n: lfilter([1], [1, -0.7], rng.standard_t(3, n)),
    "5 related columns": lambda rng, n: ar1(rng, (n, 5), 0.0) + ar1(rng, (n, 1), 0.0),
    "5 related columns, AR(1) 0.9": lambda rng, n: ar1(rng, (n, 5), 0.9) + ar1(rng, (n, 1), 0.9),
}


def print_rates(alarms, runs, noises=NOISES):
    """For each noise and each `alarm(draw)`, the share of runs with an alarm."""
    print("| Noise |", " | ".join(alarms), "|\n| --- |" + " --: |" * len(alarms))
    for name, noise in noises.items():
        rng = np.random.default_rng(0)

        def draw(n, rng=rng, noise=noise):
            return noise(rng, n)

        rates = [np.mean([alarm(draw) for _ in range(runs)]) for alarm in alarms.values()]
        print(f"| {name} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)


def finds_change(estimator, n):
    return lambda draw: len(estimator.fit_predict(draw(n))) > 0


def segmenter(runs):
    cases = itertools.product(["auto", "mean", "meanvar"], [200, 5000])
    print_rates({f"{m}, {n}": finds_change(tw.Segmenter(m), n) for m, n in cases}, runs)


def subspace(runs):
    noises = {name: noise for name, noise in NOISES.items() if "columns" not in name}
    noises["sine plus noise"] = lambda rng, n: np.sin(np.arange(n) / 3) + rng.normal(0, 0.3, n)
    alarms = {f"n={n}": finds_change(tw.SubspaceChange(), n) for n in (300, 2000)}
    print_rates(alarms, runs, noises)


def compare(runs):
    def rejects(method, n, m):
        return lambda draw: tw.compare(draw(n), draw(m), method=method).p_value <= 0.05

    cases = itertools.product(["hotelling", "density_ratio"], [(100, 100), (300, 1000)])
    print_rates({f"{how}, {n} and {m}": rejects(how, n, m) for how, (n, m) in cases}, runs)


def cover(marked, found, n):
    """The mean over rows of the best Jaccard overlap between the row's segment and a found one."""
    ours = list(itertools.pairwise([0, *found, n]))
    return sum(
        (b - a) / n * max((min(b, d) - max(a, c)) / (max(b, d) - min(a, c)) for c, d in ours)
        for a, b in itertools.pairwise([0, *marked, n])
    )


def n_matched(marked, found, margin=5):
    free = set(found)
    for change in sorted(marked):
        near = [(abs(change - other), other) for other in free if abs(change - other) <= margin]
        free -= {min(near)[1]} if near else set()
    return len(found) - len(free)


def f1(annotations, found):
    """As the data set's authors define it: row 0 counts as a change for everyone."""
    found, marks = {0, *found}, [{0, *marked} for marked in annotations]
    precision = n_matched(set().union(*marks), found) / len(found)
    recall = np.mean([n_matched(marked, found) / len(marked) for marked in marks])
    return 2 * precision * recall / (precision + recall)


def peers():
    """ruptures has no default penalty, so it gets BIC's on standardised values."""
    import ruptures
    from skchange.detectors import PELT

    def by_ruptures(rows):
        rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
        return ruptures.Pelt().fit(rows).predict(pen=(rows.shape[1] + 1) * np.log(len(rows)))[:-1]

    return {
        "Segmenter": lambda rows: tw.Segmenter().fit_predict(rows),
        "ruptures": by_ruptures,
        "skchange": lambda rows: PELT().fit(rows).predict(rows),
    }


def beside_peers(runs):
    def alarm(find):
        return lambda draw: len(find(draw(200).reshape(200, -1))) > 0

    print_rates({name: alarm(find) for name, find in peers().items()}, runs)


def annotated_series():
    """Those of one column and without gaps: the values, and each person's marks."""
    for folder in (real_data("tcpd"), real_data("tcpd") / "more"):
        for name, marks in json.loads((folder / "annotations.json").read_text()).items():
            if (path := folder / f"{name}.json").exists():
                columns = [series["raw"] for series in json.loads(path.read_text())["series"]]
                values = np.array(columns, float).T
                if values.shape[1] == 1 and not np.isnan(values).any():
                    yield values, list(marks.values())


def score(find):
    """Mean cover and F1; and of the series that everyone marked, how many get no change."""
    scores, missed = [], []
    for values, marks in annotated_series():
        found = [int(row) for row in find(values)]
        scores.append([np.mean([cover(m, found, len(values)) for m in marks]), f1(marks, found)])
        missed += [not found] * all(marks)
    return *np.mean(scores, axis=0), sum(missed), len(missed)


def annotated(runs):
    print("| Method | Cover | F1 | Marked by all, given none |\n| --- | --: | --: | --: |")
    for name, find in peers().items():
        print("| {} | {:.3f} | {:.3f} | {} of {} |".format(name, *score(find)))


if __name__ == "__main__":
    tables = {
        table.__name__: table for table in (segmenter, beside_peers, annotated, compare, subspace)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    for name in arguments.tables:
        print(f"\n{name}\n")
        tables[name](arguments.runs)
