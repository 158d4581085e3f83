import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tailwise import EOF, read_field, read_table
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


def written(path, values, dtype="i2", **attrs):
    """Stored as they are; the last step is never written."""
    with netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("time", len(values) + 1)
        variable = file.createVariable("v", dtype, ("time",))
        variable.set_auto_maskandscale(False)
        variable.setncatts(attrs)
        variable[:-1] = values
    return path


PACKED = {"scale_factor": np.float32(0.1), "add_offset": np.float32(200)}


@pytest.mark.parametrize(
    ("attrs", "fill", "expected"),
    [
        ({}, [], [-5, 0, 100, 101]),
        ({"valid_range": np.int16([0, 100])}, [], [np.nan, 0, 100, np.nan]),
        ({"valid_min": np.int16(0)}, [], [np.nan, 0, 100, 101]),
        ({"valid_range": [-0.5, 100.5]}, [], [np.nan, 0, 100, np.nan]),
        ({"missing_value": np.int16([-5, 101])}, [], [np.nan, 0, 100, np.nan]),
        (PACKED | {"valid_max": np.int16(100)}, [], [199.5, 200, 210, np.nan]),
        (PACKED | {"valid_range": np.float32([200, 210])}, [], [np.nan, 200, 210, np.nan]),
        (PACKED, [-5, 210], [np.nan, 200, np.nan, 210.1]),
    ],
)
def test_valid_ranges_and_default_and_packed_fill_values(tmp_path, attrs, fill, expected):
    field = read_field(written(tmp_path / "v.nc", [-5, 0, 100, 101], **attrs), fill_values=fill)
    np.testing.assert_allclose(field, [*expected, np.nan], rtol=1e-6)


def test_a_zarr_store_has_its_valid_range_too(tmp_path):
    globe().assign_attrs(valid_range=[-1, 1]).to_zarr(tmp_path / "z", consolidated=False)
    xr.testing.assert_equal(read_field(tmp_path / "z"), globe().where(abs(globe()) <= 1))


@pytest.mark.parametrize(("stamp", "day"), [(1, 16), (0, 1)])
def test_means_stamped_at_their_end_belong_to_their_own_month(saved, stamp, day):
    edges = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
    bounds = np.column_stack([edges[:-1], edges[1:]])
    attrs = {"units": "days since 1997-01-01", "calendar": "noleap", "bounds": "edges"}
    stored = globe(12).assign_coords(time=("time", bounds[:, stamp], attrs)).to_dataset()
    last = read_field(saved(stored.assign(edges=(("time", "nb"), bounds)))).time.item(11)
    assert (last.year, last.month, last.day) == (1997, 12, day)


@pytest.mark.parametrize(
    ("units", "steps", "dates"),
    [
        ("day as %Y%m%d.%f", [19900101.5, 19900201.25], ["1990-01-01 12:00", "1990-02-01 06:00"]),
        ("month as %Y%m.%f", [199012, 199101], ["1990-12-01", "1991-01-01"]),
    ],
)
def test_absolute_times(saved, units, steps, dates):
    field = read_field(saved(globe(2).assign_coords(time=("time", steps, {"units": units}))))
    assert list(field.indexes["time"]) == list(pd.to_datetime(dates))


def test_time_as_an_auxiliary_coordinate_and_flags_beside_the_field(saved):
    stored = globe().rename(time="stamp").swap_dims(stamp="record").to_dataset()
    stored["flag"] = stored.sst * 0
    stored.sst.attrs["ancillary_variables"] = "flag"
    xr.testing.assert_equal(read_field(saved(stored)), globe())


def test_final_and_preliminary_versions_are_one_field(saved):
    early = globe().time < globe().time[4]
    versions = xr.concat([globe().where(~early), globe().where(early)], "expver")
    xr.testing.assert_equal(read_field(saved(versions.assign_coords(expver=[5, 1]))), globe())


def test_levels_are_chosen_or_named(saved):
    stored = xr.concat([globe() + 1, globe()], "plev").assign_coords(plev=[85000.0, 50000.0])
    for level in (50000, "plev=5e4"):
        np.testing.assert_array_equal(read_field(saved(stored), level=level), globe())
    assert "'plev' (85000, 50000), which is neither" in read_field(saved(stored)).notes[-1]
    with pytest.raises(ValueError, match="one of 85000, 50000"):
        read_field(saved(stored, "again.nc"), level=500)


@pytest.mark.parametrize(
    "labels", [["OSLO", "PARIS", "CAIRO"], [b"OS ", b"PA ", b"CA "], [7, 3, 5]]
)
@pytest.mark.parametrize("linked", [False, True])
def test_stations_are_matched_by_name(saved, labels, linked):
    whole = globe()[:, 0, :3].drop_vars(["lat", "lon"]).rename(lon="station").to_dataset()
    whole["code"] = "station", labels, {"cf_role": "timeseries_id"}
    whole = whole.set_coords("code") if linked else whole
    first = saved(whole.isel(time=slice(4)), "1.nc")
    second = saved(whole.isel(time=slice(4, None), station=[2, 0, 1]), "2.nc")
    np.testing.assert_array_equal(read_field([first, second]), whole.sst)
    model = EOF().fit(read_field(first))
    np.testing.assert_allclose(
        model.transform(read_field(second)), model.transform(whole.sst.values[4:])
    )


def test_unlike_curved_grids_are_refused_and_rounding_is_not_a_difference(saved):
    lat, lon = np.add.outer([0.0, 10, 20], [0, 5, 10]), np.add.outer([0.0, 0, 0], [0, 10, 20])
    lat[0, 0] = np.nan

    def curved(shift, steps):
        coords = {"lat": (("y", "x"), lat + shift), "lon": (("y", "x"), lon)}
        field = globe()[steps, :3, :3].drop_vars(["lat", "lon"]).rename(lat="y", lon="x")
        return saved(field.where(lat >= 0).assign_coords(coords), f"{shift}.nc")

    first, alike, unlike = curved(0, slice(4)), curved(1e-13, [4, 5]), curved(2, [4, 5])
    model = EOF().fit(read_field([first, alike]))
    assert np.isfinite(model.transform(read_field(alike))).all()
    with pytest.raises(ValueError, match="different grids"):
        read_field([first, unlike])
    with pytest.raises(ValueError, match="another lat"):
        model.transform(read_field(unlike))
    halves = [globe()[:3], globe()[3:]]
    halves = [
        x.assign_coords(lat=np.arange(7) + 0.40625 + e)
        for x, e in zip(halves, (-1e-13, 1e-13), strict=True)
    ]
    assert read_field([saved(halves[0], "a.nc"), saved(halves[1], "b.nc")]).shape == (6, 7, 12)


@pytest.mark.parametrize("units", ["degree_north", "degree_N", "degrees_N", "degreeN", "degreesN"])
def test_any_spelling_of_latitude(saved, units):
    stored = globe().rename(lat="row")
    stored.row.attrs["units"] = units
    assert read_field(saved(stored), lat=(0, 30)).row.values.tolist() == [0, 30]


def test_cell_areas_come_from_measures_or_bounds(saved):
    stored = globe().assign_attrs(cell_measures="area: a").to_dataset()
    stored["a"] = globe()[0].drop_vars("time") ** 2
    np.testing.assert_array_equal(read_field(saved(stored), lat=(0, 90)).cell_area, stored.a[3:])
    edges = np.array([-90, -80, -50, -5, 5, 50, 80, 90])
    stored = globe().to_dataset()
    stored["lat_bnds"] = ("lat", "nb"), np.column_stack([edges[:-1], edges[1:]])
    stored["lon_bnds"] = ("lon", "nb"), np.add.outer(stored.lon.values, [-15, 15]) % 360
    stored.lat.attrs["bounds"], stored.lon.attrs["bounds"] = "lat_bnds", "lon_bnds"
    areas = read_field(saved(stored, "bounds.nc")).cell_area
    np.testing.assert_allclose(
        areas.sum("lon"), 2 * np.pi * np.diff(np.sin(np.radians(edges))), 1e-6
    )


def test_groups_inherit_coordinates(saved):
    path = saved(globe().to_dataset().drop_vars("sst"))
    for group, offset in (("ocean/monthly", 0), ("land", 1)):
        saved((globe() + offset).drop_vars(["time", "lat", "lon"]), group=group, mode="a")
    xr.testing.assert_equal(read_field(path, "/ocean/monthly/sst"), globe())
    with pytest.raises(ValueError, match="--var one of 'land/sst', 'ocean/monthly/sst'"):
        read_field(path)


@pytest.mark.parametrize("kind", ["CLASSIC", "64BIT", "64BIT_DATA"])
@pytest.mark.parametrize("unlimited", [[], ["time"]])
def test_a_classic_file_that_lacks_one_value_is_refused(saved, kind, unlimited):
    path = saved(globe(), format=f"NETCDF3_{kind}", engine="netcdf4", unlimited_dims=unlimited)
    xr.testing.assert_equal(read_field(path), globe())
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(ValueError, match="shorter"):
        read_field(path)


def test_damaged_files_and_grib_are_named(saved, tmp_path):
    whole = saved(globe(200), encoding={"sst": {"zlib": True}}).read_bytes()
    middle = len(whole) // 2
    for number, (content, message) in enumerate(
        [
            (whole[:middle], "Cannot read"),
            (whole[:middle] + bytes(500) + whole[middle + 500 :], "damaged"),
            (b"GRIB\0\0\0\2" + bytes(200), "Convert it to NetCDF"),
        ]
    ):
        (path := tmp_path / str(number)).write_bytes(content)
        with pytest.raises(ValueError, match=message):
            read_field(path)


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


def test_a_grib_file_given_as_a_table_says_what_to_do(tmp_path):
    (path := tmp_path / "run.grb").write_bytes(b"GRIB\0\0\0\x02" + bytes(200))
    with pytest.raises(ValueError, match="Convert it to NetCDF"):
        read_table(path)
