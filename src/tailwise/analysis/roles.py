"""The columns that a caller names for a purpose other than being judged."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tailwise.data.columns import check_by
from tailwise.io.options import TableOptions
from tailwise.io.roles import match_column
from tailwise.io.tables import TableFile, open_table


class Roles(NamedTuple):
    """The columns that are not judged."""

    given: tuple[Any, ...] = ()
    by: Any = None
    labels: Any = None
    ignore: tuple[Any, ...] = ()

    @classmethod
    def of(cls, given: Any, by: Any, labels: Any, ignore: Any) -> "Roles":
        """From a caller's arguments, where one name may stand for a list of one."""
        check_by(by)
        given, ignore = (
            (names,) if np.isscalar(names) else () if names is None else tuple(names)
            for names in (given, ignore)
        )
        return cls(given, by, labels, ignore)

    @property
    def context(self) -> tuple[Any, ...]:
        """The columns that a monitor takes besides those it judges."""
        return self.given if self.by is None else (*self.given, self.by)


def open_with_roles(path: Any, roles: Roles, reading: TableOptions) -> TableFile:
    """Only one of the data and its reference need have the labels."""
    ignore = [*reading.ignore, *roles.ignore]
    reading = replace(reading, ignore=ignore, keep=roles.context, categories=True, keep_zone=True)
    try:
        return open_table(os.fspath(path), replace(reading, labels=roles.labels))
    except ValueError:
        if roles.labels is None or os.fspath(path) == "-":
            raise
        return open_table(path, reading)


def as_spelled(roles: Roles, columns: list[str]) -> Roles:
    """A file's columns may be named in another letter case, and several as "a,b"."""

    def spelled(name: Any) -> Any:
        return None if name is None else match_column(str(name), columns) or name

    lists = ([name] if name in columns else str(name).split(",") for name in roles.given)
    given = tuple(spelled(name) for names in lists for name in names)
    return Roles(given, spelled(roles.by), spelled(roles.labels))
