"""A file or container as rows that can be gone through many times, whole or in pieces."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse, vstack

from tailwise.analysis.loading import is_path, read_notes
from tailwise.analysis.roles import Roles, as_spelled, open_with_roles
from tailwise.data.blocks import Array, is_lazy
from tailwise.data.calendar import is_dated, seconds
from tailwise.data.containers import as_frame, is_field
from tailwise.data.layout import Table, flatten
from tailwise.data.order import time_order
from tailwise.data.row import as_row
from tailwise.io.options import TableOptions
from tailwise.io.roles import listed
from tailwise.io.tables import TableFile
from tailwise.io.times import is_time_name
from tailwise.report.findings import counted
from tailwise.stats.dependence import decorrelation_lag
from tailwise.stats.scale import medians

IN_MEMORY_BYTES = 2**28
_PIECE_CELLS = 2**22
_SHORTEST_SERIES = 28  # fewer rows are too few to learn a series' course from, faults and all
_STEP_TOLERANCE = 0.25  # months, and a logger's jitter, stay this close to the usual step
_EVEN_SHARE = 2 / 3  # of steps: about 0.78 for working days, and 0.17 for random arrivals


def as_rows(data: Any, names: list[Any]) -> Any:
    """`data` as it is, unless it is a mapping of columns or one row of the columns `names`."""
    if issparse(data):  # a DOK matrix would pass for a dict
        return data
    if names and (row := as_row(data, names, len(names), vector=True)):
        cells, label = row
        if not isinstance(cells, Mapping):
            return np.array([cells])
        return pd.DataFrame([cells], None if label is None else [label])
    return pd.DataFrame(data) if isinstance(data, Mapping) else data


class Source:
    """The rows of the data or of its reference. `table` is None for a file too large to hold."""

    def __init__(self, data: Any, name: str, roles: Roles, reading: TableOptions | None) -> None:
        self.name, self.roles = name, roles
        self.file: TableFile | None = None
        self.table: Table | None = None
        self._notes: list[str] = []
        self._gives_text = False
        if is_path(data):
            self.file = open_with_roles(data, roles, reading or TableOptions())
            self.name = self.file.name
            is_small = self.file.estimated_bytes <= IN_MEMORY_BYTES
            data = self.file.read() if is_small else next(self.file.chunks())
            self.roles = as_spelled(roles, data.columns.tolist())
        head = self._flatten(data)
        self.table = head if self.file is None or is_small else None
        self._layout, self.n_rows = head.layout, len(head.index)
        self.columns = head.layout.columns().tolist()
        self.apart = list(head.given)
        self.has_labels = self.roles.labels in head.given
        label = head.index.name
        self.has_times = is_dated(head.index) or (
            label != "row" if self.file else isinstance(label, str) and is_time_name(label)
        )
        if not self.n_rows or not (self.columns or head.categories):
            lacking = "numeric column" if self.n_rows else "row"
            raise ValueError(f"There is no {lacking} in {self.name}. Give rows of measurements.")

    def suit(self, takes_text: bool) -> None:
        """Give the model the columns of text, or else set them aside."""
        self._gives_text, text = takes_text, self._layout.categories
        if not (takes_text or self.columns):
            raise ValueError(
                f"There is no numeric column in {self.name}. Use the method auto, and no monitor."
            )
        if text and not takes_text:
            self._notes.append(f"Set aside as text: {listed([*map(str, text)])}.")

    @property
    def notes(self) -> list[str]:
        """What was read. For a large file, complete once it has been gone through."""
        return [*(read_notes(self.file, self.n_rows) if self.file else ()), *self._notes]

    @property
    def is_held(self) -> bool:
        """Whether all the rows are in memory."""
        return self.table is not None and not is_lazy(self.table.values)

    @property
    def order(self) -> Array | None:
        """The caller's position of each row, if they have been sorted."""
        return None if self.table is None else self.table.order

    def is_regular(self) -> bool:
        """Whether rows are dated and mostly evenly spaced, as transactions are not."""
        rows = self.table or next(self.pieces())
        if not is_dated(rows.index) or len(rows.index) < _SHORTEST_SERIES:
            return False
        times = seconds(rows.index)
        members = [slice(None)] if rows.groups is None else group_places(rows.groups).values()
        steps = np.concatenate([np.diff(np.sort(times[places])) for places in members])
        if not len(steps := steps[~np.isnan(steps)]):
            return False
        usual = np.median(steps)
        return bool(np.mean(np.abs(steps - usual) < _STEP_TOLERANCE * usual) > _EVEN_SHARE)

    def is_timed_log(self) -> bool:
        """Whether rows have times, and are no transactions: uneven, unrelated, with categories."""
        if not (self.has_times and self._layout.categories):
            return self.has_times
        return self.is_regular() or self._follows_on()

    def is_sequence(self) -> bool:
        """Whether rows with given columns or groups follow on from each other, as a log's do."""
        return bool(self.roles.context) and self._follows_on()

    def _follows_on(self) -> bool:
        rows = self.table or next(self.pieces())
        if not rows.values.size or issparse(rows.values):
            return False
        members = [slice(None)] if rows.groups is None else group_places(rows.groups).values()
        parts = (np.asarray(rows.values[places], float) for places in members)
        return decorrelation_lag(np.concatenate([part - medians(part) for part in parts])) > 0

    def sort_by_time(self) -> None:
        """Put the rows in time order. A file too large to hold is taken as it comes."""
        if self.table is None or self.order is not None or not self.has_times:
            return
        if (order := time_order(self.table.index, self.table.groups, numbers=True)) is not None:
            self.table = replace(self.table.take(order), order=order)
            self._notes.append(f"Put the rows of {self.name} in time order.")

    def name_by_position(self, names: Sequence[Any]) -> None:
        """Give the columns of a plain array the names that they have in the other table."""
        if self._layout.names is None and self._layout.grid is None:
            if len(names) != len(self.columns):
                raise ValueError(
                    f"The array has {counted(len(self.columns), 'column')}, and should have "
                    f"{len(names)}. Give the data and its reference the same columns."
                )
            self.columns = list(names)

    def pieces(self) -> Iterator[Table]:
        """The rows, some megabytes at a time."""
        if self.table is not None:
            step = _PIECE_CELLS // (len(self.columns) + len(self._layout.categories)) + 1
            for start in range(0, self.n_rows, step):
                yield _in_memory(self.table.take(slice(start, start + step)))
        elif self.file is not None:
            count = 0
            for chunk in self.file.chunks():
                count += len(chunk)
                yield self._flatten(chunk)
            self.n_rows = count

    def marked(self, count: int, *, whole: bool = False) -> Iterator[tuple[Table, Array]]:
        """Each piece, or the `whole` table, with a mask of each group's first `count` rows."""
        seen: Counter[Any] = Counter()
        for piece in [self.table] if whole and self.table else self.pieces():
            ranks = np.arange(len(piece.index)) + seen.total()
            if piece.groups is None:
                seen[None] += len(ranks)
            else:
                for group, places in group_places(piece.groups).items():
                    ranks[places] = np.arange(len(places)) + seen[group]
                    seen[group] += len(places)
            yield piece, ranks < count

    def bounded(self, count: int | None = None) -> Table:
        """Each group's first `count` rows, or all. Of more than can be held, spaced stretches."""
        if self.table is not None and self.is_held:
            return self.table if count is None else self.table.take(self._leading(count))
        stretches: list[Table] = []
        stride = 1
        for number, piece in enumerate(
            self.pieces() if count is None else self._leading_pieces(count)
        ):
            if number % stride == 0:
                stretches.append(piece)
            if len(stretches) > 1 and sum(s.values.nbytes for s in stretches) > IN_MEMORY_BYTES:
                stretches, stride = stretches[::2], 2 * stride
        rows = _joined(stretches)
        if stride > 1:
            self._notes.append(
                f"Learned from {len(rows.index):,} rows, in evenly spaced stretches."
            )
        return rows

    def sample(self, size: int) -> tuple[Array, Table]:
        """The positions of about `size` random rows, and those rows."""
        count = self.n_rows
        if self.table is None and self.file is not None:
            count = self.file.estimated_bytes // 8 // max(len(self.columns), 1)
        rng, flags, parts = np.random.default_rng(0), [], []
        for piece in self.pieces():
            flags.append(rng.random(len(piece.index)) * count < size)
            parts.append(piece.take(flags[-1]))
        return np.flatnonzero(np.concatenate(flags)), _joined(parts)

    def for_model(self, rows: Table) -> Any:
        """Some of the rows as a frame or field, without the columns that no model may see."""
        if rows.sample_dim is not None:
            return rows.layout.restore(rows.values, rows.sample_dim, rows.index)
        if issparse(rows.values):
            return rows.values
        frame = pd.DataFrame(rows.values, rows.index, self.columns, copy=False)
        text = rows.categories if self._gives_text else {}
        if not (self.roles.context or text):
            return frame
        for name in self.roles.context:
            frame[name] = rows.given.get(name, rows.groups)
        for name, cells in text.items():
            codes, levels = pd.factorize(cells)
            frame[name] = pd.Categorical.from_codes(codes, pd.Index(levels, object))
        # In the caller's order, by which the model matches rows that have no names.
        names = dict.fromkeys([*self._layout.inputs, *self.roles.context])
        return frame[[name for name in names if name in frame.columns]]

    def _flatten(self, data: Any) -> Table:
        """The labels and the ignored columns are kept apart, as given columns are."""
        frame = None if is_field(data) else as_frame(data)
        aside = [name for name in (self.roles.labels, *self.roles.ignore) if name is not None]
        if frame is not None:
            data, aside = frame, [name for name in aside if name in frame.columns]
        given = (*self.roles.given, *aside)
        table = flatten(
            data, vector=True, sparse=True, given=given, by=self.roles.by, categories=True
        )
        table = replace(table, labels=table.index, groups=_as_whole(table.groups))
        is_large = is_lazy(table.values) and table.values.nbytes > IN_MEMORY_BYTES
        return table if is_large else _in_memory(table)

    def _leading(self, count: int) -> Array:
        return next(self.marked(count, whole=True))[1]

    def _leading_pieces(self, count: int) -> Iterator[Table]:
        for piece, is_leading in self.marked(count):
            if is_leading.any():
                yield piece.take(is_leading)
            elif piece.groups is None:
                return


def require_named(*sources: Source) -> None:
    """Refuse labels, or a container's column to ignore, that none of the tables has."""
    first = sources[0]
    absent = [
        name for name in first.roles.ignore if not any(s.file or name in s.apart for s in sources)
    ]
    if first.roles.labels is not None and not any(source.has_labels for source in sources):
        absent.append(first.roles.labels)
    if absent:
        raise ValueError(f"There is no column {absent[0]!r} in {first.name}. Check its spelling.")


def group_places(groups: Array) -> dict[Any, Array]:
    """The positions of each group's rows."""
    return pd.Series(groups).groupby(groups, sort=False).indices


def _as_whole(groups: Array | None) -> Array | None:
    """Files give every number as a float, but a machine is called 7 and not 7.0."""
    if groups is None or groups.dtype.kind != "f" or (groups % 1).any():
        return groups
    return groups.astype(int)


def _in_memory(table: Table) -> Table:
    return table if issparse(table.values) else table.with_values(np.asarray(table.values))


def _joined(tables: list[Table]) -> Table:
    first, *others = tables
    stack = vstack if issparse(first.values) else np.concatenate
    return replace(
        first,
        values=stack([table.values for table in tables]),
        labels=first.index.append([table.index for table in others]),
        given={name: np.concatenate([t.given[name] for t in tables]) for name in first.given},
        categories={x: np.concatenate([t.categories[x] for t in tables]) for x in first.categories},
        groups=None if first.groups is None else np.concatenate([t.groups for t in tables]),
        order=None,
    )
