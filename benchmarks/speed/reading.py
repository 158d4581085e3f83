import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import tailwise as tw
from benchmarks.harness import Race, case, real_data
from tailwise.io.stream import read_rows

FOLDER = tempfile.TemporaryDirectory()


def table(n_rows, width=20, dated=False):
    values = np.random.default_rng(0).normal(50, 10, (n_rows, width)).round(5)
    frame = pd.DataFrame(values).add_prefix("x")
    if dated:
        frame.insert(0, "time", pd.date_range("2024", periods=n_rows, freq="s", unit="s"))
    return frame


def as_csv(frame):
    path = Path(FOLDER.name, "table.csv")
    pa.csv.write_csv(pa.table(frame), path, pa.csv.WriteOptions(quoting_style="none"))
    return path


def race(path, **peers):
    """The peers are told the format, which tailwise has to find."""
    return Race(lambda: tw.read_table(path), peers, np.allclose)


def csv_race(n_rows, width=20, dated=False):
    path = as_csv(table(n_rows, width, dated))
    index = {"index_col": 0, "parse_dates": True} if dated else {}
    return race(path, pandas=lambda: pd.read_csv(path, **index))


case("read_table, CSV 1,000 × 20")(lambda: csv_race(1000))
case("read_table, CSV 1,000,000 × 20")(lambda: csv_race(1_000_000))
case("read_table, CSV 500,000 × 8 with dates")(lambda: csv_race(500_000, 8, dated=True))
case("read_table, CSV 2,000 × 2,000")(lambda: csv_race(2000, 2000))


@case("read_table, CSV 1,000,000 × 20 against threaded parsers")
def threaded():
    import polars as pl

    path = as_csv(table(1_000_000))
    return race(
        path,
        polars=lambda: pl.read_csv(path).to_numpy(),
        pyarrow=lambda: pa.csv.read_csv(path).to_pandas(),
    )


def spaces_race(gap):
    path = as_csv(table(1_000_000))
    path.write_bytes(path.read_bytes().replace(b",", b" " * gap))
    return race(path, pandas=lambda: pd.read_csv(path, sep=r"\s+"))


case("read_table, 1,000,000 × 20 parted by one space")(lambda: spaces_race(1))
case("read_table, 1,000,000 × 20 parted by runs of spaces")(lambda: spaces_race(3))


@case("read_table, Parquet 1,000,000 × 20")
def parquet():
    table(1_000_000).to_parquet(path := Path(FOLDER.name, "table.parquet"))
    return race(path, pyarrow=lambda: pa.parquet.read_table(path).to_pandas())


@case("read_table, workbook 5,000 × 20")
def workbook():
    table(5000).to_excel(path := Path(FOLDER.name, "table.xlsx"), index=False)
    return race(path, pandas=lambda: pd.read_excel(path, engine="calamine"))


@case("read_rows, 20,000 lines of 20 values")
def stream():
    frame = table(20_000)
    data, names = frame.to_csv(index=False).encode(), list(frame)

    def by_name():
        rows = csv.DictReader(io.StringIO(data.decode()))
        return [np.array([float(row[name]) for name in names]) for row in rows]

    return Race(
        lambda: [row.values for row in read_rows(io.BytesIO(data), names)],
        {"csv.DictReader": by_name},
        np.array_equal,
    )


@case("read_field, Pacific sea surface 348 × 30 × 140")
def field():
    import xarray as xr

    path = real_data("climate/oisst_pacific.nc")
    peers = {"xarray": lambda: xr.load_dataarray(path)}
    return Race(lambda: tw.read_field(path), peers, xr.DataArray.equals)
