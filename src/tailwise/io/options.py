"""What a user can say about a table, where the file alone leaves it open."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tailwise.data.blocks import Array

NUMBER_FORMATS = ("unix", "spreadsheet", "number")
_MISSING = "na n/a n.a. nan -nan null none <na> \\n - -- ? . #n/a #div/0! #value! #num! #ref!"


@dataclass(frozen=True)
class TableOptions:
    """How to read a table. The fields are the parameters of `read_table`, and two more.

    `keep_zone` gives times with offsets a zone, where they would otherwise become UTC.
    `keep` names columns to return whatever they hold, such as those that tell groups apart. They
    are never taken for the time or set aside.

    Examples
    --------
    >>> "offline" in TableOptions(missing=["Offline"]).missing_words
    True
    """

    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    time: Sequence[str] = ()
    labels: str | None = None
    sheet: str | int | None = None
    fill_values: Sequence[float] = ()
    missing: Sequence[str] = ()
    dayfirst: bool | None = None
    decimal: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    transpose: bool = False
    categories: bool = False
    keep: Sequence[str] = ()
    keep_zone: bool = False
    time_format: str | None = None
    long: Sequence[str] = ()
    encoding: str | None = None

    def __post_init__(self) -> None:
        lists = ("columns", "ignore", "time", "keep", "missing", "long")
        kinds: dict[str, type] = {**dict.fromkeys(lists, str), "fill_values": float}
        for name, kind in kinds.items():
            given = getattr(self, name)
            items = () if given is None else [given] if np.isscalar(given) else given
            object.__setattr__(self, name, tuple(map(kind, items)))
        if self.delimiter in ("\\t", "tab"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and not (
            len(self.delimiter) == 1 and self.delimiter < "\x7f"
        ):
            raise ValueError(
                f"--delimiter is one ASCII character or 'tab', not {self.delimiter!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal is '.' or ',', not {self.decimal!r}.")
        if self.skip_rows < 0:
            raise ValueError(f"--skip-rows is 0 or more, not {self.skip_rows}.")
        if self.long and (len(self.long) != 2 or self.long[0] == self.long[1]):
            raise ValueError("--long takes two columns: that of the tags, and that of the values.")
        if self.time_format not in (None, *NUMBER_FORMATS) and "%" not in str(self.time_format):
            raise ValueError(
                f"--time-format is a pattern such as %d.%m.%Y, or one of "
                f"{', '.join(NUMBER_FORMATS)}; not {self.time_format!r}."
            )
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"--encoding is a name such as cp1251 or gbk, not {self.encoding!r}."
            ) from None

    @cached_property
    def missing_words(self) -> frozenset[str]:
        """The cells, in lower case, that stand for no value."""
        return frozenset(["", *_MISSING.split(), *(word.strip().lower() for word in self.missing)])


def is_fill(values: Array, fill_values: Sequence[float]) -> Array:
    """Where `values` hold one of the declared fill values."""
    found = np.zeros(values.shape, bool)
    for fill in fill_values:
        # -99.99 comes back from float32 as -99.989998, and messages round to six digits.
        precision = 1e-7 if float(f"{fill:.5g}") == fill else 5e-6
        margin = abs(fill) * precision if np.isfinite(fill) else 0
        found |= (values >= fill - margin) & (values <= fill + margin)
    return found
