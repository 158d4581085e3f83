"""The findings of `tailwise patterns`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import tailwise as tw
from tailwise.data.axes import CELL_AREA
from tailwise.data.calendar import format_times
from tailwise.report.findings import Findings, Picture, counted, word
from tailwise.report.tails import tail_facts
from tailwise.tails.fit import Tail

_DRAWN = 4
_SHOWN = [
    "mode",
    "status",
    "peak",
    "strongest",
    "angle_to_pc1",
    "stability",
    "effective_events",
    "tail",
]


def describe_patterns(model: Any, evidence: Any, index: Any, name: str) -> Findings:
    """Of a fitted `MCF`, with its test and its index series."""
    summary = model.summary(evidence)
    peaks, tails = (
        list(map(_peak, model.patterns())),
        [_fit_tail(s) for s in index.transpose("mode", ...)],
    )
    summary["peak"] = [", ".join(f"{k} {word(v)}" for k, v in peak.items()) for peak in peaks]
    summary["tail"] = [tail.verdict if tail else "too few events" for tail in tails]
    summary = summary.reset_index()
    established = summary[summary["status"] == "established"]
    headline = f"{counted(len(established), 'pattern')} of extremes beyond PCA"
    if evidence.verdict != "beyond PCA":
        headline = f"No pattern is established: {evidence.verdict}"
    verdict = [
        f"{headline}.",
        evidence.advice,
        f"Difference from PC1: {evidence.angle:.1f}°. "
        f"Asymmetry p = {evidence.asymmetry_p:.2g}; non-Gaussian tails p = {evidence.tail_p:.2g}; "
        f"any preferred direction p = {evidence.direction_p:.2g}.",
    ]
    facts = {
        "evidence": evidence.verdict,
        **{key: getattr(evidence, key) for key in ("asymmetry_p", "tail_p", "direction_p")},
        "angle_to_pc1": evidence.angle,
        "n_samples": model.n_samples_,
        "n_patterns": len(summary),
        "patterns": summary.assign(peak=peaks, tail=[t and tail_facts(t) for t in tails]),
    }
    tables = {"Maxima of the cumulant function": summary[_SHOWN].round(2)}
    pictures = _pattern_pictures(model, index, tails[:_DRAWN])
    return Findings(f"Patterns of extremes in {name}", verdict, facts, tables, pictures)


def describe_projection(model: Any, index: Any, name: str) -> Findings:
    """Of another field's index series along the patterns of a fitted model."""
    steps = index.indexes.get("time", pd.RangeIndex(index.sizes["time"]))
    values = index.transpose(..., "time", "mode").values.reshape(-1, index.sizes["mode"])
    if np.isnan(values).all(axis=0).any():
        raise ValueError("The field has no value where the patterns lie. Check its box and mask.")
    columns = {
        "mode": index["mode"].values,
        "mean": np.nanmean(values, axis=0),
        "deviation": np.nanstd(values, axis=0),
        "highest": np.nanmax(values, axis=0),
        "strongest": format_times(steps[np.nanargmax(values, axis=0) % len(steps)], steps),
    }
    table = pd.DataFrame(columns)
    verdict = [
        f"Projected {counted(len(values), 'sample')} on {counted(len(table), 'saved pattern')}."
    ]
    facts = {"n_samples": len(values), "n_patterns": len(table), "patterns": table}
    pictures = _maps_and_indices(model, index)
    return Findings(f"Saved patterns in {name}", verdict, facts, {"Index series": table}, pictures)


def _maps_and_indices(model: Any, index: Any) -> list[Picture]:
    series, whose = (index[0], " of the first member") if index.ndim > 2 else (index, "")
    return [
        Picture(
            "The patterns, beside the leading EOF.",
            (9, 2.2 * (2 + (index.sizes["mode"] > 2))),
            lambda f: tw.plot.patterns(model, f),
        ),
        Picture(
            f"How far each sample{whose} reaches along each pattern.",
            (9, 2.8),
            lambda f: tw.plot.indices(series[:, :_DRAWN], f),
        ),
    ]


def _pattern_pictures(model: Any, index: Any, tails: list[Tail | None]) -> list[Picture]:
    def geometry(figure: Any) -> None:
        left, right = figure.subplots(1, 2)
        tw.plot.cloud(model, left)
        tw.plot.path(model, right)

    def levels(mode: int, tail: Tail, figure: Any) -> None:
        tw.plot.return_levels(tail, figure).set_ylabel(f"Index {mode}")

    return [
        *_maps_and_indices(model, index),
        Picture(
            "The samples in the plane of PC1 and PC2, and each pattern's path from PC1.",
            (9, 3.4),
            geometry,
        ),
        *(
            Picture(
                f"Return levels of index {mode}, with 95% intervals.",
                (6, 2.8),
                partial(levels, mode, tail),
            )
            for mode, tail in enumerate(tails, 1)
            if tail
        ),
    ]


def _peak(pattern: Any) -> dict[str, Any]:
    """The coordinates of the cell where a pattern is strongest."""
    cell = pattern[np.unravel_index(np.nanargmax(np.abs(pattern.values)), pattern.shape)]
    places = [name for name in pattern.coords if pattern[name].ndim and name != CELL_AREA]
    named = {name: cell[name].item() for name in places}
    return named | {"value": float(f"{float(cell):.3g}")}


def _fit_tail(series: Any) -> Tail | None:
    try:
        # Members share their dates, so an ensemble's levels are counted in samples.
        return tw.fit_tail(series.values.ravel() if series.ndim > 1 else series)
    except ValueError:  # too short a record: the patterns still stand
        return None
