"""One fitted tail: its shape, its return levels and periods, and how they have changed."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.stats.cleaning import BadCells
from tailwise.tails import diagnostics
from tailwise.tails.climate import YEAR, Climate, check_climate
from tailwise.tails.model import Model

SIGNS = {"upper": 1, "lower": -1}


@dataclass(frozen=True, eq=False)
class Tail:
    """The result of `fit_tail`. All levels are in the data's own units and sign, on either side.

    Attributes
    ----------
    model : {"gpd", "gev"}
    events : Series
        What was fitted: the peak of each cluster, or each block's most extreme value.
    threshold : float
        The level that peaks pass, in `climate`. For block maxima, the mildest of them.
    run : int
        This many values in a row short of the threshold end a cluster.
    duration : float
        The length of the record less its gaps, in `period_unit`.
    period_unit : {"years", "observations"}
    side : {"upper", "lower"}
    set_aside : tuple of BadCells
        Fill values, such as -999, that were taken as gaps.
    years : pair of int, or None
        The first and the last year with a value.
    partial_years : tuple of int
        Years whose maximum was left out, since they saw too little of the extremes' season.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> tail = tw.fit_tail(np.random.default_rng(0).exponential(size=5000))
    >>> low, high = tail.return_level_interval(1000)
    >>> bool(low < np.log(1000) < high)
    True
    """

    model: str
    events: pd.Series = field(repr=False)
    threshold: float
    run: int
    duration: float
    period_unit: str
    _model: Model = field(repr=False)
    side: str
    set_aside: tuple[BadCells, ...] = field(repr=False)
    years: tuple[int, int] | None = field(repr=False)
    partial_years: tuple[int, ...] = field(repr=False)

    @property
    def shape(self) -> float:
        """Positive for a heavy tail, and negative for one with an end."""
        return float(self._model.shape[0])

    @property
    def scale(self) -> float:
        """The scale, in the data's units."""
        return float(self._model.scale[0])

    @property
    def location(self) -> float:
        """The location of the GEV law, or the threshold of the Pareto one, in `climate`."""
        return self._sign * float(self._model.location[0])

    @property
    def slopes(self) -> dict[Any, float]:
        """How far the tail moves for one unit of each covariate. "year" is there for a trend."""
        slopes = (self._sign * self._model.slopes[0]).tolist()
        return dict(zip(self._model.climates.names, slopes, strict=True))

    @property
    def climate(self) -> dict[Any, float]:
        """What `at` is by default: the last year if there is a trend, and each covariate's mean."""
        return dict(zip(self._model.climates.names, self._model.defaults[0].tolist(), strict=True))

    @property
    def log_likelihood(self) -> float:
        """The maximised log likelihood. Compare it only between fits to the same events."""
        return float(self._model.log_likelihood[0])

    @property
    def trend_p(self) -> float:
        """The p-value of a trend, be it fitted or not. NaN for a short or undated record."""
        return float(self._model.trend_p[0])

    @property
    def failed(self) -> bool:
        """Whether the shape ran to a limit of its search. Levels then have no interval."""
        return bool(self._model.failed[0])

    @property
    def bound(self) -> float:
        """Where the fitted tail ends; infinite unless the shape is negative."""
        reach = -self.scale / self.shape if self.shape < 0 else np.inf
        return self.location + self._sign * reach

    @property
    def upper_bound(self) -> float:
        """The `bound` of an upper tail."""
        if self.side != "upper":
            raise AttributeError("A lower tail has no upper bound. Its end is `bound`.")
        return self.bound

    @property
    def maxima(self) -> pd.Series:
        """The block maxima of a GEV fit, or the minima for a lower tail."""
        if self.model != "gev":
            raise AttributeError('Only model="gev" has maxima. The peaks are in `events`.')
        return self.events.copy()

    @property
    def verdict(self) -> str:
        """One of "bounded", "unbounded", "undecided", or below 25 events "too few events".

        A Gaussian tail has no end, yet looks as if it had at any level that data reaches.
        So "bounded" asks for a 95% interval below the shape that a Gaussian shows there.
        """
        return str(self._model.verdicts()[0])

    def shape_interval(self, level: float = 0.95) -> tuple[float, float]:
        """The profile-likelihood interval of the shape, within -1 and 2.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        low, high : float
        """
        return self._model.shape_interval(level)

    def return_level(self, period: Any, *, at: Climate = None) -> Any:
        """The level that is passed once in `period`, on average.

        Parameters
        ----------
        period : float or array-like
            In years if the series was dated, and otherwise in observations.
        at : dict, optional
            The climate, such as ``{"year": 1950, "SOI": 0}``. The rest is as in `climate`.

        Returns
        -------
        float or ndarray
            One level a period.
        """
        periods = self._periods(period)
        levels = self._for_each(periods, at).level(periods.ravel(), at)
        return self._sign * levels.reshape(periods.shape)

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
            The climate, such as ``{"year": 1950, "SOI": 0}``. The rest is as in `climate`.

        Returns
        -------
        low, high : float or ndarray
            NaN if the fit `failed`, and for an end that falls short of the threshold.
        """
        periods = self._periods(period)
        ends = self._for_each(periods, at).level_interval(periods.ravel(), at, level)
        low, high = self._sign * ends[:: self._sign].reshape(2, *periods.shape)
        return low, high

    def return_period(self, value: Any, *, at: Climate = None) -> Any:
        """The mean time between events that pass `value`.

        Parameters
        ----------
        value : float or array-like
            In the data's units.
        at : dict, optional
            The climate, such as ``{"year": 1950, "SOI": 0}``. The rest is as in `climate`.

        Returns
        -------
        float or ndarray
            In `period_unit`. Infinite beyond the end of the fitted tail.
        """
        values = self._values(value, at)
        with np.errstate(divide="ignore"):
            return 1 / self._for_each(values).chance(values.ravel(), at).reshape(values.shape)

    def return_period_interval(
        self, value: Any, level: float = 0.95, *, at: Climate = None
    ) -> tuple[Any, Any]:
        """The profile-likelihood interval of `return_period`.

        Parameters
        ----------
        value : float or array-like
            In the data's units.
        level : float, default 0.95
            The confidence level.
        at : dict, optional
            The climate, such as ``{"year": 1950, "SOI": 0}``. The rest is as in `climate`.

        Returns
        -------
        low, high : float or ndarray
            NaN if the fit `failed`.
        """
        values = self._values(value, at)
        chances = self._for_each(values).chance_interval(values.ravel(), at, None, level)
        with np.errstate(divide="ignore"):
            high, low = 1 / chances.reshape(2, *values.shape)
        return low, high

    def probability_ratio(self, value: Any, at: Climate = None, against: Climate = None) -> Any:
        """How many times likelier it is to pass `value` in one climate than in another.

        Parameters
        ----------
        value : float or array-like
            In the data's units.
        at, against : dict, optional
            Two climates. By default the last year is set against the first.

        Returns
        -------
        float or ndarray
            Infinite if the tail ends short of `value` in `against`, and NaN if it does in both.
        """
        against = self._counterfactual(against)
        values = self._values(value, at, against)
        return self._for_each(values).chance(values.ravel(), at, against).reshape(values.shape)[()]

    def probability_ratio_interval(
        self, value: Any, at: Climate = None, against: Climate = None, level: float = 0.95
    ) -> tuple[Any, Any]:
        """The profile-likelihood interval of `probability_ratio`.

        Parameters
        ----------
        value : float or array-like
            In the data's units.
        at, against : dict, optional
            Two climates. By default the last year is set against the first.
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        low, high : float or ndarray
            NaN if the fit `failed`.
        """
        against = self._counterfactual(against)
        values = self._values(value, at, against)
        ends = self._for_each(values).chance_interval(values.ravel(), at, against, level)
        low, high = ends.reshape(2, *values.shape)
        return low, high

    def summary(self, periods: Any = None, *, at: Climate = None) -> pd.DataFrame:
        """Tabulate return levels with their 95% intervals.

        Parameters
        ----------
        periods : array-like, optional
            In `period_unit`. By default from about the record's length onward.
        at : dict, optional
            The climate, such as ``{"year": 1950, "SOI": 0}``. The rest is as in `climate`.

        Returns
        -------
        DataFrame
            One row a period.
        """
        if periods is None:
            periods = np.array([1, 2, 5, 10, 50]) * 10 ** max(np.floor(np.log10(self.duration)), 0)
            periods = periods[periods > self.shortest_period]
        low, high = self.return_level_interval(periods, at=at)
        columns = {"level": self.return_level(periods, at=at), "low": low, "high": high}
        return pd.DataFrame(columns, pd.Index(periods, name=self.period_unit))

    def _repr_html_(self) -> str:
        return f"<p>Shape {self.shape:.2f}: {self.verdict}</p>{self.summary().to_html()}"

    def adjusted_events(self) -> pd.Series:
        """The events, each moved from its own climate to `climate`.

        Returns
        -------
        Series
            Labelled as `events` is, and equal to it without a trend or covariates.
        """
        model = self._model
        own = model.likelihood.design[model.likelihood.counts[0], 1:]
        moves = model.defaults - model.climates.centres - own * model.climates.spreads
        return self.events + self._sign * moves @ model.slopes[0]

    def observed_periods(self) -> pd.Series:
        """The return period that each of `adjusted_events` has by its rank alone.

        Returns
        -------
        Series
            In `period_unit`, labelled as `events` is.
        """
        ranks = self.adjusted_events().rank(method="first", ascending=self.side == "lower")
        return (len(ranks) + 1) / ranks * self.shortest_period

    def residuals(self) -> pd.Series:
        """The events on a scale on which they are standard exponential, if the law fits.

        Returns
        -------
        Series
            Labelled as `events` is.
        """
        model = self._model
        chances = diagnostics.probabilities(model.kind, model.likelihood, model.parameters)[0]
        return pd.Series(-np.log1p(-chances.clip(max=1 - 1e-16)), self.events.index)

    def test_fit(self) -> float:
        """The Anderson-Darling test of the fitted law, by a parametric bootstrap.

        Returns
        -------
        float
            The p-value, 0.005 at the least. NaN if the fit `failed`.
        """
        steps = np.diff(np.unique(self.events))
        resolution = steps.min() if self.events.duplicated().any() else 0
        return np.nan if self.failed else diagnostics.fit_p(self._model, resolution)

    def stability(self) -> pd.DataFrame:
        """The shape and its 95% interval over ever higher thresholds, where it should not drift.

        Returns
        -------
        DataFrame
            One row a threshold.
        """
        if self.model != "gpd":
            raise ValueError('Only model="gpd" has a threshold to vary.')
        table = diagnostics.stability(self._model)
        return table.set_axis(pd.Index(self.threshold + self._sign * table.index, name="threshold"))

    @property
    def shortest_period(self) -> float:
        """The mean time between events. The fit says nothing of shorter periods."""
        return self.duration / len(self.events)

    @property
    def _sign(self) -> int:
        return SIGNS[self.side]

    def _for_each(self, arguments: Array, at: Climate = None) -> Model:
        check_climate(at, self._model.climates.names, self.years is not None)
        return self._model.take(np.zeros(arguments.size, int))

    def _periods(self, period: Any) -> Array:
        return check_periods(period, self.shortest_period, self.period_unit)

    def _values(self, value: Any, *climates: Climate) -> Array:
        """As values of an upper tail."""
        values = self._sign * np.asarray(value, float)
        if not np.isfinite(values).all():
            raise ValueError(f"A value must be a finite number, not {value!r}.")
        for at in climates:
            if (values < (least := self._for_each(np.ones(1), at).threshold(at)[0])).any():
                raise ValueError(
                    f"The fit says nothing of {self._sign * values.min():g}, which falls short of "
                    f"the threshold, {self._sign * least:g}. Move the threshold, or fit the GEV."
                )
        return values

    def _counterfactual(self, against: Climate) -> Climate:
        if against is not None:
            return against
        if self.years is None or YEAR not in self.slopes:
            raise ValueError(
                "The fit has no trend, so the first year is like the last. "
                "Fit with trend=True, or name a climate with against=."
            )
        return {YEAR: self.years[0]}


def check_periods(period: Any, shortest: float, unit: str) -> Array:
    """Require finite return periods above the `shortest`."""
    periods = np.asarray(period, float)
    if np.isinf(periods).any():
        raise ValueError("A return period must be finite. The limit is `bound`.")
    if not (periods > shortest).all():
        raise ValueError(
            f"A return period must exceed the mean time between events, "
            f"{shortest:.3g} {unit}, but one is {periods.min():g}."
        )
    return periods
