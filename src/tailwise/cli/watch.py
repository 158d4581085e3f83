"""``tailwise watch``."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tailwise.cli.options import DEFAULT_READING, Reading
from tailwise.cli.output import check_outputs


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
    from tailwise.report.findings import to_json

    def say(messages: list[Message]) -> None:
        for message in messages:
            stream = sys.stderr if message["type"] in COMPLAINTS else sys.stdout
            print(to_json(message), file=stream, flush=True)

    watcher = Watcher(model, state, alpha, reading.table_options())
    with _stopping_between_rows() as busy, contextlib.suppress(KeyboardInterrupt):
        try:
            for row in watcher.read(sys.stdin.buffer):
                with busy():
                    say(watcher.take(row))
                    watcher.save_if_due()
        finally:
            with busy():
                say(watcher.finish())


@contextlib.contextmanager
def _stopping_between_rows() -> Iterator[Any]:
    """Ctrl-C and SIGTERM interrupt, but not within the yielded context: the state stays whole."""
    working = asked = False

    def stop(*_: Any) -> None:
        nonlocal asked
        asked = True
        if not working:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def busy() -> Iterator[None]:
        nonlocal working
        working = True
        yield
        working = False
        if asked:
            raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield busy
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
