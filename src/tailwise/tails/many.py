"""The tails of every station or grid cell."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.layout import Layout
from tailwise.data.threads import thread_map
from tailwise.stats.cleaning import BadCells
from tailwise.tails.climate import YEAR, Climate, check_climate
from tailwise.tails.fit import Plan
from tailwise.tails.maxima import LEAST_EVENTS, Maxima
from tailwise.tails.model import Model
from tailwise.tails.peaks import TooFewEventsError
from tailwise.tails.record import Record
from tailwise.tails.tail import SIGNS, check_periods

_CELLS_READ = 2**23  # at a time, which bounds the memory that a lazy field takes
_SERIES_FITTED = 512  # at a time, so that their maxima stay in the cache
_NO_FIT = "too few events"

Batch = tuple[Array, Model]  # the positions of some series, and their model


@dataclass(frozen=True, eq=False)
class Tails:
    """The result of `fit_tails`. Its members are those of `Tail`, for every series.

    They are maps for a field, and else labelled by column. A series without a fit has NaN.

    Attributes
    ----------
    model : {"gpd", "gev"}
    side : {"upper", "lower"}
    period_unit : {"years", "observations"}
    set_aside : tuple of BadCells
        Fill values, such as -999, that were taken as gaps.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> tails = tw.fit_tails(np.random.default_rng(0).gumbel(size=(80, 3)), "gev")
    >>> tails.return_level([10, 100]).shape
    (3, 2)
    """

    model: str
    side: str
    period_unit: str
    set_aside: tuple[BadCells, ...] = field(repr=False)
    _layout: Layout = field(repr=False)
    _batches: list[Batch] = field(repr=False)

    @property
    def shape(self) -> Any:
        """Positive for a heavy tail, and negative for one with an end."""
        return self._each("shape", lambda model: model.shape)

    @property
    def scale(self) -> Any:
        """The scale, in the data's units."""
        return self._each("scale", lambda model: model.scale, in_units=True)

    @property
    def location(self) -> Any:
        """The location of the GEV law, or the threshold of the Pareto one, in the last year."""
        return self._each("location", lambda model: self._sign * model.location, in_units=True)

    @property
    def slopes(self) -> dict[Any, Any]:
        """How far the tail moves for one unit of each covariate; zero where it has no trend."""

        def slope(name: Any, model: Model) -> Array:
            return self._sign * model.slopes @ [name == own for own in model.climates.names]

        return {name: self._each(f"slope_{name}", partial(slope, name)) for name in self._names}

    @property
    def log_likelihood(self) -> Any:
        """The maximised log likelihood."""
        return self._each("log_likelihood", lambda model: model.log_likelihood)

    @property
    def trend_p(self) -> Any:
        """The p-value of a trend, be it fitted or not."""
        return self._each("trend_p", lambda model: model.trend_p)

    @property
    def n_events(self) -> Any:
        """The number of peaks or maxima that were fitted."""
        return self._each("n_events", lambda model: model.n_events, 0)

    @property
    def failed(self) -> Any:
        """Whether the shape ran to a limit of its search."""
        return self._each("failed", lambda model: model.failed, False)

    @property
    def verdict(self) -> Any:
        """One of "bounded", "unbounded", "undecided" or "too few events"."""
        return self._each("verdict", Model.verdicts, _NO_FIT)

    def return_level(self, period: Any, *, at: Climate = None) -> Any:
        """The level that is passed once in `period`, on average.

        Parameters
        ----------
        period : float or array-like
            In years if the series was dated, and otherwise in observations.
        at : dict, optional
            The climate, such as ``{"year": 1950, "SOI": 0}``.

        Returns
        -------
        Series, DataFrame or DataArray
            Several periods add a dimension, or a column each.
        """
        levels = self._by_period(period, at, lambda model, periods: model.level(periods, at)[None])
        return self._label_periods("return_level", levels[0], period)

    def return_level_interval(
        self, period: Any, level: float = 0.95, *, at: Climate = None
    ) -> tuple[Any, Any]:
        """The profile-likelihood interval of `return_level`.

        Parameters
        ----------
        period : float or array-like
            In years if the series was dated, and otherwise in observations.
        level : float, default 0.95
            The confidence level.
        at : dict, optional
            The climate, such as ``{"year": 1950, "SOI": 0}``.

        Returns
        -------
        low, high : Series, DataFrame or DataArray
        """
        ends = self._by_period(
            period, at, lambda model, each: model.level_interval(each, at, level)
        )
        low, high = ends[:: self._sign]
        return self._label_periods("low", low, period), self._label_periods("high", high, period)

    def return_period(self, value: Any, *, at: Climate = None) -> Any:
        """The mean time between events that pass `value`.

        Parameters
        ----------
        value : float, Series or DataArray
            One for all series, or one each.
        at : dict, optional
            The climate, such as ``{"year": 1950, "SOI": 0}``.

        Returns
        -------
        Series or DataArray
            In `period_unit`. NaN where the value falls short of the threshold.
        """
        with np.errstate(divide="ignore"):
            return self._label("return_period", 1 / self._chances(value, at, None), False)

    def probability_ratio(self, value: Any, at: Climate, against: Climate) -> Any:
        """How many times likelier it is to pass `value` in one climate than in another.

        Parameters
        ----------
        value : float, Series or DataArray
            One for all series, or one each.
        at, against : dict
            Two climates, such as ``{"year": 2020}`` and ``{"year": 1950}``.

        Returns
        -------
        Series or DataArray
        """
        return self._label("probability_ratio", self._chances(value, at, against or {}), False)

    def summary(self, periods: Any = 100, *, at: Climate = None) -> Any:
        """Gather the parameters, and the return levels with their 95% intervals.

        Parameters
        ----------
        periods : float or array-like, default 100
            In `period_unit`.
        at : dict, optional
            The climate, such as ``{"year": 1950, "SOI": 0}``.

        Returns
        -------
        DataFrame or Dataset
            A row for each column, or for a field the maps, ready for ``to_netcdf``.
        """
        periods = np.atleast_1d(periods)
        parts = [self.n_events, self.location, self.scale, self.shape, self.verdict]
        parts += [*self.slopes.values(), self.trend_p, self.log_likelihood]
        found = self.return_level(periods, at=at), *self.return_level_interval(periods, at=at)
        levels = dict(zip(("return_level", "low", "high"), found, strict=True))
        if self._layout.grid is None:
            parts += [levels[n][p].rename(f"{n}_{p:g}") for p in periods for n in levels]
            return pd.concat(parts, axis=1)
        import xarray as xr

        settings = {"model": self.model, "side": self.side, "period_unit": self.period_unit}
        return xr.Dataset(levels | {part.name: part for part in parts}, attrs=settings)

    @property
    def _sign(self) -> int:
        return SIGNS[self.side]

    @property
    def _names(self) -> list[Any]:
        names = [name for _, model in self._batches for name in model.climates.names]
        return list(dict.fromkeys(names + [YEAR] * (self.period_unit == "years")))

    def _collect(self, function: Callable[[Model], Array], fill: Any = np.nan) -> Array:
        """The results of each batch, with the series along the last axis."""
        parts = thread_map(function, [model for _, model in self._batches])
        whole = np.full((*parts[0].shape[:-1], self._layout.n_columns), fill)
        for (columns, _), part in zip(self._batches, parts, strict=True):
            whole[..., columns] = part
        return whole

    def _each(
        self,
        name: str,
        function: Callable[[Model], Array],
        fill: Any = np.nan,
        *,
        in_units: bool = False,
    ) -> Any:
        return self._label(name, self._collect(function, fill), in_units)

    def _by_period(
        self, period: Any, at: Climate, function: Callable[[Model, Array], Array]
    ) -> Array:
        check_climate(at, self._names, self.period_unit == "years")
        shortest = min(1 / model.pace.max() for _, model in self._batches)
        periods = check_periods(period, shortest, self.period_unit).ravel()

        def levels(model: Model) -> Array:
            return np.stack([function(model, np.full(len(model.pace), p)) for p in periods], axis=1)

        return self._sign * self._collect(levels)

    def _chances(self, value: Any, at: Climate, against: Climate) -> Array:
        for climate in (at, against):
            check_climate(climate, self._names, self.period_unit == "years")
        if np.ndim(value):
            value = np.asarray(self._layout.match(value, "The fit", vector=True).values)[0]
        values = self._sign * np.broadcast_to(value, self._layout.n_columns)
        chances = np.full(len(values), np.nan)
        for columns, model in self._batches:
            own, least = values[columns], model.threshold(at)
            least = least if against is None else np.maximum(least, model.threshold(against))
            chances[columns] = np.where(own < least, np.nan, model.chance(own, at, against))
        return chances

    def _label(self, name: str, values: Array, in_units: bool) -> Any:
        if (grid := self._layout.grid) is None:
            return pd.Series(values, self._layout.columns(), name=name)
        one = grid.unflatten(values[None], "period", [0]).isel(period=0, drop=True).rename(name)
        return one.assign_attrs(units=grid.units) if in_units and grid.units else one

    def _label_periods(self, name: str, levels: Array, period: Any) -> Any:
        if np.ndim(period) == 0:
            return self._label(name, levels[0], True)
        labelled = self._layout.restore(levels, "period", np.ravel(period))
        if (grid := self._layout.grid) is None:
            return labelled.T
        return labelled.rename(name).assign_attrs({"units": grid.units} if grid.units else {})


def fit_tails(
    data: Any,
    model: str = "auto",
    threshold: float | None = None,
    decluster: Any = "auto",
    *,
    side: str = "upper",
    trend: bool | str = "auto",
    covariates: Any = None,
    year_start: int | None = None,
) -> Tails:
    """Do what `fit_tail` does for each column of a table, or each cell of a field.

    Parameters
    ----------
    data : array, frame or DataArray
        A Dask array is read a few columns at a time.
    model : {"auto", "gpd", "gev"}, default "auto"
        Maxima are fitted for hundreds of series at once, and peaks series by series. So "gev" is
        by far the faster for a large grid of daily values.
    threshold : float, optional
    decluster : "auto", int or False, default "auto"
    side : {"upper", "lower"}, default "upper"
    trend : "auto" or bool, default "auto"
        "auto" decides for each series. For a map without seams, pass True or False.
    covariates : frame, series, dict, array or list of str, optional
        The same for all series.
    year_start : int, optional

    Returns
    -------
    Tails

    Examples
    --------
    >>> import numpy as np, pandas as pd, tailwise as tw
    >>> maxima = np.random.default_rng(0).gumbel([10, 20], size=(80, 2))
    >>> frame = pd.DataFrame(maxima, pd.RangeIndex(1940, 2020, name="year"), ["hill", "coast"])
    >>> tw.fit_tails(frame).location.round().to_dict()
    {'hill': 10.0, 'coast': 20.0}
    """
    record = Record.read(data, covariates, year_start)
    return fit_columns(record, Plan.of(record, model, threshold, decluster, side, trend))


def fit_columns(record: Record, plan: Plan) -> Tails:
    """`fit_tails`, for a record that has been read."""
    n_rows, n_series = record.table.values.shape
    batches, bad, width = list[Batch](), list[BadCells](), max(_CELLS_READ // n_rows, 1)
    for first in range(0, n_series, width):
        values, found = record.columns(slice(first, first + width))
        bad += found
        usable = np.flatnonzero(np.count_nonzero(~np.isnan(values), axis=0) >= LEAST_EVENTS)
        groups = [usable[at : at + _SERIES_FITTED] for at in range(0, len(usable), _SERIES_FITTED)]
        for fits in thread_map(partial(_fit_some, plan, record, values), groups):
            batches += [(first + columns, fitted) for columns, fitted in fits]
    if not batches:
        raise ValueError("No series has enough events for a tail. Use a longer record.")
    unit = "observations" if record.times is None else "years"
    return Tails(plan.kind, plan.side, unit, tuple(bad), record.table.layout, batches)


def _fit_some(plan: Plan, record: Record, values: Array, columns: Array) -> list[Batch]:
    if plan.kind == "gev":
        groups = [columns[own] for own in record.alike_in_years(~np.isnan(values[:, columns]))]
        return [
            (group[places], replace(model, tail_share=plan.tail_share))
            for group in groups
            for places, model in Maxima.of(record, plan.sign * values[:, group]).fit(plan.trend)
        ]
    fits = []
    for column in columns:
        with suppress(TooFewEventsError):
            fits.append((np.array([column]), plan.fit_peaks(record, values[:, column])[2]))
    return fits
