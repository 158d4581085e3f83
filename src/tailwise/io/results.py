"""Result tables in files, as CSV or Parquet."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tailwise.data.atomic import replacing

_FORMULA = r"^([=+\-@\t\r])"


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write the columns of `frame`: as Parquet if the name says so, or else as CSV."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with replacing(path) as draft:
        if path.suffix.lower() in (".parquet", ".pq"):
            from pyarrow import parquet

            parquet.write_table(table, draft)
        elif path.suffix.lower() in (".xlsx", ".xls", ".nc", ".json"):
            raise ValueError(f"Cannot write {path}: tables are written as .csv or .parquet.")
        else:
            names = _as_text(pa.array(table.column_names)).to_pylist()
            cells = pa.table([_for_spreadsheets(column) for column in table.columns], names)
            with pa.output_stream(draft) as sink:  # compressed, if the name ends in .gz
                csv.write_csv(cells, sink)


def _for_spreadsheets(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_timestamp(column.type):
        for unit, coarser in (("day", pa.date32()), ("second", pa.timestamp("s", column.type.tz))):
            if pc.all(pc.equal(pc.floor_temporal(column, unit=unit), column)).as_py():
                return column.cast(coarser)
    return column if pa.types.is_primitive(column.type) else _as_text(column.cast(pa.string()))


def _as_text(cells: pa.Array) -> pa.Array:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return pc.replace_substring_regex(cells, _FORMULA, r"'\1")
