"""The process around a command: signals, standard streams, and the status that it ends with."""

import contextlib
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from cyclopts import CycloptsError

FAILED = 2
_STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# What a terminal would obey: control codes, and overrides of the direction of writing.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Stopped(BaseException):
    """A signal asked the process to stop. Its number is the argument."""


def exit_status(command: Callable[[], int | None]) -> int:
    """Run `command`, and turn any failure into one line on standard error and a status."""
    try:
        if sys.stdout is None:
            raise ValueError("Standard output is closed. To discard it, send it to /dev/null.")
        with on_stop(_raise_stopped):
            status = command()
            show("", end="")  # a full disk shows only when the stream is flushed
        return status or 0
    except Stopped as stop:
        return 128 + stop.args[0]
    except (Exception, SystemExit) as error:
        # The reader of the help or the demo has seen enough. Rich then asks to exit with 1.
        if isinstance(
            error.__context__ if isinstance(error, SystemExit) else error, BrokenPipeError
        ):
            discard(sys.stdout)
            return 0
        with contextlib.suppress(OSError):
            show(f"tailwise: {' '.join(_explain(error).split())}", to_errors=True)
        return FAILED


def _explain(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    if isinstance(error, CycloptsError | ValueError | OSError):
        return str(error)
    return f"Unexpected {type(error).__name__}: {error}"


def _raise_stopped(number: int, _: Any) -> None:
    raise Stopped(number)


@contextlib.contextmanager
def on_stop(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Handle Ctrl-C, SIGTERM and SIGHUP, except those that are ignored, as under nohup."""
    is_main = threading.current_thread() is threading.main_thread()
    heeded = [n for n in _STOPS if is_main and signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


def show(text: str, *, to_errors: bool = False, end: str = "\n") -> bool:
    """Print and flush, with escapes for what the stream cannot carry. False if its reader left."""
    stream = sys.stderr if to_errors else sys.stdout
    if stream is None:
        return False
    encoding = stream.encoding or "utf-8"
    text = _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding) + end)
        stream.flush()
    except OSError as error:
        discard(stream)
        if isinstance(error, BrokenPipeError):
            return False
        raise OSError(f"Cannot print the results: {error.strerror}.") from error
    return True


def discard(*streams: TextIO | None) -> None:
    """Send them nowhere. Python flushes once more as it exits, and would fail or wait again."""
    for stream in filter(None, streams):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
