"""Tables for the detection commands: in memory where they fit, and otherwise in pieces."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tailwise.cli.options import Reading, read_notes
from tailwise.data.blocks import Array
from tailwise.io.tables import TableFile

IN_MEMORY_BYTES = 2**28
_PIECE_CELLS = 2**22
_NORMAL_WORDS = {
    "0",
    "no",
    "n",
    "false",
    "normal",
    "ok",
    "good",
    "benign",
    "inlier",
    "healthy",
    "pass",
}


class Input:
    """A table that can be gone through many times. `rows` is None if it is too large to hold."""

    def __init__(self, path: Path, reading: Reading, labels: str | None, **changes: object) -> None:
        self.file = _open(path, reading, labels, changes)
        small = self.file.estimated_bytes <= IN_MEMORY_BYTES
        self.rows = self.file.read() if small else None
        first = next(self.pieces())
        self.has_labels = first.shape[1] > len(self.file.columns)
        self.has_times = first.index.name != "row"
        self.n_rows = 0 if self.rows is None else len(self.rows)
        self.order: Array | None = None  # where each row stood in the file, if they were sorted
        self.cautions: list[str] = []  # these belong with the verdict
        self._notes: list[str] = []

    @property
    def notes(self) -> list[str]:
        """What was read. For a large table, complete once it has been gone through."""
        return read_notes(self.file, self.n_rows) + self._notes

    def sort_by_time(self) -> None:
        """Rows of equal time keep their order. A table too large to hold is taken as it comes."""
        if self.rows is not None and not self.rows.index.is_monotonic_increasing:
            self.order = self.rows.index.argsort(kind="stable")
            self.rows = self.rows.iloc[self.order]
            self._notes.append(f"Put the rows of {self.file.name} in time order.")

    def pieces(self) -> Iterator[pd.DataFrame]:
        """The rows, with any labels as the last column."""
        if self.rows is not None:
            step = _PIECE_CELLS // self.rows.shape[1] + 1
            yield from (self.rows.iloc[at : at + step] for at in range(0, len(self.rows), step))
            return
        count = 0
        for piece in self.file.chunks():
            count += len(piece)
            yield piece
        self.n_rows = count

    def bounded(self, count: int | None = None) -> pd.DataFrame:
        """The first `count` rows, or all. Of more than can be held, evenly spaced stretches."""
        if self.rows is not None:
            return self.rows.iloc[:count]
        size = self.file.estimated_bytes if count is None else 8 * count * len(self.file.columns)
        stretches = itertools.islice(self._leading(count), None, None, 1 + size // IN_MEMORY_BYTES)
        rows = pd.concat(stretches)
        if size >= IN_MEMORY_BYTES:
            self._notes.append(f"Learned from {len(rows):,} rows, in evenly spaced stretches.")
        return rows

    def sample(self, size: int) -> tuple[Array, pd.DataFrame]:
        """The positions of about `size` random rows, and those rows."""
        if self.rows is not None and self.n_rows <= size:
            return np.arange(self.n_rows), self.rows
        share = size / (self.n_rows or self.file.estimated_bytes / 8 / len(self.file.columns))
        rng, flags, parts = np.random.default_rng(0), [], []
        for piece in self.pieces():
            flags.append(rng.random(len(piece)) < share)
            parts.append(piece[flags[-1]])
        return np.flatnonzero(np.concatenate(flags)), pd.concat(parts)

    def split(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series | None]:
        """Some of this table's rows as measurements, and their labels."""
        return (rows.iloc[:, :-1], rows.iloc[:, -1]) if self.has_labels else (rows, None)

    def _leading(self, count: int | None) -> Iterator[pd.DataFrame]:
        for piece in self.pieces():
            yield piece.iloc[:count]
            if count is not None and (count := count - len(piece)) <= 0:
                return


def abnormal(labels: pd.Series) -> Array:
    """1 for abnormal, 0 for normal, NaN for no label. Of -1 and 1, -1 is abnormal."""
    known = labels.dropna()
    if pd.api.types.is_numeric_dtype(labels):
        normal = known == (1 if set(known.unique()) == {-1, 1} else 0)
    else:
        normal = known.astype(str).str.strip().str.lower().isin(_NORMAL_WORDS)
    if not normal.any() and known.nunique() > 1:
        raise ValueError(
            f"--labels: cannot tell which of {known.unique()[:5].tolist()} in {labels.name!r} is "
            "normal. Use 0 or 'normal' for normal rows."
        )
    flags = np.full(len(labels), np.nan)
    flags[labels.notna().to_numpy()] = ~normal.to_numpy(bool)
    return flags


def _open(
    path: Path, reading: Reading, labels: str | None, changes: dict[str, object]
) -> TableFile:
    """Only one of the data and its reference need have the labels."""
    try:
        return reading.open(path, labels=labels, **changes)
    except ValueError:
        if labels is None or path == Path("-"):
            raise
        return reading.open(path, **changes)
