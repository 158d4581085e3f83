import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import tailwise as tw
from tailwise.tails import many
from tests.tails.weather import Weather


@pytest.fixture
def field(rng):
    """Annual maxima. One row of cells warms, one cell is empty, one constant and one ends early."""
    values = rng.gumbel(size=(60, 3, 4))
    values[:, 0] += np.linspace(0, 4, 60)[:, None]
    values[:, 1, 1], values[:, 1, 2], values[45:, 0, 3] = np.nan, 5, np.nan
    grid = {"year": np.arange(1950, 2010), "lat": [40.0, 45, 50], "lon": [0.0, 5, 10, 15]}
    return xr.DataArray(values, grid, attrs={"units": "K"})


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_each_cell_has_the_fit_that_it_has_alone(field, side):
    summary = tw.fit_tails(field, side=side).summary([20, 100])
    for place in ({"lat": 0, "lon": 0}, {"lat": 0, "lon": 3}, {"lat": 2, "lon": 1}):
        tail, cell = tw.fit_tail(field[place], side=side), summary[place]
        for name in ("shape", "scale", "location", "log_likelihood", "trend_p"):
            assert cell[name].item() == pytest.approx(getattr(tail, name), rel=1e-4, abs=1e-5)
        assert cell["verdict"] == tail.verdict
        found = cell[["return_level", "low", "high"]].to_array().T
        np.testing.assert_allclose(found, tail.summary([20, 100]), atol=1e-3)
    assert summary["shape"][1, 1:3].isnull().all()
    assert (summary["verdict"][1, 1:3] == "too few events").all()
    assert summary["return_level"].units == "K"


def test_chunks_and_dask_change_nothing(field, monkeypatch):
    whole = tw.fit_tails(field).summary()
    monkeypatch.setattr(many, "_CELLS_READ", 300)
    monkeypatch.setattr(many, "_SERIES_FITTED", 2)
    xr.testing.assert_allclose(tw.fit_tails(field.chunk(year=25)).summary(), whole, atol=1e-4)


@pytest.mark.parametrize("model", ["auto", "gev"])
def test_daily_columns(rng, model):
    frame = pd.DataFrame({name: Weather(name).record(rng, 25) for name in ("light", "heavy")})
    tails = tw.fit_tails(frame.assign(dry=0.0), model)
    expected = [*(tw.fit_tail(frame[name], model).return_level(30) for name in frame), np.nan]
    np.testing.assert_allclose(tails.return_level(30), expected, rtol=1e-5)


def test_attribution_cell_by_cell(field):
    tails, values = tw.fit_tails(field), field.max("year")
    tail, value = tw.fit_tail(field[:, 0, 1]), values[0, 1].item()
    assert tails.return_period(values)[0, 1] == pytest.approx(tail.return_period(value), rel=1e-3)
    ratios = tails.probability_ratio(value, {"year": 2000}, {"year": 1980})
    expected = tail.probability_ratio(value, {"year": 2000}, {"year": 1980})
    assert ratios[0, 1] == pytest.approx(expected, rel=1e-3)


def test_the_map_shows_the_levels_of_a_saved_fit(field, tmp_path):
    tw.save(tails := tw.fit_tails(field), tmp_path / "tails.tw")
    ax = tw.plot.level_map(tw.load(tmp_path / "tails.tw"), Figure(), period=20)
    np.testing.assert_allclose(ax.collections[0].get_array().filled(np.nan), tails.return_level(20))


@pytest.mark.real_data
def test_likelihoods_are_no_worse_than_scipys(data_dir):
    stations = tw.read_table(data_dir / "climate/us_summer_maxima.csv").iloc[:, ::20]
    for name, found in tw.fit_tails(stations, trend=False).log_likelihood.items():
        values = stations[name].dropna()
        assert found >= -stats.genextreme.nnlf(stats.genextreme.fit(values), values) - 1e-6
