"""The findings of `tailwise compare`."""

from typing import Any

import tailwise as tw
from tailwise.report.findings import Findings, Picture, word


def describe_comparison(result: Any, names: list[str], alpha: float) -> Findings:
    """The findings of a result of `compare`."""
    summary = result.summary().rename_axis("column").reset_index()
    what = "means" if result.method == "hotelling" else "distributions"
    evidence = f"(p = {result.p_value:.2g})" if result.p_value > 1e-300 else "(p < 1e-300)"
    verdict = [f"There is no evidence that the groups' {what} differ {evidence}."]
    if result.p_value < alpha:
        leading = summary[summary["contribution"] >= summary["contribution"].max() / 3][:3]
        verdict = [
            f"The groups' {what} differ {evidence}.",
            f"The difference lies mostly in {word(leading['column'].tolist())}.",
        ]
    facts = {"statistic": result.statistic, "p_value": result.p_value, "columns": summary}
    facts["differ"] = bool(result.p_value < alpha)
    shown = summary[:15].set_index("column")

    def draw(figure: Any) -> None:
        labels = {
            "contribution": "Contribution",
            "difference": "Shift of the mean (standard deviations)",
        }
        for ax, (column, label) in zip(
            figure.subplots(1, 2, sharey=True), labels.items(), strict=True
        ):
            values = shown[column].where(shown[column].abs() < float("inf"))
            tw.plot.control.bars(values, label, ax).spines[["top", "right"]].set_visible(False)

    caption = "Each column's part in the statistic, and its shift from the first group."
    pictures = [Picture(caption, (9, 0.8 + 0.22 * len(shown)), draw)]
    return Findings(
        f"Comparison of {word(names)}",
        verdict,
        facts,
        {"Columns, with the difference in standard deviations": summary},
        pictures,
    )
