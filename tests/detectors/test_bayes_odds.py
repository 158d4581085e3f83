import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse, stats
from sklearn.metrics import balanced_accuracy_score

import tailwise as tw

Y = np.repeat([0, 1], [300, 100])


def counts(rng):
    return rng.poisson(np.array([[3, 1, 0.5, 0.1], [1, 2, 0.5, 1.1]])[Y])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_multinomial_odds_match_the_formula(rng, container):
    X = counts(rng)
    totals = np.array([X[c == Y].sum(axis=0) + 0.5 for c in (0, 1)])
    shares = totals / totals.sum(axis=1, keepdims=True)
    model = tw.BayesOdds(smoothing=0.5).fit(container(X), Y)
    np.testing.assert_allclose(model.log_odds(container(X)), X @ np.log(shares[1] / shares[0]))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_bernoulli_odds_match_the_formula(rng, container):
    X = counts(rng) > 0
    chances = [(X[c == Y].sum(axis=0) + 1) / ((c == Y).sum() + 2) for c in (0, 1)]
    logs = [stats.bernoulli.logpmf(X, chance).sum(axis=1) for chance in chances]
    model = tw.BayesOdds().fit(container(X), Y)
    np.testing.assert_allclose(model.log_odds(container(X)), logs[1] - logs[0])


def test_gaussian_odds_match_the_formula_and_ignore_a_constant_column(rng):
    X = rng.normal(size=(400, 2)) * (1 + Y[:, None])
    spreads = [np.sqrt(X[c == Y].var(axis=0) + X.var(axis=0) / 400) for c in (0, 1)]
    logs = [stats.norm.logpdf(X, X[c == Y].mean(axis=0), spreads[c]).sum(axis=1) for c in (0, 1)]
    model = tw.BayesOdds().fit(np.c_[X, np.full(400, 0.1)], Y)
    np.testing.assert_allclose(model.log_odds(np.c_[X, np.full(400, 1e9)]), logs[1] - logs[0])


def test_counts_that_differ_only_in_their_total_are_still_told_apart(rng):
    for width in (1, 5):
        X = rng.poisson(np.where(Y, 20, 4)[:, None], (400, width))
        assert tw.BayesOdds().fit(X, Y).score(X, Y) > 0.97


def test_the_threshold_corrects_odds_that_are_biased(rng):
    # Skewed classes put the crossing of two fitted Gaussians in the wrong place.
    def sample():
        y = np.repeat([0, 1], 2000)
        x = rng.exponential(1, 4000) + y
        return x[:, None] ** 2, y

    (X, y), (new, truth) = sample(), sample()
    model = tw.BayesOdds().fit(X, y)
    untuned = balanced_accuracy_score(truth, model.log_odds(new) > 0)
    assert balanced_accuracy_score(truth, model.predict(new)) > untuned + 0.03


def test_a_sparse_row_with_a_gap_gets_no_odds(rng):
    X = counts(rng).astype(float)
    X[3, 0] = np.nan
    odds = tw.BayesOdds().fit(sparse.csr_array(X), Y).log_odds(sparse.csr_array(X))
    assert np.flatnonzero(np.isnan(odds)).tolist() == [3]


def test_refuses_a_negative_count(rng):
    frame = pd.DataFrame(counts(rng), columns=list("abcd"))
    model = tw.BayesOdds("multinomial").fit(frame, Y)
    frame.loc[7, "c"] = -2
    for use in (model.log_odds, lambda rows: model.fit(rows, Y)):
        with pytest.raises(ValueError, match="column 'c' holds -2"):
            use(frame)


@pytest.mark.real_data
def test_sorts_abstracts_by_topic(data_dir):
    data = io.loadmat(data_dir / "text" / "classic3.mat")
    X, y = data["A"].tocsr(), data["labels"].ravel()
    assert tw.BayesOdds().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.98
