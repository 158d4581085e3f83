"""How often each test of `MCF.test` rejects at 5% where its null hypothesis is true.

``python -m benchmarks.surrogates [SAMPLES] [WORD ...]`` runs the cases that name a word.
"""

import sys

import numpy as np

import tailwise as tw
from tests.simulate import ar1

UNEQUAL, DECAYING = np.array([3, 2, 1.5, 1, 1]), 1 / np.arange(1, 61) ** 0.7
# Rows, each column's standard deviation, and the correlation from one row to the next.
CASES = {
    "Gaussian, 500 × 5": (500, UNEQUAL, 0),
    "AR(1) 0.8, 500 × 5": (500, UNEQUAL, 0.8),
    "AR(1) 0.9, 400 × 60": (400, DECAYING, 0.9),
    "Isotropic Gaussian, 500 × 5": (500, np.ones(5), 0),
    "Isotropic AR(1) 0.8, 500 × 5": (500, np.ones(5), 0.8),
    "Isotropic Gaussian, 300 × 40": (300, np.ones(40), 0),
}


def rejections(seed, count, spreads, phi):
    rows = ar1(np.random.default_rng([1, seed]), (count, len(spreads)), phi) * spreads
    evidence = tw.MCF(random_state=seed).fit(rows).test()
    p_values = np.array([evidence.asymmetry_p, evidence.tail_p, evidence.direction_p])
    return *(p_values <= 0.05), evidence.verdict == "beyond PCA"


def main(samples=400, *words):
    print('| Data | Asymmetry | Tail | Direction | Verdict "beyond PCA" |')
    print("| --- | --: | --: | --: | --: |")
    for name, (count, spreads, phi) in CASES.items():
        if any(word.lower() in name.lower() for word in words or [""]):
            runs = [rejections(seed, count, spreads, phi) for seed in range(int(samples))]
            rates = [f"{rate:.1%}" for rate in np.mean(runs, axis=0)]
            if np.ptp(spreads):
                rates[2] = ""  # there is a preferred direction
            print("|", " | ".join([name, *rates]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
