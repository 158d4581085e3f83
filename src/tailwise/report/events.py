"""Events in words, and in order of severity."""

import math
from typing import Any

import numpy as np
import pandas as pd

from tailwise.report.detection import Detection
from tailwise.report.findings import counted, word

_LONG_RUN = 20  # rows: checks on averages and windows raise false alarms in runs about so long
BEYOND_CHANCE = 0.02  # the share of normal records in which something is called beyond chance
_MOST_NAMED = 3

_WITHOUT_ALARMS = {
    "missing": "{when}, {what} gave no readings, and was not watched.",
    "gap": "There is a gap in the time stamps{of_group} before {start}.",
    "given": "{when}, {what} was far outside the reference, so those rows were not judged.",
    "rounding": "{when}, {what} was rounded more coarsely than in the reference.",
}


def split_by_severity(found: Detection, rate: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The events with alarms, most severe first: those beyond chance, and the others.

    A false alarm's excess over the limit is about exponential with mean 1, so the sum over a run
    of geometric length is exponential too, which gives the largest that chance would bring.
    A brief event may still be beyond chance by its peak, under Bonferroni's bound.
    """
    events = _most_severe_first(found.events[found.events["alarms"] > 0])
    n_rows = np.count_nonzero(~np.isnan(found.score))
    n_long_runs = rate * n_rows / _LONG_RUN
    beyond = events["severity"] > _LONG_RUN * np.log(max(n_long_runs / BEYOND_CHANCE, math.e))
    beyond |= events["p_value"] * n_rows < BEYOND_CHANCE
    return events[beyond], events[~beyond]


def without_alarms(found: Detection) -> pd.DataFrame:
    """The events that tell of the signal's health, longest first."""
    events = found.events[found.events["alarms"] == 0]
    return events.iloc[np.argsort(events["first_row"] - events["last_row"], kind="stable")]


def health_sentences(found: Detection) -> list[str]:
    """For each kind of event without alarms, the longest, and how many more there are."""
    sentences = []
    for _, events in without_alarms(found).groupby("kind", sort=False):
        more = (
            f" ({counted(len(events) - 1, 'more event')} of this kind)" if len(events) > 1 else ""
        )
        sentences.append(sentence(events.iloc[0], found).removesuffix(".") + f"{more}.")
    return sentences


def sentence(event: Any, found: Detection) -> str:
    """One event, in the data's units."""
    start, end = (_row(label) for label in (event.start, event.end))
    when = f"At {start}" if start == end else f"From {start} to {end}"
    of_group = "" if found.groups is None else f" of {found.model.by} {word(event.group)}"
    what = (
        " and ".join(map(_column, event.overall[: 1 if event.alarms else _MOST_NAMED])) + of_group
    )
    if event.kind in _WITHOUT_ALARMS:
        return _WITHOUT_ALARMS[event.kind].format(
            when=when, start=start, what=what, of_group=of_group
        )
    if event.kind == "frozen":
        return f"{when}, {what} was frozen at {word(event.value)}."
    side = "high" if event.value > event.expected else "low"
    state = "followed an unusual course" if event.kind == "shape" else f"was {side}"
    return f"{when}, {what} {state}: {reading(event.value, event.expected)} ({event.kind})."


def reading(value: float, expected: float) -> str:
    """A value beside its expected value."""
    return "{} where about {} was expected".format(*side_by_side(value, expected))


def side_by_side(value: float, expected: float) -> tuple[str, str]:
    """Both numbers, with enough digits to tell them apart."""
    for digits in range(4, 16):
        shown, wanted = (
            np.format_float_positional(number, digits, fractional=False, trim="-")
            if 1e-4 < abs(number) < 1e10
            else f"{number:.{digits}g}"
            for number in (value, expected)
        )
        if abs(float(shown) - float(wanted) - (value - expected)) <= 0.1 * abs(value - expected):
            break
    return shown, wanted


def listing(events: pd.DataFrame, found: Detection) -> pd.DataFrame:
    """Events as a table to read. `rows` are the caller's own row numbers."""
    ends = events[["first_row", "last_row"]].to_numpy(int)
    if found.order is not None:
        ends = found.order[ends.clip(0, len(found.order) - 1)]
    shown = ["start", "end", "rows", "kind", "severity", "alarms", "overall", "value", "expected"]
    shown = shown if found.groups is None else ["group", *shown]
    return events.assign(rows=[f"{first}-{last}" for first, last in ends.tolist()])[shown]


def rank_groups(found: Detection) -> pd.DataFrame:
    """The table behind `Detection.ranking`."""
    if found.groups is None:
        return pd.DataFrame(columns=["rows", "alarms", "events", "severity", "start", "blame"])
    rows = pd.DataFrame({"rows": ~np.isnan(found.score), "alarms": found.alarm})
    ranking = rows.groupby(np.asarray(found.groups), sort=False).sum().rename_axis(found.model.by)
    events = _most_severe_first(found.events[found.events["alarms"] > 0])
    severities = events.groupby("group")["severity"]
    worst = events.drop_duplicates("group").set_index("group")
    ranking = ranking.assign(
        events=severities.size().reindex(ranking.index, fill_value=0),
        severity=severities.sum().reindex(ranking.index, fill_value=0.0),
        start=worst["start"].astype(object),
        blame=worst["overall"].map(lambda names: names[0]).astype(object),
    )
    return _most_severe_first(ranking)


def ranking_sentence(found: Detection) -> str:
    """The worst machines of a fleet."""
    worst = found.ranking[found.ranking["events"] > 0][:_MOST_NAMED]
    named = ", ".join(
        f"{word(row.Index)} ({counted(row.alarms, 'alarm')}, led by {_column(row.blame)})"
        for row in worst.itertuples()
    )
    return f"By {found.model.by}, the worst of {len(found.ranking):,}: {named}."


def _most_severe_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("severity", ascending=False, kind="stable")


def _row(label: Any) -> str:
    return f"row {label}" if isinstance(label, int | np.integer) else word(label)


def _column(name: Any) -> str:
    return f"column {name}" if str(name).isdecimal() else str(name)
