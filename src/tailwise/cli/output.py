"""Handing findings to the user."""

from __future__ import annotations

import glob
import os
import shlex
from collections.abc import Iterable
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from tailwise.cli.options import Output
from tailwise.cli.process import show
from tailwise.data.atomic import check_output

if TYPE_CHECKING:
    from tailwise.report.findings import Findings

invocation: ContextVar[list[str]] = ContextVar("invocation")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Before any work: each output can be written, and is neither an input nor another output."""
    names = ["/dev/stdin" if path == Path("-") else path for path in inputs if path]
    given = [Path(os.path.expanduser(name)) for name in names]  # noqa: PTH111 (fails on ~$book)
    taken = given + [Path(match) for path in given for match in glob.glob(str(path))]  # noqa: PTH207
    for path in filter(None, outputs):
        if path == Path("-"):
            raise ValueError("An output needs a file name. To print the results, use --json.")
        check_output(path, taken)
        taken.append(path)


def emit(findings: Findings, output: Output) -> None:
    """Write the report, if one was asked for, and print the verdict."""
    if output.report:
        from tailwise.report.page import write_page

        write_page(findings, output.report, shlex.join(["tailwise", *invocation.get()]))
        findings.notes.append(f"Wrote {output.report}.")
    show(findings.as_json() if output.json else findings.as_text())
