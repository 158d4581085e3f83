"""The findings of `tailwise tail`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import tailwise as tw
from tailwise.report.findings import Findings, Picture, counted, word
from tailwise.tails.fit import Tail

_TAIL_VERDICTS = {
    "bounded": "The tail is bounded",
    "unbounded": "The tail is heavy, and has no bound",
    "undecided": "The data does not show whether the tail is bounded",
    "too few events": "There are too few events to say whether the tail is bounded",
}


def describe_tail(tail: Tail, name: str, periods: Sequence[float] | None) -> Findings:
    """Of a fitted tail, with its return levels at `periods`."""
    facts = tail_facts(tail)
    levels = tail.summary(None if periods is None else np.array(periods))
    low, high = facts["shape_interval"]
    verdict = [
        f"{_TAIL_VERDICTS[tail.verdict]}: its shape is {tail.shape:.2f} "
        f"(95% interval {low:.2f} to {high:.2f}), from {counted(len(tail.events), 'event')}."
    ]
    if len(levels):
        unit = tail.period_unit[: -1 if levels.index[0] == 1 else None]
        period, (level, low, high) = levels.index[0], levels.iloc[0]
        verdict.append(
            f"Once in {period:,g} {unit} it {'passes' if tail.side == 'upper' else 'falls below'} "
            f"{word(level)} (95% interval {word(low)} to {word(high)})."
        )
    if len(levels) and levels.index.max() > tail.duration:
        record = f"{word(tail.duration)} {tail.period_unit}"
        verdict.append(
            f"The record covers {record}: longer periods are extrapolated, and assume no change."
        )
    facts["return_levels"] = levels.rename_axis("period").reset_index()
    if tail.verdict == "bounded":
        verdict.append(f"It is estimated to end at {word(facts['bound'])}.")
    caption = "Return levels, with 95% intervals."
    picture = Picture(caption, (6.5, 3.6), lambda figure: tw.plot.return_levels(tail, figure))
    tables = {"Return levels": levels.reset_index()}
    return Findings(f"The tail of {name}", verdict, facts, tables, [picture])


def tail_facts(tail: Tail) -> dict[str, Any]:
    """The figures of a fit, for JSON."""
    names = ("model", "shape", "scale", "location", "threshold", "period_unit")
    return {name: getattr(tail, name) for name in names} | {
        "tail": tail.verdict,
        "n_events": len(tail.events),
        "shape_interval": tail.shape_interval(),
        "bound": tail.bound if tail.verdict == "bounded" else np.nan,
    }
