"""A whole table in memory, from a path or a container."""

import os
from typing import Any, NamedTuple

from tailwise.data.order import time_order
from tailwise.io.options import TableOptions
from tailwise.io.tables import TableFile, open_table
from tailwise.report.findings import counted


class Loaded(NamedTuple):
    """A container, what to call it, and what was done to get it."""

    data: Any
    name: str
    notes: list[str]


def is_path(data: Any) -> bool:
    """Whether `data` names a file."""
    return isinstance(data, str | os.PathLike)


def load(data: Any, reading: TableOptions | None, name: str = "the data") -> Loaded:
    """A file's rows in time order, be its times dates or plain numbers. A container as it is."""
    if not is_path(data):
        if reading is not None:
            raise ValueError("The options for reading apply to a path, not to data in memory.")
        return Loaded(data, name, [])
    file = open_table(os.fspath(data), reading)
    frame = file.read()
    notes = read_notes(file, len(frame))
    if (order := time_order(frame.index, numbers=True)) is not None:
        frame = frame.iloc[order]
        notes.append(f"Put the rows of {file.name} in time order.")
    return Loaded(frame, file.name, notes)


def read_notes(file: TableFile, n_rows: int) -> list[str]:
    """What was read from a table, set aside and skipped."""
    size = f"{counted(n_rows, 'row')} of {counted(len(file.columns), 'column')}"
    return [" ".join([f"Read {size} from {file.name}.", *file.notes])]


def require_columns(name: str, columns: list[str], notes: list[str], wanted: list[Any]) -> None:
    """The reader's notes may say why a column that is in the file is no measurement."""
    if absent := [column for column in wanted if column not in columns]:
        why = [note for note in notes if any(repr(column) in note for column in absent)]
        lack = f"{name} has no numbers under {absent[:8]}, which the reference has."
        raise ValueError(" ".join([lack, *why, "Mend that, or leave them out with --ignore."]))
