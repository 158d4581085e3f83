"""A detection in words, tables and pictures."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import tailwise as tw
from tailwise.data.blocks import Array
from tailwise.report import events, groups, rows
from tailwise.report.detection import Detection
from tailwise.report.findings import Findings, Picture, counted, word
from tailwise.report.model import false_alarm_rate, model_notes, set_aside

_MOST_BLAMED = 15
_MEAN_RUN = 3  # false alarms in a series come in runs of about this many rows


def describe(found: Detection) -> Findings:
    """All that the command prints and writes."""
    context, rate = found.context, false_alarm_rate(found.model)
    n_judged, n_alarms = int((~np.isnan(found.score)).sum()), int(found.alarm.sum())
    n_unjudged, blamed = int(rows.unjudged(found).sum()), _blamed(found)
    n_false = context.fdr * n_alarms if context.fdr else rate and rate * n_judged
    findings = Findings(
        title=f"Abnormal rows in {context.name}",
        verdict=[_count_sentence(found, n_alarms, n_judged, rate)],
        facts={
            "n_rows": len(found.score),
            "n_judged": n_judged,
            "n_unjudged": n_unjudged,
            "n_alarms": n_alarms,
            "missing": dict(context.missing),
            "expected_false_alarms": n_false,
            "threshold": found.threshold,
            "blamed": blamed,
        },
        pictures=_pictures(found, blamed),
        audit=getattr(found.model, "audit_", None),
        notes=[*context.notes, *model_notes(found.model)],
        settings={"model": repr(found.model), "alpha": rate, "fdr": context.fdr},
    )
    if found.list_events and rate:
        _add_events(findings, found, rate)
    else:
        _add_alarms(findings, found, list(blamed))
    findings.verdict += _missing_sentences(found)
    if n_unjudged:
        findings.verdict.append(f"{counted(n_unjudged, 'row')} could not be judged.")
    if context.truth is not None:
        _add_marks(findings, found, context.truth)
    findings.verdict += set_aside(found.model)
    return findings


def _blamed(found: Detection) -> dict[Any, int]:
    """How many alarms each column leads, most first."""
    counts = np.bincount(found.blame[found.blame >= 0])
    leaders = np.argsort(-counts, kind="stable")[:_MOST_BLAMED]
    return {found.columns[place]: int(counts[place]) for place in leaders if counts[place]}


def _count_sentence(found: Detection, n_alarms: int, n_judged: int, rate: float | None) -> str:
    """The alarms against chance, allowing for runs and for a limit that is off by half."""
    count = f"{n_alarms:,} of {counted(n_judged, 'row')} raised an alarm"
    if fdr := found.context.fdr:
        return f"{count}. Of those, about {fdr:.0%} at most are expected to be false."
    if not rate:
        return f"{count}."
    expected, run = rate * n_judged, _MEAN_RUN if found.list_events else 1
    beyond = special.pdtrc(max(np.ceil(n_alarms / run) - 1, 0), 1.5 * expected / run) < 0.005
    about = f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"
    if beyond and n_alarms:
        return f"{count}: more than the {about} or so that chance would give at alpha = {rate:g}."
    if n_gross := int((found.p_value[found.alarm] * n_judged < events.BEYOND_CHANCE).sum()):
        least = np.nanmin(found.p_value)
        return f"{count}, {n_gross:,} of them far beyond chance (p = {least:.1g} at worst)."
    return f"{count}. Chance alone gives about {about} at alpha = {rate:g}."


def _missing_sentences(found: Detection) -> list[str]:
    """The columns with most gaps, unless an event tells of them."""
    told = set(found.events["overall"][found.events["kind"] == "missing"].explode())
    return [
        f"{column} is missing in {counted(count, 'row')}, and is not watched there."
        for column, count in Counter(found.context.missing).most_common(3)
        if column not in told
    ]


def _add_alarms(findings: Findings, found: Detection, blamed: list[Any]) -> None:
    findings.tables["Alarms, strongest first"] = findings.facts["alarms"] = rows.alarm_rows(found)
    if blamed:
        findings.verdict.append(f"Most often to blame: {word(blamed[:3])}.")
        findings.verdict += _strongest_sentence(found)
    if found.group is not None and (traits := found.context.traits):
        findings.verdict += groups.group_sentences(found.group, dict(traits))
        findings.facts["groups"] = [
            {
                "group": label,
                "rows": int((found.group == label).sum()),
                "traits": [x._asdict() for x in own],
            }
            for label, own in traits.items()
        ]


def _strongest_sentence(found: Detection) -> list[str]:
    """The first of the alarms, in the data's units."""
    row, _, column, value, expected, *_ = next(found.alarms.itertuples())
    if column is None or pd.isna(value) or pd.isna(expected):
        return []
    if value == expected:
        return [f"The strongest is row {word(row)}, where {column} is {word(value)}."]
    if isinstance(value, float) and isinstance(expected, float):
        value, expected = events.side_by_side(value, expected)
        expected = f"about {expected}"
    predictors = found.model._predictors(found.columns.index(column))
    context = f" for this {' and '.join(map(str, predictors))}" if predictors else ""
    return [f"In row {word(row)}, {column} is {value}; {expected} was expected{context}."]


def _add_events(findings: Findings, found: Detection, rate: float) -> None:
    severe, blips = events.split_by_severity(found, rate)
    findings.facts["events"] = found.events
    if len(severe):
        findings.verdict.insert(0, events.sentence(severe.iloc[0], found))
    if count := len(severe) + len(blips):
        findings.verdict.append(
            f"They form {counted(count, 'event')}, with {len(severe) or 'none'} beyond chance."
        )
    if found.groups is not None:
        findings.verdict += [events.ranking_sentence(found)] if len(severe) else []
        ranking = found.ranking.rename_axis("group").reset_index()
        findings.tables[f"By {found.model.by}, worst first"] = findings.facts["ranking"] = ranking
    findings.verdict += events.health_sentences(found)
    findings.tables["Events, most severe first"] = events.listing(severe, found)
    health = events.listing(events.without_alarms(found), found)
    findings.tables["Events without alarms"] = health.loc[:, :"overall"].drop(
        columns=["severity", "alarms"]
    )
    heading = f"{counted(len(blips), 'event')} no more severe than chance would give"
    findings.folded[heading] = events.listing(blips, found)


def _add_marks(findings: Findings, found: Detection, labels: Array) -> None:
    from sklearn.metrics import roc_auc_score

    known = ~np.isnan(found.score) & ~np.isnan(labels)
    truth, alarms = labels[known] > 0, found.alarm[known]
    hits, both_kinds = int((truth & alarms).sum()), 0 < truth.sum() < len(truth)
    findings.facts["against_labels"] = marks = {
        "auc": float(roc_auc_score(truth, found.score[known])) if both_kinds else np.nan,
        "precision": hits / (int(alarms.sum()) or np.nan),
        "recall": hits / (int(truth.sum()) or np.nan),
    }
    scored = ", ".join(
        f"{key} {word(round(mark, 3)) or 'undefined'}" for key, mark in marks.items()
    )
    findings.verdict.append(f"Against the labels: {scored.replace('auc', 'AUC')}.")


def _pictures(found: Detection, blamed: dict[Any, int]) -> list[Picture]:
    def chart(figure: Any) -> None:
        tw.plot.control_chart(found, figure)

    def bars(figure: Any) -> None:
        tw.plot.control.bars(pd.Series(blamed), "Alarms that it leads", figure)

    pictures = [Picture("Each row's score. Those above the limit are alarms.", (9, 3), chart)]
    if blamed:
        pictures.append(Picture("The columns to blame.", (6, 0.7 + 0.22 * len(blamed)), bars))
    return pictures
