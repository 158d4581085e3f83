import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score

import tailwise as tw


def overlapping(rng):
    y = np.repeat([0, 1], [160, 40])
    return rng.normal(size=(200, 3)) + y[:, None], y


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "mahalanobis"])
def test_log_odds_are_the_smoothed_ratio_of_counts(rng, metric):
    (X, y), new = overlapping(rng), rng.normal(size=(50, 3))
    options = {"VI": np.linalg.inv(np.cov(X.T))} if metric == "mahalanobis" else {}
    distances = cdist(new, X, metric.replace("manhattan", "cityblock"), **options)
    ones = y[distances.argsort(axis=1)[:, :7]].sum(axis=1)
    model = tw.NeighborOdds(7, metric, scale=False, smoothing=0.5).fit(X, y)
    expected = np.log((ones / 0.2 + 0.5) / ((7 - ones) / 0.8 + 0.5))
    np.testing.assert_allclose(model.log_odds(new), expected)


def test_no_rare_neighbour_is_evidence_against_the_rare_class(rng):
    y = np.repeat([0, 1], [2000, 2])
    model = tw.NeighborOdds(5).fit(rng.normal(size=(2002, 2)) + 9 * y[:, None], y)
    assert model.log_odds([[0, 0]]) < 0 < model.log_odds([[9, 9]])


def test_k_has_the_best_leave_one_out_brier_score(rng):
    X, y = overlapping(rng)
    around = y[cdist(X, X).argsort(axis=1)[:, 1:]]
    scores = {k: np.mean((around[:, :k].mean(axis=1) - y) ** 2) for k in range(1, 65)}
    chosen = tw.NeighborOdds(scale=False, class_weight=None).fit(X, y).n_neighbors_
    assert scores[chosen] < 1.02 * min(scores.values())


def test_k_is_small_for_fine_structure_and_large_for_noise(rng):
    x = rng.uniform(size=(1000, 1))
    assert tw.NeighborOdds().fit(x, (x[:, 0] * 100).astype(int) % 2).n_neighbors_ <= 3
    assert tw.NeighborOdds().fit(x, rng.random(1000) < x[:, 0]).n_neighbors_ >= 27


def test_identical_rows_favour_no_class_when_sorted_by_label():
    X = np.repeat([[0.0], [1.0], [0.0], [1.0]], [400, 100, 100, 400], axis=0)
    model = tw.NeighborOdds().fit(X, np.repeat([0, 1], 500))
    np.testing.assert_allclose(model.log_odds([[0], [1]]), np.log([1 / 4, 4]), atol=0.7)


def test_learns_its_metric_from_the_same_labels():
    X, y = load_wine(return_X_y=True)
    assert cross_val_score(tw.NeighborOdds(scale=False), X, y).mean() < 0.8
    assert cross_val_score(tw.NeighborOdds(metric=tw.LMNN(), scale=False), X, y).mean() > 0.94


def test_a_fitted_metric_is_matched_by_name(rng):
    X, y = overlapping(rng)
    frame = pd.DataFrame(X * [1, 100, 0.01], columns=list("abc"))
    metric = tw.LMNN().fit(frame, y)
    mapped = metric.transform(frame)
    expected = tw.NeighborOdds(scale=False).fit(mapped, y).log_odds(mapped)
    model = tw.NeighborOdds(metric=metric)
    np.testing.assert_allclose(model.fit(frame[list("cab")], y).log_odds(frame), expected)
    with pytest.raises(ValueError, match=r"\['c', 'z'\]"):
        model.fit(frame.rename(columns={"c": "z"}), y)


def test_a_zero_row_has_no_cosine(rng):
    X, y = overlapping(rng)
    model = tw.NeighborOdds(metric="cosine").fit(X, y)
    X[5] = 0
    assert np.flatnonzero(np.isnan(model.log_odds(X))).tolist() == [5]
    with pytest.raises(ValueError, match="Row 5 is all zeros"):
        model.fit(X, y)


def test_refuses_more_neighbours_than_rows(rng):
    with pytest.raises(ValueError, match="at least 201"):
        tw.NeighborOdds(200).fit(*overlapping(rng))
