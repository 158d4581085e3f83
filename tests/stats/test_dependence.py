import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
from scipy import linalg, signal, sparse

from tailwise.stats.autoregression import Autoregression
from tailwise.stats.dependence import cluster_peaks, cluster_size, decorrelation_lag
from tests.simulate import ar1


def known(*weights, mean=0.0, scale=1.0):
    return Autoregression(np.array([mean]), np.array(weights)[:, None], np.array([scale]))


def ar2_correlations(a, b, count):
    correlations = [1, a / (1 - b)]
    while len(correlations) < count:
        correlations.append(a * correlations[-1] + b * correlations[-2])
    return np.array(correlations)


def with_gaps(rng, rows, share):
    return np.where(rng.random(rows.shape) < share, np.nan, rows)


@pytest.mark.parametrize(("a", "b"), [(0.9, 0), (-0.5, 0), (0.5, 0.3), (1.5, -0.8)])
def test_the_spectrum_and_time_match_the_closed_form(a, b):
    correlations, model = ar2_correlations(a, b, 1000), known(a, b)
    frequencies = np.linspace(0, 0.5, 9)
    response = signal.freqz(1, [1, -a, -b], frequencies, fs=1)[1]
    np.testing.assert_allclose(model.spectrum(frequencies)[:, 0], np.abs(response) ** 2)
    assert model.correlation_times == pytest.approx(2 * correlations.sum() - 1)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_the_weights_are_recovered(rng, gaps):
    series = signal.lfilter([2], [1, -0.6, 0.3], rng.standard_normal((20_000, 1)), axis=0)
    model = Autoregression.fit(with_gaps(rng, series + 7, gaps))
    np.testing.assert_allclose(model.weights[:, 0], [0.6, -0.3], atol=0.03)
    assert (model.means[0], model.scales[0]) == pytest.approx((7, 2), rel=0.03)


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(
    ("count", "phi", "share"),
    [(60, 0.6, 1), (200, 0.9, 1), (2000, 0.99, 1), (500, 0.9, 0.5), (3000, 0.98, 0.2)],
)
def test_the_correlation_time_of_ar1_under_white_noise(rng, count, phi, share, gaps):
    shape = (count, 100)
    rows = np.sqrt(share) * ar1(rng, shape, phi) + np.sqrt(1 - share) * rng.normal(size=shape)
    times = Autoregression.fit(with_gaps(rng, rows, gaps)).correlation_times
    assert np.median(times) == pytest.approx(1 + 2 * share * phi / (1 - phi), rel=0.25)


@pytest.mark.parametrize("shape", [(30, 1), (300, 4), (60, 50)])
def test_independent_rows_seldom_show_dependence(rng, shape):
    tables = (rng.normal(size=shape) + rng.normal(size=(shape[0], 1)) for _ in range(200))
    assert np.mean([(Autoregression.fit(t).correlation_times == 1).all() for t in tables]) > 0.95


def test_one_dependent_column_of_many(rng):
    rows = rng.normal(size=(2000, 100))
    rows[:, 37] = ar1(rng, 2000, 0.9)
    times = Autoregression.fit(rows).correlation_times
    assert times[37] == pytest.approx(19, rel=0.3)
    assert (np.delete(times, 37) == 1).all()
    assert decorrelation_lag(rows) == pytest.approx(12, abs=4)


def test_dependence_that_shows_only_in_all_columns_together(rng):
    times = Autoregression.fit(ar1(rng, (50, 200), 0.15)).correlation_times
    assert np.median(times) == pytest.approx(1.15 / 0.85, rel=0.1)


def test_units_and_awkward_columns(rng):
    series = ar1(rng, 500, 0.8)
    columns = [series, 1e-9 * series, 1e9 + series, np.full(500, 0.1), np.full(500, np.nan)]
    model = Autoregression.fit(np.column_stack(columns))
    time = model.correlation_times[0]
    np.testing.assert_allclose(model.correlation_times, [time, time, time, 1, 1], rtol=1e-5)
    assert model.scales[3] == 0


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("count", [1, 3, 4, 10, 1000])
def test_the_fit_is_stationary_whatever_the_rows(rng, count, gaps):
    t = np.arange(count)
    rows = np.column_stack([t, 1.1**t, (-1) ** t, np.sin(t / 4), t > count / 2, t == 2])
    model = Autoregression.fit(with_gaps(rng, rows, gaps))
    assert all((np.abs(np.roots([1, *-weights])) < 1).all() for weights in model.weights.T)
    assert np.isfinite(model.simulate(50, rng)).all()


def test_whitening_is_the_inverse_filter(rng):
    rows = rng.normal(size=(600, 1))
    residuals = known(0.5, 0.3, mean=2).whiten(rows + 2)
    np.testing.assert_allclose(residuals[2:], signal.lfilter([1, -0.5, -0.3], 1, rows, axis=0)[2:])


def test_whitening_across_gaps_is_exact_for_ar1(rng):
    rows = with_gaps(rng, rng.normal(size=(300, 1)), 0.4)
    places = np.flatnonzero(~np.isnan(rows))
    root = np.linalg.cholesky(0.8 ** np.abs(places - places[:, None]) / (1 - 0.8**2))
    residuals = known(0.8).whiten(rows)
    np.testing.assert_allclose(residuals[places], np.linalg.solve(root, rows[places]))
    np.testing.assert_array_equal(np.isnan(residuals), np.isnan(rows))


def test_a_stream_gives_the_residuals_of_the_whole(rng):
    rows = with_gaps(rng, ar1(rng, (700, 3), 0.95) + rng.normal(size=(700, 3)), 0.1)
    model = Autoregression.fit(rows)
    state = model.start()
    pieces = [model.whiten(piece, state) for piece in np.split(rows, [1, 2, 2, 40, 400])]
    np.testing.assert_array_equal(np.vstack(pieces), model.whiten(rows))


def test_simulated_rows_are_stationary_from_the_first(rng):
    width, (a, b) = 20_000, (1.5, -0.8)
    model = Autoregression(np.full(width, 5.0), np.tile([[a], [b]], width), np.full(width, 2.0))
    rows, correlations = model.simulate(6, rng), ar2_correlations(a, b, 6)
    variance = 4 / (1 - a * correlations[1] - b * correlations[2])
    np.testing.assert_allclose(np.cov(rows) / variance, linalg.toeplitz(correlations), atol=0.04)
    assert rows.mean() == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("phi", [0.5, 0.9, -0.9])
@pytest.mark.parametrize("contain", [np.asarray, da.from_array, sparse.csr_array])
def test_the_lag_is_where_the_correlation_fades(rng, phi, contain):
    lag = decorrelation_lag(contain(ar1(rng, (10_000, 4), phi)))
    assert lag == pytest.approx(np.ceil(np.log(0.08) / np.log(phi**2)), rel=0.2)


def test_the_lag_of_a_slow_cycle(rng):
    series = 3 * np.sin(2 * np.pi * np.arange(4000) / 365) + ar1(rng, 4000, 0.7)
    expected = np.arccos(np.sqrt(0.08) * 5.5 / 4.5) * 365 / (2 * np.pi)
    assert decorrelation_lag(series[:, None]) == pytest.approx(expected, rel=0.2)


def test_the_lag_looks_beyond_the_first_rows(rng):
    rows = rng.normal(size=(20_000, 2))
    assert decorrelation_lag(rows) == 0
    rows[5000:] = ar1(rng, (15_000, 2), 0.9)
    assert decorrelation_lag(rows) > 5


def test_clusters():
    series = np.zeros(1000)
    series[[100, 101, 102, 104, 500, 501, 502, 503, 504, 505]] = [1, 3, 2, 4, 1, 1, 5, 1, 1, 1]
    assert [cluster_size(series, lag) for lag in (0, 1, 2)] == [1, 10 / 3, 5]
    assert cluster_peaks(series, 0.5, 1).tolist() == [101, 104, 502]
    assert cluster_peaks(series, 0.5, 2).tolist() == [104, 502]


def test_a_fit_does_not_load_numba():
    program = (
        "import sys, numpy; from tailwise.stats.dependence import decorrelation_lag;"
        "assert decorrelation_lag(numpy.arange(99.0)[:, None]) and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
