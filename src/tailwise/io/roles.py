"""Which columns are measurements, which tells the time, and which are set aside."""

import difflib
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from tailwise.data.blocks import Array
from tailwise.data.identifiers import ID_NAME
from tailwise.io.cells import (
    LEVELS,
    as_text,
    decimal_mark,
    holds_measurements,
    is_number,
    mostly_numbers,
    not_a_number,
    to_number,
    unit_of,
)
from tailwise.io.grid import Source
from tailwise.io.options import TableOptions
from tailwise.io.times import find_time, is_time_name

_ID = re.compile(
    r"(?i:row[ _.]?(names?|id|num(ber)?|no)|unnamed: 0(\.\d)?|__index_level_\d__)|"
    + ID_NAME.pattern
)
_COUNTER = re.compile(r"index|idx|row|no\.?|nr\.?|#|obs|observation|sample|case|record", re.I)
TRUTHS = ["false", "true"]
_FILLED = 0.9  # a time column with fewer blanks than this leaves is refused at its first blank
_MIN_COUNT = 10  # fewer rows may count 1, 2, 3 by chance
_PLAIN = {
    mark: re.compile(rf"(?:[-+]?+(?:\d++[{mark}]?+\d*+|[{mark}]\d++)(?:[eE][-+]?\d+)?+\0)*+", re.A)
    for mark in ".,"
}


class Roles:
    """What each column is for, judged from its name and its first cells."""

    def __init__(self, source: Source, options: TableOptions) -> None:
        self._source, self._options = source, options
        names, self.notes = source.names, list[str]()
        asked = [find_column(name, names, "--columns") for name in _parted(options.columns, names)]
        self.labels = options.labels and find_column(options.labels, names, "--labels")
        time = [find_column(name, names, "--time") for name in _parted(options.time, names)]
        ignored = self._ignored()
        self.kept = [find_column(n, names, "--given or --by") for n in _parted(options.keep, names)]
        if clashes := [name for name in self.kept if name in (*ignored, *time, self.labels)]:
            raise ValueError(
                f"Column {clashes[0]!r} cannot be used by --given or --by and also by --ignore, "
                "--time or --labels. Name it once."
            )

        self.cells = self._first_cells(
            [n for n in names if n not in ignored or n in time or n == self.labels]
        )
        self.units: dict[str, str] = {}
        self.flags = self._flags() if options.categories else set()
        self.marks = self._decimal_marks(self._numeric_columns(time))
        self.numbers = {name: self._values(name) for name in self.marks}

        taken = {*asked, *self.kept, self.labels} - set(time)
        taken |= {name for name in self.cells if not time and self._is_optional_date(name)}
        free = {name: cells for name, cells in self.cells.items() if name not in taken}
        numbers = {name: values for name, values in self.numbers.items() if name in free}
        if asked:  # the time column is then not the last measurement standing
            numbers[""] = np.zeros(0)
        self.time = find_time(free, numbers, time) or find_time(free, numbers, self._index(free))
        if options.time_format and not self.time:
            raise ValueError("--time-format needs a time column. Name it with --time.")

        used = {self.labels, *self.time, *ignored}
        chosen = dict.fromkeys([*asked, *self.kept] if asked else names)
        text = [n for n in chosen if n not in used and self.cells[n] and n not in self.numbers]
        self.categories = [name for name in text if options.categories or name in self.kept]
        # A few words at the top may be a historian's, with numbers further down.
        self.doubtful = [n for n in text if n not in self.kept and len(set(self.cells[n])) < LEVELS]
        others = [name for name in chosen if name not in used and name not in self.categories]
        self.measurements = others if asked else self._measurements(others)
        if not self.measurements:
            raise ValueError(
                f"It has no numeric column to use among {listed(names)}. "
                "If its cells are parted wrongly, name the --delimiter."
            )
        for name in self.measurements:
            self._refuse_unclear_points(name)
        if units := [name for name in self.measurements if name in self.units]:
            self.notes.append(f"Read the numbers without their units in {listed(units)}.")
        if any(self.marks.get(name) == "," for name in self.measurements):
            self.notes.append("Read commas as decimal marks.")

    @property
    def plain(self) -> dict[str, str]:
        """The decimal mark of each measurement that is spelled with nothing else."""
        marks = {name: self.marks.get(name) or "." for name in self.measurements}
        worded = {*self.units, *self.flags}
        return {n: m for n, m in marks.items() if n not in worded and _is_plain(self.cells[n], m)}

    def texts(self, name: str) -> Iterator[pa.Array]:
        """A whole column as text, piece by piece."""
        for batch in self._source.batches([name], {}):
            yield as_text(batch.table[name])

    def _ignored(self) -> list[str]:
        """A name that this file lacks is let pass, unless it looks like a slip of the pen."""
        names, ignored = self._source.names, []
        for name in _parted(self._options.ignore, names):
            if match_column(name, names) or difflib.get_close_matches(name, names, cutoff=0.8):
                ignored.append(find_column(name, names, "--ignore"))
            else:
                self.notes.append(f"There is no column {name!r} to ignore.")
        if ignored:
            self.notes.append(f"Ignored {listed(ignored)}.")
        return ignored

    def _first_cells(self, names: list[str]) -> dict[str, list[str]]:
        """The first cells with a value in each column, however far down they are."""
        missing, source = self._options.missing_words, self._source
        columns = dict(zip(source.names, zip(*source.sample, strict=True), strict=True))
        cells = {n: [cell for cell in columns[n] if cell.lower() not in missing] for n in names}
        blank = [name for name in names if not cells[name]]
        for batch in source.batches(blank, {}) if blank else ():
            for name in blank:
                if not cells[name] and batch.table[name].null_count < len(batch.table):
                    distinct = as_text(batch.table[name]).unique()[:100].to_pylist()
                    cells[name] = [cell for cell in distinct if cell.lower() not in missing]
            if all(cells.values()):
                break
        return cells

    def _index(self, free: dict[str, list[str]]) -> list[str]:
        """The time column where the cells show none: the file's own index, if it is in order."""
        if self._options.time_format:
            return [name for name in free if is_time_name(name)][:1]
        index = [name for name in self._source.index if name in free and name in self.numbers]
        if len(index) != 1 or self._is_id(index[0], by_name=True):
            return []
        return index if (np.diff(self.numbers[index[0]]) >= 0).all() else []

    def _flags(self) -> set[str]:
        """The columns of true and false. Their first cells become 1 and 0, as a frame's do."""
        flags = set()
        for name, cells in self.cells.items():
            if cells and name != self.labels and all(cell.lower() in TRUTHS for cell in cells):
                flags.add(name)
                self.cells[name] = [str(TRUTHS.index(cell.lower())) for cell in cells]
        return flags

    def _is_optional_date(self, name: str) -> bool:
        """Whether a column of text is too often blank to tell each row's time."""
        is_sparse = len(self.cells[name]) < _FILLED * len(self._source.sample)
        return is_sparse and name not in self.numbers and not is_time_name(name)

    def _numeric_columns(self, time: list[str]) -> list[str]:
        """Where the numbers share a unit, it is taken off their first cells."""
        numeric = []
        for name, cells in self.cells.items():
            if cells and _is_plain(cells, "."):
                numeric.append(name)
            elif name in (*self.kept, self.labels, *time):  # these may well be codes
                numeric += [name] * mostly_numbers(cells)
            elif holds_measurements(cells):
                numeric.append(name)
                if unit := unit_of(cells):
                    self.units[name] = unit
                    self.cells[name] = [cell.replace(unit, "", 1).strip() for cell in cells]
        return numeric

    def _decimal_marks(self, numeric: list[str]) -> dict[str, str | None]:
        """A column whose cells leave the mark open follows the others."""
        shown = {name: decimal_mark(self.cells[name]) for name in numeric}
        agreed = set(shown.values()) - {None}
        common = agreed.pop() if len(agreed) == 1 else None
        return {name: self._options.decimal or mark or common for name, mark in shown.items()}

    def _values(self, name: str) -> Array:
        cells, mark = self.cells[name], self.marks[name]
        if mark != "," and _is_plain(cells, "."):
            return np.array(cells, float)
        values = np.array([to_number(cell, mark) for cell in cells], float)
        return values[~np.isnan(values)]

    def _refuse_unclear_points(self, name: str) -> None:
        """Beside 987, and with no other number to go by, 1.234 may well be in the thousands."""
        cells = self.cells[name]
        if self.marks.get(name, ".") is None and any(
            re.fullmatch(r"\d{3}", cell) for cell in cells
        ):
            for cell in cells:
                if "." in cell and is_number(cell):
                    raise ValueError(not_a_number(cell, name))

    def _measurements(self, names: list[str]) -> list[str]:
        reasons = {}
        for name in names:
            if name in self.kept:
                continue
            if name not in self.numbers:
                reasons[name] = "text" if self.cells[name] else "empty"
            elif name in self._source.keys or self._is_id(name):
                reasons[name] = "row numbers or ids (--columns overrules this)"
        for reason in dict.fromkeys(reasons.values()):
            group = [name for name in reasons if reasons[name] == reason]
            self.notes.append(f"Set aside as {reason}: {listed(group)}.")
        return [name for name in names if name not in reasons]

    def _is_id(self, name: str, by_name: bool = False) -> bool:
        """Sorted whole numbers alone make no id: it takes a name that says so, or a plain count."""
        values = self.numbers[name]
        if len(values) < len(self.cells[name]) or not np.isfinite(values).all():
            return bool(_ID.fullmatch(name))
        if (values % 1).any():
            return False
        steps = np.diff(values)
        if _ID.fullmatch(name) or (_COUNTER.fullmatch(name) and (steps > 0).all()):
            return True
        counts = len(values) >= _MIN_COUNT and values[0] in (0, 1) and (steps == 1).all()
        return bool(
            counts and not by_name and name == self._source.names[0] and len(self.numbers) > 1
        )


def _is_plain(cells: list[str], mark: str) -> bool:
    text = "\0".join([*cells, ""])
    return text.count("\0") == len(cells) and bool(_PLAIN[mark].fullmatch(text))


def is_id_name(name: str) -> bool:
    """Whether whole numbers under this name are labels."""
    return bool(_ID.fullmatch(name))


def match_column(name: str, names: Sequence[str]) -> str | None:
    """The column with this name, or else the only one that has it in another letter case."""
    if name in names:
        return name
    alike = [other for other in names if other.casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, names: Sequence[str], option: str, kind: str = "column") -> str:
    """The column that an option names."""
    found = match_column(str(name), names)
    if found is None:
        raise ValueError(f"It has no {kind} {name!r}. Give {option} one of {listed(names)}.")
    return found


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    more = f" and {len(names) - most:,} more" * (len(names) > most)
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def _parted(given: Sequence[str] | None, names: Sequence[str]) -> list[str]:
    """Names may be typed as "a,b", unless that is itself a column's name."""
    lists = ([name] if name in names else name.split(",") for name in given or ())
    return [name for parts in lists for name in parts if name]
