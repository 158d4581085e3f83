import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client

import tailwise as tw
from tailwise.patterns.seasons import has_seasonal_cycle
from tests.patterns.fields import cosines, lopsided_field, planted

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[lambda: tw.MCF(), lambda: tw.EOF(2)], ids=["MCF", "EOF"])
def make(request):
    return request.param


def test_land_gaps_and_an_empty_step_are_counted_and_change_little(make, rng):
    sea = lopsided_field()
    sea[:, :2, :3] = np.nan
    field = sea.where(rng.random(sea.shape) > 0.05)
    field[7] = np.nan
    model = make().fit(field)
    assert (model.n_masked_, model.n_skipped_) == (6, 1)
    assert model.n_gaps_ == field.isnull().sum() - 6 * 399 - sea[7].size
    assert (model.patterns().isnull() == sea[0].isnull()).all()
    assert cosines(model.patterns(), make().fit(sea).patterns()).min() > 0.99
    index = model.transform(field)[:, 0]
    assert list(np.flatnonzero(index.isnull())) == [7]
    assert abs(index - model.transform(sea)[:, 0]).max() < 0.3 * index.std()


@pytest.mark.parametrize("west", [150.0, -60.0], ids=["date line", "Greenwich"])
@pytest.mark.parametrize(
    "rearrange",
    [
        lambda field: field.sortby("lat", ascending=False),
        lambda field: field.assign_coords(lon=field.lon % 360).sortby("lon"),
        lambda field: field.assign_coords(lon=(field.lon + 180) % 360 - 180).sortby("lon"),
        lambda field: field.transpose("lon", "time", "lat"),
    ],
)
def test_the_arrangement_of_the_grid_does_not_matter(make, west, rearrange):
    field = lopsided_field(200, lon=west + np.arange(0, 120, 10))
    model, other = make().fit(field), make().fit(rearrange(field))
    expected = rearrange(model.patterns().rename(mode="time")).rename(time="mode")
    assert abs(other.patterns() - expected).max() < 1e-5
    xr.testing.assert_allclose(model.transform(rearrange(field)), model.transform(field))


def test_single_precision_poles_and_a_lone_level(make):
    field = lopsided_field(lat=np.linspace(-90, 90, 13, dtype="f4"))
    patterns = make().fit(field.astype("f4").expand_dims(level=[500], axis=1)).patterns()
    assert patterns.dims == ("mode", "level", "lat", "lon")
    np.testing.assert_allclose(patterns[:, 0], make().fit(field).patterns(), atol=1e-3)


@pytest.mark.parametrize("land", [0, np.uint32(0x7F800001).view("f4")], ids=["0", "signalling"])
def test_land_is_masked_however_it_is_stored(make, land):
    field = (lopsided_field() + 300).astype("f4")
    field.values[:, 0, :4] = land
    for data in (field, tw.anomalies(field, detrend=True)):
        model = make().fit(data)
        assert model.patterns()[:, 0, :4].isnull().all() and model.n_masked_ == 4
        assert model.transform(data).notnull().all()


@pytest.mark.parametrize("fill", [-999, 1e20])
@pytest.mark.parametrize("chunks", [None, 150])
def test_an_undeclared_fill_value_is_a_gap(make, fill, chunks):
    field = lopsided_field().astype("f4")
    gappy = field.copy()
    field[13, 2, 3], gappy[13, 2, 3] = fill, np.nan
    field, gappy = (data.chunk(time=chunks) if chunks else data for data in (field, gappy))
    model = make().fit(field)
    np.testing.assert_allclose(model.patterns(), make().fit(gappy).patterns(), atol=1e-4)
    [found] = model.set_aside_
    assert (found.column, found.first_row) == ((-10.0, 180.0), field.indexes["time"][13])
    np.testing.assert_allclose(tw.anomalies(field), tw.anomalies(gappy), atol=1e-4)


@pytest.mark.parametrize("calendar", ["360_day", "noleap"])
def test_model_calendars_keep_their_dates(calendar):
    field = lopsided_field()
    times = xr.date_range("0001", periods=400, freq="MS", calendar=calendar, use_cftime=True)
    field = tw.anomalies(field.assign_coords(time=times), detrend=True)
    model = tw.MCF().fit(field)
    index = model.transform(field)
    assert index.indexes["time"].equals(times)
    strongest = times[int(index[:, 0].argmax("time"))].strftime("%Y-%m")
    assert model.summary().loc[1, "strongest"].startswith(strongest)


def test_later_steps_with_latitude_flipped_get_their_own_dates(make):
    field = lopsided_field(500)
    model = make().fit(field[:300])
    index = model.transform(field[300:, ::-1])
    assert index.notnull().all() and index.indexes["time"].equals(field.indexes["time"][300:])
    xr.testing.assert_allclose(index, model.transform(field)[300:])


def test_anomalies_are_departures_from_each_months_mean(rng):
    field = lopsided_field(100)
    field = (field + 3 * np.cos(field.time.dt.month / 2)).where(rng.random(field.shape) > 0.05)
    expected = field.groupby("time.month") - field.groupby("time.month").mean()
    for data in (field, field.chunk(time=33, lon=5)):
        np.testing.assert_allclose(tw.anomalies(data), expected, atol=1e-8)
    assert has_seasonal_cycle(field) and not has_seasonal_cycle(expected)


def test_a_daily_cycle_and_trend_are_removed():
    years = np.arange(1461) / 365.25
    series = pd.Series(9 * np.sin(2 * np.pi * years) + years, pd.date_range("2000", periods=1461))
    assert abs(tw.anomalies(series, detrend=True)).max() < 0.1
    with pytest.raises(ValueError, match="two years"):
        tw.anomalies(series[:400])


@pytest.mark.parametrize(
    "chunks",
    [{"time": (7, 250, 143)}, {"lat": (3, 17), "lon": (20, 1, 9)}, {"time": 170, "lon": 11}],
    ids=["time", "space", "both"],
)
def test_chunked_fields_give_the_patterns_of_fields_in_memory(make, chunks):
    field = lopsided_field(lat=np.linspace(-60, 60, 20), lon=np.arange(30.0)).astype("f4")
    field[:, :2, :3] = field[5] = field[9, 4] = np.nan
    whole, chunked = make().fit(field), make().fit(field.chunk(chunks))
    assert np.vecdot(whole.directions_, chunked.directions_).min() > 0.999
    xr.testing.assert_allclose(
        whole.transform(field.chunk(chunks)), whole.transform(field), atol=1e-4
    )


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_chunked_single_precision_in_any_units(make, factor):
    field = lopsided_field()
    model = make().fit((field * factor).astype("f4").chunk(time=150))
    assert np.vecdot(model.directions_, make().fit(field).directions_).min() > 0.999


@pytest.mark.filterwarnings("default")
def test_two_workers_give_the_same_patterns():
    field = lopsided_field()
    cluster = {"n_workers": 2, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with Client(dashboard_address=None, **cluster):
        chunked = tw.MCF().fit(field.chunk(time=250, lon=7))
    assert np.vecdot(chunked.directions_, tw.MCF().fit(field).directions_).min() > 0.999


def test_a_sketch_finds_patterns_that_hide_among_many_columns(rng):
    rows, _ = planted(rng, width=300)
    whole, chunked = tw.MCF().fit(rows), tw.MCF().fit(da.from_array(rows, (1700, 170)))
    assert np.vecdot(whole.directions_[:3], chunked.directions_[:3]).min() > 0.999


def test_a_chunked_field_is_read_a_few_times(make):
    reads = []

    def read(chunk):
        reads.append(chunk.size)
        return chunk

    field = lopsided_field(lat=np.linspace(-60, 60, 20), lon=np.arange(30.0)).chunk(time=100)
    make().fit(field.copy(data=field.data.map_blocks(read, meta=field.data._meta)))
    assert sum(reads) <= 8 * field.size
