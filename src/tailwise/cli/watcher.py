"""A saved model on a live stream: what `watch` prints for each row, and the state that it keeps."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.cli import learning
from tailwise.cli.judging import judge_rows
from tailwise.io.models import save
from tailwise.io.stream import Malformed, Row
from tailwise.monitoring.events import Event
from tailwise.report.findings import to_json


class Watcher:
    """Alarms and events go to standard output, and complaints to standard error."""

    def __init__(self, model: Path, state: Path | None, alpha: float | None) -> None:
        self._model, self._state = learning.load(model, alpha), state
        self._is_chart = hasattr(self._model, "scan")
        self._columns = self._model._layout.columns().tolist()
        numbers = range(1, len(self._columns) + 1)
        self.names = [str(name) for name in self._model._layout.names or numbers]
        self._missing: set[str] = set()
        if state and state.exists():
            self._resume(learning.load(state, None), state)
        self.save()

    def take(self, row: Row | Malformed) -> None:
        """Judge one line."""
        if isinstance(row, Malformed):
            _say("malformed", line=row.line_number, reason=row.reason)
            return
        missing = {self.names[place] for place in np.flatnonzero(np.isnan(row.values))}
        if fresh := missing - self._missing:
            _say("missing", line=row.line_number, reason=f"No value for {sorted(fresh)}.")
        self._missing = missing
        if self._is_chart:
            running = self._model._stream.event
            scan = self._model.update(row.values, labels=None if row.time is None else [row.time])
            now = self._model._stream.event
            if running and (now is None or now.first_row != running.first_row):
                self._say_event(running, is_open=False)
            score, p_value, blame = scan.score[0], scan.p_value[0], scan.blame[0]
        else:
            score, p_value, blame = (
                part[0] for part in judge_rows(self._model, row.values[None])[:3]
            )
        if np.isnan(score):
            _say("unjudged", line=row.line_number, reason="It has too few values.")
        elif score > self._model.threshold_:
            column = self._columns[blame] if blame >= 0 else None
            _say(
                "alarm",
                line=row.line_number,
                time=row.time,
                score=score,
                p_value=p_value,
                blame=column,
            )

    def save(self) -> None:
        """Write the state, if there is a file for it."""
        if self._state:
            save(self._model, self._state)

    def finish(self) -> None:
        """Save, and tell of an event that has not ended."""
        self.save()
        if self._is_chart and self._model._stream.event:
            self._say_event(self._model._stream.event, is_open=True)

    def _resume(self, saved: Any, path: Path) -> None:
        """Two fits are the same if they put their limit at the same score."""
        if type(saved) is type(self._model) and hasattr(saved, "alpha"):
            saved.alpha = self._model.alpha
        if type(saved) is not type(self._model) or _mark(saved) != _mark(self._model):
            raise ValueError(f"{path} is the state of another model. Delete it, or name another.")
        self._model = saved

    def _say_event(self, event: Event, is_open: bool) -> None:
        _say("event", **event.record(self._model._names), open=is_open)


def _mark(model: Any) -> tuple[Any, ...]:
    inner = getattr(model, "detector_", model)
    return model._layout.names, model.threshold_, inner.threshold_


def _say(kind: str, **fields: Any) -> None:
    stream = sys.stdout if kind in ("alarm", "event") else sys.stderr
    print(to_json({"type": kind, **fields}), file=stream, flush=True)
