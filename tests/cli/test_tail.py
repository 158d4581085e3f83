import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tailwise as tw
from tests.tails.weather import Weather


def test_the_lower_tail_mirrors_the_upper(tailwise, plant):
    (-plant).to_csv("negated.csv")
    upper = tailwise("tail plant.csv --column heat --period 1 --json --report r.html").json
    lower = tailwise("tail negated.csv --column heat --period 1 --lower --json").json
    assert upper["shape"] == tw.fit_tail(plant.heat).shape == lower["shape"]
    assert upper["return_levels"][0]["high"] == -lower["return_levels"][0]["low"]


@pytest.fixture
def annual(tmp_path, rng):
    soi, years = rng.normal(size=80), pd.RangeIndex(1940, 2020, name="Year")
    heat = rng.gumbel(30 + np.linspace(0, 3, 80) + soi / 2)
    table = pd.DataFrame({"heat": heat, "flow": rng.gumbel(size=80), "soi": soi}, years).round(3)
    table.to_csv(tmp_path / "annual.csv")
    return table


def test_from_a_file_to_a_probability_ratio(tailwise, annual):
    found = tailwise("tail annual.csv --column heat --covariate soi --value 36 --json").json
    tail = tw.fit_tail(annual.heat, covariates=annual.soi)
    assert found["slopes"] == pytest.approx(tail.slopes)
    assert found["value"]["probability_ratio"] == pytest.approx(tail.probability_ratio(36))
    assert "times as likely in 2019 as in 1940 (95% interval" in found["verdict"]
    assert "level in 1940" in found["return_levels"][0]


def test_a_trend_can_be_forced_or_refused(tailwise, annual):
    assert "year" in tailwise("tail annual.csv --column flow --trend --json").json["slopes"]
    steady = tailwise("tail annual.csv --column heat --no-trend --json").json
    assert steady["slopes"] == {}
    assert "which was not fitted" in steady["verdict"]


def test_a_season_and_the_years_left_out(tailwise, rng):
    record = Weather().record(rng, 30).round(3)
    record.to_csv("daily.csv")
    found = tailwise("tail daily.csv --lower --season DJF --model gev --year-start 7 --json").json
    winters = tw.fit_tail(record[record.index.month.isin([12, 1, 2])], "gev", side="lower")
    assert found["shape"] == pytest.approx(winters.shape)
    assert "Left out years with too few values: 1960, 1990." in found["notes"]


def test_a_failed_fit_prints_no_figure(tailwise):
    pd.Series(np.geomspace(1, 1e8, 12) ** 0.9, name="flow").to_csv("a.csv", index=False)
    found = tailwise("tail a.csv --model gev --json --report r.html").json
    assert "failed" in found["verdict"]
    assert (found["shape"], found["return_levels"]) == (None, [])


def test_several_columns_need_an_output(tailwise, annual):
    assert "--out" in tailwise("tail annual.csv").err
    assert "overwrite" in tailwise("tail annual.csv --out annual.csv").err
    expected = tw.fit_tails(annual).return_level(50)
    for name in ("a.csv", "a.nc"):
        assert tailwise(f"tail annual.csv --period 50 --out {name} --report r.html").status == 0
    np.testing.assert_allclose(pd.read_csv("a.csv")["return_level_50"], expected)
    np.testing.assert_allclose(xr.load_dataset("a.nc")["return_level_50"], expected)


def test_a_field_of_years_gives_maps(tailwise, rng):
    grid = {"year": np.arange(1950, 2010), "lat": [40.0, 45], "lon": [0.0, 5, 10]}
    field = xr.DataArray(rng.gumbel(size=(60, 2, 3)), grid, name="heat", attrs={"units": "K"})
    field.to_netcdf("field.nc")
    assert tailwise("tail field.nc --out maps.nc --report r.html --json").json["n_fitted"] == 6
    xr.testing.assert_allclose(xr.load_dataset("maps.nc"), tw.fit_tails(field).summary())
    assert tailwise("tail field.nc --out maps.csv").status == 0
    assert len(pd.read_csv("maps.csv")) == 6
