"""What MCF and EOF share: labelled data in, labelled maps and index series out."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tailwise.data.blocks import Array, Rows
from tailwise.data.checks import check_choice, require_rows
from tailwise.data.containers import is_field
from tailwise.data.fitted import FittedColumns
from tailwise.data.gaps import check_magnitudes, count_missing
from tailwise.data.grid import root_areas
from tailwise.data.layout import Layout, Table, flatten
from tailwise.data.order import time_order
from tailwise.data.survey import Survey, survey
from tailwise.data.units import same_units
from tailwise.patterns.centred import Centred
from tailwise.patterns.gaps import N_FACTORS, Factors
from tailwise.patterns.members import Ensemble
from tailwise.stats.cleaning import BadCells, set_aside
from tailwise.stats.suspects import has_fill_digits

_MIN_SAMPLES = 3
_LOPSIDED = 10  # a wild cell lies 30 spreads out, and a column's other end about 3
_SINGLE_RANGE = (1e-13, 1e13)  # beyond these, sums of squares do not fit in single precision


def cell_weights(weights: Any, layout: Layout) -> Array:
    """The weight of each column in use, for the `weights` parameter."""
    if weights is not None and not isinstance(weights, str):
        roots = root_areas(_areas_by_column(weights, layout))
        return roots if layout.mask is None else roots[layout.mask]
    check_choice("weights", weights, ("area", None))
    area = layout.area_weights() if weights else None
    count = layout.n_columns if layout.mask is None else int(layout.mask.sum())
    return np.ones(count) if area is None else area


def _areas_by_column(areas: Any, layout: Layout) -> Array:
    """Matched by label where both sides have labels, and otherwise by position."""
    grid = layout.grid
    if grid is not None and is_field(areas):
        absent = {dim: size for dim, size in grid.sizes.items() if dim not in areas.dims}
        areas = grid.flatten(areas.drop_vars(absent, errors="ignore").expand_dims(absent))
    elif isinstance(areas, pd.Series | dict) and (grid is not None or layout.names is not None):
        areas = pd.Series(areas)
        if len(lacking := layout.columns().difference(areas.index)):
            raise ValueError(f"weights lacks an area for {lacking[0]!r}. Give one for each column.")
        areas = areas[layout.columns()]
    elif grid is not None and np.ndim(areas) > 1 and np.shape(areas) != (*grid.sizes.values(),):
        raise ValueError(
            f"weights has shape {np.shape(areas)}. Give one like the grid's, {grid.sizes}."
        )
    if np.size(areas) != layout.n_columns:
        raise ValueError(
            f"weights has {np.size(areas)} areas. Give {layout.n_columns}, one for each cell."
        )
    return np.asarray(areas, float).ravel()


def without_bad_cells(table: Table) -> tuple[Table, list[BadCells]]:
    """Set aside fill values and wild cells. Runs stay: ice and drought rest at one value."""
    return set_aside(table, kinds=["fill", "wild"], same_units=True)


def surveyed_without_bad_cells(table: Table) -> tuple[Table, Survey, list[BadCells]]:
    """`without_bad_cells`, and a survey of the rest. A sound field is read only once."""
    columns = survey(table)
    if not _may_hold_bad_cells(columns):
        return table, columns, []
    table, bad = without_bad_cells(table)
    return table, survey(table) if bad else columns, bad


def _may_hold_bad_cells(columns: Survey) -> bool:
    """Whether a column ends in a fill code, or reaches far on one side or beside the others."""
    lows, means, highs = (
        part[columns.varies] for part in (columns.lows, columns.means, columns.highs)
    )
    near, far = np.minimum(means - lows, highs - means), np.maximum(means - lows, highs - means)
    return len(far) > 0 and bool(
        has_fill_digits(np.r_[lows, highs]).any()
        or (far / _LOPSIDED > np.minimum(near, np.median(far))).any()
    )


class PatternModel(FittedColumns, TransformerMixin, BaseEstimator):
    """Unit directions through centred, area-weighted data."""

    _saved = """
        directions_ mean_ n_samples_ n_skipped_ n_masked_ n_gaps_ set_aside_ _maps _weights _varies
        _kept _labels _members _factors preparation_
    """
    weights: Any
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

        A sample with gaps gets the index to expect from the cells it has, and an empty one NaN.
        A field must have the units of the fit, if both state theirs.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        DataArray, frame or array
            Samples by patterns, in the kind of container that `X` came in. For an ensemble,
            members by samples by patterns.
        """
        return self._transform(X)

    def _transform(self, X: Any, prepare: Callable[[Table], Table] | None = None) -> Any:
        """`prepare` sees the rows once their columns are those of the fit."""
        check_is_fitted(self, "directions_")
        table, ensemble = self._match(X)
        table = prepare(table) if prepare else table
        if self.set_aside_:  # the source is known to have bad cells, which would swamp an index
            table = without_bad_cells(table)[0]
        indices = np.empty((0, len(self.directions_)))
        if table.values.shape[0]:
            indices = self._indices(table)
        return (ensemble or table).restore(indices, "mode", self._modes())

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

    def _match(self, X: Any) -> tuple[Table, Ensemble | None]:
        ensemble = None
        if (grid := self._layout.grid) is not None and is_field(X):
            if not same_units(grid.units, X.attrs.get("units")):
                raise ValueError(
                    f"The field is in {X.attrs['units']!r}, but the model was fitted in "
                    f"{grid.units!r}. Convert it, and set its units attribute."
                )
            ensemble = Ensemble.of(X, grid.sample_dim)
            ensemble = None if ensemble and ensemble.member_dim in grid.sizes else ensemble
        data = ensemble.stacked() if ensemble else X
        return self._layout.match(data, type(self).__name__), ensemble

    def _indices(self, table: Table) -> Array:
        data = Centred(table.values, self.mean_, self._weights)
        indices = data.project(self.directions_.T).astype(float)
        if not np.isfinite(indices).all():
            count_missing(table)
        known = data.known_share(self._varies[:, None].astype(float))[:, 0]
        if len(gappy := np.flatnonzero(known < self._varies.sum())):
            indices[gappy] *= self._factors.slopes(table.values[gappy], self.directions_)
        return indices

    def _centre(self, X: Any, dim: str | None) -> Centred:
        """Learn the layout, mask and mean, leave out empty samples, and sort dated ones."""
        ensemble, name = Ensemble.of(X, dim), type(self).__name__
        table = flatten(ensemble.stacked() if ensemble else X, dim=dim)
        count = table.values.shape[0]
        require_rows(count, _MIN_SAMPLES, name)
        table, columns, self.set_aside_ = surveyed_without_bad_cells(table)
        self.preparation_: dict[str, Any] = {}
        self._layout, self._varies = table.layout, columns.varies
        if not self._varies.any():
            raise ValueError("No column or cell varies, so there is no pattern to find.")
        sizes = np.where(self._varies, np.fmax(-columns.lows, columns.highs), 0)
        check_magnitudes(table, np.where(sizes == sizes.max(), sizes, 0))  # smaller cells weigh 0
        self._weights = cell_weights(self.weights, table.layout) * self._varies
        if not self._weights.any():
            raise ValueError("Every cell that varies has an area of 0. Give other weights.")
        self.mean_ = columns.means
        if not _SINGLE_RANGE[0] < np.nanmax(columns.highs - columns.lows) < _SINGLE_RANGE[1]:
            table = table.with_values(table.values.astype(float, copy=False))
        self._kept = np.arange(count)
        if columns.counts[self._varies].max() < count:
            data = Centred(table.values, self.mean_, self._weights)
            self._kept = np.flatnonzero(data.known_share(self._varies[:, None].astype(float)))
            require_rows(len(self._kept), _MIN_SAMPLES, name)
        if (order := ensemble.time_order() if ensemble else time_order(table.labels)) is not None:
            self._kept = order[np.isin(order, self._kept)]
        self._labels = table.index[self._kept]
        self._members = ensemble.members()[self._kept] if ensemble else None
        self.n_samples_, self.n_skipped_ = len(self._kept), count - len(self._kept)
        self.n_masked_ = int((~self._varies).sum())
        self.n_gaps_ = int((self.n_samples_ - columns.counts[self._varies]).sum())
        return Centred.surveyed(self._fitted_rows(table), columns, self._weights)

    def _fitted_rows(self, table: Table) -> Rows:
        in_place = np.array_equal(self._kept, np.arange(table.values.shape[0]))
        return table.values if in_place else table.values[self._kept]

    def _maps_and_eofs(self, data: Centred, shares: Array, scores: Array) -> tuple[Array, Array]:
        """These mixes of the samples and the leading EOFs, in one pass. Learns the factors too."""
        scores = scores[:, :N_FACTORS]
        units = scores / np.sqrt(np.vecdot(scores.T, scores.T) * (self.n_samples_ - 1))
        maps, eofs = np.split(data.combine(np.hstack([shares, units])).T, [shares.shape[1]])
        self._factors = Factors.of(eofs * self._weights)
        return maps, eofs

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
