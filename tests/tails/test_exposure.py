"""How much time a record stands for, if its gaps are seasonal or its rows irregular."""

import numpy as np
import pandas as pd
import pytest

import tailwise as tw
from tests.tails.weather import Weather


@pytest.mark.parametrize("padded", [True, False])
def test_one_whole_year_among_summers_does_not_shorten_the_record(rng, padded):
    record = Weather().record(rng)
    record = record.where(record.index.month.isin([6, 7, 8]) | (record.index.year == 1980))
    record = record if padded else record.dropna()
    assert tw.fit_tail(record, trend=False).duration == pytest.approx(60, rel=0.1)
    assert tw.fit_tail(record, "gev").partial_years == ()


@pytest.mark.parametrize("padded", [True, False])
def test_early_years_without_their_hottest_months_make_no_trend(rng, padded):
    whole = Weather().record(rng)
    record = whole.mask(whole.index.month.isin([6, 7]) & (whole.index.year < 1995))
    record = record if padded else record.dropna()
    slopes = [tw.fit_tail(x, trend=True).slopes["year"] for x in (record, whole)]
    assert slopes[0] == pytest.approx(slopes[1], abs=0.008)
    assert len({*tw.fit_tail(record, "gev").partial_years} & {*range(1960, 1995)}) >= 33


def test_missing_winters_cost_a_record_of_heat_nothing(rng):
    whole = Weather().record(rng, 40)
    record = whole.mask(whole.index.month.isin([1, 2, 11, 12]) & (whole.index.year < 1975))
    assert tw.fit_tail(record).duration == pytest.approx(40, abs=0.3)
    assert tw.fit_tail(record, "gev").partial_years == ()


@pytest.mark.parametrize("count", [70, 200])
def test_a_list_of_peaks_is_not_annual_and_its_quiet_years_count(rng, count):
    peaks = Weather("heavy", season=0, phi=0).record(rng, 100).nlargest(count).sort_index()
    assert tw.fit_tail(peaks).model == "gpd"
    duration = tw.fit_tail(peaks, threshold=peaks.min()).duration
    assert duration == pytest.approx(100, abs=7)
    broken = pd.concat([peaks[:"1989"], peaks["2020":]])
    assert tw.fit_tail(broken, threshold=peaks.min()).duration == pytest.approx(68, abs=9)


def test_the_peaks_of_water_years_are_annual(rng):
    record = Weather(season=0).record(rng, 80)["1960-10":"2039-09"]
    days = record.groupby(record.index.year + (record.index.month >= 10)).idxmax()
    tail = tw.fit_tail(record[days.to_numpy()])
    assert (tail.model, len(tail.events)) == ("gev", 79)


def test_each_column_has_its_own_years(rng):
    record = Weather().record(rng, 40)
    frame = pd.DataFrame({"a": record.where(record.index.month.isin([12, 1, 2])), "b": record})
    alone = [tw.fit_tail(frame[name], "gev", side="lower").return_level(50) for name in frame]
    together = tw.fit_tails(frame, "gev", side="lower").return_level(50)
    np.testing.assert_allclose(together, alone, rtol=1e-5)
