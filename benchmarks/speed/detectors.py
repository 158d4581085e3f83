import warnings

import numpy as np
import pandas as pd
import polars as pl
import xarray as xr
from scipy import stats
from sklearn.covariance import EmpiricalCovariance, MinCovDet
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.preprocessing import StandardScaler, normalize

import tailwise as tw
from benchmarks.harness import Race, case, real_data
from benchmarks.mixed_table import mixed_table
from tests import simulate

RNG = np.random.default_rng


def gaussian(count, width):
    return RNG(0).standard_normal((count, width)) @ (np.eye(width) + 0.1)


def in_chunks(rows):
    import dask.array as da

    return da.from_array(rows, (125_000, -1), name=False)


def hotelling(rows, contain=np.asarray, **options):
    data = contain(rows)
    plain = data if isinstance(data, pd.DataFrame | pl.DataFrame) else rows
    return Race(
        lambda: np.asarray(tw.Hotelling(**options).fit(data).anomaly_score(data)),
        {"EmpiricalCovariance": lambda: EmpiricalCovariance().fit(plain).mahalanobis(plain)},
        lambda ours, theirs: np.allclose(ours, theirs * (1 - 1 / len(rows))),
    )


HOTELLING = {
    "1,000,000 × 50, exact limits": lambda: hotelling(gaussian(10**6, 50), calibration="exact"),
    "1,000,000 × 50": lambda: hotelling(gaussian(10**6, 50)),
    "1,000,000 × 50, autocorrelated": lambda: hotelling(simulate.ar1(RNG(0), (10**6, 50), 0.9)),
    "500,000 × 30, pandas": lambda: hotelling(gaussian(500_000, 30), pd.DataFrame),
    "500,000 × 30, Polars": lambda: hotelling(gaussian(500_000, 30), pl.DataFrame),
    "500,000 × 30, xarray": lambda: hotelling(
        gaussian(500_000, 30), lambda rows: xr.DataArray(rows, dims=["time", "x"])
    ),
    "500,000 × 30, Dask": lambda: hotelling(gaussian(500_000, 30), in_chunks),
    "20,000 × 700": lambda: hotelling(gaussian(20_000, 700)),
    "500 × 10": lambda: hotelling(gaussian(500, 10)),
}
for name, prepare in HOTELLING.items():
    case(f"Hotelling, {name}")(prepare)


@case("Hotelling, scoring one row of 50")
def one_row():
    rows = gaussian(2000, 50)
    ours, theirs = tw.Hotelling().fit(rows), EmpiricalCovariance().fit(rows)
    return Race(
        lambda: ours.anomaly_score(rows[:1]),
        {"EmpiricalCovariance": lambda: theirs.mahalanobis(rows[:1])},
        lambda a, b: np.allclose(a, b, rtol=1e-3),
    )


@case("Hotelling, robust, 20,000 × 20")
def robust():
    rows = gaussian(20_000, 20)
    rows[::10] += 6 * (-1) ** np.arange(20)
    return Race(
        lambda: tw.Hotelling(robust=True).fit(rows).covariance_,
        {"MinCovDet": lambda: MinCovDet(random_state=0).fit(rows).covariance_},
        lambda ours, theirs: np.allclose(ours, theirs, atol=0.06),
    )


def mixture(peer, bayesian):
    rng = RNG(0)
    rows = (
        rng.standard_normal((200_000, 16))
        + rng.standard_normal((8, 16))[rng.integers(8, size=200_000)]
    )
    options = {"n_components": 8, "max_iter": 20, "tol": 0}

    def theirs():
        with warnings.catch_warnings(action="ignore"):
            return peer(**options, random_state=0).fit(rows)

    return Race(
        lambda: tw.MixtureDensity(**options, bayesian=bayesian).fit(rows),
        {peer.__name__: theirs},
        lambda a, b: a.log_density(rows).mean() > b.score(rows) - 1e-3,
    )


case("MixtureDensity, 200,000 × 16, 8 components, 20 steps")(
    lambda: mixture(GaussianMixture, False)
)
case("MixtureDensity, the same, Bayesian")(lambda: mixture(BayesianGaussianMixture, True))


@case("VonMisesFisher, fit and density, 1,000,000 × 50")
def directions():
    rows, law = normalize(RNG(0).standard_normal((10**6, 50)) + 1), stats.vonmises_fisher
    return Race(
        lambda: tw.VonMisesFisher().fit(rows).log_density(rows),
        {"SciPy": lambda: law(*law.fit(rows)).logpdf(rows)},
        np.allclose,
    )


def against_pyod(detector, count, agree):
    from pyod.models.knn import KNN

    rows, new = (simulate.curved(RNG(0), 2 * count, 12)).reshape(2, count, 12)

    def theirs():
        scaler = StandardScaler().fit(rows)
        model = KNN(n_neighbors=3, method="mean", n_jobs=-1).fit(scaler.transform(rows))
        return model.decision_function(scaler.transform(new))

    return Race(lambda: detector.fit(rows).anomaly_score(new), {"PyOD KNN": theirs}, agree)


for count in (1000, 100_000):
    case(f"NeighborDensity, fit and score, {count:,} × 12")(
        lambda count=count: against_pyod(tw.NeighborDensity(), count, np.allclose)
    )


def alone(work):
    return Race(work, {}, None)


for count in (100_000, 1_000_000):

    @case(f"AutoDetector, fit and score, {count:,} × 12")
    def auto(count=count):
        rows = simulate.curved(RNG(0), count, 12)
        return alone(lambda: tw.AutoDetector().fit(rows).p_values(rows))


@case("detect, no reference, census")
def census():
    path = real_data("tables") / "census.csv.gz"
    return alone(lambda: tw.detect(path).verdict)


@case("detect, no reference, 1,000,000 mixed rows of 20 columns")
def mixed():
    rows = mixed_table(10**6)
    return alone(lambda: tw.detect(rows).verdict)


@case("MCFDetector, fit and score, 2,000 × 500")
def mcf():
    rows = tw.families.Gamma(2, np.linspace(0.5, 4, 500)).sample(2000)
    return alone(lambda: tw.MCFDetector().fit(rows).p_values(rows))


@case("Monitor, one column of 40,000 and 80,000 rows, beside a join that is not the same work")
def join():
    import stumpy

    series = np.sin(np.arange(120_000) / 9.3) + 0.2 * simulate.ar1(RNG(0), 120_000, 0.8)
    series[100_000:100_030] += 3
    reference, rows = series[:40_000], series[40_000:]
    stumpy.stump(rows[:200], 32, reference[:200], ignore_trivial=False)  # compile
    return Race(
        lambda: tw.Monitor().fit(reference).scan(rows).score,
        {"stumpy": lambda: stumpy.stump(rows, 32, reference, ignore_trivial=False).P_},
        lambda ours, theirs: abs(np.nanargmax(ours) - 60_000) < 40 and len(theirs) > 79_000,
    )


for chart in (tw.Monitor, tw.Cusum):

    @case(f"{chart.__name__}, update with one row of 50")
    def update(chart=chart):
        rows = gaussian(3000, 50)
        fitted, stream = chart().fit(rows[:2000]), iter(np.tile(rows[2000:], (20, 1)))
        return alone(lambda: fitted.update(next(stream)))

    @case(f"{chart.__name__}, 1,000 updates with one row of 50")
    def updates(chart=chart):
        rows = gaussian(3000, 50)
        fitted = chart().fit(rows[:2000])
        return alone(lambda: [fitted.update(row).alarm for row in rows[2000:]])

    @case(f"{chart.__name__}, fit and scan 1,000,000 × 20")
    def scan(chart=chart):
        rows = simulate.ar1(RNG(0), (10**6, 20), 0.5)
        return alone(lambda: chart().fit(rows[:5000]).scan(rows).events)
