"""Tables from the files that people have: text, workbooks and Parquet."""

import lzma
import os
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tailwise.data.blocks import Array
from tailwise.data.limits import require_memory
from tailwise.data.progress import progress
from tailwise.io.formats import open_source
from tailwise.io.frames import Converter
from tailwise.io.grid import Batch
from tailwise.io.long import pivoted
from tailwise.io.options import TableOptions
from tailwise.io.text import standard_input

__all__ = ["TableFile", "TableOptions", "open_table", "read_table"]


class TableFile:
    """A table whose columns are understood, and whose rows can be read any number of times.

    Attributes
    ----------
    name : str
        The path as given, or "standard input".
    columns : list of str
        The measurements.
    categories : list of str
        The text columns that were asked for, which follow the measurements.
    estimated_bytes : int
        The size of the frame that `read` returns.
    """

    def __init__(self, path: str | os.PathLike[str], options: TableOptions) -> None:
        self.name = "standard input" if path == "-" else os.fspath(path)
        with naming_faults(self.name):
            self._source, options = pivoted(open_source(self._rereadable(path), options), options)
            self._converter = Converter(self._source, options)
        self.columns = self._converter.roles.measurements
        self.categories = self._converter.roles.categories
        self.estimated_bytes = 8 * self._source.n_rows * len(self._converter.wanted)

    @property
    def notes(self) -> list[str]:
        """What was set aside or skipped. The list is complete once the rows have been read."""
        return list(dict.fromkeys([*self._converter.notes, *self._source.notes]))

    def chunks(self) -> Iterator[pd.DataFrame]:
        """The rows in the file's order, some megabytes at a time."""
        with naming_faults(self.name):
            for batch, index in self._pieces():
                values = np.empty((len(self.columns), len(index)))
                self._converter.values(batch, values)
                yield self._frame(values, index, self._converter.extras(batch))

    def read(self) -> pd.DataFrame:
        """All the rows, with the notes in ``attrs["notes"]``."""
        remedy = "Choose fewer --columns, or read it in chunks."
        require_memory(1.2 * self.estimated_bytes, f"Reading {self.name}", remedy)
        # Room that the estimate has to spare is never touched, and so costs no memory.
        values = _empty(len(self.columns), self._source.most_rows)
        indexes, extras, end = [], [], 0
        with naming_faults(self.name), progress("Reading", self._source.n_rows) as advance:
            for batch, index in self._pieces():
                start, end = end, end + len(index)
                if end > values.shape[1]:
                    require_memory(16 * end * len(values), "Reading it", remedy)
                    filled, values = values[:, :start], np.empty((len(values), 2 * end))
                    values[:, :start] = filled
                self._converter.values(batch, values[:, start:end])
                indexes.append(index)
                extras.append(self._converter.extras(batch))
                advance(len(index))
        joined = {name: pd.concat([piece[name] for piece in extras]) for name in extras[0]}
        frame = self._frame(_closed_up(values, end), indexes[0].append(indexes[1:]), joined)
        frame.attrs["notes"] = self.notes
        return frame

    def _pieces(self) -> Iterator[tuple[Batch, pd.Index]]:
        converter, n_rows = self._converter, 0
        for batch in self._source.batches(converter.wanted, converter.roles.plain):
            if len(batch.table):
                yield batch, converter.index(batch, n_rows)
                n_rows += len(batch.table)

    def _frame(self, values: Array, index: pd.Index, extras: dict[str, pd.Series]) -> pd.DataFrame:
        frame = pd.DataFrame(values.T, index, self.columns, copy=False)
        for name, column in extras.items():
            frame[name] = column.array
        return frame

    def _rereadable(self, path: str | os.PathLike[str]) -> Path:
        """The file itself; for a pipe, a temporary copy that lasts as long as this object."""
        found = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib fails on ~$book.xlsx)
        if path != "-" and (found.is_file() or found.is_dir()):
            return found
        with tempfile.NamedTemporaryFile(prefix="tailwise-", delete=False) as copy:
            weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
            if path == "-":
                shutil.copyfileobj(standard_input(), copy)
            else:
                with Path(path).open("rb") as pipe:
                    shutil.copyfileobj(pipe, copy)
        return Path(copy.name)


def _empty(height: int, width: int) -> Array:
    """From Arrow's pool, whose pages the parser has often touched already."""
    return np.frombuffer(pa.allocate_buffer(8 * height * width)).reshape(height, width)


def _closed_up(values: Array, length: int) -> Array:
    """The first `length` columns as a contiguous array, in the same memory."""
    flat = values.reshape(-1)
    for i in range(1, len(values) if length < values.shape[1] else 0):
        flat[i * length : (i + 1) * length] = values[i, :length]
    return flat[: len(values) * length].reshape(len(values), length)


@contextmanager
def naming_faults(name: str) -> Iterator[None]:
    """Turn whatever is wrong with a file into one ValueError that names it."""
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise ValueError(f"Cannot read {name}: {reason.rstrip('.')}.") from error
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def open_table(path: str | os.PathLike[str], options: TableOptions | None = None) -> TableFile:
    r"""Open a table without reading all of it. "-" is standard input.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "plant.csv"
    >>> _ = path.write_text("flow,site\n1.5,north\n2.5,south\n")
    >>> [chunk.shape for chunk in open_table(path).chunks()]
    [(2, 1)]
    """
    return TableFile(path, options or TableOptions())


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    time: str | Sequence[str] | None = None,
    labels: str | None = None,
    sheet: str | int | None = None,
    fill_values: Sequence[float] = (),
    missing: Sequence[str] = (),
    dayfirst: bool | None = None,
    decimal: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    transpose: bool = False,
    categories: bool = False,
    time_format: str | None = None,
    long: Sequence[str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    r"""Read the measurements in a text table, a workbook or a Parquet file.

    Parameters
    ----------
    path : path
        The file, which may be compressed; a folder of Parquet files; or "-" for standard input.
    columns, ignore : list of str, optional
        The only measurements to read, and columns to leave out. Without a header, the columns
        are called "1", "2" and so on.
    time : str or list of str, optional
        The time column, or several such as year, month and day, if not those that would be found.
    labels : str, optional
        A column of numbers or text to return last, after the measurements.
    sheet : str or int, optional
        A sheet's name, or its number from 1. By default the first that holds numbers.
    fill_values : list of float, optional
        Numbers that stand for no value.
    missing : list of str, optional
        Words that stand for no value, besides the usual ones such as NA.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February. Needed only if no date in the file shows it.
    decimal : {".", ","}, optional
        The decimal mark. Needed only if no number shows it.
    delimiter : str, optional
        The character between cells; " " stands for any run of spaces.
    header : bool, optional
        Whether a row names the columns.
    skip_rows : int, default 0
        Lines to pass over before looking for the table.
    transpose : bool, default False
        Whether the file has a row for each variable.
    categories : bool, default False
        Whether to return the text columns too, as strings after the measurements.
    time_format : str, optional
        How times are written: a strftime pattern, or "unix", "spreadsheet" or "number".
    long : (str, str), optional
        The columns of tags and of values, in a table with a row for each reading. Needed only if
        that is not recognised.
    encoding : str, optional
        The text's encoding, if it is not UTF-8, UTF-16 or cp1252.

    Returns
    -------
    DataFrame
        Float columns in the file's row order, indexed by the time column or else by row number.
        ``attrs["notes"]`` says what was set aside and skipped.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "plant.csv"
    >>> _ = path.write_text("day;flow;site\n30.01.2024;1,5;north\n31.01.2024;n/a;south\n")
    >>> frame = read_table(path)
    >>> frame["flow"].tolist()
    [1.5, nan]
    >>> print(*frame.attrs["notes"], sep="\n")
    Took the time from 'day' (day first).
    Set aside as text: 'site'.
    Read commas as decimal marks.
    """
    options = TableOptions(
        columns, ignore, () if time is None else time, labels, sheet, fill_values, missing,
        dayfirst, decimal, delimiter, header, skip_rows, transpose, categories,
        time_format=time_format, long=long or (), encoding=encoding,
    )  # fmt: skip
    return open_table(path, options).read()
