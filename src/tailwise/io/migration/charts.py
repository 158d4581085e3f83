"""The steps that bring a version 1 `Monitor` or `Cusum` up to date, with its running stream."""

from typing import Any

import numpy as np

from tailwise.io.classes import State, build
from tailwise.io.migration.steps import (
    Step,
    add,
    drop,
    is_fitted,
    rename,
)

_PIPELINE = "detector centre drifting slopes wandering baseline levels steady lasting law"


def monitor(state: State) -> State:
    """The reference was not kept, so the monitor goes on with the checks that it had."""
    if not is_fitted(state):
        return state
    parts = {name: state.pop(f"{name}_") for name in _PIPELINE.split()}
    pipeline = build("Version1Pipeline", parts)
    state = _chart(state, "outlier", pipeline.law, pipeline.threshold(state["alpha"]))
    return state | {"pipeline_": pipeline, "stretches_": [], "learned_": []}


def cusum(state: State) -> State:
    """The stream now keeps the column and side of its last alarm."""
    if not is_fitted(state):
        return state
    stream, leader = state["stream_"], -1.0
    if event := stream["event"]:
        column = np.abs(event["onset"]).argmax()
        leader = 2.0 * column + (event["onset"][column] < 0)
    stream["memory"]["leader"] = np.array([leader])
    return _chart(state, "shift", state["law_"], state["limit_"])


def _chart(state: State, kind: str, law: Any, threshold: float) -> State:
    from tailwise.monitoring.stream import ALARMS  # other models need not wait for this package

    old, events = state["stream_"], {}
    if old["event"]:
        events[ALARMS] = _event(old["event"], kind, law, threshold)
    n_rows = old["n_rows"]
    stream = {"group": None, "state": old["memory"], "n_rows": n_rows, "open_events": events}
    return drop("n_features_in_", "names_", "stream_")(state) | {
        "audit_": _findings(state["audit_"], state["layout_"].columns(), state["n_samples_"]),
        "set_aside_": [],
        "streams_": build(
            "Streams", {"by_group": {None: build("Stream", stream)}, "n_rows": n_rows}
        ),
    }


def _event(old: State, kind: str, law: Any, threshold: float) -> Any:
    """Its readings were not kept, and of its severity only the peak's part is known."""
    from tailwise.monitoring.events import ALARM_KINDS

    excess = max(float(law.isf(max(old["p_value"], 1e-300))) - threshold, 1e-9)
    unknown = np.full(len(old["overall"]), np.nan)
    added = {
        "last_turn": old["last_row"],
        "severities": np.where(np.array(ALARM_KINDS) == kind, excess, 0.0),
        "net": np.sign(old["onset"]) * old["overall"],
        "values": unknown,
        "expected": unknown,
    }
    return build("Event", rename(n_alarms="n_rows")(old) | added)


def _findings(audit: State, names: Any, n_rows: int) -> list[Any]:
    """The audit had an entry for each column, and was put into words on demand."""
    found = []
    for column, name in enumerate(names):
        if gaps := audit["gaps"][column]:
            used = audit["watched"][column]
            action = "rows with gaps are not learned from" if used else "left out"
            found.append((name, f"gaps in {gaps:,} of {n_rows:,} rows", action))
        if audit["stuck"][column]:
            found.append((name, "stuck at one value", "any move is abnormal"))
        if audit["drifting"][column]:
            found.append((name, "drifting", "watched by its changes, not its level"))
        if audit["wander"][column]:
            found.append((name, "wandering", "its level is followed, slowly"))
        if (twin := audit["twins"][column]) >= 0:
            found.append((name, f"duplicate of {names[twin]}", "their parting is abnormal"))
    return [build("Finding", {"column": c, "finding": f, "action": a}) for c, f, a in found]


STEPS: dict[str, list[Step]] = {
    "Cusum": [cusum],
    "Monitor": [add(given=(), by=None, cycles="auto"), monitor],
}
