import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special, stats
from sklearn.utils.estimator_checks import check_estimator

import tailwise as tw
from tailwise.patterns.ascent import degrees_between, unit
from tests.patterns.fields import planted
from tests.simulate import ar1

GAMMA = tw.families.Gamma(2, [0.5, 4, 1])


def test_maxima_are_those_of_a_search_over_all_angles():
    rows = tw.families.Gamma(2, [0.5, 4]).sample(1000)
    angles = np.radians(np.arange(0, 360, 0.1))
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    heights = np.log(np.exp(0.4 * (rows - rows.mean(axis=0)) @ circle.T).mean(axis=0))
    peaks = np.flatnonzero((heights > np.roll(heights, 1)) & (heights > np.roll(heights, -1)))
    peaks = peaks[np.argsort(-heights[peaks])]
    model = tw.MCF(radius=0.4).fit(rows)
    assert degrees_between(model.directions_, circle[peaks]).max() < 0.06
    np.testing.assert_allclose(model.cumulants_, heights[peaks], rtol=1e-5)


@pytest.mark.parametrize("shape", [(2000, 3), (80, 300)])
@pytest.mark.parametrize("tolerance", [0.1, 0.25])
def test_each_pattern_is_the_tilted_mean_at_the_radius_that_tolerance_allows(rng, shape, tolerance):
    rows = rng.gamma(2, size=shape) / np.arange(1, shape[1] + 1)
    model = tw.MCF(tolerance=tolerance).fit(rows)
    weights = special.softmax(model.radii_ * model.transform(rows), axis=0)
    np.testing.assert_allclose((weights**2).sum(axis=0), tolerance**2 + 1 / len(rows), rtol=1e-4)
    np.testing.assert_allclose(model.patterns(), weights.T @ (rows - rows.mean(axis=0)), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_planted_patterns_are_recovered_and_established(seed):
    rows, truth = planted(np.random.default_rng(seed))
    model = tw.MCF().fit(rows)
    assert (truth @ model.directions_[:3].T).max(axis=1).min() >= 0.98
    assert model.test(49).statuses[:3] == ["established"] * 3


def test_rotating_the_data_rotates_the_patterns():
    rows, turn = GAMMA.sample(1000), stats.ortho_group.rvs(3, random_state=0)
    before, after = tw.MCF().fit(rows), tw.MCF().fit(rows @ turn)
    np.testing.assert_allclose(after.directions_, before.directions_ @ turn, atol=1e-5)


@pytest.mark.parametrize("model", [tw.MCF(), tw.EOF()], ids=repr)
@pytest.mark.parametrize(
    ("factor", "offset", "dtype"),
    [(1e-12, 0, "f8"), (1e12, 0, "f8"), (1, 1e9, "f8"), (1e-24, 0, "f4"), (1e18, 0, "f4")],
)
def test_units_and_origin_do_not_matter(model, factor, offset, dtype):
    rows = GAMMA.sample(1000)
    expected = model.fit(rows).directions_
    model.fit((rows * factor + offset).astype(dtype))
    np.testing.assert_allclose(model.directions_, expected, atol=1e-4)


def test_a_small_radius_gives_both_ends_of_pc1():
    rows = GAMMA.sample(1000)
    pc1 = np.linalg.eigh(np.cov(rows.T))[1][:, -1]
    along = tw.MCF(radius=1e-4).fit(rows).directions_ @ pc1
    np.testing.assert_allclose(np.sort(along), [-1, 1], atol=1e-7)


def test_the_path_starts_at_pc1_and_ends_at_the_pattern():
    model = tw.MCF().fit(GAMMA.sample(2000))
    steps = model.path().groupby("mode")
    assert steps.first()["angle_to_pc1"].max() < 0.2
    assert steps.last()["angle_to_pattern"].max() < 0.01
    np.testing.assert_allclose(steps.last()["cumulant"], model.cumulants_, rtol=1e-5)


def test_stationary_points_of_gaussian_rows_are_the_principal_axes(rng):
    rows = rng.standard_normal((20_000, 3)) * [3, 2, 1]
    patterns, table = tw.MCF().fit(rows).stationary_points(rows, radius=0.2)
    assert list(table["kind"]) == ["maximum"] * 2 + ["saddle"] * 2 + ["minimum"] * 2
    np.testing.assert_allclose(abs(unit(patterns.values)), np.eye(3).repeat(2, 0), atol=0.1)


@pytest.mark.parametrize("phi", [0, 0.8])
def test_the_standard_error_matches_the_scatter_between_samples(rng, phi):
    evidence = tw.MCF(radius=0.6).fit(rng.standard_normal((100, 1))).test(49)
    models = (tw.MCF(radius=0.6).fit(ar1(rng, (1500, 1), phi)) for _ in range(60))
    tables = pd.concat(model.summary(evidence) for model in models)
    assert tables["standard_error"].mean() == pytest.approx(tables["cumulant"].std(), rel=0.25)


def test_the_summary_names_the_strongest_dates():
    frame = pd.DataFrame(GAMMA.sample(600), pd.date_range("2001", periods=600))
    model = tw.MCF().fit(frame)
    dates = model.transform(frame)[1].nlargest(3).index.strftime("%Y-%m-%d")
    assert model.summary().loc[1, "strongest"] == ", ".join(dates)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name_and_the_input_is_untouched(frame):
    rows = GAMMA.sample(300)
    rows.setflags(write=False)
    table = frame(dict(zip("abc", rows.T, strict=True)))
    model = tw.MCF().fit(table)
    assert list(model.patterns()) == list("abc")
    expected = (rows - rows.mean(axis=0)) @ model.directions_.T
    np.testing.assert_allclose(model.transform(table[list("cab")]), expected)


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (tw.MCF(), np.eye(2), "at least 3"),
        (tw.MCF(), np.ones((9, 2)), "No column or cell varies"),
        (tw.MCF(), np.diag([1, np.inf, 1]), "row 1, column 1"),
        (tw.MCF(radius=-1), np.eye(4), "radius"),
        (tw.MCF(tolerance=0), np.eye(4), "tolerance"),
        (tw.EOF(weights="volume"), np.eye(4), "weights"),
    ],
)
def test_bad_input_is_named(model, rows, message):
    with pytest.raises(ValueError, match=message):
        model.fit(rows)


@pytest.mark.parametrize("model", [tw.MCF(), tw.EOF()], ids=repr)
def test_the_scikit_learn_contract(model):
    check_estimator(model, on_skip=None)
