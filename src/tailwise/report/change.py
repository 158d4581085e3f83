"""The findings of `tailwise changes`."""

from typing import Any

import pandas as pd

import tailwise as tw
from tailwise.report.findings import Findings, Picture, counted, word


def describe_segments(model: Any, frame: pd.DataFrame, name: str) -> Findings:
    """The findings of a `Segmenter` that was fitted to `frame`."""
    summary, candidates, trend = model.summary(), model.candidates_, model.trend_
    if summary.empty:
        verdict = [f"No change was found in {counted(len(frame), 'row')}."]
        steepest = (trend.abs() / frame.std()).fillna(0).idxmax()
        if abs(slope := trend[steepest]) > 0:
            of = f" of {steepest}" * (len(trend) > 1)
            verdict.append(f"The trend{of} is {slope:+.4g} a row.")
        verdict += [f"The strongest candidate is at {line}." for line in _lines(candidates[:1])]
    else:
        times = "once" if len(summary) == 1 else f"{len(summary):,} times"
        verdict = [f"The behaviour changed {times}."]
        if model.n_changes is not None:
            n_significant = (summary.p_value <= model.alpha).sum()
            verdict = [
                f"Of the best {counted(len(summary), 'change')}, {n_significant} passed the test."
            ]
        verdict += [f"At {line}." for line in _lines(summary[:3])]
    facts = {"n_rows": len(frame), "change_points": model.change_points_, "changes": summary}
    facts |= {"candidates": candidates, "trend": {str(key): value for key, value in trend.items()}}
    picture = Picture(
        "The data in grey, the fitted segments in blue, and the changes in orange.",
        (9, 1 + 1.6 * min(frame.shape[1], 4)),
        lambda figure: tw.plot.segments(model, frame, figure),
    )
    shown = ["position", "time", "earliest", "latest", "p_value", "moved"]
    tables = {"Changes": summary[shown], "Candidates that fell short": candidates[shown]}
    return Findings(f"Changes in {name}", verdict, facts, tables, [picture])


def _lines(changes: pd.DataFrame) -> list[str]:
    return [
        f"{word(row.time)}: {row.moved} (p = {row.p_value:.2g})" for row in changes.itertuples()
    ]
