import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tailwise as tw

pytestmark = pytest.mark.real_data


def tropical_pacific(data_dir, name):
    sst = xr.load_dataarray(data_dir / "climate" / f"{name}.nc")
    sst = sst.assign_coords(lon=sst.lon % 360).sortby(["lat", "lon"])
    return tw.anomalies(sst.sel(lat=slice(-20, 20), lon=slice(120, 290)), detrend=True)


@pytest.mark.parametrize(
    ("name", "peaks", "correlation"),
    [
        ("kaplan_sst", [252, 202], -0.87),
        ("cac_sst", [258, 202], -0.83),
        ("oisst_pacific", [256, 212], -0.82),
    ],
)
def test_el_nino_peaks_east_of_la_nina(data_dir, name, peaks, correlation):
    model = tw.MCF().fit(tropical_pacific(data_dir, name))
    warm, cold = model.patterns()
    equator = model.patterns().sel(lat=slice(-5, 5)).mean("lat")
    np.testing.assert_allclose([equator[0].idxmax(), equator[1].idxmin()], peaks, atol=6)
    assert xr.corr(warm, cold) == pytest.approx(correlation, abs=0.03)
    evidence = model.test()
    assert evidence.asymmetry_p < 0.05 and evidence.verdict == "beyond PCA"
    assert "1997-12" in model.summary(evidence).loc[1, "strongest"]


def test_la_nina_is_bounded_and_el_nino_is_not_shown_to_be(data_dir):
    index = tw.MCF().fit_transform(tropical_pacific(data_dir, "kaplan_sst"))
    assert [tw.fit_tail(series).verdict for series in index.T] == ["undecided", "bounded"]


def test_published_explained_variances(data_dir):
    model = tw.EOF(weights=None).fit(xr.load_dataarray(data_dir / "climate/cac_sst.nc"))
    np.testing.assert_allclose(model.summary()["cumulative"][[4, 10]], [0.608, 0.741], atol=5e-4)


@pytest.mark.filterwarnings("error", "ignore:Ambiguous reference date")
def test_winter_heights_lead_with_the_north_atlantic_oscillation(data_dir):
    heights = xr.load_dataset(data_dir / "climate/hgt_djf.nc").z
    model = tw.MCF().fit(heights)
    assert model.test().verdict == "no evidence beyond PCA"
    for pattern in (model.patterns()[0], tw.EOF().fit(heights).patterns()[0]):
        greenland, biscay = (
            pattern.sel(latitude=65, longitude=-45),
            pattern.sel(latitude=45, longitude=0),
        )
        assert greenland * biscay < 0


def test_a_square_root_tames_daily_rain(data_dir):
    rain = pd.read_csv(data_dir / "climate/Precip_1990.dat", sep=r"\s+", header=None)
    set_aside = tw.MCF().fit(rain).set_aside_
    assert (
        sum(cells.n_cells for cells in set_aside) == (rain.loc[:, rain.max() > 0] < 0).sum().sum()
    )
    rain = rain.where(rain >= 0)
    assert tw.MCF().fit(rain).test(99).verdict == "tails too heavy"
    assert tw.MCF().fit(np.sqrt(rain)).test(99).verdict == "beyond PCA"


def test_monthly_rain_by_division_keeps_its_names_and_dates(data_dir):
    path = data_dir / "climate/climdiv_prcp_1899-1999.nc"
    rain = xr.load_dataset(path, decode_times=False).drop_vars("date").to_dataframe()
    rain.index = pd.date_range("1899", periods=len(rain), freq="MS")
    model = tw.MCF().fit(rain := tw.anomalies(rain))
    assert model.patterns().columns.equals(rain.columns)
    wettest = model.transform(rain)[1].idxmax().strftime("%Y-%m")
    assert model.summary(model.test(49)).loc[1, "strongest"].startswith(wettest)
