import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import optimize, stats

import tailwise as tw
from tests.simulate import ar1


def daily(values):
    return pd.Series(values, pd.date_range("1960", periods=len(values)))


@pytest.mark.real_data
def test_the_published_fit_to_daily_rain(data_dir):
    rain = daily(pd.read_csv(data_dir / "textbook/rain.csv")["dat"].to_numpy())
    tail = tw.fit_tail(rain, threshold=30, decluster=False)
    assert len(tail.events) == 152
    assert (tail.scale, tail.shape) == pytest.approx((7.44, 0.184), rel=3e-3)
    assert tail.return_level(100) == pytest.approx(106, abs=0.5)


def test_the_hundred_block_level_of_a_known_gev():
    tail = tw.fit_tail(stats.genextreme(-0.2).ppf((np.arange(20_000) + 0.5) / 20_000), "gev")
    assert (tail.location, tail.scale, tail.shape) == pytest.approx((0, 1, 0.2), abs=1e-3)
    assert tail.return_level(100) == pytest.approx(7.5468, abs=0.005)


@pytest.mark.parametrize("shape", [-0.4, 0, 0.3, 0.9])
def test_estimates_are_those_of_scipy(rng, shape):
    peaks = stats.genpareto(shape).rvs(300, rng)
    tail = tw.fit_tail(peaks, threshold=0, decluster=False)
    assert (tail.shape, 0, tail.scale) == pytest.approx(
        stats.genpareto.fit(peaks, floc=0), abs=1e-3
    )
    maxima = stats.genextreme(-shape).rvs(300, rng)
    tail, expected = tw.fit_tail(maxima, "gev"), stats.genextreme.fit(maxima, -shape)
    assert (-tail.shape, tail.location, tail.scale) == pytest.approx(expected, abs=1e-3)


def test_intervals_end_where_the_profile_likelihood_has_fallen_by_the_chi_square_limit(rng):
    maxima = stats.genextreme(-0.1).rvs(60, rng)
    tail = tw.fit_tail(maxima, "gev")

    def cost(shape, scale, level):
        location = level - scale * stats.genextreme.isf(0.01, -shape)
        return min(stats.genextreme.nnlf((-shape, location, scale), maxima), 1e9)

    def deviance(function, start):
        least = optimize.minimize(lambda x: function(*x), start, method="Nelder-Mead").fun
        return 2 * (least - cost(tail.shape, tail.scale, tail.return_level(100)))

    for end in tail.return_level_interval(100):
        fallen = deviance(lambda *x, end=end: cost(*x, end), [tail.shape, tail.scale])
        assert fallen == pytest.approx(3.841, abs=0.01)
    for end in tail.shape_interval():
        start = [tail.scale, stats.genextreme.isf(0.01, -end)]
        assert deviance(lambda *x, end=end: cost(end, *x), start) == pytest.approx(3.841, abs=0.01)


def test_intervals_cover_the_true_level(rng):
    law = stats.genpareto(0.1)
    ends = np.array(
        [tw.fit_tail(law.rvs(2000, rng)).return_level_interval(5000) for _ in range(80)]
    )
    assert np.mean((ends[:, 0] < law.isf(1 / 5000)) & (law.isf(1 / 5000) < ends[:, 1])) >= 0.88


@pytest.mark.parametrize("model", ["gpd", "gev"])
@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_fits_do_not_depend_on_units(rng, model, factor, offset):
    series = daily(rng.exponential(size=11_000))
    tail, other = tw.fit_tail(series, model), tw.fit_tail(series * factor + offset, model)
    assert other.shape == pytest.approx(tail.shape, abs=1e-4)
    np.testing.assert_allclose((other.summary([100]) - offset) / factor, tail.summary([100]), 1e-3)


def test_a_cluster_counts_once_at_its_peak():
    values = np.tile([0, 5, 0, 7, 6, 0, 0, 0.0], 6) + np.repeat(np.arange(6) / 10, 8)
    assert list(tw.fit_tail(values, threshold=1, decluster=2).events.index) == [*range(3, 48, 8)]
    assert len(tw.fit_tail(values, threshold=1, decluster=False).events) == 18


def test_only_series_with_memory_are_declustered(rng):
    assert tw.fit_tail(ar1(rng, 5000, 0)).run == 0
    assert 2 < tw.fit_tail(ar1(rng, 5000, 0.9)).run < 9


def test_gaussian_series_with_memory_are_seldom_called_bounded(rng):
    verdicts = [tw.fit_tail(ar1(rng, 10_000, 0.95)).verdict for _ in range(50)]
    assert verdicts.count("bounded") <= 7


@pytest.mark.parametrize(
    ("law", "count", "verdict"),
    [
        (stats.uniform(), 5000, "bounded"),
        (stats.norm(), 5000, "undecided"),
        (stats.pareto(2), 5000, "unbounded"),
        (stats.uniform(), 100, "too few events"),
    ],
)
def test_verdicts(rng, law, count, verdict):
    assert tw.fit_tail(law.rvs(count, rng)).verdict == verdict


@pytest.mark.parametrize(("threshold", "count"), [(100, 0), (47.5, 2)])
def test_too_high_a_threshold_is_refused_with_the_count_and_range(threshold, count):
    with pytest.raises(ValueError, match=f"{count} events above {threshold}.*from 0 to 49"):
        tw.fit_tail(np.arange(50.0), threshold=threshold, decluster=False)


def test_a_missing_year_gives_no_maximum_and_counts_as_no_time(rng):
    series = daily(rng.gumbel(size=14_610))
    series["1975"] = np.nan
    for record in (series, series.dropna()):
        maxima = tw.fit_tail(record, "gev").maxima
        assert len(maxima) == 39 and maxima[1980] == series["1980"].max()
        assert tw.fit_tail(record).duration == pytest.approx(39, abs=0.01)


def test_times_are_sorted_and_may_repeat(rng):
    series = daily(ar1(rng, 3000, 0.8))
    shuffled = series.sample(frac=1, random_state=0)
    assert tw.fit_tail(shuffled).events.equals(tw.fit_tail(series).events)
    twice = tw.fit_tail(pd.concat([series, series - 1]))
    assert twice.duration == pytest.approx(3000 / 365.25, rel=0.01)  # the last year is partial
    with pytest.raises(ValueError, match="Row 3 has no date"):
        tw.fit_tail(series.rename({series.index[3]: pd.NaT}))


def test_periods_are_years_in_any_calendar_and_else_observations(rng):
    values = rng.exponential(size=7200)
    times = xr.date_range("2000", periods=7200, calendar="360_day", use_cftime=True)
    level = tw.fit_tail(xr.DataArray(values, {"time": times})).return_level(50)
    for undated in (values, list(values), pd.Series(values), pl.Series(values)):
        assert tw.fit_tail(undated).return_level(50 * 360) == pytest.approx(level)
