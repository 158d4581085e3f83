import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tailwise.expected.drift import choose_gains, smoothed
from tailwise.expected.least_squares import RIDGE, held_out_fit, robust_fit
from tailwise.expected.level import Level
from tailwise.expected.modes import Modes
from tailwise.expected.period import find_period
from tailwise.expected.phase import PhaseTracker
from tailwise.expected.regression import fit_regression
from tailwise.expected.terms import Axis, Term
from tailwise.stats.scale import resolutions
from tests.simulate import ar1


def test_a_term_interpolates_between_its_knots(rng):
    knots, heights, x = np.array([0.0, 1, 4]), np.array([[2.0], [3], [0]]), rng.uniform(0, 4, 50)
    line = Term("", (Axis("x", knots),))
    np.testing.assert_allclose(
        line.evaluate({"x": x}, heights)[:, 0], np.interp(x, knots, heights[:, 0])
    )
    np.testing.assert_allclose(line.evaluate({"x": np.array([-1.0, 7])}, heights)[:, 0], [1, -3])
    cycle, expected = (
        Term("", (Axis.cycle("x", 3, 3),)),
        np.interp(x, range(3), [2, 3, 0], period=3),
    )
    np.testing.assert_allclose(cycle.design({"x": x}) @ heights[:, 0], expected)


def test_held_out_fits_equal_refits(rng):
    design, targets, folds = (
        rng.standard_normal((60, 4)),
        rng.standard_normal((60, 2)),
        np.arange(60) // 15,
    )
    predictions = held_out_fit(sparse.csr_array(design), targets, folds)
    for fold in range(4):
        refit = np.linalg.lstsq(design[folds != fold], targets[folds != fold])[0]
        np.testing.assert_allclose(
            predictions[folds == fold], design[folds == fold] @ refit, atol=1e-4
        )


def test_the_robust_fit_resists_outliers_and_gaps(rng):
    design = np.c_[np.ones(2000), rng.standard_normal(2000)]
    targets = design @ [[5.0], [2]] + 0.1 * rng.standard_normal((2000, 1))
    targets[::10], targets[1::10] = -999, np.nan
    coefficients = robust_fit(sparse.csr_array(design), targets, np.full(2, RIDGE))[0]
    np.testing.assert_allclose(coefficients[:, 0], [5, 2], atol=0.08)


def test_each_column_gets_only_the_terms_that_it_follows(rng):
    features = dict(zip("xy", rng.uniform(0, 1, (2, 2000)), strict=True))
    targets = np.c_[np.sin(6 * features["x"]), features["y"], np.zeros(2000)]
    families = [[Term(f, (Axis(f, np.linspace(0, 1, k)),)) for k in (2, 12)] for f in "xy"]
    noisy = targets + 0.1 * rng.standard_normal(targets.shape)
    fit = fit_regression(features, noisy, families, np.arange(2000) // 200)
    assert [fit.regression.follows(column) for column in range(3)] == [["x"], ["y"], []]
    np.testing.assert_allclose(fit.regression.predict(features, 2000), targets, atol=0.07)


@pytest.mark.parametrize("period", [7, 24, 29.53, 336])
def test_the_period_is_found_beside_a_trend(rng, period):
    turns = np.arange(4000) / period
    series = (
        np.exp(np.sin(2 * np.pi * turns)) + np.arange(4000) / 8000 + 0.1 * rng.standard_normal(4000)
    )
    assert find_period(series[:, None]) == pytest.approx(period, rel=2e-3)


@pytest.mark.parametrize("phi", [0, 0.9])
def test_noise_has_no_period_mode_or_drift(rng, phi):
    for _ in range(5):
        rows = ar1(rng, (3000, 3), phi)
        period = find_period(rows)
        assert period is None or PhaseTracker.fit(rows, period, insist=False) is None
        assert Modes.find(rows, resolutions(rows), np.zeros(len(rows))) is None
        assert (choose_gains(rows, [slice(0, 3000)]) < 1 / 500).all()


@pytest.mark.parametrize("draw", ["lognormal", "poisson", "standard_cauchy"])
def test_tails_and_counts_are_no_modes(rng, draw):
    rows = getattr(rng, draw)(size=(3000, 4)).astype(float)
    assert Modes.find(rows, resolutions(rows), np.zeros(len(rows))) is None


def test_modes_are_found_along_a_slant(rng):
    labels = rng.integers(3, size=1500)
    rows = rng.standard_normal((1500, 30)) + 2.5 * labels[:, None]
    assigned = Modes.find(rows, resolutions(rows), np.zeros(len(rows))).assign(rows)
    assert (pd.crosstab(labels, assigned).gt(0).sum() == 1).all()


def test_within_its_gate_the_level_is_an_exponentially_weighted_mean(rng):
    values = rng.uniform(-1, 1, (200, 1))
    values[50:60] = np.nan
    slow, one = smoothed(values, 0.1), np.ones(1)
    level = Level(0.1 * one, 0 * one, one, one, one)
    levels = level.follow(values, np.ones((200, 1)), np.ones(200), level.start(slow[0], 0 * one))[0]
    by_pandas = pd.Series([slow[0, 0], *values[:-1, 0]]).ewm(
        alpha=0.1, adjust=False, ignore_na=True
    )
    np.testing.assert_allclose([levels[:, 0], slow[:, 0]], [by_pandas.mean()] * 2, atol=1e-12)
