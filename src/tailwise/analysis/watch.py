"""A model on a live stream: what ``tailwise watch`` does."""

import copy
import os
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from tailwise.analysis import learning
from tailwise.analysis.scoring import judge_rows, judged_columns
from tailwise.data.blocks import Array
from tailwise.io.cells import to_number
from tailwise.io.models import save
from tailwise.io.options import TableOptions
from tailwise.io.roles import listed
from tailwise.io.state import encode
from tailwise.io.stream import Malformed, Row, read_rows
from tailwise.report.detection import event_keys

Message = dict[str, Any]
COMPLAINTS = ("malformed", "missing", "unjudged", "undated")  # of the input, not of the plant
_SECONDS_BETWEEN_SAVES = 5  # so that, with the save itself, a kill loses less than ten


class Watcher:
    r"""Judge the lines of a stream one by one, and say what each brought.

    Parameters
    ----------
    model : detector, chart or path
        A fitted model, which is left as it is.
    state : path, optional
        A file that keeps a chart's place across restarts. It is locked, and written every few
        seconds, until `finish` is called.
    alpha : float, optional
        The chance that a normal row raises an alarm. By default the model's.
    reading : TableOptions, optional
        How to read the lines.

    Examples
    --------
    >>> import io, numpy as np, tailwise as tw
    >>> watcher = Watcher(tw.Hotelling().fit(np.random.default_rng(0).normal(size=(200, 2))))
    >>> for row in watcher.read(io.BytesIO(b"0,0\n0,9\n")):
    ...     print([(message["type"], message["value"].item()) for message in watcher.take(row)])
    []
    [('alarm', 9.0)]
    """

    def __init__(
        self,
        model: Any,
        state: str | os.PathLike[str] | None = None,
        alpha: float | None = None,
        reading: TableOptions | None = None,
    ) -> None:
        self._model, self._state = learning.own_model(model, alpha), state
        self._is_chart = learning.is_chart(self._model)
        self._reading = replace(reading or TableOptions(), keep_zone=True)
        self._lock = _locked(state) if state else None
        try:
            if state and Path(state).exists():
                self._resume(learning.own_model(state, None))
        except BaseException:
            self._unlock()
            raise
        encoding = getattr(self._model, "_encoding", None)
        self._layout = layout = encoding.layout if encoding else self._model._layout
        self._inputs = list(layout.inputs or layout.names or range(1, layout.n_columns + 1))
        self._text = [
            name
            for name in self._inputs
            if name in (*layout.given_text, *layout.categories, layout.by)
        ]
        self._numeric = [name for name in self._inputs if name not in self._text]
        self._columns = judged_columns(self._model)
        self._is_dated = self._is_chart and self._model.false_alarms_per_day_ > 0
        self._is_undated = False
        self._missing: dict[Any, set[str]] = {}
        self._open = set(event_keys(self._model.open_events_)) if self._is_chart else set()
        self._busy = threading.RLock()  # the timer must not save half of a row's work
        self._timer: threading.Timer | None = None
        self._has_failed = False
        self.save()

    def read(self, stream: Any) -> Iterator[Row | Malformed]:
        """The rows of a binary stream, each as soon as its line has arrived."""
        return read_rows(stream, self._inputs, self._reading, self._text, self._is_dated)

    def take(self, row: Row | Malformed) -> list[Message]:
        """Judge one row. Each message has a `type`, and the fields that ``watch`` prints."""
        if isinstance(row, Malformed):
            return [_complaint("malformed", row, row.reason)]
        with self._busy:
            if self._has_failed:
                self.save()  # here its error reaches the caller
            if self._state and self._timer is None:
                self._timer = threading.Timer(_SECONDS_BETWEEN_SAVES, self._save_on_time)
                self._timer.daemon = True
                self._timer.start()
            return self._judge(row)

    def _judge(self, row: Row) -> list[Message]:
        texts = dict(zip(self._text, row.texts, strict=True))
        by, group = self._layout.by, {}
        if by is not None:
            if (label := texts[by]) is None:
                return [_complaint("malformed", row, f"It has no {by!r}.")]
            texts[by] = group["group"] = _group_label(label)
        messages = self._gaps_begun(row, group.get("group"))
        found: Any
        cells = dict(zip(self._numeric, row.values.tolist(), strict=True)) | texts
        if self._is_chart:
            labels = self._labels(row, messages)
            found = self._model.update(cells if self._layout.inputs else row.values, labels)
            columns, (opened, ended) = found.columns, self._changes(found.list_events(), row)
        else:
            found = judge_rows(
                self._model, pd.DataFrame([cells]) if self._layout.inputs else row.values[None]
            )
            columns, opened, ended = self._columns, [], []
        if np.isnan(found.score[0]):
            lacks = np.isnan(row.values).any()
            reason = "It has too few values." if lacks else "It is outside what the model knows."
            messages.append(_complaint("unjudged", row, reason))
        alarms = [_alarm(found, columns, row) | group] if found.alarm[0] else []
        return [*messages, *ended, *alarms, *opened]

    def save(self) -> None:
        """Write the state, if there is a file for it."""
        with self._busy:
            if self._timer:
                self._timer.cancel()
            self._timer, self._has_failed = None, False
            if self._state:
                save(self._model, self._state)

    def finish(self) -> list[Message]:
        """Save, unlock the state, and tell of the events that have not ended."""
        try:
            self.save()
        finally:
            self._unlock()
        events = self._model.open_events_.to_dict("records") if self._is_chart else []
        return [{"type": "event", **event} for event in events]

    def _save_on_time(self) -> None:
        with self._busy:
            try:
                if self._timer is threading.current_thread():  # no save has overtaken this one
                    self.save()
            except ValueError:
                self._has_failed = True

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()

    def _gaps_begun(self, row: Row, group: Any) -> list[Message]:
        missing = {str(self._numeric[place]) for place in np.flatnonzero(np.isnan(row.values))}
        fresh, self._missing[group] = missing - self._missing.get(group, set()), missing
        words = f" It has {listed(row.words)}." if row.words else ""
        return (
            [_complaint("missing", row, f"No value for {sorted(fresh)}.{words}")] if fresh else []
        )

    def _labels(self, row: Row, messages: list[Message]) -> list[Any] | None:
        """The row's date, or failing that its time as written, with one complaint."""
        if row.undated and not self._is_undated:
            messages.append(_complaint("undated", row, row.undated))
        self._is_undated = row.undated is not None
        return None if row.time is None else [row.time if row.date is None else row.date]

    def _changes(self, events: pd.DataFrame, row: Row) -> tuple[list[Message], list[Message]]:
        """The events that this row opened, and those that it ended."""
        opened: list[Message] = []
        ended: list[Message] = []
        if not len(events):
            return opened, ended
        for key, event in zip(event_keys(events), events.to_dict("records"), strict=True):
            if not event["open"]:
                ended.append({"type": "event", **event})
                self._open.discard(key)
            elif key not in self._open:
                opened.append(_opening(event, row))
                self._open.add(key)
        return opened, ended

    def _resume(self, saved: Any) -> None:
        """Take up the saved chart, if it has learned all that this model has."""
        if type(saved) is not type(self._model) or not _learned(saved) >= _learned(self._model):
            raise ValueError(
                f"{self._state} is the state of another model. Delete it, or name another."
            )
        if hasattr(saved, "alpha"):
            saved.alpha = self._model.alpha
        self._model = saved


def _locked(state: str | os.PathLike[str]) -> FileLock:
    """The lock is a file of its own, since each save replaces the state's."""
    path = Path(state).resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"{state} is in use by another watcher. Stop that one, or name another file."
        ) from None
    return lock


def _learned(model: Any) -> set[bytes]:
    """The arrays that a model saves, apart from those of its stream."""
    arrays: list[Array] = []
    encode(copy.deepcopy(model).reset() if learning.is_chart(model) else model, arrays)
    return {array.tobytes() for array in arrays}


def _group_label(text: str) -> Any:
    """As a file's reader gives it: a number if it is one."""
    number = to_number(text, ".")
    return text if number is None else int(number) if number.is_integer() else number


def _complaint(kind: str, row: Row | Malformed, reason: str) -> Message:
    return {"type": kind, "line": row.line_number, "reason": reason}


def _alarm(found: Any, columns: list[Any], row: Row) -> Message:
    return {
        "type": "alarm",
        "line": row.line_number,
        "time": row.time,
        "score": found.score[0],
        "p_value": found.p_value[0],
        "blame": columns[found.blame[0]] if found.blame[0] >= 0 else None,
        "value": found.readings[0][0],
        "expected": found.readings[0][1],
    }


def _opening(event: Any, row: Row) -> Message:
    return {
        "type": "opened",
        "line": row.line_number,
        "time": row.time,
        "column": next(iter(event["overall"]), None),
        **{field: event[field] for field in ("value", "expected", "kind", "group", "start")},
    }
