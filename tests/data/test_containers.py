"""Every container gives the same answer at every entry."""

import functools
from uuid import uuid4

import dask.array as da
import dask.dataframe as dd
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import tailwise as tw

DATES = pd.date_range("2000", periods=240, freq="W", name="time")
VALUES = np.random.default_rng(0).gamma(4, size=(240, 3)).round(3)
VALUES[150:, 0] += 9
VALUES[30, :2] = np.nan
FRAME = pd.DataFrame(VALUES, DATES, list("abc"))


def arrow(frame, kind):
    return frame.set_axis(frame.index.astype(f"{kind}[pyarrow]"))


def variable(values):
    file = netCDF4.Dataset(f"{uuid4()}.nc", "w", diskless=True)
    dims = [file.createDimension(f"d{i}", size) for i, size in enumerate(values.shape)]
    stored = file.createVariable("x", "f8", dims, fill_value=-1.5)
    stored[:] = np.ma.masked_invalid(values)
    return stored


def masked(values):
    return np.ma.masked_equal(np.nan_to_num(values, nan=-1.5), -1.5)


DATED = {
    "arrow stamps": lambda f: arrow(f, "timestamp[us]"),
    "arrow days": lambda f: arrow(f, "date32").reset_index(),
    "date objects": lambda f: f.set_axis(f.index.date),
    "date column": lambda f: f.reset_index(drop=True).assign(day=f.index.date),
    "nullable": lambda f: f.astype("Float64"),
    "dask index": lambda f: dd.from_pandas(f.squeeze(axis=1), npartitions=2, sort=False),
    "dask column": lambda f: dd.from_pandas(f.reset_index(), npartitions=2),
    "dask days": lambda f: dd.from_pandas(f.set_axis(f.index.date), npartitions=2, sort=False),
    "polars": lambda f: pl.from_pandas(f.reset_index()),
    "polars days": lambda f: pl.from_pandas(f.reset_index()).cast({"time": pl.Date}).lazy(),
    "xarray": lambda f: xr.DataArray(f, dims=("time", "tag")),
}
UNDATED = {
    "netCDF4": variable,
    "masked": masked,
    "masked dask": lambda values: da.from_array(masked(values), chunks=100, asarray=False),
    "lazy polars": lambda values: pl.LazyFrame(values, orient="row").fill_nan(None),
}


def tail(data):
    fit = tw.fit_tail(data, decluster=1)
    return [fit.duration, *fit.return_level([50, 500])]


def segments(data):
    return tw.Segmenter().fit(data).summary()[["position", "level"]]


# The entry, its number of columns, and whether it gives one result a row.
ENTRIES = {
    "Hotelling": (lambda x: tw.Hotelling().fit(x).anomaly_score(x), 3, True),
    "AutoDetector": (lambda x: tw.AutoDetector().fit(x).anomaly_score(x), 3, True),
    "Segmenter": (segments, 3, False),
    "fitted": (lambda x: tw.Segmenter().fit(x).fitted(x), 1, True),
    "compare": (lambda x: tw.compare(x, np.sqrt(VALUES)).p_value, 3, False),
    "fit_tail": (tail, 1, False),
    "anomalies": (lambda x: np.reshape(np.asarray(tw.anomalies(x)), -1), 1, True),
    "EOF": (lambda x: tw.EOF().fit(x).transform(x), 3, True),
    "MCF": (lambda x: tw.MCF(1).fit(x).transform(x), 3, True),
    "SubspaceChange": (lambda x: tw.SubspaceChange(16).score(x), 1, True),
}


@functools.cache
def plain_result(entry, dated):
    run, width, _ = ENTRIES[entry]
    return np.atleast_1d(run(FRAME.iloc[:, :width] if dated else VALUES[:, :width]))


@pytest.mark.parametrize("container", DATED)
@pytest.mark.parametrize("entry", ENTRIES)
def test_dated_rows_newest_first_in_any_container(entry, container):
    run, width, by_row = ENTRIES[entry]
    found = np.asarray(run(DATED[container](FRAME.iloc[::-1, :width])))
    expected = plain_result(entry, True)[:: -1 if by_row else 1]
    assert_allclose(found, expected, rtol=1e-4, atol=1e-6 * by_row)


@pytest.mark.parametrize("container", UNDATED)
@pytest.mark.parametrize("entry", [name for name in ENTRIES if name != "anomalies"])  # needs dates
def test_masked_and_lazy_arrays(entry, container):
    run, width, by_row = ENTRIES[entry]
    found = np.asarray(run(UNDATED[container](VALUES[:, :width])))
    assert_allclose(found, plain_result(entry, False), rtol=1e-4, atol=1e-6 * by_row)


@pytest.mark.parametrize("detector", [tw.Hotelling, tw.AutoDetector, tw.NeighborDensity])
def test_one_row_gives_one_score(detector):
    model = detector().fit(FRAME)
    row = FRAME.iloc[7, ::-1]
    for data in (row, row.to_dict(), {"time": row.name, **row}, xr.DataArray(row)):
        assert_allclose(model.anomaly_score(data), model.anomaly_score(FRAME[7:8]), strict=True)


def test_results_align_with_an_index_of_date_objects():
    frame = FRAME.set_axis(DATES.date)
    for result in (tw.anomalies(frame), tw.EOF().fit_transform(frame)):
        pd.testing.assert_index_equal(result.index, frame.index)
