"""A time zone for stamps that carry offsets, so that the time of day on the wall is not lost."""

import datetime
import zoneinfo
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_OFFSET = r"(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?$"


def find_zone(
    pieces: Iterable[pa.Array], in_utc: Callable[[pa.Array], pd.Index]
) -> datetime.tzinfo | None:
    """The one offset, or else a zone whose clocks change as the stamps do. None for UTC or none."""
    seen: dict[pd.Timestamp, datetime.timedelta] = {}
    for cells in pieces:
        cells = cells.filter(pc.match_substring_regex(cells, _OFFSET))
        ends = pc.utf8_slice_codeunits(cells, -6).to_numpy(zero_copy_only=False)
        turns = np.flatnonzero(ends[1:] != ends[:-1])[:100]
        sample = cells.take(np.r_[0, turns, turns + 1, len(cells) - 1]) if len(cells) else cells
        parts = pc.extract_regex(sample, _OFFSET).to_pylist()
        for instant, part in zip(in_utc(sample), parts, strict=True):
            minutes = 60 * int(part["hours"]) + int(part["minutes"] or 0)
            seen[instant] = datetime.timedelta(minutes=-minutes if part["sign"] == "-" else minutes)
    seen.pop(pd.NaT, None)
    if len(offsets := set(seen.values())) < 2:
        return datetime.timezone(offsets.pop()) if any(offsets) else None
    instants = [(time.tz_localize("UTC").to_pydatetime(), offset) for time, offset in seen.items()]
    zones = map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones(), reverse=True))
    return next(
        (z for z in zones if all(t.astimezone(z).utcoffset() == o for t, o in instants)), None
    )
