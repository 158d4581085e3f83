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
    readings = pd.DataFrame(np.reshape(found.readings, (-1, 2)), np.flatnonzero(found.alarm))
    readings = readings.infer_objects()
    # A column of a file has one type, so beside levels the numbers are text too.
    readings = readings.astype(
        {at: "string" for at in (0, 1) if readings[at].dtype == object and len(readings)}
    )
    value, expected = (readings[at].reindex(range(len(found.score))).array for at in (0, 1))
    results = {
        "score": found.score,
        "p_value": found.p_value,
        "alarm": pd.arrays.IntegerArray(found.alarm.astype("i1"), unjudged(found)),
        "blame": pd.Categorical.from_codes(found.blame, list(map(str, found.columns))),
        "value": value,
        "expected": expected,
    }
    if found.groups is not None:
        results["group" if found.model.by in results else found.model.by] = found.groups
    if found.context.traits:
        results["group"] = found.group
    name = "time" if found.index.name in results else found.index.name or "row"
    return pd.DataFrame({name: found.index.to_flat_index().array, **results}, copy=False)


def alarm_rows(found: Detection) -> pd.DataFrame:
    """`Detection.alarms`, with each row's number, time and score."""
    places = np.flatnonzero(found.alarm)
    places = places[np.argsort(-found.score[places], kind="stable")]
    times = {} if found.index.name in (None, "row") else {"time": found.index[places]}
    leading = pd.DataFrame({"row": places, **times, "score": found.score[places]})
    return leading.join(found.alarms.reset_index(drop=True))
