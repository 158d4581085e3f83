import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import tailwise as tw
from tests.metric.reference import nearest_of_class, triplet_loss


def overlapping(rng, sizes=(60, 40, 20), width=4):
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(size=(len(y), width)) + y[:, None] * (np.arange(width) == 0), y


def accuracy(X, y, *steps):
    return cross_val_score(make_pipeline(*steps, KNeighborsClassifier(3)), X, y).mean()


def test_meets_the_scikit_learn_contract():
    check_estimator(tw.LMNN(), on_skip=None)


def test_repairs_unscaled_wine():
    X, y = load_wine(return_X_y=True)
    assert accuracy(X, y) < 0.75
    assert accuracy(X, y, tw.LMNN()) >= 0.94


@pytest.mark.parametrize(
    ("class_weight", "weights"),
    [(None, [1, 1, 1]), ({2: 5.0}, [1, 1, 5]), ("balanced", [2 / 3, 1, 2])],
)
def test_reports_the_loss_of_its_map_and_no_nearby_map_is_better(rng, class_weight, weights):
    X, y = overlapping(rng)
    model = tw.LMNN(class_weight=class_weight).fit(X, y)
    np.testing.assert_array_equal(model.targets_, nearest_of_class(X / X.std(axis=0), y, 3))

    def loss(components):
        return triplet_loss(X @ components.T, y, model.targets_, np.array(weights)[y])

    assert model.loss_ == pytest.approx(loss(model.components_))
    nearby = model.components_ + 0.03 * rng.normal(size=(20, 4, 4))
    assert min(map(loss, nearby)) > model.loss_


def test_reaches_the_optimum_of_the_linear_programme(rng):
    X, y = overlapping(rng, (12, 12), width=2)
    model = tw.LMNN(n_neighbors=2, tol=1e-6).fit(X, y)
    # A metric is a positive sum of projections, and a fine fan of them comes close to any.
    angles = np.linspace(0, np.pi, 180, endpoint=False)
    squares = ((X[:, None] - X) @ [np.cos(angles), np.sin(angles)]) ** 2
    pairs = [(row, target) for row in range(24) for target in model.targets_[row]]
    gaps = [squares[i, j] - squares[i, m] for i, j in pairs for m in np.flatnonzero(y != y[i])]
    costs = np.r_[sum(squares[pair] for pair in pairs), np.ones(len(gaps))]
    optimum = linprog(costs, np.c_[gaps, -np.eye(len(gaps))], -np.ones(len(gaps))).fun / 24
    assert model.loss_ == pytest.approx(optimum, rel=1e-3)


def test_the_loss_counts_every_impostor_of_a_rare_class(rng):
    X, y = overlapping(rng, (1500, 4), width=3)
    model = tw.LMNN().fit(X, y)
    expected = triplet_loss(model.transform(X), y, model.targets_, np.ones(len(y)))
    assert model.loss_ == pytest.approx(expected)


@pytest.mark.parametrize("n_components", [None, 2])
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + 1e9,
        lambda X: X * 1e-12,
        lambda X: X * [1e12, 1, 1e-6, 1],
        lambda X: X.astype("f4"),
        lambda X: np.c_[X, np.full(len(X), 0.1)],
    ],
)
def test_units_do_not_matter(rng, change, n_components):
    X, y = overlapping(rng)
    model = tw.LMNN(n_components=n_components)
    plain, changed = pdist(model.fit_transform(X, y)), pdist(model.fit_transform(change(X), y))
    np.testing.assert_allclose(changed, plain, atol=0.02 * plain.mean())


def test_targets_can_be_chosen_in_raw_units(rng):
    X, y = overlapping(rng)
    X *= [1, 30, 1, 0.1]
    np.testing.assert_array_equal(
        tw.LMNN(scale=False).fit(X, y).targets_, nearest_of_class(X, y, 3)
    )


@pytest.mark.parametrize("spread", [0, 1e-9, 1e-3, 1])
def test_tight_classes_far_apart_keep_their_margin(rng, spread):
    y = np.repeat([0, 1], 30)
    mapped = tw.LMNN().fit_transform(spread * rng.normal(size=(60, 3)) + 1000 * y[:, None], y)
    assert np.isfinite(mapped).all()
    assert cdist(mapped[:30], mapped[30:]).min() > max(0.99, pdist(mapped[:30]).max())


def test_tiny_classes_have_fewer_targets_and_never_themselves(rng):
    X, y = overlapping(rng, (50, 3, 1))
    model = tw.LMNN().fit(X, y)
    assert ((model.targets_ >= 0).sum(axis=1) == np.array([3, 2, 0])[y]).all()
    assert (model.targets_ != np.arange(54)[:, None]).all()
    assert np.isfinite(model.components_).all()
    assert pdist(model.transform(X)).mean() > 0.5


def test_a_low_rank_finds_the_columns_that_matter(rng):
    X = rng.normal(size=(800, 8))
    model = tw.LMNN(n_components=2).fit(X, X[:, 0] * X[:, 1] > 0)
    assert model.components_.shape == (2, 8)
    assert np.trace(model.metric_[:2, :2]) > 0.9 * np.trace(model.metric_)


def test_more_columns_than_rows_and_repeated_columns(rng):
    X, y = overlapping(rng, (20, 20), width=100)
    X = np.c_[X + y[:, None], X[:, :5] + y[:, None]]
    assert tw.LMNN().fit(X, y).components_.shape == (40, 105)
    assert accuracy(X, y, tw.LMNN()) > 0.95


def test_frames_are_matched_by_name_and_gaps_left_out(rng):
    X, y = overlapping(rng)
    frame = pd.DataFrame(X, columns=list("abcd"), copy=True).assign(empty=np.nan)
    frame.loc[0, "b"] = np.nan
    model = tw.LMNN().fit(frame, y)
    expected = tw.LMNN().fit(X[1:], y[1:])
    assert model.n_skipped_ == 1
    np.testing.assert_array_equal(model.targets_[1:], expected.targets_ + 1)
    for data in (frame.iloc[:, ::-1], pl.from_pandas(frame.iloc[:, ::-1], nan_to_null=False)):
        mapped = np.asarray(model.transform(data))
        assert np.isnan(mapped[0]).all()
        np.testing.assert_allclose(pdist(mapped[1:]), pdist(expected.transform(X[1:])), atol=0.05)


def test_warns_when_it_runs_out_of_steps(rng):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        tw.LMNN(max_iter=2).fit(*overlapping(rng))


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({}, np.ones((4, 2)), [0, 0, 1, 1], "No column varies"),
        ({}, np.eye(3), [0, 1, 2], "a class with two rows"),
        ({"n_components": 5}, np.eye(4), [0, 0, 1, 1], "exceeds the 4 columns"),
        ({"n_neighbors": 0}, np.eye(4), [0, 0, 1, 1], "n_neighbors"),
        ({"class_weight": {7: 1}}, np.eye(4), [0, 0, 1, 1], "names 7"),
        ({"class_weight": {1: -1}}, np.eye(4), [0, 0, 1, 1], "weight of class 1"),
    ],
)
def test_refuses_bad_input(options, X, y, message):
    with pytest.raises(ValueError, match=message):
        tw.LMNN(**options).fit(X, y)
