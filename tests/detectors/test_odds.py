import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy.special import logsumexp
from sklearn.metrics import accuracy_score, balanced_accuracy_score, recall_score
from sklearn.utils.estimator_checks import check_estimator

import tailwise as tw


@pytest.fixture(params=["NeighborOdds", "BayesOdds"])
def kind(request):
    return getattr(tw, request.param)


def shifted(rng, sizes=(300, 30), step=1.5):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return rng.normal(size=(len(y), 3)) + step * y[:, None], y


def test_meets_the_scikit_learn_contract(kind):
    check_estimator(kind(), on_skip=None)


def test_predictions_follow_the_threshold_even_one_set_by_hand(kind, rng):
    X, y = shifted(rng)
    model = kind().fit(X, y)
    for threshold in (model.threshold_, 2.0):
        model.threshold_ = threshold
        margins = model.log_odds(X) - threshold
        np.testing.assert_array_equal(model.predict(X), margins > 0)
        np.testing.assert_allclose(model.decision_function(X), margins, atol=1e-12)
        np.testing.assert_allclose(model.predict_proba(X)[:, 1], 1 / (1 + np.exp(-margins)))


def test_each_of_many_classes_is_set_against_the_mean_of_the_others(kind, rng):
    X, y = shifted(rng, (100, 50, 20, 20), step=2)
    model = kind().fit(X, y)
    logs = np.log(model.predict_proba(X))
    expected = [logs[:, c] - logsumexp(np.delete(logs, c, 1), 1, b=1 / 3) for c in range(4)]
    np.testing.assert_allclose(model.log_odds(X).T, expected, atol=1e-9)
    np.testing.assert_array_equal(model.log_odds(X).argmax(axis=1), model.predict(X))


def test_comes_close_to_the_best_rule_for_each_cost(kind, rng):
    # Means 2 apart: the best balanced accuracy is Φ(1), and the best plain one at 5% is 0.959.
    (X, y), (new, truth) = (shifted(rng, (5700, 300), 2 / np.sqrt(3)) for _ in range(2))
    balanced, plain = (kind(class_weight=w).fit(X, y).predict(new) for w in ("balanced", None))
    assert balanced_accuracy_score(truth, balanced) > 0.841 - 0.03
    assert accuracy_score(truth, plain) > 0.959 - 0.005
    costly = kind(class_weight={1: 100}).fit(X, y).predict(new)
    assert recall_score(truth, costly) > recall_score(truth, balanced) > recall_score(truth, plain)


@pytest.mark.parametrize(
    "change",
    [lambda X: X + 1e9, lambda X: X * 1e-12, lambda X: X * [1e12, 1, 1], lambda X: X.astype("f4")],
)
def test_units_do_not_matter(kind, rng, change):
    X, y = shifted(rng)
    plain, changed = (kind().fit(rows, y).decision_function(rows) for rows in (X, change(X)))
    np.testing.assert_allclose(changed, plain, atol=1e-4)


def test_a_row_is_judged_alone_and_the_input_is_untouched(kind, rng):
    X, y = shifted(rng)
    X.flags.writeable = y.flags.writeable = False
    odds = kind().fit(X, y).log_odds(np.r_[X[:1], 1e12 * X])
    assert odds[0] == pytest.approx(kind().fit(X, y).log_odds(X[:1])[0])
    assert np.isfinite(odds).all()


@pytest.mark.parametrize("sizes", [(50, 1), (50, 3, 1), (1, 1)])
def test_finds_tiny_classes(kind, rng, sizes):
    X, y = shifted(rng, sizes, step=20)
    np.testing.assert_array_equal(kind().fit(X, y).predict(X), y)


def test_containers_agree_and_columns_are_matched_by_name(kind, rng):
    X, y = shifted(rng)
    frame, expected = pd.DataFrame(X, columns=list("abc")), kind().fit(X, y).log_odds(X)
    model = kind().fit(pl.from_pandas(frame), pd.Series(y).map({0: "fine", 1: "worn"}))
    np.testing.assert_allclose(model.log_odds(frame[list("cab")]), expected)
    assert model.classes_.dtype.kind == "U"
    field = xr.DataArray(X, dims=["time", "sensor"])
    np.testing.assert_allclose(kind().fit(field, pl.Series(y)).log_odds(field.T), expected)
    with pytest.raises(ValueError, match="'b'"):
        model.predict(frame.drop(columns="b"))


def test_a_row_with_a_gap_is_never_called_normal(kind, rng):
    X, y = shifted(rng)
    X[0, 1] = np.nan
    model = kind().fit(X, y)
    assert model.n_skipped_ == 1
    np.testing.assert_allclose(model.log_odds(X)[1:], kind().fit(X[1:], y[1:]).log_odds(X[1:]))
    assert np.isnan(model.log_odds(X[:1])).all()
    assert np.isnan(model.predict_proba(X)[0]).all()
    assert model.predict(X)[0] == 1
    for labels in (np.where(y, "alarm", "normal"), np.arange(len(y)) % 3):
        with pytest.raises(ValueError, match="Row 0 has a gap"):
            kind().fit(X, labels).predict(X)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.eye(3), [0, 0, 0], "one class"),
        (np.eye(3), [0, 1], "3 rows but 2 labels"),
        (np.eye(3), [0, np.nan, 1], "label of row 1"),
        (np.eye(3), ["a", "b", None], "label of row 2"),
        ([[0, 1], [1, np.inf]], [0, 1], "row 1, column 1"),
        ([[0, 1], [2, 3], [1, np.nan]], [0, 0, 1], "class 1 has a gap.*column 1"),
        (np.empty((0, 2)), [], "at least 2"),
    ],
)
def test_refuses_bad_input(kind, X, y, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(X, y)
