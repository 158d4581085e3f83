"""A Parquet file, or a folder of them, as one table."""

import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from tailwise.io.cells import spelled
from tailwise.io.grid import Batch, first_rows, sample_size
from tailwise.io.header import distinct_names
from tailwise.io.options import TableOptions

_BATCH_CELLS = 2**22


class Parquet:
    """Some rows at a time. Its keys are pandas's index, and the names of partition folders."""

    place = "Row"

    def __init__(self, path: Path, options: TableOptions) -> None:
        if options.transpose or options.skip_rows or options.encoding:
            raise ValueError("--transpose, --skip-rows and --encoding do not apply to Parquet.")
        self._parts = _parts(path) if path.is_dir() else {path: {}}
        self.notes: dict[str, None] = {}
        self.n_rows = self.most_rows = sum(
            pa.parquet.read_metadata(part).num_rows for part in self._parts
        )
        if not self.n_rows:
            raise ValueError("It has no rows of data.")
        first, folders = next(iter(self._parts.items()))
        schema = pa.parquet.read_schema(first)
        described = schema.pandas_metadata or {}
        self._periods = {
            column["field_name"]: column["numpy_type"].removeprefix("period[")[:-1]
            for column in described.get("columns", ())
            if str(column["numpy_type"]).startswith("period[")
        }
        index = described.get("index_columns", [])
        # An index in even steps is described, not stored.
        ranges = [
            each for each in index if isinstance(each, dict) and each["name"] and path.is_file()
        ]
        self._ranges = {str(each["name"]): (each["start"], each["step"]) for each in ranges}
        index = [*index, *self._ranges]
        stored = list(schema.names)
        stored += [name for name in (*folders, *self._ranges) if name not in stored]
        self.names = distinct_names(stored)
        self._stored = dict(zip(self.names, stored, strict=True))
        self.index: Sequence[str] = [name for name in self.names if self._stored[name] in index]
        self.keys: Sequence[str] = [*self.index, *self.names[len(schema.names) :]]
        self.sample = first_rows(next(self._tables(self.names, sample_size(len(stored)))))

    def batches(self, wanted: Collection[str], plain: dict[str, str]) -> Iterator[Batch]:
        """The wanted columns, as stored."""
        row = 1
        tables = self._tables(wanted, max(_BATCH_CELLS // len(wanted), 256))
        with ThreadPoolExecutor(1) as pool:  # the next table is decoded while this one is used
            following = pool.submit(next, tables, None)
            while (table := following.result()) is not None:
                following = pool.submit(next, tables, None)
                yield Batch(table, row + np.arange(len(table)))
                row += len(table)

    def _tables(self, wanted: Collection[str], size: int) -> Iterator[pa.Table]:
        stored = {name: self._stored[name] for name in wanted}
        for part, folders in self._parts.items():
            with ParquetFile(part, buffer_size=2**16, pre_buffer=False) as file:
                made = {*folders, *self._ranges} - set(file.schema_arrow.names)
                if absent := set(stored.values()) - {*file.schema_arrow.names, *made}:
                    raise ValueError(f"Its part {part} lacks {sorted(absent)}. See --ignore.")
                start = 0
                for rows in file.iter_batches(size, columns=list(stored.values())):
                    for name in made:
                        rows = rows.append_column(name, self._key(name, folders, start, len(rows)))
                    start += len(rows)
                    yield pa.table({name: self._column(rows, stored[name]) for name in stored})

    def _key(self, name: str, folders: dict[str, Any], start: int, count: int) -> pa.Array:
        if name in folders:
            return pa.repeat(folders[name], count)
        first, step = self._ranges[name]
        return pa.array(first + step * np.arange(start, start + count))

    def _column(self, rows: pa.RecordBatch, name: str) -> pa.Array:
        column = rows[name]
        if pa.types.is_nested(column.type):  # lists and records, which Arrow cannot cast
            return pa.array(map(spelled, column.to_pylist()), pa.string())
        if pa.types.is_duration(column.type):
            return pc.divide(column, pa.scalar(1, pa.duration("s")))
        if name not in self._periods:
            return column
        # pandas stores its periods as counts, which must not pass for measurements.
        counts = column.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
        return pa.array(pd.PeriodIndex.from_ordinals(counts, freq=self._periods[name]).start_time)


def _parts(folder: Path) -> dict[Path, dict[str, Any]]:
    """Each file with the values of its key=value folders. Part 10 comes after part 2."""
    from pyarrow import dataset

    found = dataset.dataset(folder, format="parquet", partitioning="hive").get_fragments()
    parts = {Path(f.path): dataset.get_partition_keys(f.partition_expression) for f in found}
    if not parts:
        raise FileNotFoundError("it is a folder without Parquet files")
    return dict(sorted(parts.items(), key=lambda part: _padded(str(part[0]))))


def _padded(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
