"""Opening a table in whichever format its first bytes announce."""

import bz2
import gzip
import lzma
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tailwise.data.limits import require_memory
from tailwise.io.cells import is_number
from tailwise.io.delimited import Delimited, Text
from tailwise.io.grid import Batch, Grid, Numbered, Source, sample_of, transposed
from tailwise.io.header import distinct_names
from tailwise.io.options import TableOptions

NETCDF = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_BATCH_CELLS = 2**21
_GRID_GROWTH = 15  # Python's strings against the bytes of text that they came from
_WORKBOOK_GROWTH = 30


def open_source(path: Path, options: TableOptions) -> Source:
    """The table in the file."""
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(NETCDF):
        raise ValueError(
            "It is a NetCDF field, not a table. Use `tailwise patterns` or read_field."
        )
    if start.startswith(_WORKBOOK):
        return _workbook(path, options)
    if options.sheet is not None:
        raise ValueError("It is not a workbook, so --sheet does not apply.")
    if start.startswith(b"PAR1"):
        return Parquet(path, options)
    unpack = next((way for magic, way in _COMPRESSED.items() if start.startswith(magic)), None)
    text = Text(lambda: unpack(path) if unpack else path.open("rb"), options)
    n_bytes = _unpacked_size(path, unpack) if unpack else path.stat().st_size
    if not options.transpose:
        source = Delimited(text, n_bytes, options)
        if not source.is_year_by_month():
            return source
    require_memory(_GRID_GROWTH * n_bytes, "Rearranging it", "Store it with a row an observation.")
    return _grid(list(text.rows()), options, "Line")


def _unpacked_size(path: Path, unpack: Any) -> float:
    """An estimate, from how well the beginning was packed."""
    with path.open("rb") as packed, unpack(packed) as file:
        return len(file.read(2**22)) / packed.tell() * path.stat().st_size


def _grid(rows: list[Numbered], options: TableOptions, place: str) -> Grid:
    if options.transpose:
        rows, place = transposed(rows, options), "Column"
    grid = Grid(rows, options, place)
    grid.unstack_months()
    return grid


def _workbook(path: Path, options: TableOptions) -> Grid:
    """The chosen sheet, or else the first that holds a table of numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    require_memory(_WORKBOOK_GROWTH * path.stat().st_size, "The workbook", "Save it as CSV.")
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        chosen = names if options.sheet is None else [_sheet_name(options.sheet, names)]
        for name in [*chosen, chosen[0]]:
            rows = _cells(book.get_sheet_by_name(name, load_merged_cells=False))
            if len(chosen) == 1 or _has_numbers(rows):
                break
    except CalamineError as error:
        raise ValueError(
            f"It is not a readable workbook ({error}). Unpack or save it anew."
        ) from None
    grid = _grid(rows, options, "Row")
    if len(chosen) > 1:
        grid.notes[f"Read sheet {name!r} of {names}; --sheet chooses another."] = None
    return grid


def _sheet_name(sheet: str | int, names: list[str]) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    name = str(sheet) if str(sheet) in names else numbered.get(str(sheet))
    if name is None:
        raise ValueError(f"It has no sheet {sheet!r}. Give --sheet one of {names}.")
    return name


def _cells(sheet: Any) -> list[Numbered]:
    first = sheet.start[0] + 1 if sheet.start else 1
    return [(number, list(map(_text, row))) for number, row in enumerate(sheet.to_python(), first)]


def _has_numbers(rows: list[Numbered]) -> bool:
    return sum(any(map(is_number, cells)) for _, cells in sample_of(rows)) > 2


def _text(value: object) -> str:
    """A stored value as text. A float never looks as if it had a thousands separator."""
    if not isinstance(value, float):
        return "" if value is None else str(value).strip()
    text = repr(value).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


class Parquet:
    """A Parquet file, some rows at a time."""

    place = "Row"

    def __init__(self, path: Path, options: TableOptions) -> None:
        from pyarrow.parquet import ParquetFile

        if options.transpose or options.skip_rows:
            raise ValueError("--transpose and --skip-rows do not apply to Parquet.")
        self._open = partial(ParquetFile, path, buffer_size=2**16, pre_buffer=False)
        self.notes: dict[str, None] = {}
        with self._open() as file:
            self._stored = file.schema_arrow.names
            described = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
            self._periods = {
                column["field_name"]: column["numpy_type"].removeprefix("period[")[:-1]
                for column in described
                if str(column["numpy_type"]).startswith("period[")
            }
            self.n_rows = file.metadata.num_rows
            if not self.n_rows:
                raise ValueError("It has no rows of data.")
            top = next(file.iter_batches(max(40, 10_000 // len(self._stored))))
        self.names = distinct_names(self._stored)
        columns = [map(_text, self._column(top, name).to_pylist()) for name in self._stored]
        self.sample = list(map(list, zip(*columns, strict=True)))

    def batches(self, wanted: Collection[str], plain: dict[str, str]) -> Iterator[Batch]:
        """The wanted columns, as stored."""
        stored = dict(zip(self.names, self._stored, strict=True))
        row = 1
        with self._open() as file:
            size = max(_BATCH_CELLS // len(wanted), 256)
            for rows in file.iter_batches(size, columns=[stored[name] for name in wanted]):
                table = pa.table({name: self._column(rows, stored[name]) for name in wanted})
                yield Batch(table, row + np.arange(len(table)))
                row += len(table)

    def _column(self, rows: pa.RecordBatch, name: str) -> pa.Array:
        """A column; pandas stores its periods as counts, which must not pass for measurements."""
        if pa.types.is_nested(rows[name].type):  # lists and records, which Arrow cannot cast
            return pa.array(map(_text, rows[name].to_pylist()), pa.string())
        if name not in self._periods:
            return rows[name]
        counts = rows[name].cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
        return pa.array(pd.PeriodIndex.from_ordinals(counts, freq=self._periods[name]).start_time)
