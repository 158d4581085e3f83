"""What an analysis returns."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from tailwise.report.findings import Findings

Result = TypeVar("Result")


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """The `result` to compute with, and the `findings` that the command prints."""

    result: Result
    findings: Findings
