import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import mahalanobis

import tailwise as tw
from tests import simulate


def test_published_limits(rng):
    rows = rng.standard_normal((20, 5))
    detector = tw.Hotelling(alpha=0.05, calibration="exact").fit(rows)
    assert detector.phase1_threshold_ == pytest.approx(9.273, abs=5e-4)
    assert detector.threshold_ == pytest.approx(19.294, abs=5e-4)
    assert detector.anomaly_score(rows).sum() == pytest.approx(95)


@pytest.mark.real_data
def test_boiler_limits(data_dir):
    rows = pd.read_csv(data_dir / "textbook/boiler.txt", sep=r"\s+")
    detector = tw.Hotelling(alpha=0.001, calibration="exact").fit(rows)
    assert detector.phase1_threshold_ == pytest.approx(17.41705, abs=1e-5)
    assert detector.threshold_ == pytest.approx(70.02943, abs=1e-5)


def test_score_density_and_blame_match_their_formulas(rng):
    rows, new = simulate.gaussian(rng, 200), simulate.gaussian(rng, 5)
    detector, precision = tw.Hotelling().fit(rows), np.linalg.inv(np.cov(rows.T))
    distances = [mahalanobis(row, rows.mean(0), precision) ** 2 for row in new]
    law = stats.multivariate_normal(rows.mean(0), np.cov(rows.T))
    blame = ((new - rows.mean(0)) @ precision) ** 2 / np.diag(precision)
    np.testing.assert_allclose(detector.anomaly_score(new), distances)
    np.testing.assert_allclose(detector.log_density(new), law.logpdf(new))
    np.testing.assert_allclose(detector.explain(new), blame)


def test_training_p_values_equal_refitting_without_each_row(rng):
    rows, exact = simulate.gaussian(rng, 30), tw.Hotelling(calibration="exact")
    expected = [exact.fit(np.delete(rows, i, 0)).p_values(rows[[i]])[0] for i in range(30)]
    np.testing.assert_allclose(exact.fit(rows).training_p_values_, expected)


def test_a_row_with_gaps_is_judged_on_the_rest(rng):
    rows, new = simulate.gaussian(rng, 100), simulate.gaussian(rng, 9)
    fewer = tw.Hotelling(calibration="exact").fit(rows[:, 2:])
    new[:, :2] = np.nan
    full = tw.Hotelling(calibration="exact").fit(rows)
    np.testing.assert_allclose(full.p_values(new), fewer.p_values(new[:, 2:]))
    np.testing.assert_allclose(full.log_density(new), fewer.log_density(new[:, 2:]))


def test_t2_and_q_match_principal_components(rng):
    rows = simulate.gaussian(rng, 200)
    variances, axes = np.linalg.eigh(np.corrcoef(rows.T))
    scores = stats.zscore(rows, ddof=1) @ axes
    parts = tw.Hotelling(2).fit(rows).t2_and_q(rows)
    np.testing.assert_allclose(parts.t2, (scores[:, -2:] ** 2 / variances[-2:]).sum(axis=1))
    np.testing.assert_allclose(parts.q, (scores[:, :-2] ** 2).sum(axis=1))


def test_batches_add_up_to_one_fit(rng):
    rows, new = simulate.gaussian(rng, 6000), simulate.gaussian(rng, 20_000)
    whole, batched = tw.Hotelling().fit(rows), tw.Hotelling()
    for batch in np.array_split(rows, 12):
        batched.partial_fit(batch)
    np.testing.assert_allclose(batched.anomaly_score(new), whole.anomaly_score(new))
    assert 0.007 < (batched.predict(new) == -1).mean() < 0.013


def test_no_temporary_is_the_size_of_the_data(rng):
    rows = rng.standard_normal((200_000, 50))
    tracemalloc.start()
    tw.Hotelling().fit(rows).p_values(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 4


def test_robust_fit_is_consistent_on_clean_rows(rng):
    detector = tw.Hotelling(robust=True).fit(rng.standard_normal((2000, 4)))
    np.testing.assert_allclose(detector.covariance_, np.eye(4), atol=0.1)
    assert 0.005 < (detector.predict(rng.standard_normal((20_000, 4))) == -1).mean() < 0.015
    assert 0.005 < (detector.training_p_values_ < 0.01).mean() < 0.015


@pytest.mark.parametrize("spread", [0, 0.1, 1])
@pytest.mark.parametrize("share", [0.05, 0.2, 0.35])
def test_a_cluster_of_outliers_does_not_mask_itself(rng, share, spread):
    rows, count = simulate.gaussian(rng, 600), int(600 * share)
    rows[:count] = spread * rows[:count] + [9, -9, 9, 0, 0]
    rows, strange = rows[order := rng.permutation(600)], order < count
    robust = tw.Hotelling(robust=True).fit(rows).training_p_values_
    assert (robust[strange] < 0.01).all()
    assert (robust[~strange] < 0.01).mean() < 0.03
    found = tw.detect(rows)
    assert (found.alarm | (found.group > 0))[strange].all()
    assert (found.alarm | (found.group > 0))[~strange].mean() < 0.03
    assert found.score[strange].min() > np.quantile(found.score[~strange], 0.99)


@pytest.mark.real_data
def test_hawkins_bradu_kass(data_dir):
    rows = pd.read_csv(data_dir / "textbook/hbk.csv")[["X1", "X2", "X3"]]
    robust = tw.Hotelling(robust=True).fit(rows)
    assert np.flatnonzero(robust.predict(rows) == -1).tolist() == list(range(14))
    assert np.flatnonzero(tw.screen(tw.AutoDetector(), rows)[1] < 0.01).tolist() == list(range(14))
    classical = tw.Hotelling(calibration="exact").fit(rows)
    assert (classical.training_p_values_[:14] < 0.01).sum() < 4


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_gross_outliers_in_a_small_table(rng, count):
    rows = rng.standard_normal((60, 3))
    rows[:count, 0] = 15
    assert (tw.screen(tw.AutoDetector(), rng.permutation(rows))[1] < 0.002).sum() == count


def test_power_does_not_collapse_just_above_as_many_rows_as_columns(rng):
    detector = tw.Hotelling().fit(rng.standard_normal((53, 50)))
    assert (detector.predict(rng.standard_normal((50, 50)) + 30 * np.eye(50)) == -1).all()
