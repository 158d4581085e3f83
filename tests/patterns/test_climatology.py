import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tailwise as tw
from tailwise.analysis.patterns import find_patterns
from tailwise.patterns import evidence
from tests.patterns.fields import lopsided_field


def stamps(count, hours):
    return pd.Timestamp("1950") + pd.to_timedelta(np.arange(count) * hours, "h")


def seasonal_field(count=180):
    field = lopsided_field(count)
    steps = field.time.copy(data=np.arange(count))
    return field + 50 + 5 * np.cos(np.pi * steps / 6) + steps / 100


@pytest.mark.parametrize(
    ("options", "hours"),
    [
        ({}, None),
        ({"detrend": True, "base": (1951, 1960), "transform": "log", "season": "DJF"}, 730),
        ({"detrend": True}, 240),
    ],
)
def test_a_short_run_gets_the_index_that_it_had_in_the_fit(tmp_path, options, hours):
    field = seasonal_field()
    if hours:
        field = field.assign_coords(time=stamps(180, hours))
        field = field + 9 * np.cos(field.time.dt.dayofyear / 58) * (hours == 240)
    fit = find_patterns(field, n_patterns=1, **options).result
    tw.save(fit.model, tmp_path / "m.tw")
    for rows in (slice(96, 120), slice(96, 98 if "transform" in options else 97)):
        run = find_patterns(field[rows, ::-1], model=tmp_path / "m.tw")
        assert "as this run is short" in " ".join(run.findings.notes)
        index = run.result.index
        np.testing.assert_allclose(index, fit.index.sel(time=index.time), atol=1e-3)


def test_a_short_ensemble_loses_the_cycle_of_the_fit():
    field = xr.concat([seasonal_field(60)] * 2, "member")
    fit = find_patterns(field, n_patterns=1).result
    run = find_patterns(field[:, 7:20], model=fit.model).result
    np.testing.assert_allclose(run.index, fit.index[:, 7:20], atol=1e-3)


def test_a_model_without_a_climatology_gives_advice_for_the_command():
    field = seasonal_field(60)
    model = find_patterns(field, n_patterns=1).result.model
    del model.preparation_["climatology"]
    with pytest.raises(ValueError, match="fit again with --save"):
        find_patterns(field[:12], model=model)
    assert "weakens" in " ".join(find_patterns(field[:24], model=model).findings.notes)


@pytest.mark.parametrize("hours", [730.5, 730])
def test_months_of_a_mean_length_lose_their_cycle(hours):
    rng = np.random.default_rng(0)
    values = 10 * np.sin(np.pi * np.arange(600) / 6) + rng.normal(0, 0.3, 600)
    series = pd.Series(values, stamps(600, hours))
    for rows in (series, series.sample(500, random_state=0)):
        assert tw.anomalies(rows).std() == pytest.approx(0.3, abs=0.02)


def test_rows_labelled_by_year_take_a_base_period(tmp_path):
    values = np.random.default_rng(0).normal(30, 1, (70, 4))
    frame = pd.DataFrame(values, pd.RangeIndex(1940, 2010, name="year"), list("abcd"))
    expected = frame - frame.loc[1961:1990].mean()
    np.testing.assert_allclose(tw.anomalies(frame, base=(1961, 1990)), expected, atol=1e-9)
    frame.to_csv(tmp_path / "a.csv")
    xr.DataArray(frame, dims=("year", "station"), name="t").to_netcdf(tmp_path / "a.nc")
    for data in (frame, tmp_path / "a.csv", tmp_path / "a.nc"):
        outcome = find_patterns(data, base=(1961, 1990), n_patterns=1)
        assert "Removed the mean of 1961 to 1990." in outcome.findings.notes
    with pytest.raises(ValueError, match="two years"):
        tw.anomalies(frame.set_axis(frame.index // 12))


def test_a_p_value_on_the_level_is_significant():
    assert evidence._verdict(["established"], evidence.LEVEL) == "beyond PCA"
    model = tw.MCF().fit(tw.families.Gamma(2, [0.5, 4]).sample(2000, 0))
    rng = np.random.default_rng(0)
    found = evidence.weigh(model._sample, model._points, model._labels, 39, rng)
    assert (found.tail_p, found.verdict) == (evidence.LEVEL / 2, "beyond PCA")
