import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

import tailwise as tw
from tests import simulate

KINDS = ["full", "diag", "tied", "spherical"]


@pytest.mark.parametrize("kind", KINDS)
def test_reaches_the_same_maximum_as_scikit_learn(rng, kind):
    rows = simulate.multimodal(rng, 1500) * [1, 1, 0.8, 1.2, 1]
    ours = tw.MixtureDensity(3, covariance_type=kind, tol=1e-9).fit(rows)
    theirs = GaussianMixture(3, covariance_type=kind, tol=1e-9, random_state=0).fit(rows)
    np.testing.assert_allclose(ours.log_density(rows), theirs.score_samples(rows), atol=2e-3)
    assert adjusted_rand_score(ours.modes(rows), theirs.predict(rows)) == 1


def test_variational_fit_matches_scikit_learn_under_the_same_prior(rng):
    rows = rng.standard_normal((200, 2)) + [[0, 0], [3, 2]] * 100
    ours = tw.MixtureDensity(2, bayesian=True, tol=1e-12, max_iter=2000).fit(rows)
    theirs = BayesianGaussianMixture(
        n_components=2,
        weight_concentration_prior_type="dirichlet_distribution",
        mean_precision_prior=0.01,
        degrees_of_freedom_prior=4,
        covariance_prior=np.cov(rows.T, ddof=0) / 2,
        tol=1e-12,
        max_iter=2000,
        random_state=0,
    ).fit(rows)
    a, b = ours.means_[:, 0].argsort(), theirs.means_[:, 0].argsort()
    np.testing.assert_allclose(ours.means_[a], theirs.means_[b], atol=1e-4)
    np.testing.assert_allclose(ours.covariances_[a], theirs.covariances_[b], atol=1e-4)


def test_likelihood_never_falls(rng):
    rows = simulate.skewed(rng, 400)
    fits = (tw.MixtureDensity(4, max_iter=steps, tol=0).fit(rows) for steps in range(1, 8))
    assert (np.diff([fit.log_density(rows).sum() for fit in fits]) > 0).all()


@pytest.mark.parametrize(("draw", "size"), [(simulate.gaussian, 1), (simulate.multimodal, 3)])
def test_the_number_of_modes_is_found(rng, draw, size):
    assert tw.MixtureDensity().fit(draw(rng, 800)).n_components_ == size


@pytest.mark.parametrize("kind", KINDS)
def test_the_predictive_density_integrates_to_one(rng, kind):
    model = tw.MixtureDensity(3, covariance_type=kind, bayesian=True)
    grid = np.sinh(np.linspace(-9, 9, 20_001))
    densities = np.exp(model.fit(rng.standard_normal((30, 1))).log_density(grid[:, None]))
    assert np.trapezoid(densities, grid) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("bayesian", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_gap_is_integrated_out(rng, kind, bayesian):
    model = tw.MixtureDensity(2, covariance_type=kind, bayesian=bayesian)
    model.fit(simulate.skewed(rng, 60)[:, :2])
    grid = np.sinh(np.linspace(-9, 9, 20_001))
    joint = np.exp(model.log_density(np.c_[0 * grid + 1.5, grid]))
    marginal = np.exp(model.log_density([[1.5, np.nan]]))
    assert marginal == pytest.approx(np.trapezoid(joint, grid), rel=1e-5)


def test_density_follows_from_the_public_parameters(rng):
    rows = simulate.multimodal(rng, 500)
    model = tw.MixtureDensity().fit(rows)
    parts = zip(model.means_, model.covariances_, strict=True)
    logs = np.array([stats.multivariate_normal(*part).logpdf(rows) for part in parts])
    expected = special.logsumexp(logs.T + np.log(model.weights_), axis=1)
    np.testing.assert_allclose(model.log_density(rows), expected)


@pytest.mark.parametrize(("forgetting", "mean"), [(0, 1.5), (2e-3, 3)])
def test_forgetting_follows_a_shift(rng, forgetting, mean):
    model = tw.MixtureDensity(1, forgetting=forgetting).fit(rng.standard_normal((5000, 2)))
    for _ in range(50):
        model.partial_fit(3 + rng.standard_normal((100, 2)))
    np.testing.assert_allclose(model.means_, mean, atol=0.1)
