import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from tailwise.data.gaps import count_missing
from tailwise.data.layout import flatten

VALUES = np.arange(12.0).reshape(4, 3)
FRAME = pd.DataFrame(VALUES, columns=list("abc"))


@pytest.fixture
def field(rng):
    coords = {
        "time": pd.date_range("2000", periods=5, freq="MS"),
        "lat": [-60.0, 0.1, 90.0],
        "lon": [170.0, 190.0],
    }
    return xr.DataArray(rng.normal(size=(5, 3, 2)), coords)


@pytest.mark.parametrize(
    "data",
    [
        VALUES.astype(int),
        VALUES.tolist(),
        FRAME,
        FRAME.astype("Int64"),
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).lazy(),
        da.from_array(VALUES, chunks=(3, 2)),
        dd.from_pandas(FRAME, npartitions=2),
        xr.DataArray(VALUES.T, dims=("x", "time")),
    ],
)
def test_every_container_gives_the_same_rows(data):
    assert_array_equal(np.asarray(flatten(data).values), VALUES)


def test_float_input_is_not_copied(field):
    assert np.shares_memory(flatten(VALUES).values, VALUES)
    assert np.shares_memory(flatten(field).values, field.values)


@pytest.mark.parametrize(
    "data",
    [
        np.ma.masked_equal([[1], [-999]], -999),
        pd.DataFrame({"a": pd.array([1, None], "Int64")}),
        pl.DataFrame({"a": [1, None]}),
    ],
)
def test_every_kind_of_gap_is_nan(data):
    assert_array_equal(flatten(data).values, [[1], [np.nan]])


def test_a_date_column_labels_the_rows():
    dates = pd.date_range("2020", periods=4)
    table = flatten(pl.from_pandas(FRAME.assign(when=dates)))
    assert table.layout.names == ["a", "b", "c"]
    assert list(table.index) == list(dates)


def test_text_and_repeated_columns_are_named():
    with pytest.raises(ValueError, match="'site' is not numeric"):
        flatten(FRAME.assign(site="north"))
    with pytest.raises(ValueError, match="named 'a'"):
        flatten(FRAME[["a", "b", "a"]])


def test_cells_are_matched_by_label(field):
    table = flatten(field)
    moved = field.assign_coords(lon=[170, -170], lat=field.lat.astype("float32"))
    moved = moved.sortby("lon").isel(lat=slice(None, None, -1)).expand_dims(level=[500]).T
    assert_array_equal(table.layout.match(moved, "test").values, table.values)
    with pytest.raises(ValueError, match=r"lacks lat = 90\.0"):
        table.layout.match(field.isel(lat=[0, 1]), "test")


def test_masked_cells_come_back_as_nan(field):
    field[:, 0, 1] = np.nan
    table = flatten(field)
    table = table.keep_columns(count_missing(table) == 0)
    xr.testing.assert_equal(table.layout.restore(table.values, "time", table.index), field)
    expected = np.cos(np.deg2rad([-60, 0.1, 0.1, 90, 90]))
    assert_allclose(table.layout.area_weights() ** 2, expected)


def test_an_infinite_cell_is_named(field):
    field[3, 1, 0] = np.inf
    with pytest.raises(ValueError, match=r"row 3, the cell at lat=0\.1, lon=170\.0"):
        count_missing(flatten(field))
