"""The findings of `tailwise changes`."""

from typing import Any

import pandas as pd

import tailwise as tw
from tailwise.report.findings import Findings, Picture, counted, word


def describe_segments(model: Any, frame: pd.DataFrame, name: str) -> Findings:
    """The findings of a `Segmenter` that was fitted to `frame`."""
    summary = model.summary()
    if summary.empty:
        verdict = [f"No change was found in {counted(len(frame), 'row')}."]
    else:
        times = "once" if len(summary) == 1 else f"{len(summary):,} times"
        verdict = [f"The behaviour changed {times}."]
        verdict += [f"At {word(row.time)}: {row.moved}." for row in summary[:3].itertuples()]
    facts = {"n_rows": len(frame), "change_points": model.change_points_, "changes": summary}
    picture = Picture(
        "The data in grey, the fitted segments in blue, and the changes in orange.",
        (9, 1 + 1.6 * min(frame.shape[1], 4)),
        lambda figure: tw.plot.segments(model, frame, figure),
    )
    tables = {"Changes": summary[["position", "time", "earliest", "latest", "moved"]]}
    return Findings(f"Changes in {name}", verdict, facts, tables, [picture])
