"""Large-margin nearest neighbours: a linear map that brings each row's own class nearest."""

import copy
import warnings
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_count, check_flag
from tailwise.data.gaps import map_finite
from tailwise.data.layout import Layout
from tailwise.data.limits import require_memory
from tailwise.metric.descent import descend, pair_scatter
from tailwise.metric.labels import Labelled, LearnsFromLabels
from tailwise.metric.triplets import find_rivals, find_targets
from tailwise.stats.ellipsoid import column_scales

_FAINTEST = 1e-6  # a direction with less of the largest spread than this is rounding error


class LMNN(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LearnsFromLabels):
    """Learn a distance under which each row's nearest rows share its class.

    Each row pulls on its targets, the nearest rows of its own class, and pushes rows of other
    classes until their squared distance exceeds that of every target by 1 (Weinberger and Saul).
    Rows with gaps are left out of the fit, and transform to NaN.

    Parameters
    ----------
    n_neighbors : int, default 3
        Targets for each row. A class that is too small has as many as it can.
    class_weight : dict or "balanced", optional
        A class's weight multiplies the pull on its rows' targets and the push on its rows.
    n_components : int, optional
        The rank of the metric, and the number of columns that `transform` gives.
    scale : bool, default True
        Choose the targets on standardised columns, so that their units do not matter.
    max_iter : int, default 1000
        The most L-BFGS steps.
    tol : float, default 1e-4
        Stop when a run of steps changes the loss by less than this share.

    Attributes
    ----------
    components_ : ndarray
        The map L on the raw columns, with the widest direction of the mapped data first.
    metric_ : ndarray
        The positive semi-definite matrix LᵀL.
    targets_ : ndarray
        The positions of each row's targets, and -1 for those it lacks.
    loss_ : float
        The loss at `components_`, as a mean over the rows.

    Examples
    --------
    >>> import tailwise as tw
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> mapped = tw.LMNN(n_components=2).fit_transform(X, y)
    >>> nearest = tw.kneighbors(mapped, k=1)[1][:, 0]
    >>> bool((y[nearest] == y).mean() > 0.98)
    True
    """

    _saved = "components_ targets_ loss_ n_iter_"

    def __init__(
        self,
        n_neighbors: int = 3,
        class_weight: dict[Any, float] | str | None = None,
        *,
        n_components: int | None = None,
        scale: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.class_weight = class_weight
        self.n_components = n_components
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the map from rows `X` and their classes `y`.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
        y : array-like
            One label a row.

        Returns
        -------
        self
        """
        data = self._take(X, y)
        self._check(data)
        order = np.argsort(data.codes, kind="stable")
        edges = np.r_[0, data.sizes.cumsum()]
        rows = data.rows[order].astype(float, copy=False)
        weights = data.class_weights(self.class_weight)[data.codes[order]]
        white, whitening, start = _whiten(rows, self.scale)
        targets = find_targets(white @ start.T, edges, self.n_neighbors)
        if (self.n_components or len(start)) < len(start):
            start = _most_telling(white, start, edges, targets)[: self.n_components]
            targets = find_targets(white @ start.T, edges, self.n_neighbors)
        shares = weights / weights.mean()
        best = descend(white, start, edges, targets, shares, self.max_iter, self.tol)
        if not best.converged:
            message = f"LMNN was still improving after {best.n_iter} steps. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.loss_, self.n_iter_ = float(best.loss * weights.mean()), best.n_iter
        components = _principal(best.components, whitening, white[0])
        lacking = (self.n_components or min(rows.shape)) - len(components)
        self.components_ = data.layout.unmask(np.pad(components, [(0, lacking), (0, 0)]), 0.0)
        positions = np.flatnonzero(data.usable)[order]
        self.targets_ = np.full((len(data.usable), self.n_neighbors), -1)
        self.targets_[positions] = np.where(targets < 0, -1, positions[targets])
        return self

    def transform(self, X: Any) -> Any:
        """Map rows into the learned space: ``X @ components_.T``.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection

        Returns
        -------
        array, frame or DataArray
            Rows by components, in the kind of container that `X` came in.
        """
        check_is_fitted(self, "components_")
        table, mask = self._layout.match(X, type(self).__name__), self._layout.mask
        used = self.components_ if mask is None else self.components_[:, mask]
        mapped = map_finite(lambda block: block @ used.T, table, shape=(len(used),))
        return table.restore(mapped, "component", self.get_feature_names_out())

    @property
    def metric_(self) -> Array:
        """The matrix R of the squared distance (a - b)ᵀ R (a - b)."""
        return self.components_.T @ self.components_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _check(self, data: Labelled) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_count("max_iter", self.max_iter)
        check_between("tol", self.tol, 0, 1)
        check_flag("scale", self.scale)
        count, width = data.rows.shape
        if self.n_components is not None:
            check_count("n_components", self.n_components)
            if self.n_components > width:
                raise ValueError(f"n_components={self.n_components} exceeds the {width} columns.")
        if count == len(data.classes):
            raise ValueError("LMNN needs a class with two rows, but each row has its own label.")
        size = 8 * (10 * count * width + 40 * min(count, width) ** 2) + 2000 * count
        require_memory(size, "LMNN", "Use fewer rows or columns.")


def align(metric: Any, layout: Layout) -> Any:
    """A fitted LMNN's map put in the order of the columns in use; any other metric as it is."""
    if not isinstance(metric, LMNN) or not hasattr(metric, "components_"):
        return metric
    own, components = metric._layout.names, metric.components_
    if own is not None and layout.names is not None:
        if differing := set(own) ^ set(layout.names):
            names = sorted(differing, key=str)
            raise ValueError(f"Only one of the data and its metric has {names}. Refit the metric.")
        components = components[:, [own.index(name) for name in layout.names]]
    if layout.mask is not None and components.shape[1] == layout.n_columns:
        components = components[:, layout.mask]
    aligned = copy.copy(metric)
    aligned.components_ = components
    return aligned


def _whiten(rows: Array, scale: bool) -> tuple[Array, Array, Array]:
    """Rows of unit covariance, the map to them, and a map from them to the starting distance."""
    centred = rows - rows[0]
    centred -= centred.mean(axis=0)
    scales = column_scales(rows.mean(axis=0), centred.std(axis=0))
    left, spreads, axes = np.linalg.svd(centred / scales, full_matrices=False)
    if not (rank := np.count_nonzero(spreads > _FAINTEST * spreads[0])):
        raise ValueError("No column varies, so there is no metric to learn.")
    size = np.sqrt(len(rows))
    axes, spreads = axes[:rank], spreads[:rank, None] / size
    start = np.linalg.qr((spreads * axes * (1 if scale else scales)).T).R
    return left[:, :rank] * size, axes / spreads / scales, start


def _most_telling(white: Array, start: Array, edges: Array, targets: Array) -> Array:
    """Directions as rows, first those in which other classes lie farthest beside the targets."""
    rivals = find_rivals(white @ start.T, edges, targets.shape[1])
    ratios, directions = linalg.eigh(pair_scatter(white, rivals), pair_scatter(white, targets))
    return (directions * np.sqrt(ratios)).T[::-1]


def _principal(components: Array, whitening: Array, first: Array) -> Array:
    """The same metric on raw rows, as uncorrelated columns of falling spread."""
    _, spreads, axes = np.linalg.svd(components, full_matrices=False)
    # The sign of a singular vector is arbitrary, so put the first row on the positive side.
    return np.copysign(spreads, axes @ first)[:, None] * axes @ whitening
