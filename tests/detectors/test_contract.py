"""What every detector promises. A new detector joins by a line in `DETECTORS`."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import tailwise as tw
from tests import simulate

DETECTORS = {
    "hotelling": tw.Hotelling(),
    "t2 and q": tw.Hotelling(n_components=1),
    "robust": tw.Hotelling(robust=True),
    "neighbors": tw.NeighborDensity(),
    "mahalanobis": tw.NeighborDensity(metric="mahalanobis"),
    "radius": tw.NeighborDensity(radius=1.5, metric="manhattan"),
    "mixture": tw.MixtureDensity(),
    "bayesian": tw.MixtureDensity(2, bayesian=True, covariance_type="tied"),
    "directional": tw.VonMisesFisher(),
    "mcf": tw.MCFDetector(),
    "auto": tw.AutoDetector(),
}


@pytest.fixture(params=DETECTORS)
def detector(request):
    return clone(DETECTORS[request.param])


@pytest.fixture
def reference(rng):
    return 10 + simulate.skewed(rng, 300)


@pytest.fixture
def new(rng):
    return 10 + simulate.skewed(rng, 100) * rng.uniform(0.5, 2, (100, 1))


def test_scikit_learn_checks(detector):
    results = check_estimator(detector.set_params(alpha=0.1), on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    # That check wants fit_predict to equal predict on the fitted rows, which flags too few.
    assert list(failed) == ["check_outliers_fit_predict"], failed


def test_fit_predict_flags_about_alpha(detector, rng):
    detector.set_params(alpha=0.05)
    flagged = [detector.fit_predict(10 + simulate.gaussian(rng, 200)) == -1 for _ in range(4)]
    assert 0.035 < np.mean(flagged) < 0.07


CHANGES = {
    "offset": lambda rows: rows + 1e9,
    "tiny": lambda rows: rows * 1e-12,
    "huge": lambda rows: rows * 1e12,
    "one column": lambda rows: rows * [1e6, 1, 1, 1, 1],
    "float32": lambda rows: rows.astype("f4"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_units_do_not_matter(detector, reference, new, change):
    by_design = {"VonMisesFisher": ["offset", "one column"], "MCFDetector": ["one column"]}
    if change in by_design.get(type(detector).__name__, []):
        pytest.skip("the model depends on this by design")
    scores, alarms = detector.fit(reference).anomaly_score(new), detector.predict(new)
    changed = CHANGES[change]
    detector.fit(changed(reference))
    assert spearmanr(scores, detector.anomaly_score(changed(new))).statistic > 0.9999
    np.testing.assert_array_equal(alarms, detector.predict(changed(new)))


@pytest.mark.parametrize("level", [0.0, 7.3])
def test_a_constant_that_moves_is_blamed(detector, reference, level):
    reference[:, 2] = level
    row = np.median(reference, axis=0, keepdims=True)
    assert detector.fit(reference).predict(row) == 1
    row[0, 2] += 15 if isinstance(detector, tw.VonMisesFisher) else 0.5  # it sees only the angle
    assert detector.predict(row) == -1
    assert detector.explain(row).idxmax(axis=1).item() == 2


def duplicated(rng, n):
    return 10 + simulate.gaussian(rng, n)[:, [0, 1, 2, 2]]


def mostly_identical(rng, n):
    return 10 + simulate.gaussian(rng, n) * (rng.random((n, 1)) < 0.4)


def wide(rng, n):
    return 10 + rng.standard_normal((n, 60)) + rng.standard_normal((n, 1))


@pytest.mark.parametrize(
    ("draw", "count"), [(duplicated, 200), (mostly_identical, 200), (wide, 40)]
)
def test_degenerate_references(detector, rng, draw, count):
    rates = []
    for _ in range(4):
        detector.set_params(alpha=0.05).fit(draw(rng, count))
        rows = draw(rng, 500)
        rows[0, ::2] += 60
        assert np.isfinite(detector.anomaly_score(rows)).all()
        assert detector.predict(rows)[0] == -1
        rates.append((detector.predict(rows)[1:] == -1).mean())
    assert np.mean(rates) < 0.1


def test_a_row_does_not_depend_on_its_batch(detector, reference, new):
    detector.fit(reference)
    batch = np.vstack([new[:1], 1e8 * new, np.full((1, 5), np.nan)])
    assert detector.anomaly_score(batch)[0] == pytest.approx(detector.anomaly_score(new[:1])[0])


def test_columns_are_matched_by_name(detector, reference, new):
    detector.fit(pd.DataFrame(reference, columns=list("abcde")))
    frame = pd.DataFrame(new, columns=list("abcde"))
    np.testing.assert_allclose(detector.p_values(frame[list("edcba")]), detector.p_values(new))
    with pytest.raises(ValueError, match="'c'"):
        detector.p_values(frame.drop(columns="c"))


CONTAINERS = {
    "polars": lambda rows: pl.DataFrame(rows, orient="row"),
    "xarray": lambda rows: xr.DataArray(rows.T, dims=["sensor", "time"]),
    "dask": lambda rows: da.from_array(rows, chunks=((7, len(rows) - 47, 40), (2, 3))),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_containers_agree(detector, reference, new, kind):
    expected = detector.fit(reference).p_values(new)
    found = detector.fit(CONTAINERS[kind](reference)).p_values(CONTAINERS[kind](new))
    assert isinstance(found, da.Array if kind == "dask" else np.ndarray)
    np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-6)


def test_everything_repeats_and_input_is_untouched(detector, reference, new):
    reference.flags.writeable = new.flags.writeable = False

    def results():
        explained = detector.explain(new).to_numpy().ravel()
        return np.r_[
            detector.p_values(new), detector.training_p_values_, detector.threshold_, explained
        ]

    detector.fit(reference)
    first = results()
    np.testing.assert_array_equal(first, results())
    detector.fit(reference)
    np.testing.assert_array_equal(first, results())


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_rows(detector, reference, count):
    with pytest.raises(ValueError, match="at least 5"):
        detector.fit(reference[:count])


def test_a_broken_correlation_scores_highest(detector, rng):
    x = rng.uniform(0.2, 2, 50) if isinstance(detector, tw.VonMisesFisher) else rng.normal(size=50)
    line = np.c_[x, x + 0.05 * rng.standard_normal(50)]
    assert detector.fit(line).anomaly_score(np.vstack([line, [1, -1]])).argmax() == 50


def test_alpha_takes_effect_at_once(detector, reference, new):
    detector.fit(reference)
    for alpha in (0.2, 0.001):
        detector.set_params(alpha=alpha)
        alarms = detector.predict(new) == -1
        np.testing.assert_array_equal(alarms, detector.p_values(new) < alpha)
        np.testing.assert_array_equal(alarms, detector.anomaly_score(new) > detector.threshold_)


def test_gaps_are_counted_and_never_called_normal_unseen(detector, reference):
    reference[[3, 9], [0, 4]] = np.nan
    detector.fit(reference)
    assert detector.n_skipped_ == 2
    assert np.flatnonzero(np.isnan(detector.training_p_values_)).tolist() == [3, 9]
    rows = np.array([[np.nan] * 5, [np.nan, 500, 12, 12, 12]])
    assert np.isnan(detector.p_values(rows)[0])
    assert detector.predict(rows).tolist() == [-1, -1]
    assert detector.explain(rows).shape == (2, 5)


def test_infinity_is_refused(detector, reference):
    detector.fit(reference)
    reference[7, 1] = np.inf
    for call in (detector.p_values, detector.fit):
        with pytest.raises(ValueError, match="row 7, column 1"):
            call(reference)


@pytest.mark.parametrize("gaps", ["scattered", "constants"])
def test_gaps_add_no_false_alarms(detector, rng, gaps):
    reference, new = np.c_[10 + simulate.skewed(rng, 4000), np.ones((4000, 4))].reshape(2, 2000, 9)
    new[rng.random(new.shape) < 0.3 if gaps == "scattered" else (slice(None), slice(5, 9))] = np.nan
    assert (detector.fit(reference).p_values(new) < 0.01).mean() < 0.025


def test_frames_and_fields_match_by_label(detector, reference):
    frame = pd.DataFrame(reference + np.arange(5), columns=list("abcde"))
    field = xr.DataArray(frame, dims=["time", "sensor"])
    expected = detector.fit(frame).p_values(frame)
    np.testing.assert_allclose(detector.p_values(field[:, ::-1]), expected)
    np.testing.assert_allclose(detector.fit(field).p_values(frame.iloc[:, ::-1]), expected)
