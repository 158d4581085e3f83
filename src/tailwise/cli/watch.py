"""``tailwise watch``."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tailwise.cli.options import DEFAULT_READING, Reading
from tailwise.cli.output import check_outputs
from tailwise.cli.process import Stopped, discard, on_stop, show

_PATIENCE = 2.0  # seconds that a stalled reader may delay a stop


def run(
    *,
    model: Path,
    state: Path | None = None,
    alpha: float | None = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Judge rows from standard input as they arrive, and print a JSON line for each alarm or event.

    Parameters
    ----------
    model
        A model saved by `tailwise fit`.
    state
        A file that keeps a monitor's place across restarts.
    alpha
        The chance that a normal row raises an alarm. By default the model's.
    """
    check_outputs([state], [model])
    from tailwise.analysis.watch import COMPLAINTS, Message, Watcher
    from tailwise.io.text import standard_input
    from tailwise.report.findings import to_json

    unsaid: list[Message] = []

    def say() -> None:
        while unsaid:
            is_complaint = (message := unsaid.pop(0))["type"] in COMPLAINTS
            if not show(to_json(message), to_errors=is_complaint) and not is_complaint:
                raise Stopped

    lines, stop = standard_input(), _Stop()
    watcher = Watcher(model, state, alpha, reading.table_options())
    with on_stop(stop.ask), contextlib.suppress(Stopped):
        try:
            for row in watcher.read(lines):
                with stop.deferred():
                    unsaid.extend(watcher.take(row))
                say()
        finally:
            with contextlib.suppress(Stopped), stop.deferred():
                unsaid.extend(watcher.finish())
            with stop.deadline():
                say()
                show("", end="")  # the rest of a line that the signal cut off


class _Stop:
    """A signal to stop. It never interrupts the model, so the state stays whole."""

    def __init__(self) -> None:
        self.number, self.is_deferred = 0, False

    def ask(self, number: int, _: Any) -> None:
        self.number = number
        if not self.is_deferred:
            raise Stopped(number)

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        self.is_deferred = True
        yield
        self.is_deferred = False
        if self.number:
            raise Stopped

    @contextlib.contextmanager
    def deadline(self) -> Iterator[None]:
        """Repeat the signal if the last lines cannot be printed, and then give them up."""
        timer = threading.Timer(_PATIENCE, os.kill, [os.getpid(), self.number])
        if self.number:
            timer.start()
        try:
            yield
        except Stopped:
            discard(sys.stdout, sys.stderr)
        finally:
            timer.cancel()
