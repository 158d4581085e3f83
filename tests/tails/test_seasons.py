"""Defaults on seasonal, partial and faulty records."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import tailwise as tw
from tests.tails.weather import Weather


def test_gaussian_weather_is_covered_and_seldom_bounded_or_trending(rng):
    weather = Weather()
    tails = [tw.fit_tail(weather.record(rng)) for _ in range(50)]
    lows, highs = np.array([tail.return_level_interval(50) for tail in tails]).T
    assert np.mean((lows < weather.level(50)) & (weather.level(50) < highs)) >= 0.86
    assert sum(tail.verdict == "bounded" for tail in tails) <= 5
    assert sum(bool(tail.slopes) for tail in tails) <= 4


@pytest.mark.parametrize("dated", [True, False])
def test_a_cycle_is_not_taken_for_dependence(rng, dated):
    record = Weather(season=5).record(rng, 30)
    tail = tw.fit_tail(record if dated else record.to_numpy())
    assert 1 <= tail.run <= 3
    assert not tail.failed


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("column", "side", "level"), [("MxT", "upper", 99.3), ("MnT", "lower", -29.8)]
)
def test_fort_collins(data_dir, column, side, level):
    series = tw.read_table(data_dir / "climate/fort_collins.csv.gz")[column]
    steady = tw.fit_tail(series, side=side, trend=False)
    assert steady.return_level(10) == pytest.approx(level, abs=0.3)
    assert steady.shape == pytest.approx(-0.2, abs=0.07)
    assert steady.verdict == "undecided"
    assert tw.fit_tail(series, side=side).slopes["year"] > 0


@pytest.mark.parametrize("months", [(6, 7, 8), (12, 1, 2), (4, 10)])
@pytest.mark.parametrize("model", ["gpd", "gev"])
def test_a_season_counts_as_a_year_with_or_without_the_empty_rows(rng, months, model):
    record = Weather("heavy", season=0).record(rng, 40)
    padded = record.where(record.index.month.isin(months))
    tail, alone = tw.fit_tail(padded, model), tw.fit_tail(padded.dropna(), model)
    assert tail.duration == pytest.approx(40, abs=1 if model == "gev" else 0.05)
    pd.testing.assert_frame_equal(tail.summary([10, 100]), alone.summary([10, 100]))


def test_a_missing_summer_counts_as_no_time(rng):
    record = Weather().record(rng, 40)
    summers = record.where(record.index.month.isin([6, 7, 8]) & (record.index.year != 1970))
    for series in (summers, summers.dropna()):
        assert tw.fit_tail(series).duration == pytest.approx(39, abs=0.05)


def test_water_years_and_winters_are_named_by_their_end(rng):
    record = Weather(season=0).record(rng, 30)
    water = tw.fit_tail(record, "gev", year_start=10)
    assert water.maxima[1971] == record["1970-10":"1971-09"].max()
    assert {*water.partial_years} <= {1960, 1990}
    winters = tw.fit_tail(record[record.index.month.isin([12, 1, 2])], "gev", side="lower")
    assert winters.maxima[1971] == record["1970-12":"1971-02"].min()


ANNUAL = {
    "index": lambda years, x: pd.Series(x, pd.Index(years, name="Year")),
    "column, newest first": lambda years, x: pd.DataFrame({"year": years, "x": x})[::-1],
    "polars": lambda years, x: pl.DataFrame({"year": years * 1.0, "x": x}),
    "xarray": lambda years, x: xr.DataArray(x, {"year": years}),
    "dates": lambda years, x: pd.Series(x, pd.to_datetime([f"{year}-07-01" for year in years])),
}


@pytest.mark.parametrize("container", ANNUAL)
def test_one_value_a_year_is_a_maximum_already(rng, container):
    values = rng.gumbel(size=60)
    tail = tw.fit_tail(ANNUAL[container](np.arange(1950, 2010), values), trend=False)
    assert (tail.model, tail.period_unit, tail.years) == ("gev", "years", (1950, 2009))
    assert tail.return_level(50) == pytest.approx(tw.fit_tail(values, "gev").return_level(50))


def test_annual_values_are_thresholded_when_a_threshold_is_set(rng):
    series = ANNUAL["index"](np.arange(1900, 2000), rng.gumbel(size=100))
    assert tw.fit_tail(series, threshold=1).model == "gpd"


def test_a_partial_year_counts_if_it_holds_the_record_and_is_else_named(rng):
    record = Weather().record(rng, 30)[:"1989-03"]
    assert tw.fit_tail(record, "gev").partial_years == (1989,)
    record.iloc[-5] = 9
    tail = tw.fit_tail(record, "gev")
    assert (tail.maxima[1989], tail.partial_years) == (9, ())


@pytest.mark.parametrize(("code", "side"), [(3276.7, "upper"), (512.5, "upper"), (-444, "lower")])
def test_copies_of_a_far_value_are_set_aside(rng, code, side):
    record, rows = 20 + 2 * Weather().record(rng, 20), rng.choice(7000, 37, replace=False)
    record.iloc[rows] = np.nan
    tail = tw.fit_tail(record.fillna(code), side=side)
    assert [(bad.n_cells, bad.value) for bad in tail.set_aside] == [(37, code)]
    assert tail.shape == tw.fit_tail(record, side=side).shape


@pytest.mark.parametrize("values", [np.sqrt(np.linspace(0, 1, 400)), np.geomspace(1, 1e90, 400)])
def test_a_shape_at_its_limit_gives_no_interval_and_no_curve(values):
    tail = tw.fit_tail(values, decluster=False)
    assert tail.failed
    assert tail.verdict != "unbounded"
    assert np.isnan(tail.return_level_interval(1000)).all()
    assert not tw.plot.return_levels(tail, Figure()).lines


def test_no_limit_lies_below_the_threshold(rng):
    tail = tw.fit_tail(stats.pareto(1).rvs(60, rng), threshold=3, decluster=False)
    low, high = tail.return_level_interval(tail.shortest_period * np.array([1.05, 30]))
    assert np.isnan(low[0])
    assert min(low[1], *high) > tail.threshold


def test_rounded_values_are_fitted_and_not_taken_for_a_bound(rng):
    tails = [tw.fit_tail(np.round(2 * rng.standard_normal(10_000))) for _ in range(20)]
    assert sum(tail.verdict == "bounded" for tail in tails) <= 3
    assert tw.fit_tail(rng.poisson(1, 3000)).events.nunique() >= 3
