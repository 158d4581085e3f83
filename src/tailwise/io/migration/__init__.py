"""Files of format version 1, mapped onto today's classes.

Version 1 saved each object's attributes under their own names. An object is read after its parts:
its names are made plain, its steps are applied in turn, and it is built as any other is.
"""

import datetime
import re
from typing import Any

import pandas as pd

from tailwise.data.blocks import Array
from tailwise.io import state
from tailwise.io.classes import State, build, file_name
from tailwise.io.migration import charts, comparison, detectors, patterns, segments, tails
from tailwise.io.migration.steps import add

_FAMILIES = charts, comparison, detectors, patterns, segments, tails
_STEPS = {kind: steps for family in _FAMILIES for kind, steps in family.STEPS.items()}
_STEPS["Layout"] = [add(given=(), by=None, categories=(), given_text=(), inputs=())]
_PARTS = ("Audit", "Event", "Stream")  # left as states, for the steps of their owners


def _object(kind: str, saved: State) -> Any:
    plain = {file_name(name): value for name, value in saved.items()}
    for step in _STEPS.get(kind, []):
        plain = step(plain)
    return plain if kind in _PARTS else build(kind, plain)


def _dates(values: Array, zone: str | None, name: Any) -> pd.Index:
    """Version 1 wrote a zone as it prints, which need not say which it is. The times are UTC."""
    dates = state.BUILDERS["dates"]
    if minutes := re.fullmatch(r"pytz\.FixedOffset\((-?\d+)\)", zone or ""):
        return dates(values, datetime.timedelta(minutes=int(minutes[1])), name)
    try:
        return dates(values, zone, name)
    except (LookupError, ValueError):
        return dates(values, "UTC", name)


BUILDERS: state.Builders = state.BUILDERS | {"object": _object, "dates": _dates}
