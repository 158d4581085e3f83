"""Judging a table against itself, when there is no clean reference."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from tailwise.data.blocks import Array
from tailwise.data.layout import Table
from tailwise.data.limits import gather
from tailwise.detectors.base import MIN_ROWS, Detector
from tailwise.detectors.groups import Groups
from tailwise.stats.cleaning import set_aside

_REJECTED = 0.01  # fixed, so that the ranking does not depend on alpha
_SORTED_COLUMNS = 8  # enough to tell nearly all rows apart


class Judged(NamedTuple):
    """One entry a row. Group 0 is the bulk."""

    score: Array
    p_value: Array
    group: Array


@dataclass(frozen=True)
class Screening:
    """A detector of the whole table, and one for each of its groups if it has several."""

    detector: Detector
    groups: Groups | None
    by_group: list[Detector]
    remote: list[int]  # groups that are scored against the bulk, since they sway the whole

    @classmethod
    def fit(cls, detector: Detector, X: Any) -> tuple[Screening, Judged]:
        """Fit `detector` in place, and copies of it. Each row is judged as if left out."""
        table = detector._flatten(X).in_time_order()
        table = table.with_values(gather(table.values, "A table to screen"))
        cleaned, findings = set_aside(table, kinds=detector._bad_kinds())
        order = _shuffled(cleaned)
        is_spoiled = np.zeros(len(order), bool)
        if findings:
            is_spoiled = (np.isnan(table.values) != np.isnan(cleaned.values)).any(axis=1)

        def fit_and_judge(model: Detector, places: Array) -> Array:
            fitted = model._fit_bulk(cleaned.take(places))
            given = (places if table.order is None else table.order[places])[fitted]
            model._order, results = given.argsort().argsort(), np.full((2, len(order)), np.nan)
            results[0, places[fitted]] = model._held_out
            results[1, places[fitted]] = model.training_p_values_[model._order]
            new = places[np.isnan(results[0, places]) | is_spoiled[places]]
            results[:, new] = _judge_new(model, table.take(new))
            return results

        scores, p_values = fit_and_judge(detector, order)
        groups, labels = _find_groups(cleaned, order)
        by_group = [clone(detector) for _ in range(labels.max() + 1 if groups else 0)]
        for label, model in enumerate(by_group):
            places = order[labels[order] == label]
            p_values[places] = fit_and_judge(model, places)[1, places]
        detector.set_aside_ = findings
        screening = cls(detector, groups, by_group, _remote_groups(by_group, table, labels))
        judged = screening._rescored(table, scores, labels), p_values, labels
        return screening, Judged(*map(table.in_given_order, judged))

    def judge(self, X: Any) -> Judged:
        """Judge further rows of the table, which have the same columns in the same order."""
        table = self.detector._flatten(X)
        scores, p_values = _judge_new(self.detector, table)
        labels = self.groups.assign(table.values) if self.groups else np.zeros(len(scores), int)
        for label, model in enumerate(self.by_group):
            p_values[labels == label] = _judge_new(model, table.take(labels == label))[1]
        return Judged(self._rescored(table, scores, labels), p_values, labels)

    def _rescored(self, table: Table, scores: Array, labels: Array) -> Array:
        if (far := np.isin(labels, self.remote)).any():
            scores[far] = np.fmax(scores[far], _judge_new(self.by_group[0], table.take(far))[0])
        return scores


def _remote_groups(by_group: list[Detector], table: Table, labels: Array) -> list[int]:
    """Where most rows are the bulk, the groups most of whose rows it would reject."""

    def is_remote(label: int) -> bool:
        return bool(
            np.mean(_judge_new(by_group[0], table.take(labels == label))[1] < _REJECTED) > 0.5
        )

    return list(filter(is_remote, range(1, len(by_group)))) if np.mean(labels == 0) > 0.5 else []


def _judge_new(detector: Detector, table: Table) -> Array:
    """Scores, and p-values."""
    if not table.values.shape[0]:
        return np.empty((2, 0))
    scores = detector._score_reference(detector._in_use(table))
    return np.array([scores, detector.p_values_of(scores)])


def _shuffled(table: Table) -> Array:
    """An order that depends on the rows' values alone, so that runs of outliers are broken up."""
    count, width = table.values.shape
    is_sortable = width and not issparse(table.values)
    order = np.lexsort(table.values.T[:_SORTED_COLUMNS]) if is_sortable else np.arange(count)
    return np.random.default_rng(0).permutation(order)


def _find_groups(table: Table, order: Array) -> tuple[Groups | None, Array]:
    """There are none where the caller has said what tells rows apart."""
    if not (issparse(table.values) or table.given or table.groups is not None):
        groups = Groups.find(table.values[order])
        if groups and np.bincount(labels := groups.assign(table.values)).min() >= 2 * MIN_ROWS:
            return groups, labels
    return None, np.zeros(len(order), int)


def screen(detector: Detector, X: Any) -> tuple[Array, Array]:
    """Fit `detector` to the bulk of `X`, and give every row's score and p-value.

    Rows are judged as if left out, and outliers are kept out of the limit, so that they cannot
    mask each other. The order of the rows does not matter. A distinct group of at least 20 rows,
    and 4% of them, is no mass of outliers: its rows get their p-values among themselves, and their
    scores in the whole table. `detect` names such groups. Rows with fill values, outages or wild
    cells, which the detector lists in `set_aside_`, are judged as new rows.

    Parameters
    ----------
    detector : Detector
        It is fitted in place.
    X : array, frame, DataArray or Dask collection

    Returns
    -------
    scores, p_values : ndarray
        One entry a row, in the order of `X`.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> rows = np.random.default_rng(0).normal(size=(200, 3))
    >>> rows[:15] += 10
    >>> scores, p_values = tw.screen(tw.AutoDetector(), rows)
    >>> bool((p_values[:15] < 0.01).all())
    True
    """
    return Screening.fit(detector, X)[1][:2]
