"""Trends, covariates, attribution and diagnostics."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import optimize, stats

import tailwise as tw
from tests.simulate import ar1
from tests.tails.weather import Weather

YEARS = pd.RangeIndex(1920, 2020, name="year")
RAMP = np.linspace(0, 1, 100)


@pytest.fixture
def warming(rng):
    return pd.Series(stats.genextreme(-0.05, 30 + 2 * RAMP).rvs(random_state=rng), YEARS)


@pytest.mark.real_data
def test_the_three_fremantle_fits_of_extremes(data_dir):
    table = pd.read_csv(data_dir / "climate/fremantle.csv")
    levels = table[["Year", "SeaLevel"]]
    steady, moving = tw.fit_tail(levels, trend=False), tw.fit_tail(levels)
    both = tw.fit_tail(table, covariates=["SOI"])
    found = [(tail.log_likelihood, tail.shape) for tail in (steady, moving, both)]
    expected = [(43.567, -0.217), (49.913, -0.125), (53.899, -0.150)]
    np.testing.assert_allclose(found, expected, atol=6e-4)
    assert moving.trend_p == pytest.approx(0.00037, abs=5e-6)
    assert both.slopes["SOI"] == pytest.approx(0.0545, abs=5e-5)


@pytest.mark.parametrize("rise", [10, -10, 1000])
def test_levels_are_for_the_last_year(rng, rise):
    tail = tw.fit_tail(pd.Series(rng.gumbel(rise * RAMP), YEARS))
    assert tail.climate == {"year": 2019}
    assert tail.return_level(10) == pytest.approx(rise + 2.25, abs=0.8)
    assert tail.return_level(10, at={"year": 1920}) == pytest.approx(2.25, abs=0.8)


@pytest.mark.parametrize("rise", [2, 15])
def test_the_threshold_follows_a_trend_in_daily_values(rng, rise):
    weather = Weather(warming=rise)
    tail = tw.fit_tail(weather.record(rng))
    assert 59 * tail.slopes["year"] == pytest.approx(rise, abs=0.4)
    assert tail.return_level(10) == pytest.approx(weather.level(10), abs=0.35)
    assert 0.3 < np.mean(tail.events.index.year < 1990) < 0.7


def test_a_threshold_set_by_hand_stays_stationary_unless_asked(rng):
    record = Weather(warming=2).record(rng)
    tail = tw.fit_tail(record, threshold=4, decluster=False)
    excesses = record[record > 4] - 4
    assert (tail.slopes, tail.trend_p < 1e-3) == ({}, True)
    assert tail.log_likelihood == pytest.approx(
        stats.genpareto.logpdf(excesses, tail.shape, 0, tail.scale).sum()
    )
    moving = tw.fit_tail(record, threshold=4, trend=True)
    assert moving.threshold == pytest.approx(4)
    assert 59 * moving.slopes["year"] == pytest.approx(2, abs=0.6)


def test_years_that_resemble_their_neighbours_are_seldom_given_a_trend(rng):
    maxima = stats.gumbel_r.ppf(stats.norm.cdf(ar1(rng, (100, 600), 0.6)))
    assert np.mean(tw.fit_tails(pd.DataFrame(maxima, YEARS)).slopes["year"] != 0) <= 0.06


def test_periods_and_levels_are_inverses(rng, warming):
    for tail in (tw.fit_tail(warming), tw.fit_tail(Weather(warming=1).record(rng), side="lower")):
        at = {"year": 1990}
        assert tail.return_period(tail.return_level([5, 50], at=at), at=at) == pytest.approx(
            [5, 50]
        )
        ends = tail.return_level_interval(50)[:: 1 if tail.side == "upper" else -1]
        assert tail.return_period_interval(ends[0])[1] == pytest.approx(50, rel=0.01)
        assert tail.return_period_interval(ends[1])[0] == pytest.approx(50, rel=0.01)


def test_the_ratio_and_its_interval_are_those_of_a_plain_profile(warming):
    tail, value = tw.fit_tail(warming), 35
    first, last = tail.location - 99 * tail.slopes["year"], tail.location
    then, now = stats.genextreme.sf(value, -tail.shape, [first, last], tail.scale)
    assert tail.probability_ratio(value) == pytest.approx(now / then)
    assert tail.probability_ratio(value, {"year": 1920}, {"year": 2019}) == pytest.approx(
        then / now
    )

    def cost(point, ratio):
        shape, scale, last = point
        then = stats.genextreme.sf(value, -shape, last, scale) / ratio
        first = value - stats.genextreme.isf(then, -shape, 0, scale)
        logs = stats.genextreme.logpdf(warming, -shape, first + (last - first) * RAMP, scale)
        return np.fmin(-logs.sum(), 1e9)

    for end in tail.probability_ratio_interval(value):
        least = optimize.minimize(cost, [tail.shape, tail.scale, last], end, "Nelder-Mead").fun
        assert 2 * (least + tail.log_likelihood) == pytest.approx(3.841, abs=0.02)


def test_a_value_beyond_the_old_bound_has_an_infinite_ratio_and_a_finite_lower_limit(rng):
    series = pd.Series(stats.genextreme(0.3, 3 * RAMP).rvs(random_state=rng), YEARS)
    tail = tw.fit_tail(series)
    value = tail.bound - 99 * tail.slopes["year"] + 0.05
    low, high = tail.probability_ratio_interval(value)
    assert tail.probability_ratio(value) == high == np.inf
    assert 10 < low < np.inf
    assert np.isfinite(tail.return_period_interval(value, at={"year": 1920})[0])


@pytest.mark.parametrize("model", ["gpd", "gev"])
def test_covariates_are_matched_by_year_month_date_name_or_position(rng, model):
    record = Weather().record(rng, 40)
    yearly = pd.Series(rng.normal(size=40), pd.RangeIndex(1960, 2000, name="year"), name="soi")
    daily = pd.Series(yearly[record.index.year].to_numpy(), record.index, name="soi")
    record += daily / 2
    tail = tw.fit_tail(pd.concat([record, daily], axis=1)[::-1], model, covariates="soi")
    assert tail.slopes["soi"] == pytest.approx(0.5, abs=0.15)
    for given in (yearly, daily.resample("MS").mean(), daily[::-1], {"soi": daily.to_numpy()}):
        other = tw.fit_tail(record, model, covariates=given)
        assert other.slopes == pytest.approx(tail.slopes, abs=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: tw.fit_tail(x.to_numpy(), trend=True), "A trend needs dates"),
        (lambda x: tw.fit_tail(x, trend="yes"), "trend must be one of"),
        (lambda x: tw.fit_tail(x, year_start=10), "year_start needs dates"),
        (lambda x: tw.fit_tail(x, covariates=np.ones(100)), "constant or follows"),
        (lambda x: tw.fit_tail(x, covariates=RAMP[:50]), "have 50 rows"),
        (lambda x: tw.fit_tail(x, covariates=["soi"]), "no column 'soi'"),
        (lambda x: tw.fit_tail(x).return_level(10, at={"soi": 1}), "not 'soi'"),
        (lambda x: tw.fit_tail(x).return_level(10, at=1950), "A climate is a dict"),
        (lambda x: tw.fit_tail(x, threshold=32).return_period(31), "short of the threshold"),
        (lambda x: tw.fit_tail(x).stability(), "has a threshold"),
    ],
)
def test_refusals(warming, call, message):
    with pytest.raises(ValueError, match=message):
        call(warming)


def test_a_covariate_that_follows_the_year_stands_for_the_trend(warming):
    tail = tw.fit_tail(warming, covariates={"warmth": RAMP})
    assert list(tail.slopes) == ["warmth"]
    assert tail.probability_ratio(35, {"warmth": 1}, {"warmth": 0}) == pytest.approx(
        tw.fit_tail(warming).probability_ratio(35), rel=1e-3
    )
    with pytest.raises(ValueError, match="against="):
        tail.probability_ratio(35)


def test_the_test_of_fit_passes_the_true_law_even_if_rounded_and_fails_another(rng):
    fits = [tw.fit_tail(rng.gumbel(size=60).round(1), "gev") for _ in range(20)]
    assert sum(tail.test_fit() <= 0.05 for tail in fits) <= 3
    two_kinds = np.r_[rng.exponential(size=150), rng.normal(6, 0.3, 40), 12, 15]
    assert tw.fit_tail(two_kinds, threshold=0, decluster=False).test_fit() <= 0.01


def test_stability_refits_at_higher_thresholds_and_residuals_are_exponential(rng):
    values = rng.exponential(size=20_000)
    tail = tw.fit_tail(values, threshold=4, decluster=False)
    table = tail.stability()
    higher = tw.fit_tail(values, threshold=table.index[4], decluster=False)
    expected = [len(higher.events), higher.shape, *higher.shape_interval()]
    assert table.iloc[4].tolist() == pytest.approx(expected, abs=1e-3)
    exponential = -stats.genpareto.logsf(tail.events, tail.shape, 4, tail.scale)
    drawn = tw.plot.quantiles(tail, Figure()).collections[-1].get_offsets()[:, 1]
    np.testing.assert_allclose(drawn, np.sort(exponential), atol=1e-3)


def test_a_fit_with_a_trend_is_saved_whole(warming, tmp_path):
    tw.save(tail := tw.fit_tail(warming), tmp_path / "tail.tw")
    loaded = tw.load(tmp_path / "tail.tw")
    assert loaded.probability_ratio_interval(35) == tail.probability_ratio_interval(35)
