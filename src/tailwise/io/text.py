"""Bytes to lines of text, within stated limits."""

import codecs
import io
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import IO, Any

import charset_normalizer

from tailwise.io.dialect import Dialect
from tailwise.io.options import TableOptions

MAX_LINE = 2**22  # characters: 40 for each column of the widest table
TOO_LONG = f"A line is longer than the limit of {MAX_LINE:,} characters. Check its line ends."
_START = 2**16  # enough to tell the encoding and the dialect
_MAX_CELL_LINES = 1000


def standard_input() -> IO[bytes]:
    """The binary stream."""
    if sys.stdin is None:
        raise ValueError("Standard input is closed. Send the rows to it.")
    return sys.stdin.buffer


def find_encoding(start: bytes) -> str | None:
    """The encoding of the text that begins with these bytes, if it is text."""
    # Tables are not prose, so the library is given no stretch of text to judge the language by.
    match = charset_normalizer.from_bytes(
        _whole_lines(start),
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    return None if match is None else match.encoding


def _whole_lines(start: bytes) -> bytes:
    """The bytes before the last line end, so that no character is cut in two."""
    end = max(start.rfind(b"\n"), start.rfind(b"\r"))
    return start if end < 2 else start[: end - (start[end - 1] == 0 and end % 2)]


class Text:
    """A text file that can be read more than once."""

    def __init__(self, opener: Callable[[], IO[bytes]], options: TableOptions) -> None:
        self._opener = opener
        with opener() as file:
            start = file.read(_START)
        encoding = options.encoding or find_encoding(start)
        if encoding is None or "\0" in start[:16].decode(encoding, "replace"):
            raise ValueError("It is not text in UTF-8, UTF-16 or cp1252. Name its --encoding.")
        self.encoding = codecs.lookup(encoding).name
        self._needs_decoding = self.encoding != "utf-8" or b"\r" in start.replace(b"\r\n", b"")[:-1]
        lines, size = [], 0
        for line in itertools.islice(self.lines(options.skip_rows), 220):
            lines.append(line.rstrip("\n"))
            size += len(line)
            if size > (MAX_LINE if len(lines) < 20 else _START):
                break
        self.dialect = Dialect.of(lines, options)
        last = "\n".join([*lines[-20:], ""]).encode(encoding, "replace")
        self.bytes_per_line = len(last) / max(len(lines[-20:]), 1)

    def lines(self, skip: int = 0) -> Iterator[str]:
        """Each line after the first `skip`, with one kind of line end."""
        with self._decoded() as file:
            for line in itertools.islice(_lines(file), skip, None):
                yield line.lstrip("\ufeff")

    def rows(self, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
        """The line number and the cells of each row after `skip` lines."""
        return self.dialect.rows(self.lines(skip), skip + 1)

    def blocks(self, skip: int, size: int) -> Iterator[bytes]:
        """About `size` bytes of UTF-8 at a time, in whole lines that do not end inside quotes."""
        file: IO[Any]
        with self._decoded() if self._needs_decoding else self._opener() as file:
            lines = map(_encoded, _lines(file))
            for _ in itertools.islice(lines, skip):
                pass
            while block := _encoded(file.read(size)) + next(lines, b""):
                if b'"' in block and block.count(b'"') % 2:
                    block += _rest_of_cell(lines)
                yield block if block.isascii() else block.decode("utf-8-sig", "replace").encode()

    def _decoded(self) -> IO[str]:
        return io.TextIOWrapper(self._opener(), self.encoding, errors="replace")


def _lines(file: IO[Any]) -> Iterator[Any]:
    while line := file.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise ValueError(TOO_LONG)
        yield line


def _encoded(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _rest_of_cell(lines: Iterator[bytes]) -> bytes:
    rest = bytearray()
    for line in itertools.islice(lines, _MAX_CELL_LINES):
        rest += line
        if line.count(b'"') % 2 or len(rest) > MAX_LINE:
            break
    return bytes(rest)
