"""What a command found, in a form that text, JSON and HTML are all made from."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

ROWS_PRINTED = 8


class Picture(NamedTuple):
    """`draw(figure)` is called only for a report, so other runs never load Matplotlib."""

    caption: str
    size: tuple[float, float]
    draw: Callable[[Any], Any]


@dataclass
class Findings:
    """`verdict` is plain sentences, the most important first. `facts` is for programs.

    Of the `folded` tables, a terminal shows only the headings.
    """

    title: str
    verdict: list[str]
    facts: dict[str, Any]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)
    audit: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    folded: dict[str, pd.DataFrame] = field(default_factory=dict)

    def as_text(self) -> str:
        """The findings as plain text, for a terminal."""
        parts = ["\n".join(self.verdict)]
        parts += [_printed(title, table) for title, table in self.tables.items() if len(table)]
        parts += [
            f"{title} (--json lists all)." for title, rows in self.folded.items() if len(rows)
        ]
        if self.audit is not None and len(self.audit):
            parts.append(_printed("Audit of the reference", self.audit))
        return "\n\n".join([*parts, "\n".join(f"- {note}" for note in self.notes)]).strip()

    def as_json(self) -> str:
        """Strict JSON: what is not a finite number is null."""
        whole = {"verdict": " ".join(self.verdict), **self.facts}
        whole |= {} if self.audit is None else {"audit": self.audit}
        return to_json(whole | {"notes": self.notes, "settings": self.settings}, indent=2)


def to_json(value: Any, indent: int | None = None) -> str:
    """Frames become lists of records, and dates text."""
    return json.dumps(_plain(value), indent=indent, allow_nan=False)


def as_words(table: pd.DataFrame) -> pd.DataFrame:
    """Every cell as short text."""
    return table.astype(object).map(word)


def word(value: Any) -> str:
    """One value as short text."""
    if isinstance(value, list):
        return ", ".join(map(word, value))
    if isinstance(value, float | np.floating):
        value = float(value)
        return (
            ""
            if np.isnan(value)
            else f"{value:.0f}"
            if 1e3 <= abs(value) < 1e10
            else f"{value:.4g}"
        )
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _printed(title: str, table: pd.DataFrame) -> str:
    more = len(table) - ROWS_PRINTED
    rest = f"\n... and {more:,} more (--json lists all)" if more > 0 else ""
    return f"{title}\n{as_words(table[:ROWS_PRINTED]).to_string(index=False)}{rest}"


def _plain(value: Any) -> Any:
    match value:
        case pd.DataFrame():
            return _plain(value.to_dict("records"))
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case np.ndarray() | np.number() | np.bool_():
            return _plain(value.tolist())
        case float():
            return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else word(value)
