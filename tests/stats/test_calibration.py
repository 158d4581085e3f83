import numpy as np
import pytest
from scipy import stats

from tailwise.stats import calibration
from tailwise.stats.laws import ChiSquareLaw


def test_the_kth_largest_of_n_is_passed_k_times_in_n_plus_one(rng):
    scores = np.sort(rng.lognormal(size=499))[::-1]
    ranks = np.arange(1, 500)
    np.testing.assert_allclose(
        calibration.empirical_law(scores).sf(scores)[:-1], ranks[:-1] / 500, 1e-3
    )
    clustered = calibration.empirical_law(scores, cluster_size=4)
    np.testing.assert_allclose(clustered.sf(scores)[:-1], (ranks[:-1] + 3) / 503, 1e-3)


def test_thinned_knots_follow_the_ranks(rng):
    law = calibration.empirical_law(rng.exponential(size=200_000))
    np.testing.assert_allclose(law.sf([0.1, 1, 3, 5]), np.exp([-0.1, -1, -3, -5]), rtol=0.06)


def test_ties_never_raise_the_rate():
    scores = np.repeat([0.0, 1, 2], [900, 95, 5])
    law = calibration.empirical_law(scores)
    for alpha in (0.2, 0.05, 0.01, 0.001):
        assert (law.sf(scores) < alpha).mean() <= alpha


@pytest.mark.parametrize(
    "truth", [stats.chi2(5), stats.lognorm(0.7), stats.genpareto(0.3)], ids=lambda d: d.dist.name
)
def test_the_mean_rate_holds_beyond_the_largest_score(truth, rng):
    laws = [calibration.empirical_law(truth.rvs(200, random_state=rng)) for _ in range(120)]
    assert 0.3e-3 < np.mean([truth.sf(law.isf(1e-3)) for law in laws]) < 2e-3


def test_stragglers_are_cut_and_an_ordinary_tail_is_not():
    scores = stats.expon.ppf(np.arange(1, 301) / 301)
    assert calibration.straggler_limit(scores, 1, 0.1) == scores.max()
    assert calibration.straggler_limit(np.r_[scores, 200, 210], 1, 0.1) == scores.max()


@pytest.mark.parametrize("copies", [1, 2])
def test_the_least_of_several_p_values_follows_sidak(copies, rng):
    law = calibration.least_p_law(-np.log(rng.random((copies, 100_000)).min(axis=0)))
    levels = np.array([0.2, 0.02, 0.005])
    np.testing.assert_allclose(law.sf(-np.log(levels)), 1 - (1 - levels) ** copies, rtol=0.15)


def test_a_true_law_is_mostly_kept_and_a_false_one_is_not(rng):
    def kept(draw):
        return np.mean([calibration.fits_law(draw(), ChiSquareLaw(3, 1)) for _ in range(100)])

    assert kept(lambda: rng.chisquare(3, 1000)) > 0.8
    assert kept(lambda: 3 * rng.f(3, 10, 1000)) == 0


def test_skew_is_seen_and_seldom_imagined(rng):
    assert calibration.looks_skewed(np.c_[rng.normal(size=(300, 4)), rng.gamma(4, size=300)])
    assert sum(calibration.looks_skewed(rng.normal(size=(300, 5))) for _ in range(200)) <= 7
