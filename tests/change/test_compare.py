import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import tailwise as tw
from tests.simulate import ar1

METHODS = ["auto", "hotelling", "density_ratio"]


def test_equal_groups_give_the_textbook_t_squared(rng):
    a, b = rng.normal(size=(2, 60, 4)) @ rng.normal(size=(4, 4))
    difference = a.mean(axis=0) - b.mean(axis=0)
    t_squared = 30 * difference @ np.linalg.solve((np.cov(a.T) + np.cov(b.T)) / 2, difference)
    result = tw.compare(a, b, method="hotelling")
    assert result.statistic == pytest.approx(t_squared)
    assert result.p_value == pytest.approx(stats.f.sf(t_squared * 115 / 472, 4, 115), rel=0.02)


def test_one_column_gives_welchs_test(rng):
    a, b = rng.normal(size=15), rng.normal(1, 3, size=40)
    assert tw.compare(a, b, method="hotelling").p_value == pytest.approx(
        stats.ttest_ind(a, b, equal_var=False).pvalue
    )


def test_more_groups_agree_with_manova(rng):
    groups = rng.normal(size=(3, 400, 3)) + np.array([0, 0, 0.1])[:, None, None]
    within = sum(np.cov(group.T) for group in groups) / 3
    lawley = np.trace(np.linalg.solve(within, 800 * np.cov(groups.mean(axis=1).T)))
    result = tw.compare(*groups, method="hotelling")
    assert result.statistic == pytest.approx(lawley, rel=0.1)
    assert np.log(result.p_value) == pytest.approx(stats.chi2.logsf(lawley, 6), rel=0.2)


@pytest.mark.parametrize(
    ("method", "shape", "phi", "spread"),
    [
        ("auto", (30, 4), 0, 1),
        ("auto", (400, 3), 0.9, 1),
        ("auto", (15, 80), 0, 1),
        ("hotelling", (30, 4), 0, 4),
        ("hotelling", (300, 3), 0.9, 2),
        ("hotelling", (15, 80), 0, 1),
        ("density_ratio", (40, 2), 0, 1),
        ("density_ratio", (200, 2), 0.8, 1),
    ],
)
def test_size_holds(rng, method, shape, phi, spread):
    def p_value():
        a, b = spread * ar1(rng, shape, phi), ar1(rng, (2 * shape[0], shape[1]), phi)
        return tw.compare(a, b, method=method).p_value

    p_values = np.array([p_value() for _ in range(60)])
    assert np.sum(p_values <= 0.05) <= 7
    assert np.mean(p_values <= 0.5) > 0.2


@pytest.mark.parametrize("method", METHODS)
def test_names_the_column_among_awkward_ones(rng, method):
    a, b = (pd.DataFrame(rng.normal(size=(200, 3)), columns=list("xyz")) for _ in range(2))
    a, b = (g.assign(flat=0.1, copy=g.x, empty=np.nan, x=1e9 + g.x) for g in (a, b))
    b["y"] += 1
    b = b.mask(rng.random(b.shape) < 0.03)
    result = tw.compare(a, pl.from_pandas(b.iloc[:, ::-1]), method=method)
    table = result.summary()
    assert result.p_value <= 0.001
    assert table.index[0] == "y"
    assert table.difference["y"] == pytest.approx(1, abs=0.3)
    assert table.mean_2["y"] == pytest.approx(b.y.mean())
    assert table.difference["flat"] == 0
    assert (table.contribution["flat"] == 0) == (method != "auto")  # which sees its new gaps
    assert np.isnan(table.contribution["empty"])


@pytest.mark.parametrize("width", [3, 300])
@pytest.mark.parametrize("method", ["auto", "hotelling"])
def test_a_constant_that_moves(rng, width, method):
    a, b = rng.normal(size=(2, 30, width))
    a[:, 1], b[:, 1] = 5, 6
    result = tw.compare(a, b, method=method)
    assert result.p_value < 1e-6
    assert result.contributions.idxmax() == 1


def test_a_copied_column_changes_nothing(rng):
    a, b = rng.normal(size=(2, 50, 3))
    copied = tw.compare(a[:, [0, 1, 2, 0]], b[:, [0, 1, 2, 0]], method="hotelling")
    assert copied.p_value == pytest.approx(tw.compare(a, b, method="hotelling").p_value)


def test_density_ratio_of_a_sample_to_itself(rng):
    rows = rng.normal(size=(300, 2))
    result = tw.compare(rows, rows, method="density_ratio")
    assert result.p_value > 0.9
    np.testing.assert_allclose(result.ratio, 1, atol=1e-6)


def test_density_ratio_matches_the_closed_form(rng):
    a, b = rng.normal(size=4000), rng.normal(1, size=4000)
    pooled = np.concatenate([a, b])
    truth = 2 / (1 + np.exp(pooled - 0.5))
    result = tw.compare(a, b, method="density_ratio")
    assert np.abs(result.ratio - truth).mean() < 0.05
    assert result.statistic == pytest.approx(np.mean((truth - 1) ** 2) / 2, rel=0.15)


def test_density_ratio_sees_a_change_of_dependence(rng):
    a, b = rng.normal(size=(2, 400, 4))
    b[:, 1] = 0.8 * b[:, 0] + 0.6 * b[:, 1]
    result = tw.compare(a, b, method="density_ratio")
    assert result.p_value <= 0.01
    assert set(result.contributions.nlargest(2).index) == {0, 1}


def test_bad_input(rng):
    frame = pd.DataFrame(rng.normal(size=(20, 2)), columns=["x", "y"])
    with pytest.raises(ValueError, match="Group 2 needs at least 3"):
        tw.compare(frame, frame[:2])
    with pytest.raises(ValueError, match="'y'"):
        tw.compare(frame, frame[["x"]])
    with pytest.raises(ValueError, match="row 0, column 'x'"):
        tw.compare(frame, frame.assign(x=np.inf))
    with pytest.raises(ValueError, match="'anova'"):
        tw.compare(frame, frame, method="anova")
