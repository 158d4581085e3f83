"""Taking a table through a fitted model, piece by piece."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailwise.cli.described import Detection
from tailwise.cli.inputs import Input, abnormal
from tailwise.cli.options import require_columns
from tailwise.data.blocks import Array
from tailwise.data.threads import results_in_order
from tailwise.detectors.screening import screen

_SCREENED_ROWS = 50_000  # a longer table is screened against a random sample of itself


class Verdicts(NamedTuple):
    """Of one piece."""

    scores: Array
    p_values: Array
    blame: Array  # a position among the model's columns, or -1
    events: pd.DataFrame | None = None


def judge(model: Any, source: Input, n_reference: int, client: Any) -> Detection:
    """Judge every row but the first `n_reference`."""
    names = model._layout.names or []
    require_columns(source.file.name, source.file.columns, source.file.notes, names)
    if hasattr(model, "scan"):
        source.sort_by_time()
    indexes, labels, gaps = [], [], []

    def pieces() -> Iterator[pd.DataFrame]:
        seen = 0
        for piece in source.pieces():
            rows, piece_labels = source.split(piece)
            indexes.append(rows.index)
            labels.append(piece_labels)
            if len(rest := rows.iloc[max(n_reference - seen, 0) :]):
                gaps.append(rest.isna().sum() if np.isnan(rest.to_numpy().sum()) else 0)
                yield rest
            seen += len(rows)

    if hasattr(model, "scan"):
        parts = list(map(partial(_continue_stream, model.reset()), pieces()))
    else:
        parts = list(_ordered_map(partial(judge_rows, model), pieces(), client))
    if not parts:
        raise ValueError(f"--reference-rows {n_reference} leaves none of the rows to judge.")
    unjudged = Verdicts(blank := np.full(n_reference, np.nan), blank, np.full(n_reference, -1))
    scores, p_values, blame = (
        np.concatenate(arrays)
        for arrays in zip(*(part[:3] for part in [unjudged, *parts]), strict=True)
    )
    index, limit = indexes[0].append(indexes[1:]), float(model.threshold_)
    if hasattr(model, "scan") and source.has_times and not index.is_monotonic_increasing:
        raise ValueError(f"{source.file.name} is too large to sort. Sort it, or use --no-monitor.")
    return Detection(
        index=index,
        scores=scores,
        p_values=p_values,
        alarms=scores > limit,
        blame=pd.Categorical.from_codes(blame, model._layout.columns().astype(str)),
        is_reference=np.arange(len(index)) < n_reference,
        limit=limit,
        gaps={name: n for name, n in (pd.Series(0, source.file.columns) + sum(gaps)).items() if n},
        file_rows=source.order,
        events=_all_events(parts, n_reference),
        labels=abnormal(pd.concat(labels)) if source.has_labels else None,
    )


def judge_against_itself(detector: Any, source: Input, client: Any) -> Detection:
    """Fit `detector` to the bulk of the table, and judge each row as if it had been left out."""
    places, sample = source.sample(_SCREENED_ROWS)
    rows = source.split(sample)[0]
    scores, p_values = screen(detector, rows)
    found = judge(detector, source, 0, client)
    codes, alarms = found.blame.codes.copy(), p_values < detector.alpha
    codes[places] = _leading_columns(detector, rows, alarms)
    found.scores[places], found.p_values[places], found.alarms[places] = scores, p_values, alarms
    found.blame = pd.Categorical.from_codes(codes, found.blame.categories)
    return found


def judge_rows(model: Any, rows: Any) -> Verdicts:
    """By a detector or a classifier."""
    if hasattr(model, "log_odds"):
        return Verdicts(model.log_odds(rows), np.full(len(rows), np.nan), np.full(len(rows), -1))
    scores = model.anomaly_score(rows)
    blame = _leading_columns(model, rows, scores > model.threshold_)
    return Verdicts(scores, model.p_values_of(scores), blame)


def _leading_columns(detector: Any, rows: Any, alarms: Array) -> Array:
    leaders = np.full(len(rows), -1, np.int32)
    if alarms.any():
        leaders[alarms] = np.nan_to_num(detector.explain(rows[alarms]), nan=-np.inf).argmax(axis=1)
    return leaders


def _continue_stream(chart: Any, rows: pd.DataFrame) -> Verdicts:
    scan = chart.update(rows)
    return Verdicts(scan.score, scan.p_value, scan.blame, scan.events)


def _all_events(parts: list[Verdicts], offset: int) -> pd.DataFrame | None:
    """An event that spans pieces is listed by each of them, and is whole in the last."""
    if parts[0].events is None:
        return None
    tables = [part.events for part in parts if part.events is not None and len(part.events)]
    events = pd.concat(tables or [parts[0].events]).drop_duplicates("first_row", keep="last")
    events[["began_row", "first_row", "last_row"]] += offset
    return events.reset_index(drop=True)


def _ordered_map(
    function: Callable[[Any], Any], items: Iterable[Any], client: Any
) -> Iterator[Any]:
    """``map(function, items)``, on the cluster if there is one, with few items in flight."""
    if client is None:
        return map(function, items)
    futures = (client.submit(function, item, pure=False) for item in items)
    return results_in_order(futures, 2 * max(sum(client.nthreads().values()), 1))
