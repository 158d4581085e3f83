"""Opening a table in whichever format its first bytes announce."""

import bz2
import gzip
import lzma
import re
from pathlib import Path
from typing import Any

from tailwise.data.limits import require_memory
from tailwise.io.delimited import Delimited
from tailwise.io.grid import Grid, Numbered, Source, filled, transposed
from tailwise.io.options import TableOptions
from tailwise.io.text import Text
from tailwise.io.workbook import read_sheet

NETCDF = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_GRIB = re.compile(rb"\A(?!CDF|\x89HDF).*GRIB...[\x01\x02]", re.S)  # the last byte is the edition
_GRIB_HEADING = 128  # bytes; a bulletin's heading may come first
_PARQUET = b"PAR1"
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_GRID_GROWTH = 15  # Python's strings against the bytes of text that they came from
_WORKBOOK_GROWTH = 30


def read_start(file: Any) -> bytes:
    """The first bytes of a binary file, which tell its format. GRIB is refused."""
    if _GRIB.search(start := file.read(_GRIB_HEADING)):
        raise ValueError(
            "It is a GRIB file. Convert it to NetCDF first, as with cdo -f nc copy IN OUT.nc."
        )
    return start


def is_zarr(path: Path) -> bool:
    """Whether this is the folder of a Zarr store."""
    return any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_gridded(path: Path) -> bool:
    """Whether the path holds a field, and not a table."""
    if not path.is_file():
        return is_zarr(path)
    with path.open("rb") as file:
        return read_start(file).startswith(NETCDF)


def open_source(path: Path, options: TableOptions) -> Source:
    """The table in the file."""
    start = _PARQUET
    if not path.is_dir():
        with path.open("rb") as file:
            start = read_start(file)
    if path.name.startswith("~$") and not start.startswith(_WORKBOOK):
        raise ValueError(f"It is the lock file of an open workbook. Give {path.name[2:]} instead.")
    if start.startswith(NETCDF):
        raise ValueError(
            "It is a NetCDF field, not a table. Use `tailwise patterns` or read_field."
        )
    if start.startswith(_WORKBOOK):
        require_memory(_WORKBOOK_GROWTH * path.stat().st_size, "The workbook", "Save it as CSV.")
        rows, notes = read_sheet(path, options.sheet)
        grid = _grid(rows, options, "Row")
        grid.notes |= dict.fromkeys(notes)
        return grid
    if options.sheet is not None:
        raise ValueError("It is not a workbook, so --sheet does not apply.")
    if start.startswith(_PARQUET):
        from tailwise.io.parquet import Parquet

        return Parquet(path, options)
    unpack = next((way for magic, way in _COMPRESSED.items() if start.startswith(magic)), None)
    text = Text(lambda: unpack(path) if unpack else path.open("rb"), options)
    n_bytes = _unpacked_size(path, unpack) if unpack else path.stat().st_size
    if not options.transpose:
        source = Delimited(text, n_bytes, options)
        if not source.is_year_by_month():
            return source
    require_memory(_GRID_GROWTH * n_bytes, "Rearranging it", "Store it with a row an observation.")
    return _grid(list(filled(text.rows())), options, "Line")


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
