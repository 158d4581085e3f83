"""A detection's rows as tables."""

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.report.detection import Detection


def unjudged(found: Detection) -> Array:
    """Which rows have no score, though they are no part of the reference."""
    blank, is_reference = np.isnan(found.score), found.context.is_reference
    return blank if is_reference is None else blank & ~is_reference


def every_row(found: Detection) -> pd.DataFrame:
    """The table behind `Detection.to_frame`."""
    readings = np.full((len(found.score), 2), np.nan)
    readings[found.alarm] = found.readings
    results = {
        "score": found.score,
        "p_value": found.p_value,
        "alarm": pd.arrays.IntegerArray(found.alarm.astype("i1"), unjudged(found)),
        "blame": pd.Categorical.from_codes(found.blame, list(map(str, found.columns))),
        "value": readings[:, 0],
        "expected": readings[:, 1],
    }
    if found.groups is not None:
        results["group" if found.model.by in results else found.model.by] = found.groups
    name = "time" if found.index.name in results else found.index.name or "row"
    return pd.DataFrame({name: found.index.to_flat_index().array, **results}, copy=False)


def alarm_rows(found: Detection) -> pd.DataFrame:
    """`Detection.alarms`, with each row's number, time and score."""
    places = np.flatnonzero(found.alarm)
    places = places[np.argsort(-found.score[places], kind="stable")]
    times = {} if found.index.name in (None, "row") else {"time": found.index[places]}
    leading = pd.DataFrame({"row": places, **times, "score": found.score[places]})
    return leading.join(found.alarms.reset_index(drop=True))
