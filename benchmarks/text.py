"""Print mean AUCs on the Classic3 abstracts: ``python -m benchmarks.text``.

Half of the normal subjects' abstracts are fitted, and the rest are mixed with 300 of the others.
"""

import numpy as np
from scipy import io, sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score

import tailwise as tw
from benchmarks.harness import real_data


def areas(counts, is_normal):
    normal = np.random.default_rng(0).permutation(np.flatnonzero(is_normal))
    fitted, test = np.split(normal, [len(normal) // 2])
    test = np.append(test, np.flatnonzero(~is_normal)[:300])
    return [
        roc_auc_score(~is_normal[test], kind().fit(rows[fitted]).anomaly_score(rows[test]))
        for kind in (tw.AutoDetector, tw.VonMisesFisher)
        for rows in (counts, TfidfTransformer().fit(counts[fitted]).transform(counts))
    ]


if __name__ == "__main__":
    data = io.loadmat(real_data("text") / "classic3.mat")
    counts, subjects = sparse.csr_array(data["A"]), data["labels"].ravel()
    for name, chosen in {"One": np.equal, "Two": np.not_equal}.items():
        means = np.mean([areas(counts, chosen(subjects, x)) for x in np.unique(subjects)], axis=0)
        print(f"| {name} |", " | ".join(f"{mean:.3f}" for mean in means), "|")
