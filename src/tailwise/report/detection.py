"""The result of `detect`, `Monitor` and `Cusum`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array

if TYPE_CHECKING:
    from tailwise.report.findings import Findings

EVENT_COLUMNS = [
    *("start", "end", "peak", "alarms", "p_value", "onset", "overall", "direction"),
    *("began_row", "first_row", "last_row"),
    *("severity", "kind", "value", "expected", "group", "open"),
]


def event_keys(events: pd.DataFrame) -> list[tuple[Any, ...]]:
    """What identifies each event from one listing to the next."""
    fields = (events[name].tolist() for name in ("first_row", "group", "kind", "alarms"))
    return [(row, group, None if n else kind) for row, group, kind, n in zip(*fields, strict=True)]


def _narrowed(cells: Array) -> Array:
    """As floats, unless some are the levels of categories."""
    is_mixed = cells.dtype == object and not all(isinstance(cell, float) for cell in cells)
    return cells if is_mixed else cells.astype(float, copy=False)


@dataclass(frozen=True, kw_only=True)
class Context:
    """What `detect` knows of the rows besides their scores. Arrays are in the caller's order."""

    name: str = "the data"
    fdr: float | None = None
    is_reference: Array | None = None
    truth: Array | None = None  # 1 for a row labelled abnormal, 0 for normal, NaN for neither
    missing: Mapping[Any, int] = field(default_factory=dict)  # judged rows that lack each column
    traits: Mapping[int, list[Any]] = field(default_factory=dict)  # of each distinct group
    notes: Sequence[str] = ()


@dataclass(eq=False, repr=False, kw_only=True)
class Detection:
    """Which rows are abnormal, and why. Rows are in the caller's order.

    Attributes
    ----------
    score, p_value, alarm : ndarray
        One entry a row. A row that was not judged has a NaN score and p-value, and no alarm.
    blame : ndarray
        For an alarm, the position in `columns` of the column most to blame; otherwise -1.
    threshold : float
        The score above which a row is an alarm.
    columns : list
        The names of the judged columns.
    model : object
        The fitted detector or chart.
    groups : ndarray or None
        Each row's value in the `by` column.
    group : ndarray or None
        Without a reference, each row's distinct group: 0 for the bulk, then 1, 2, ... by size.
        A group's rows get their p-values among themselves, and their scores in the whole table.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(600, 3))
    >>> rows[550, 1] = 9
    >>> found = tw.Monitor().fit(rows[:500]).scan(rows[500:])
    >>> bool(found.alarm[50]), int(found.blame[50])
    (True, 1)
    """

    score: Array
    p_value: Array
    alarm: Array
    blame: Array
    threshold: float
    columns: list[Any]
    labels: pd.Index | range | Array
    readings: Array  # for each alarm, the blamed column's value and expected value
    expect: Callable[[], Array]
    list_events: Callable[[], pd.DataFrame] | None  # None if the rows were not taken as a series
    model: Any
    groups: Array | None = None
    group: Array | None = None
    order: Array | None = None  # the caller's position of each row in time order, if they differ
    context: Context = Context()

    @cached_property
    def index(self) -> pd.Index:
        """The rows' labels, or their numbers in the stream."""
        return pd.Index(self.labels)

    @cached_property
    def alarms(self) -> pd.DataFrame:
        """The rows that raised an alarm, strongest first.

        `blame` names the column most to blame, and `value` and `expected` are its own.
        """
        places = np.flatnonzero(self.alarm)
        value, expected = map(_narrowed, np.reshape(self.readings, (-1, 2)).T)
        names = np.fromiter([*self.columns, None], object)[self.blame[places]]
        table = {"p_value": self.p_value[places], "blame": names}
        table |= {"value": value, "expected": expected}
        table |= {} if self.groups is None else {"group": np.asarray(self.groups)[places]}
        strongest_first = np.argsort(-self.score[places], kind="stable")
        return pd.DataFrame(table, self.index[places]).iloc[strongest_first]

    @cached_property
    def expected(self) -> pd.DataFrame:
        """The value that was expected of each judged column in each row, in the data's units."""
        return pd.DataFrame(self.expect(), self.index, self.columns).infer_objects()

    @cached_property
    def events(self) -> pd.DataFrame:
        """The events that these rows began, carried on or ended, in time order.

        `start`, `end` and `peak` are row labels, and `p_value` is the peak's. `onset` and `overall`
        list the columns to blame, and `direction` is the way that the first of them moved. `value`
        and `expected` are those of ``overall[0]`` at the peak. `severity` sums the scores above
        the limit. `began_row` estimates where the cause began; it, `first_row` and `last_row` are
        positions in time order. There are no events unless the rows were taken as a series.
        """
        return self.list_events() if self.list_events else pd.DataFrame(columns=EVENT_COLUMNS)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """One row a machine of the `by` column, worst first; empty without `by`.

        `severity` is summed over its events. `start` and `blame` are those of its worst one.
        """
        from tailwise.report.events import rank_groups

        return rank_groups(self)

    @property
    def verdict(self) -> str:
        """What was found, in plain sentences, the most important first."""
        return " ".join(self.findings().verdict)

    @property
    def notes(self) -> list[str]:
        """What was read, set aside and fitted."""
        return self.findings().notes

    def findings(self) -> Findings:
        """Put the result in words, tables and pictures.

        Returns
        -------
        Findings
            Its `as_text()` and `as_json()` are what ``tailwise detect`` prints.
        """
        from tailwise.report.verdict import describe

        return describe(self)

    def to_frame(self) -> pd.DataFrame:
        """Tabulate every row, as ``tailwise detect --out`` does.

        Returns
        -------
        DataFrame
            The row's label, `score`, `p_value`, `alarm`, `blame`, `value`, `expected`, and any
            `by` column or distinct `group`. A row that could not be judged has no `alarm`.
        """
        from tailwise.report.rows import every_row

        return every_row(self)

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write a report that needs no network. The file is whole or not there.

        Parameters
        ----------
        path : path
            The file to write.
        """
        from tailwise.report.page import write_page

        write_page(self.findings(), path)

    def _repr_html_(self) -> str:
        from tailwise.report.page import render_summary

        return render_summary(self.findings())

    def __repr__(self) -> str:
        events = f", events={len(self.events)}" if self.list_events else ""
        return f"Detection(rows={len(self.score)}, alarms={np.count_nonzero(self.alarm)}{events})"
