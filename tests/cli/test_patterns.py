import numpy as np
import pytest
import xarray as xr

import tailwise as tw
from tailwise.analysis.patterns import find_patterns
from tests.patterns.fields import lopsided_field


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


def test_a_level_season_and_base_are_saved_and_applied_to_another_run(tailwise):
    field = lopsided_field(240)
    warm = field + 20 + 3 * np.cos(field.time.dt.month / 2)
    levels = xr.concat([warm * 0, warm], "level").assign_coords(level=[850, 500])
    levels.rename("t").assign_attrs(units="K").to_netcdf("a.nc")
    later = levels.assign_coords(time=field.indexes["time"].shift(1200)).rename("t") + 2
    later.assign_attrs(units="kelvin").to_netcdf("b.nc")
    later.assign_attrs(units="degF").to_netcdf("c.nc")
    with pytest.raises(ValueError, match=r"'level' \(850, 500\).*--level"):
        find_patterns("a.nc")
    tailwise(
        "patterns a.nc --level 500 --season DJF --base 1970 1979 --weights none "
        "--save m.tw --out a_out.nc"
    )
    winters = tw.anomalies(field, base=(1970, 1979))[field.time.dt.season == "DJF"]
    fitted = xr.load_dataset("a_out.nc")
    np.testing.assert_allclose(
        fitted.pattern, tw.MCF(weights=None).fit(winters).patterns(), atol=1e-5
    )
    tailwise("patterns b.nc --model m.tw --base 2070 2079 --out b_out.nc --report b.html")
    np.testing.assert_allclose(xr.load_dataset("b_out.nc")["index"], fitted["index"], atol=1e-5)
    assert "its own base" in " ".join(tailwise("patterns b.nc --model m.tw --json").json["notes"])
    with pytest.raises(ValueError, match="degF"):
        find_patterns("c.nc", model="m.tw")


def test_months_timed_in_plain_days_lose_their_cycle():
    field = lopsided_field(120)
    seasonal = field + np.cos(field.time.dt.month / 2)
    outcome = find_patterns(seasonal.assign_coords(time=15 + 30.4 * np.arange(120)))
    assert "Removed a cycle of 12 steps." in outcome.findings.notes
    expected = tw.MCF().fit(tw.anomalies(field)).patterns()
    np.testing.assert_allclose(outcome.result.model.patterns(), expected, atol=1e-5)


def test_an_ensemble_with_areas_from_a_file(tailwise, rng):
    field = xr.concat([lopsided_field(60, seed=seed) for seed in (0, 1)], "realization")
    areas = field[0, 0].drop_vars("time").copy(data=rng.uniform(1, 9, field.shape[2:]))
    field.to_netcdf("runs.nc")
    areas[::-1].rename("areacello").to_netcdf("areas.nc")
    line = "patterns runs.nc --lat -10 10 --weights areas.nc --out p.nc --json --report r.html"
    assert tailwise(line).json["n_samples"] == 120
    expected = tw.MCF(weights=areas).fit(field.sel(lat=slice(-10, 10))).patterns()
    np.testing.assert_allclose(xr.load_dataset("p.nc").pattern, expected, atol=1e-5)


def test_a_model_of_a_frame_projects_a_table(tailwise):
    frame = lopsided_field(60)[:, 4].to_pandas().add_prefix("s")
    frame.iloc[:, ::-1].to_csv("stations.csv")
    tw.save(model := tw.EOF(2).fit(frame), "eof.tw")
    tailwise("patterns stations.csv --model eof.tw --keep-cycle --out p.nc")
    np.testing.assert_allclose(xr.load_dataset("p.nc")["index"], model.transform(frame))
