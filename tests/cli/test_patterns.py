import numpy as np
import pytest
import xarray as xr

import tailwise as tw


def test_patterns_removes_a_seasonal_cycle_and_writes_its_results(tailwise):
    field = tw.datasets.simulated_sea_surface()
    (field + 20 + 3 * np.cos(field.time.dt.month / 2)).rename("sst").to_netcdf("sst.nc")
    found = tailwise(
        "patterns sst.nc --lat -10 10 --lon 170 -90 --out p.nc --json --report r.html"
    ).json
    assert "Removed the seasonal cycle." in found["notes"]
    assert sorted(p["peak"]["longitude"] for p in found["patterns"]) == pytest.approx(
        [205, 250], abs=10
    )
    written = xr.load_dataset("p.nc")
    assert written.pattern.dims == ("mode", "latitude", "longitude")
    assert written["index"].dims == ("time", "mode")
    box = tw.anomalies(field.sel(latitude=slice(-10, 10), longitude=slice(170, 270)))
    np.testing.assert_allclose(written.pattern, tw.MCF().fit(box).patterns(), atol=1e-5)


def test_an_undeclared_fill_value_is_never_a_pattern(tailwise):
    field = tw.datasets.simulated_sea_surface()
    field[5, 2, 3] = -999
    field.to_netcdf("sst.nc")
    found, declared = (
        tailwise("patterns sst.nc --json", *fill).json for fill in ([], ["--fill=-999"])
    )
    assert found["patterns"] == declared["patterns"]
    assert found["n_patterns"] == 2
    assert "fill value: -999" in found["notes"][1]


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "warm", "cold"),
    [("kaplan_sst", 252, 202), ("cac_sst", 258, 202), ("oisst_pacific", 256, 212)],
)
def test_el_nino(tailwise, data_dir, name, warm, cold):
    line = "patterns --lat -20 20 --lon 120 290 --detrend --out p.nc --json"
    found = tailwise(line, data_dir / f"climate/{name}.nc").json
    maps = xr.load_dataset("p.nc").pattern
    equator = maps.where(abs(maps.lat) <= 5).mean("lat").sortby(-maps.mean(["lat", "lon"]))
    assert (abs(equator).idxmax("lon") % 360).values == pytest.approx([warm, cold], abs=3)
    assert found["asymmetry_p"] < 0.05
