"""What MCF and EOF share: labelled data in, labelled maps and index series out."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tailwise.data.blocks import Array, Rows
from tailwise.data.checks import check_choice, require_rows
from tailwise.data.fitted import FittedColumns
from tailwise.data.gaps import check_magnitudes, count_missing
from tailwise.data.layout import Layout, Table, flatten
from tailwise.data.order import time_order
from tailwise.data.survey import Survey, survey
from tailwise.patterns.centred import Centred
from tailwise.stats.cleaning import BadCells, set_aside
from tailwise.stats.suspects import has_fill_digits

_MIN_SAMPLES = 3
_LOPSIDED = 10  # a wild cell lies 30 spreads out, and a column's other end about 3
_SINGLE_RANGE = (1e-13, 1e13)  # beyond these, sums of squares do not fit in single precision


def cell_weights(weights: str | None, layout: Layout) -> Array:
    """The weight of each column in use, for the `weights` parameter."""
    check_choice("weights", weights, ("area", None))
    area = layout.area_weights() if weights else None
    count = layout.n_columns if layout.mask is None else int(layout.mask.sum())
    return np.ones(count) if area is None else area


def without_bad_cells(table: Table) -> tuple[Table, list[BadCells]]:
    """Set aside fill values and wild cells. Runs stay: ice and drought rest at one value."""
    return set_aside(table, kinds=["fill", "wild"], same_units=True)


def _may_hold_bad_cells(columns: Survey) -> bool:
    """Whether a column ends in a fill code, or reaches far on one side or beside the others."""
    lows, means, highs = (
        part[columns.varies] for part in (columns.lows, columns.means, columns.highs)
    )
    near, far = np.sort([means - lows, highs - means], axis=0)
    return len(far) > 0 and bool(
        has_fill_digits(np.r_[lows, highs]).any()
        or (far / _LOPSIDED > np.minimum(near, np.median(far))).any()
    )


class PatternModel(FittedColumns, TransformerMixin, BaseEstimator):
    """Unit directions through centred, area-weighted data."""

    _saved = """
        directions_ mean_ n_samples_ n_skipped_ n_masked_ n_gaps_ set_aside_ _maps _weights _varies
        _kept _labels
    """
    weights: str | None
    set_aside_: list[BadCells]

    def patterns(self) -> Any:
        """The patterns, in the data's units.

        Returns
        -------
        DataArray or DataFrame
            For a field, maps that are NaN where masked. Otherwise patterns by columns.
        """
        check_is_fitted(self, "directions_")
        return self._label(self._maps)

    def transform(self, X: Any) -> Any:
        """The index series: how far each sample reaches along each pattern.

        A sample with gaps gets the index that best fits the cells it has, and an empty one NaN.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        DataArray, frame or array
            Samples by patterns, in the kind of container that `X` came in.
        """
        check_is_fitted(self, "directions_")
        table = self._layout.match(X, type(self).__name__)
        if self.set_aside_:  # the source is known to have bad cells, which would swamp an index
            table = without_bad_cells(table)[0]
        indices = np.empty((0, len(self.directions_)))
        if table.values.shape[0]:
            indices = self._indices(table)
        return table.restore(indices, "mode", self._modes())

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the index series, for scikit-learn's `set_output` and pipelines.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
            Such as "eof1" and "eof2", numbered as the modes are.
        """
        check_is_fitted(self, "directions_")
        return np.array([f"{type(self).__name__.lower()}{mode}" for mode in self._modes()], object)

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
        columns, self.set_aside_ = survey(table), []
        if _may_hold_bad_cells(columns):  # a sound field on disk is spared a pass
            table, self.set_aside_ = without_bad_cells(table)
            columns = survey(table) if self.set_aside_ else columns
        self._layout, self._varies = table.layout, columns.varies
        if not self._varies.any():
            raise ValueError("No column or cell varies, so there is no pattern to find.")
        sizes = np.where(self._varies, np.fmax(-columns.lows, columns.highs), 0)
        check_magnitudes(table, np.where(sizes == sizes.max(), sizes, 0))  # smaller cells weigh 0
        self._weights = cell_weights(self.weights, table.layout) * self._varies
        self.mean_ = columns.means
        if not _SINGLE_RANGE[0] < np.nanmax(columns.highs - columns.lows) < _SINGLE_RANGE[1]:
            table = table.with_values(table.values.astype(float, copy=False))
        self._kept = np.arange(count)
        if columns.counts[self._varies].max() < count:
            data = Centred(table.values, self.mean_, self._weights)
            self._kept = np.flatnonzero(data.known_share(self._varies[:, None].astype(float)))
            require_rows(len(self._kept), _MIN_SAMPLES, name)
        if (order := time_order(table.labels)) is not None:
            self._kept = order[np.isin(order, self._kept)]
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
