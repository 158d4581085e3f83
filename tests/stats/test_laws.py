import numpy as np
import pytest
from scipy import stats

from tailwise.stats.laws import ChiSquareLaw, HotellingLaw, TabulatedLaw, as_complete

CHANCES = np.array([0.9, 0.5, 0.01, 1e-6, 1e-20])


@pytest.mark.parametrize(("n", "m"), [(6, 1), (12, 10), (50, 3), (100_000, 52)])
def test_hotelling_is_a_scaled_f(n, m):
    law, f = HotellingLaw(n, m), stats.f(m, n - m, scale=m * (n * n - 1) / (n * (n - m)))
    np.testing.assert_allclose(f.sf(law.isf(CHANCES)), CHANCES, rtol=1e-6)
    np.testing.assert_allclose(law.sf(f.isf(CHANCES[:4])), CHANCES[:4], rtol=1e-6)


def test_hotelling_on_one_column_is_the_prediction_interval():
    limit = stats.t(9).isf(0.025) ** 2 * (1 + 1 / 10)
    assert HotellingLaw(10, 1).isf(0.05) == pytest.approx(limit)


def test_hotelling_describes_simulated_new_rows(rng):
    rows = rng.normal(size=(4000, 9, 3))
    mean = rows[:, 1:].mean(axis=1, keepdims=True)
    centred, new = rows[:, 1:] - mean, rows[:, :1] - mean
    scores = new @ np.linalg.solve(centred.mT @ centred / 7, new.mT)
    assert stats.kstest(HotellingLaw(8, 3).sf(scores.ravel()), "uniform").pvalue > 0.01


def test_chi_square_agrees_with_scipy_and_matches_moments(rng):
    law, expected = ChiSquareLaw(4.5, 3), stats.chi2(4.5, scale=3)
    np.testing.assert_allclose(law.isf(CHANCES), expected.isf(CHANCES))
    np.testing.assert_allclose(law.sf([-1, 0, 2, 300]), expected.sf([-1, 0, 2, 300]))
    fitted = ChiSquareLaw.matching(expected.rvs(100_000, random_state=rng))
    assert (fitted.freedom, fitted.scale) == pytest.approx((4.5, 3), rel=0.03)


def test_a_table_holds_an_exponential_exactly():
    knots = np.array([0.0, 1, 7, 100])
    law = TabulatedLaw(knots, -knots / 2)
    np.testing.assert_allclose(law.sf([-1, 0.3, 50]), stats.expon(scale=2).sf([-1, 0.3, 50]))
    np.testing.assert_allclose(law.isf(CHANCES), stats.expon(scale=2).isf(CHANCES))


def test_a_row_with_gaps_keeps_its_rarity():
    distances, known = np.array([1, 9, 30, 4, 1e6, 1e7]), np.array([2, 2, 4, 0, 2, 2])
    mapped = as_complete(distances, known, HotellingLaw(1e8, 5))
    expected = stats.chi2(5).isf(stats.chi2(known[:3]).sf(distances[:3]))
    np.testing.assert_allclose(mapped[:3], expected, rtol=1e-5)
    assert np.isnan(mapped[3])
    assert 1e6 < mapped[4] < mapped[5] < np.inf
