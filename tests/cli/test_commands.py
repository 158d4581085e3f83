import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tailwise as tw


def test_help_does_not_import_the_numeric_stack():
    code = "import sys, tailwise.cli as c; c.main(['detect', '--help']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "scipy", "numba"} & set(modules)


def test_demo_runs_both_commands_and_overwrites_nothing(tailwise):
    Path("here").mkdir()
    Path("here/samples.csv").write_text("mine")
    run = tailwise("demo here")
    assert run.status == 0
    assert "raised an alarm" in run.out
    assert "Maxima of the cumulant function" in run.out
    assert Path("here/samples.csv").read_text() == "mine"


def test_changes(tailwise, plant):
    found = tailwise("changes plant.csv --ignore fault --json --report r.html").json
    assert found["change_points"] == [700, 760]
    assert found["changes"][0]["column"] == "flow"
    assert "No change" in tailwise("changes normal.csv --report r.html").out


def test_compare(tailwise, plant):
    plant.iloc[700:760].to_csv("faulty.csv")
    found = tailwise("compare normal.csv faulty.csv --json --report r.html").json
    assert found["differ"]
    assert found["columns"][0]["column"] == "flow"


def test_the_lower_tail_mirrors_the_upper(tailwise, plant):
    (-plant).to_csv("negated.csv")
    upper = tailwise("tail plant.csv --column heat --period 1 --json --report r.html").json
    lower = tailwise("tail negated.csv --column heat --period 1 --lower --json").json
    assert upper["shape"] == tw.fit_tail(plant.heat).shape == lower["shape"]
    assert upper["return_levels"][0]["high"] == -lower["return_levels"][0]["low"]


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


def test_a_report_of_a_million_rows_is_small_and_lists_every_event(tailwise, rng):
    times = pd.date_range("2024", periods=1_000_000, freq="s", name="time")
    pd.DataFrame(rng.standard_normal((len(times), 2)), times, ["a", "b"]).to_parquet("long.parquet")
    found = tailwise("detect long.parquet --reference-rows 5000 --report r.html --json").json
    page = Path("r.html").read_text(encoding="utf-8")
    assert len(page) < 3e6
    assert all(f"{e['first_row']}-{e['last_row']}" in page for e in found["events"][::50])
    assert "http" not in page.replace("http://www.w3.org", "").replace("http-equiv", "")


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


@pytest.mark.real_data
@pytest.mark.parametrize(
    "line",
    [
        "patterns climate/hgt_djf.nc",
        "patterns climate/climdiv_prcp_1899-1999.nc",
        "patterns climate/Precip_1990.dat --fill=-99.989998 --transform sqrt",
        "tail climate/nino34.long.anom.data.txt --fill=-99.99",
        "tail textbook/rain.csv",
        "changes textbook/Nile.csv",
        "detect textbook/Davis.csv",
        "detect textbook/boiler.txt",
    ],
)
def test_public_files_run_as_they_are(tailwise, data_dir, line):
    command, name, *options = line.split()
    assert tailwise(f"{command} --json", data_dir / name, *options).json["verdict"]


def test_changes_sees_through_the_seasons(tailwise, rng):
    months = pd.date_range("2000", periods=240, freq="MS", name="date")
    values = 10 * np.cos(np.pi * months.month / 6) + 2 * (months.year >= 2010)
    pd.Series(values + 0.4 * rng.standard_normal(240), months, name="t").to_csv("t.csv")
    assert tailwise("changes t.csv --json").json["change_points"] == [120]
