"""Rows with a class each, checked once for every method that learns from labels."""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from tailwise.data.blocks import Array, Rows
from tailwise.data.checks import check_between, check_choice, require_rows
from tailwise.data.fitted import FittedColumns
from tailwise.data.gaps import check_magnitudes, complete_rows, count_missing
from tailwise.data.layout import Layout, Table, flatten
from tailwise.data.limits import gather
from tailwise.stats.cleaning import BadCells, set_aside

_COMMON = 0.1  # in a class with a smaller share of the rows, far values may be what marks it


class Labelled(NamedTuple):
    """The complete rows, and for each its position in `classes`."""

    rows: Rows
    codes: Array
    classes: Array
    layout: Layout
    usable: Array  # which of the given rows these are
    set_aside: list[BadCells]

    @property
    def sizes(self) -> Array:
        """The number of rows in each class."""
        return np.bincount(self.codes)

    def class_weights(self, class_weight: dict[Any, float] | str | None) -> Array:
        """Each class's weight, for a `class_weight` parameter as scikit-learn defines it."""
        if not isinstance(class_weight, dict):
            check_choice("class_weight, unless a dict,", class_weight, (None, "balanced"))
            balanced = self.sizes.mean() / self.sizes
            return balanced if class_weight else np.ones_like(balanced)
        labels = self.classes.tolist()
        for label, weight in class_weight.items():
            if label not in labels:
                raise ValueError(f"class_weight names {label!r}, but the classes are {labels}.")
            check_between(f"The weight of class {label!r}", weight, 0)
        return np.array([class_weight.get(label, 1) for label in labels], float)

    def ranks(self) -> Array:
        """For each row, how many rows of its class come before it."""
        ranks, order = np.empty_like(self.codes), np.argsort(self.codes, kind="stable")
        ranks[order] = np.arange(len(order)) - np.repeat(
            self.sizes.cumsum() - self.sizes, self.sizes
        )
        return ranks


class LearnsFromLabels(FittedColumns, BaseEstimator):
    """An estimator that is fitted to rows and their classes."""

    _saved = "classes_ n_skipped_ set_aside_"
    set_aside_: list[BadCells]
    _accepts_sparse: ClassVar[bool] = False

    def _take(self, X: Any, y: Any) -> Labelled:
        data = _take_labelled(X, y, type(self).__name__, self._accepts_sparse)
        self._layout = data.layout
        self.classes_, self.n_skipped_ = data.classes, len(data.usable) - len(data.codes)
        self.set_aside_ = data.set_aside
        return data

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._accepts_sparse
        return tags


def _take_labelled(X: Any, y: Any, owner: str, sparse: bool) -> Labelled:
    """Leave out empty columns and then rows with gaps, and require two classes of what is left."""
    table = flatten(X, sparse=sparse)
    table = table.with_values(gather(table.values, f"{owner}'s training data"))
    count = table.values.shape[0]
    require_rows(count, 2, owner)
    classes, codes = _encode(y, count, owner)
    table, findings = _without_bad_cells(table, codes)
    missing = count_missing(table)
    check_magnitudes(table)
    if (filled := missing < count).any():
        table, missing = table.keep_columns(filled), missing[filled]
    if not missing.any():
        return Labelled(table.values, codes, classes, table.layout, np.ones(count, bool), findings)
    usable = complete_rows(table.values)
    if len(lost := np.setdiff1d(codes, codes[usable])):
        raise ValueError(
            f"Every row of class {classes.tolist()[lost[0]]!r} has a gap (NaN), and most gaps are "
            f"in {table.layout.describe(missing.argmax())}. Fill them or leave the column out."
        )
    return Labelled(table.values[usable], codes[usable], classes, table.layout, usable, findings)


def _without_bad_cells(table: Table, codes: Array) -> tuple[Table, list[BadCells]]:
    """Set aside fill values, and cells that are wild within their own class.

    Runs stay, since rows are often sorted by class. So does all that a class cannot do without.
    """
    cleaned, findings = set_aside(replace(table, labels=table.index), kinds=["fill"])
    for code in np.flatnonzero(np.bincount(codes) >= _COMMON * len(codes)):
        own, found = set_aside(cleaned.take(codes == code), kinds=["wild"])
        if found:
            cleaned = cleaned.with_values(cleaned.values.copy())
            cleaned.values[codes == code] = own.values
            findings += found
    if findings and len(np.setdiff1d(codes, codes[complete_rows(cleaned.values)])):
        return table, []
    return cleaned, findings


def _encode(y: Any, count: int, owner: str) -> tuple[Array, Array]:
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    labels = column_or_1d(np.asarray(y), warn=True)
    if len(labels) != count:
        raise ValueError(f"There are {count} rows but {len(labels)} labels. Give one label a row.")
    if (unknown := pd.isna(labels) | np.isin(labels, [np.inf, -np.inf])).any():
        row = unknown.argmax()
        raise ValueError(f"The label of row {row} is {labels[row]}. Label it or leave it out.")
    if labels.dtype == object:  # objects cannot be saved without pickle
        labels = np.array(labels.tolist())
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"{owner} needs two classes, but y has one class only: {classes.item()!r}. "
            "With normal rows alone, use a detector such as NeighborDensity."
        )
    return classes, codes
