import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tailwise import read_field
from tailwise.io import fields

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def globe(n_steps=6):
    coords = {
        "time": pd.date_range("2000", periods=n_steps, freq="MS", unit="us"),
        "lat": np.arange(-90, 91, 30, dtype="f4"),
        "lon": np.arange(0, 360, 30, dtype="f4"),
    }
    values = np.random.default_rng(0).standard_normal((n_steps, 7, 12)).astype("f4")
    return xr.DataArray(values, coords, name="sst")


@pytest.fixture
def saved(tmp_path):
    def saved(data, name="field.nc", **how):
        data.to_netcdf(tmp_path / name, **how)
        return tmp_path / name

    return saved


@pytest.mark.parametrize("from_dateline", [False, True])
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ((150, -150), [150, 180, 210]),
        ((150, 210), [150, 180, 210]),
        ((-30, 30), [330, 0, 30]),
        ((330, 30), [330, 0, 30]),
        ((-180, 180), [*range(180, 360, 30), *range(0, 180, 30)]),
    ],
)
def test_a_box_holds_the_same_cells_in_any_convention(
    saved, from_dateline, descending, box, expected
):
    stored = globe()
    if from_dateline:
        stored = stored.assign_coords(lon=(stored.lon + 180) % 360 - 180).sortby("lon")
    stored = stored.sortby("lat", ascending=not descending).transpose("lon", "time", "lat")
    field = read_field(saved(stored), lat=(-30, 60), lon=box)
    assert field.dims[0] == "time" and set(field.lon.values) <= set(stored.lon.values)
    wanted = globe().sel(lat=slice(-30, 60), lon=expected)
    np.testing.assert_array_equal(field.sortby("lat").transpose(*wanted.dims), wanted)


def test_a_box_on_a_curved_grid(saved):
    lat, lon = np.add.outer([0, 10, 20], [0, 5, 10]), np.add.outer([0, 0, 0], [0, 10, 20])
    coords = {"lat": (("y", "x"), lat), "lon": (("y", "x"), lon)}
    stored = xr.DataArray(np.ones((2, 3, 3)), coords, ("time", "y", "x"), "sst")
    field = read_field(saved(stored), lat=(0, 10), lon=(0, 10))
    np.testing.assert_array_equal(field[0], [[1, 1], [1, np.nan]])


@pytest.mark.parametrize(
    ("units", "calendar", "steps", "dates"),
    [
        ("days since 2000-01-01", "360_day", [0, 59], ["2000-01-01", "2000-02-30"]),
        ("days since 2000-01-01", "noleap", [0, 59], ["2000-01-01", "2000-03-01"]),
        ("months since jan 1899", "standard", [0, 13], ["1899-01-01", "1900-02-01"]),
        ("months since 1960-01-01", "360", [0.5, 1.5], ["1960-01-16", "1960-02-16"]),
        ("years since 1900-7-1", "standard", [0, 2], ["1900-07-01", "1902-07-01"]),
        (
            "hours since 1-1-1 00:00:0.0",
            "gregorian",
            [17067072, 17067096],
            ["1948-01-01", "1948-01-02"],
        ),
    ],
)
def test_dates_are_kept(saved, units, calendar, steps, dates):
    time = ("T", steps, {"units": units, "calendar": calendar})
    field = read_field(saved(globe(2).rename(time="T").assign_coords(T=time)))
    assert list(field.indexes["time"].strftime("%Y-%m-%d")) == dates


def test_bounds_levels_fill_values_and_signalling_nans(saved):
    stored = globe()
    stored.values.view("u4")[0, 0, 0] = 0x7FA00000
    stored[1, 0, 0], stored[2, 0, 0] = -99.99, 1e20
    dataset = stored.expand_dims(level=[500], axis=1).to_dataset()
    dataset["bounds_time"] = ("time", "bound"), np.zeros((6, 2))
    field = read_field(saved(dataset), fill_values=[-99.989998, 1e20])
    assert field.dims == ("time", "lat", "lon") and field.dtype == "f4"
    assert np.isnan(field.values + 1).sum() == 3
    np.testing.assert_array_equal(field[3:], globe()[3:])


def test_files_are_joined_in_time_order(saved, tmp_path):
    paths = [saved(globe()[4:], "a.nc"), saved(globe()[1:4], "b.nc"), saved(globe()[0], "c.nc")]
    for given in (paths, tmp_path / "*.nc"):
        xr.testing.assert_equal(read_field(given), globe())
    with pytest.raises(ValueError, match=r"2000-05.* more than once"):
        read_field([paths[0], paths[0]])
    with pytest.raises(ValueError, match="different grids"):
        read_field([paths[0], saved(globe()[:2, 1:], "d.nc")])


def test_zarr(tmp_path):
    globe().to_zarr(tmp_path / "field.zarr", consolidated=False)
    xr.testing.assert_equal(read_field(tmp_path / "field.zarr"), globe())


def test_large_fields_come_in_chunks(saved, monkeypatch):
    path = saved(globe().where(globe() < 1, -999))
    eager = read_field(path, lon=(-60, 60), fill_values=[-999])
    monkeypatch.setattr(fields, "_LAZY_BYTES", 0)
    monkeypatch.setattr(fields, "_CHUNK_BYTES", 2 * 7 * 5 * 4)
    lazy = read_field(path, lon=(-60, 60), fill_values=[-999])
    assert eager.chunks is None and lazy.chunks == ((2, 2, 2), (7,), (5,))
    xr.testing.assert_identical(lazy.compute(), eager)


def test_stations(saved, tmp_path):
    table = globe()[:, 0, :3].to_pandas().set_axis(["a", "b", "c"], axis=1).astype(float)
    table[::-1].to_csv(tmp_path / "stations.csv")
    for path in (tmp_path / "stations.csv", saved(table.assign(date=1).to_xarray())):
        field = read_field(path)
        assert field.dims == ("time", "station") and list(field.station) == ["a", "b", "c"]
        np.testing.assert_array_equal(field, table)


def test_refusals(saved, tmp_path):
    two = saved(xr.Dataset({"sst": globe(), "ice": globe()}))
    assert read_field(two, "ice").name == "ice"
    cut = saved(globe(60), "cut.nc", format="NETCDF3_CLASSIC")
    cut.write_bytes(cut.read_bytes()[:9000])
    for path, options, message in [
        (two, {}, "--var one of 'sst', 'ice'"),
        (two, {"variable": "wind"}, "no variable 'wind'"),
        (two, {"variable": "sst", "lat": (5, 10)}, "--lat 5 10.*-90 to 90"),
        (saved(globe().isel(time=0, drop=True), "map.nc"), {}, "is time"),
        (tmp_path / "absent*.nc", {}, "No such file"),
        (cut, {}, "shorter"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_field(path, **options)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "shape", "first"),
    [
        ("kaplan_sst.nc", (1906, 12, 22), "1856-01"),
        ("cac_sst.nc", (399, 30, 84), "1970-01"),
        ("oisst_pacific.nc", (348, 30, 140), "1982-01"),
        ("hgt_djf.nc", (65, 29, 49), "1948-01"),
        ("climdiv_prcp_1899-1999.nc", (1212, 344), "1899-01"),
        ("Precip_1990.dat", (1461, 328), "0"),
    ],
)
def test_published_fields(data_dir, name, shape, first):
    field = read_field(data_dir / "climate" / name, fill_values=[-99.989998])
    assert field.shape == shape and str(field.time.values[0]).startswith(first)
    assert np.nanmin(field.values + 1) > -50
