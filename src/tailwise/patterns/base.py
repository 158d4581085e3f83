"""What MCF and EOF share: labelled data in, labelled maps and index series out."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tailwise.data.blocks import Array, Rows
from tailwise.data.calendar import is_dated
from tailwise.data.checks import check_choice, require_rows
from tailwise.data.gaps import count_missing
from tailwise.data.layout import Layout, Table, flatten
from tailwise.data.survey import survey
from tailwise.patterns.centred import Centred

_MIN_SAMPLES = 3
_SINGLE_RANGE = (1e-13, 1e13)  # beyond these, sums of squares do not fit in single precision


def cell_weights(weights: str | None, layout: Layout) -> Array:
    """The weight of each column in use, for the `weights` parameter."""
    check_choice("weights", weights, ("area", None))
    area = layout.area_weights() if weights else None
    count = layout.n_columns if layout.mask is None else int(layout.mask.sum())
    return np.ones(count) if area is None else area


class PatternModel(TransformerMixin, BaseEstimator):
    """Unit directions through centred, area-weighted data."""

    weights: str | None

    def patterns(self) -> Any:
        """The patterns in the data's units: maps, NaN where masked, or else a frame."""
        check_is_fitted(self, "directions_")
        return self._label(self._maps)

    def transform(self, X: Any) -> Any:
        """The index series: how far each sample reaches along each pattern.

        A sample with gaps gets the index that best fits the cells it has, and an empty one NaN.
        The result is a DataArray, frame or array, as `X` is.
        """
        check_is_fitted(self, "directions_")
        table = self._layout.match(X, type(self).__name__)
        indices = np.empty((0, len(self.directions_)))
        if table.values.shape[0]:
            indices = self._indices(table)
        return table.restore(indices, "mode", self._modes())

    def _indices(self, table: Table) -> Array:
        data = Centred(table.values, self.mean_, self._weights)
        indices = data.project(self.directions_.T).astype(float)
        if not np.isfinite(indices).all():
            count_missing(table)
        known = data.known_share(self.directions_.T**2)
        return indices / np.where(known > 0, known, np.nan)

    def _centre(self, X: Any, dim: str | None) -> Centred:
        """Learn the layout, mask and mean, leave out empty samples, and sort dated ones."""
        table, name = flatten(X, dim=dim), type(self).__name__
        count = table.values.shape[0]
        require_rows(count, _MIN_SAMPLES, name)
        columns = survey(table)
        self._layout, self._varies = table.layout, columns.varies
        if not self._varies.any():
            raise ValueError("No column or cell varies, so there is no pattern to find.")
        self._weights = cell_weights(self.weights, table.layout) * self._varies
        self.mean_, self.n_features_in_ = columns.means, table.layout.n_columns
        if not _SINGLE_RANGE[0] < np.nanmax(columns.highs - columns.lows) < _SINGLE_RANGE[1]:
            table = table.with_values(table.values.astype(float, copy=False))
        self._kept = np.arange(count)
        if columns.counts[self._varies].max() < count:
            data = Centred(table.values, self.mean_, self._weights)
            self._kept = np.flatnonzero(data.known_share(self._varies[:, None].astype(float)))
            require_rows(len(self._kept), _MIN_SAMPLES, name)
        if not table.index.is_monotonic_increasing and is_dated(table.index):
            self._kept = self._kept[table.index[self._kept].argsort(kind="stable")]
        self._labels = table.index[self._kept]
        self.n_samples_, self.n_skipped_ = len(self._kept), count - len(self._kept)
        self.n_masked_ = int((~self._varies).sum())
        self.n_gaps_ = int((self.n_samples_ - columns.counts[self._varies]).sum())
        return Centred.surveyed(self._fitted_rows(table), columns, self._weights)

    def _fitted_rows(self, table: Table) -> Rows:
        in_place = np.array_equal(self._kept, np.arange(table.values.shape[0]))
        return table.values if in_place else table.values[self._kept]

    def _adopt(self, maps: Array) -> None:
        """Take the patterns, as rows in the data's units."""
        self._maps = maps.astype(float, order="C")
        weighted = self._maps * self._weights
        self.directions_ = weighted / np.linalg.norm(weighted, axis=1, keepdims=True)

    def _label(self, maps: Array) -> Any:
        maps = np.where(self._varies, maps, 0 if self._layout.grid is None else np.nan)
        labelled = self._layout.restore(maps, "mode", np.arange(1, len(maps) + 1))
        if self._layout.grid is not None and self._layout.grid.units:
            labelled.attrs["units"] = self._layout.grid.units
        return labelled

    def _plane(self, samples: Array, tips: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
        modes, axes = pd.RangeIndex(1, len(tips) + 1, name="mode"), ["pc1", "pc2"]
        return pd.DataFrame(samples, self._labels, axes), pd.DataFrame(tips, modes, axes)

    def _modes(self) -> Array:
        return np.arange(1, len(self.directions_) + 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
