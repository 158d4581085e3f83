import numpy as np
import pytest
from scipy import stats
from sklearn.covariance import MinCovDet

from tailwise.stats import robust

COVARIANCE = np.array([[4, 1.8, 0], [1.8, 1, 0.1], [0, 0.1, 9]])


def bulk(rng, count):
    return rng.multivariate_normal([5, -3, 100], COVARIANCE, count)


def test_clean_rows_are_all_kept(rng):
    inliers, factor = robust.find_inliers(bulk(rng, 1000))
    assert inliers.all()
    assert factor == 1


@pytest.mark.parametrize("share", [0.1, 0.4])
def test_the_bulk_and_its_covariance_are_recovered(share, rng):
    rows, bad = bulk(rng, 5000), rng.random(5000) < share
    rows[bad] += [4, -4, 0]  # ordinary in the first column, but against the correlation
    inliers, factor = robust.find_inliers(rows)
    assert not inliers[bad].any()
    assert inliers[~bad].mean() == pytest.approx(1 - robust.TRIMMED, abs=0.01)
    ratios = np.linalg.eigvals(np.linalg.solve(COVARIANCE, factor * np.cov(rows[inliers].T)))
    np.testing.assert_allclose(ratios, 1, atol=0.1)
    truth = stats.chi2(3)
    assert factor == pytest.approx(3 / truth.expect(ub=truth.isf(robust.TRIMMED), conditional=True))


def test_it_agrees_with_scikit_learn_in_any_units(rng):
    rows = bulk(rng, 400)
    rows[:80] += rng.normal(0, 30, (80, 3))
    inliers = robust.find_inliers(rows)[0]
    assert (inliers == MinCovDet(random_state=0).fit(rows).support_).mean() > 0.97
    np.testing.assert_array_equal(robust.find_inliers(rows * [1e6, 1, 1e-6] + 7)[0], inliers)


def test_a_repeated_row_is_not_taken_for_the_bulk(rng):
    rows = np.r_[bulk(rng, 200), [[50, 50, 50]] * 300]
    inliers = robust.find_inliers(rows)[0]
    assert inliers[:200].mean() > 0.95
    assert not inliers[200:].any()


def test_a_heavy_tail_has_no_outliers_but_a_far_cluster_has():
    distances = stats.pareto(1.2).ppf(np.arange(1, 1001) / 1001)
    assert robust.outlier_limit(distances, 5) == np.inf
    limit = robust.outlier_limit(np.r_[distances, 1e5 + np.arange(20)], 5)
    assert distances[-50] < limit < 1e5
