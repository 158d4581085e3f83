"""The findings of `tailwise detect`."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import tailwise as tw
from tailwise.data.blocks import Array
from tailwise.report.findings import Findings, Picture, counted, word


@dataclass
class Detection:
    """One entry a row, in the order in which the rows were judged."""

    index: pd.Index
    scores: Array
    p_values: Array
    alarms: Array
    blame: pd.Categorical  # the leading column, for alarms
    is_reference: Array
    limit: float
    gaps: dict[str, int]  # for each column, how many judged rows lack it
    file_rows: Array | None = None  # where each row stood in the file, if they were sorted
    events: pd.DataFrame | None = None
    labels: Array | None = None  # 1 for abnormal, 0 for normal, or NaN

    @property
    def judged(self) -> Array:
        """Which rows have a score."""
        return ~np.isnan(self.scores)

    def in_file(self, places: Any) -> Array:
        """The file's numbers for these rows."""
        return np.asarray(places if self.file_rows is None else self.file_rows[places])

    def table(self) -> pd.DataFrame:
        """The columns of --out. A row that could not be judged has no alarm value at all."""
        alarms = pd.arrays.IntegerArray(self.alarms.astype("i1"), ~self.judged & ~self.is_reference)
        results = {"score": self.scores, "p_value": self.p_values, "alarm": alarms}
        results["blame"] = self.blame
        name = "time" if self.index.name in results else self.index.name or "row"
        table = pd.DataFrame({name: self.index.array, **results}, copy=False)
        return table if self.file_rows is None else table.iloc[self.file_rows.argsort()]


def describe(found: Detection, name: str, alpha: float | None, fdr: float | None) -> Findings:
    """`alpha` is None for a method that learns from labels, and so has no p-values."""
    n_judged, n_alarms = int(found.judged.sum()), int(found.alarms.sum())
    n_unjudged = int((~found.judged & ~found.is_reference).sum())
    blamed = Counter(found.blame.value_counts().to_dict()).most_common(15)
    blamed = [(column, count) for column, count in blamed if count]
    verdict = [f"{n_alarms:,} of {counted(n_judged, 'row')} raised an alarm."]
    if fdr:
        verdict.append(f"Of those, about {fdr:.0%} at most are expected to be false.")
    elif alpha:
        verdict[0] = verdict[0][:-1] + _against_chance(found, n_alarms, n_judged, alpha)
    for column, count in Counter(found.gaps).most_common(3):
        verdict.append(f"{column} is missing in {counted(count, 'row')}, and is not watched there.")
    if n_unjudged:
        verdict.append(f"{counted(n_unjudged, 'row')} could not be judged, for lack of values.")
    facts: dict[str, Any] = {
        "n_rows": len(found.index),
        "n_judged": n_judged,
        "n_unjudged": n_unjudged,
        "n_alarms": n_alarms,
        "missing": found.gaps,
        "expected_false_alarms": fdr * n_alarms if fdr else alpha and alpha * n_judged,
        "threshold": found.limit,
        "blamed": dict(blamed),
    }
    if found.events is None:
        tables = {"Alarms, strongest first": _alarm_rows(found)}
        facts["alarms"] = tables["Alarms, strongest first"]
        if blamed:
            verdict.append(f"Most often to blame: {word([column for column, _ in blamed[:3]])}.")
    else:
        tables, facts["events"] = (
            {"Events, longest first": _event_rows(found, found.events)},
            found.events,
        )
        verdict += _longest_event(found.events)
    if found.labels is not None:
        facts["against_labels"] = marks = _marks(found)
        scored = ", ".join(
            f"{key} {word(round(value, 3)) or 'undefined'}" for key, value in marks.items()
        )
        verdict.append(f"Against the labels: {scored.replace('auc', 'AUC')}.")
    return Findings(f"Abnormal rows in {name}", verdict, facts, tables, _pictures(found, blamed))


def _against_chance(found: Detection, n_alarms: int, n_judged: int, alpha: float) -> str:
    """Alarms in time come in runs, and an estimated limit may be off by half: allow for both."""
    expected, run = alpha * n_judged, 1 if found.events is None else 3
    beyond = special.pdtrc(max(np.ceil(n_alarms / run) - 1, 0), 1.5 * expected / run) < 0.005
    about = f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"
    if beyond and n_alarms:
        return f": more than the {about} or so that chance would give at alpha = {alpha:g}."
    if n_gross := int((found.p_values[found.alarms] * n_judged < 0.02).sum()):
        least = np.nanmin(found.p_values)
        return f", {n_gross:,} of them far beyond chance (p = {least:.1g} at worst)."
    return f". Chance alone gives about {about} at alpha = {alpha:g}."


def _longest_event(events: pd.DataFrame) -> list[str]:
    if events.empty:
        return []
    event = events.loc[events["alarms"].idxmax()]
    return [
        f"They form {counted(len(events), 'event')}. The longest runs from {word(event.start)} to "
        f"{word(event.end)}; it began with {word(event.onset[0])} going {event.direction}, and "
        f"overall blames {word(event.overall)}."
    ]


def _alarm_rows(found: Detection) -> pd.DataFrame:
    places = np.flatnonzero(found.alarms)
    places = places[np.argsort(-found.scores[places], kind="stable")]
    times = {} if found.index.name in (None, "row") else {"time": found.index[places]}
    results = {"score": found.scores[places], "p_value": found.p_values[places]}
    return pd.DataFrame(
        {"row": found.in_file(places), **times, **results, "blame": found.blame[places]}
    )


def _event_rows(found: Detection, events: pd.DataFrame) -> pd.DataFrame:
    ranked = events.sort_values(["alarms", "p_value"], ascending=[False, True], kind="stable")
    ends = found.in_file(ranked[["first_row", "last_row"]].to_numpy(int))
    rows = [f"{first}-{last}" for first, last in ends.tolist()]
    return ranked.assign(rows=rows)[
        ["start", "end", "rows", "alarms", "p_value", "onset", "overall"]
    ]


def _marks(found: Detection) -> dict[str, float]:
    from sklearn.metrics import roc_auc_score

    assert found.labels is not None
    known = found.judged & ~np.isnan(found.labels)
    truth, alarms = found.labels[known] > 0, found.alarms[known]
    hits, both_kinds = int((truth & alarms).sum()), 0 < truth.sum() < len(truth)
    return {
        "auc": float(roc_auc_score(truth, found.scores[known])) if both_kinds else np.nan,
        "precision": hits / (int(alarms.sum()) or np.nan),
        "recall": hits / (int(truth.sum()) or np.nan),
    }


def _pictures(found: Detection, blamed: list[tuple[str, int]]) -> list[Picture]:
    def chart(figure: Any) -> None:
        index = found.index if found.index.is_monotonic_increasing else None
        tw.plot.control.scores(pd.Series(found.scores, index), found.limit, found.events, figure)

    def bars(figure: Any) -> None:
        tw.plot.control.bars(pd.Series(dict(blamed)), "Alarms that it leads", figure)

    pictures = [Picture("Each row's score. Those above the limit are alarms.", (9, 3), chart)]
    if blamed:
        pictures.append(Picture("The columns to blame.", (6, 0.7 + 0.22 * len(blamed)), bars))
    return pictures
