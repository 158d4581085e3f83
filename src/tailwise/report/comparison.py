"""The findings of `tailwise compare`."""

from typing import Any

import pandas as pd

import tailwise as tw
from tailwise.report.findings import Findings, Picture, counted, word

_MOST_NAMED, _MOST_DRAWN = 3, 15


def describe_comparison(result: Any, names: list[str], alpha: float) -> Findings:
    """The findings of a result of `compare`."""
    summary = result.summary() if result.changes is None else result.summary().join(result.changes)
    summary = summary.rename_axis("column").reset_index()
    what = "means" if result.method == "hotelling" else "distributions"
    evidence, differ = _evidence(result.p_value), bool(result.p_value < alpha)
    verdict = [f"There is no evidence that the groups' {what} differ {evidence}."]
    if differ:
        verdict = [f"The groups' {what} differ {evidence}.", *_where(summary, result.method, alpha)]
    facts = {"statistic": result.statistic, "p_value": result.p_value, "columns": summary}
    facts["differ"] = differ
    if result.method == "auto":
        facts |= {"relations": result.relations, "ignored": result.ignored}
        tables = {
            "Columns, with the effect in standard deviations": _brief(summary),
            "Rank correlations that changed": result.relations,
        }
        size, caption = "effect", "Each column's largest change of any kind"
    else:
        tables = {"Columns, with the difference in standard deviations": summary}
        size, caption = "contribution", "Each column's part in the statistic"
    shown = summary[:_MOST_DRAWN].set_index("column")

    def draw(figure: Any) -> None:
        labels = {size: size.capitalize(), "difference": "Shift of the mean (standard deviations)"}
        axes = figure.subplots(1, 2, sharey=True)
        for ax, (column, label) in zip(axes, labels.items(), strict=True):
            values = shown[column].where(shown[column].abs() < float("inf"))
            tw.plot.control.bars(values, label, ax).spines[["top", "right"]].set_visible(False)
            for bar, p_value in zip(ax.patches, shown.get("p_value", ()), strict=False):
                bar.set_alpha(1 if p_value < alpha else 0.25)

    caption += ", and its shift from the first group."
    caption += " Pale bars may be chance." * (result.method == "auto")
    pictures = [Picture(caption, (9, 0.8 + 0.22 * len(shown)), draw)]
    tables = {heading: table for heading, table in tables.items() if len(table)}
    return Findings(f"Comparison of {word(names)}", verdict, facts, tables, pictures)


def describe_windows(result: Any, names: list[str], alpha: float) -> Findings:
    """The findings of a result of `compare` with `every`."""
    windows = result.summary().reset_index()
    changed = windows[windows["p_value"] < alpha]
    reference = names[0] if len(names) > 1 else f"the first {counted(result.n_reference, 'row')}"
    tested, evidence = counted(windows["p_value"].count(), "window"), _evidence(result.p_value)
    verdict = [f"There is no evidence that any of {tested} differs from {reference} {evidence}."]
    if len(changed):
        verb = "differs" if len(changed) == 1 else "differ"
        worst = changed.loc[changed["effect"].idxmax()]
        verdict = [
            f"{len(changed):,} of {tested} {verb} from {reference} {evidence}.",
            f"The first starts at {word(changed['window'].iloc[0])}.",
        ]
        if worst["change"]:
            where = f"{word(worst['column'])}, in the window at {word(worst['window'])}"
            verdict.append(f"The largest change is in {where}: {worst['change']}.")
    facts = {"p_value": result.p_value, "differ": bool(len(changed)), "windows": windows}
    facts |= {"effects": result.effects, "p_values": result.p_values, "ignored": result.ignored}

    def draw(figure: Any) -> None:
        from tailwise.plot.comparison import drift

        drift(result, figure, alpha, _MOST_DRAWN)

    caption = "Each column's effect in each window, in standard deviations. Dots are beyond chance."
    height = 1.5 + 0.25 * min(result.effects.shape[1], _MOST_DRAWN)
    findings = Findings(f"Drift in {names[-1]}", verdict, facts)
    findings.pictures = [Picture(caption, (9, height), draw)]
    if 0 < len(changed) < len(windows):
        findings.tables["Windows that differ"] = changed
        findings.folded["All windows"] = windows
    else:
        findings.tables["Windows"] = windows
    return findings


def _evidence(p_value: float) -> str:
    return f"(p = {p_value:.2g})" if p_value > 1e-300 else "(p < 1e-300)"


def _where(summary: pd.DataFrame, method: str, alpha: float) -> list[str]:
    """Sentences on the columns that moved most."""
    if method == "auto":
        summary = summary[summary["p_value"] < alpha]
    if summary.empty:
        return ["No single column stands out: the difference shows only in several together."]
    # Among related columns, one that stayed while the rest moved adds most to T².
    sizes = summary["difference"].abs() if method == "hotelling" else summary["contribution"]
    leading = summary.loc[sizes[sizes >= sizes.max() / 3].nlargest(_MOST_NAMED).index]
    others = len(summary) - len(leading) if method == "auto" else 0
    rest = f", and less in {counted(others, 'other column')}" if others else ""
    changes = zip(leading["column"], leading.get("change", ()), strict=False)
    return [
        f"The difference lies mostly in {word(leading['column'].tolist())}{rest}.",
        *(f"{word(column)}: {change}." for column, change in changes if change),
    ]


def _brief(summary: pd.DataFrame) -> pd.DataFrame:
    """The columns worth a reader's time. Shares missing are shown only if there are gaps."""
    missing = summary.filter(regex="^missing_")
    shown = [*summary.filter(regex="^mean_"), *(missing if missing.any(axis=None) else ())]
    return summary[["column", "effect", "p_value", *shown, "change"]]
