import numpy as np
import pandas as pd

import tailwise as tw
from benchmarks.harness import Race, case

RNG = np.random.default_rng


def steps(n, width, n_segments):
    rng = RNG(0)
    levels = np.repeat(rng.normal(0, 2, (n_segments, width)), n // n_segments, axis=0)
    return levels + rng.standard_normal((n, width))


def given_penalty(n, width, n_segments, container=np.asarray):
    import ruptures
    from skchange.detectors import FPOP

    rows, penalty = steps(n, width, n_segments), 2 * (width + 1) * np.log(n)
    data = container(rows)
    if width == 1:
        peers = {"skchange FPOP": lambda: FPOP(penalty).fit(data).predict(data)}
    else:
        search = ruptures.KernelCPD("linear", min_size=1)
        peers = {"ruptures KernelCPD": lambda: search.fit(rows).predict(pen=penalty)[:-1]}
    ours = tw.Segmenter("mean", penalty=penalty, min_size=1)
    return Race(lambda: ours.fit_predict(data), peers, np.array_equal)


for size in [(1000, 1, 5), (10**6, 1, 1), (10**6, 1, 1000), (10**5, 10, 20), (10**5, 10, 1000)]:
    case("Segmenter, given penalty, {:,} × {}, {:,} segments".format(*size))(
        lambda size=size: given_penalty(*size)
    )


@case("Segmenter, given penalty, frame of 1,000,000 × 1, 10 segments")
def given_penalty_frame():
    return given_penalty(10**6, 1, 10, pd.DataFrame)


def alone(work):
    return Race(work, {}, None)


for size in [
    (200, 1, 2),
    (10**5, 1, 1),
    (10**6, 1, 1),
    (10**6, 1, 100),
    (10**5, 10, 20),
    (10**5, 100, 1),
    (10**5, 100, 20),
]:

    @case("Segmenter, defaults, {:,} × {}, {:,} segments".format(*size))
    def defaults(size=size):
        rows = steps(*size)
        return alone(lambda: tw.Segmenter().fit_predict(rows))


def two_tones(n):
    t = np.arange(n)
    return np.sin(np.where(t < n // 2, 0.3, 0.5) * t) + RNG(0).normal(0, 0.1, n)


@case("SubspaceChange score, 20,000, window 50")
def subspace_score():
    from changepoynt.algorithms.sst import SST

    series = two_tones(20_000)
    return Race(
        lambda: tw.SubspaceChange(50).score(series),
        {"changepoynt": lambda: SST(50).transform(series)},
        lambda ours, theirs: abs(ours.argmax() - theirs.argmax()) <= 100,
    )


@case("SubspaceChange fit, 20,000, window 50")
def subspace_fit():
    series = two_tones(20_000)
    return alone(lambda: tw.SubspaceChange(50).fit_predict(series))
