import datetime

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from tailwise.data.calendar import clock_seconds, seconds
from tailwise.data.layout import flatten

DAYS = pd.date_range("2021-03-01", periods=4, name="when")
PLANT = pd.DataFrame(
    {
        "when": DAYS,
        "unit": [7, 8, 7, 8],
        "flow": [1.0, 2, 3, 4],
        "load": pd.array([5, None, 7, 8], "Int64"),
        "shift": ["day", "night", None, "day"],
        "state": pd.Categorical(["on", "off", "on", None]),
        "heat": [9.0, 8, 7, 6],
    }
)
ROLES = {"given": ["load", "shift"], "by": "unit", "categories": True}


def assert_is_plant(table, rows=slice(None)):
    assert_array_equal(np.asarray(table.values), PLANT[["flow", "heat"]].to_numpy()[rows])
    assert_array_equal(table.given["load"], np.array([5, np.nan, 7, 8])[rows])
    assert table.given["shift"].tolist() == ["day", "night", None, "day"][rows]
    assert table.categories["state"].tolist() == ["on", "off", "on", None][rows]
    assert table.groups.tolist() == [7, 8, 7, 8][rows]
    assert list(table.labels) == list(DAYS[rows])


@pytest.mark.parametrize(
    "data",
    [
        PLANT,
        PLANT.set_index(["unit", "when"]),
        PLANT.convert_dtypes(dtype_backend="pyarrow"),
        PLANT.assign(when=DAYS.date),
        pl.from_pandas(PLANT).lazy(),
        dd.from_pandas(PLANT, npartitions=2),
    ],
)
def test_columns_take_their_roles(data):
    table = flatten(data, **ROLES)
    assert table.layout.names == ["flow", "heat"]
    assert_is_plant(table)
    assert_is_plant(table.take(slice(1, 3)), slice(1, 3))
    assert_is_plant(table.layout.match(PLANT.iloc[:, ::-1], "test"))


@pytest.mark.parametrize("at", [1, 2, 3])
def test_one_row_keeps_its_roles_and_date(at):
    layout = flatten(PLANT, **ROLES).layout
    polars = pl.from_pandas(PLANT).row(at, named=True)
    for row in (PLANT.iloc[at].to_dict(), PLANT.set_index("when").iloc[at, ::-1], polars):
        assert_is_plant(layout.match(row, "test"), slice(at, at + 1))


def test_one_row_is_matched_by_label_or_position():
    frame = PLANT.set_index("when")[["flow", "heat"]]
    field = xr.DataArray(frame, dims=("time", "tag"))
    for fitted in (frame, field, frame.to_numpy()):
        step = 1 if isinstance(fitted, np.ndarray) else -1
        for row in (frame.iloc[1, ::step], field[1, ::step]):
            table = flatten(fitted).layout.match(row, "test")
            assert (table.values.tolist(), list(table.labels)) == ([[2, 8]], [DAYS[1]])
    with pytest.raises(ValueError, match="'flow' repeats"):
        flatten(frame).layout.match(frame.iloc[1, [0, 1, 0]], "test")
    one = flatten(frame[["flow"]]).layout
    assert one.match(frame.iloc[1], "test").values.tolist() == [[2]]
    assert one.match(frame.flow, "test").values.shape == (4, 1)


def test_an_array_names_its_columns_by_position():
    values = np.arange(12.0).reshape(3, 4)
    layout = flatten(values, given=1, by=0).layout
    assert layout.names == [2, 3]
    for table in (layout.match(values[2:], "test"), layout.match(values[2], "test", vector=True)):
        assert (table.values.tolist(), table.given[1], table.groups) == ([[10, 11]], [9], [8])
    with pytest.raises(ValueError, match="has 2 columns, but the fit had 4"):
        layout.match(values[:, 2:], "test")


def test_absent_columns_and_groups_are_named():
    layout = flatten(PLANT, **ROLES).layout
    for name in ("load", "unit", "state", "heat"):
        for data in (PLANT.drop(columns=name), PLANT.iloc[0].drop(name)):
            with pytest.raises(ValueError, match=f"lacks.*'{name}'"):
                layout.match(data, "test")
    with pytest.raises(ValueError, match="no column 'lode'"):
        flatten(PLANT, given="lode")
    with pytest.raises(ValueError, match="Row 2 has no 'shift'"):
        flatten(PLANT, by="shift", categories=True)


def ordered(labels, **columns):
    frame = pd.DataFrame({"row": np.arange(len(labels)), **columns}, labels)
    table = flatten(frame, by=next(iter(columns), None)).in_time_order()
    assert_array_equal(table.in_given_order(table.values[:, 0]), frame.row)
    return table.values[:, 0].astype(int)


@pytest.mark.parametrize(
    "labels",
    [
        pd.date_range("2020", periods=3000, freq="s"),
        pd.date_range("2020", periods=300, freq="30min"),
        pd.date_range("2020", periods=300, freq="ns", tz="Europe/Rome"),
        pd.period_range("1850", periods=300, freq="M"),
        xr.date_range("0001", periods=300, calendar="360_day"),
    ],
)
def test_shuffled_rows_are_sorted(labels, rng):
    assert flatten(pd.Series(0.0, labels)).in_time_order().order is None
    swapped = np.r_[:20, 21, 20, 22 : len(labels)]
    for moved in (rng.permutation(len(labels)), swapped):
        assert_array_equal(ordered(labels[moved]), moved.argsort())


@pytest.mark.parametrize("step", ["1min", "5min", "30min", "1h"])
def test_a_repeated_hour_keeps_its_order(step):
    zoned = pd.date_range("2021-10-30 20:00", "2021-10-31 09:00", freq=step, tz="Europe/Rome")
    local, rows = zoned.tz_localize(None), np.arange(len(zoned))
    assert_array_equal(ordered(local), rows)
    assert_array_equal(ordered(local[::-1]), rows[::-1])
    assert_array_equal(ordered(local[np.roll(rows, 2)]), np.roll(rows, -2))
    both = ordered(local.append(local), unit=np.repeat([1, 2], len(rows)))
    assert_array_equal(both[both < len(rows)], rows)


def test_ties_and_rows_without_a_time_follow_their_neighbours():
    labels = pd.DatetimeIndex([None, "2002", None, "2001", "2001", "2003"])
    assert ordered(labels).tolist() == [3, 4, 0, 1, 2, 5]


def test_seconds_in_any_calendar():
    noon = datetime.datetime(2021, 7, 1, 12, tzinfo=datetime.UTC)
    zoned = pd.DatetimeIndex([noon, None]).tz_convert("Europe/Rome").as_unit("ms")
    assert_array_equal(seconds(zoned), [noon.timestamp(), np.nan])
    for labels in (zoned, zoned[:1]):
        assert clock_seconds(labels)[0] % 86400 == 14 * 3600
    assert seconds(pd.period_range("1970-02", periods=1, freq="M")) == [31 * 86400]
    assert clock_seconds(xr.date_range("1971", periods=1, calendar="360_day")) == [360 * 86400]
