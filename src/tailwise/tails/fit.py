"""How far a series can go: its tail's shape, and its return levels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from tailwise.data.blocks import Array
from tailwise.data.calendar import decimal_years, is_dated, require_dates
from tailwise.data.checks import check_between, check_choice, check_count, require_rows
from tailwise.data.gaps import count_missing
from tailwise.data.layout import flatten
from tailwise.data.limits import gather
from tailwise.stats.cleaning import BadCells, set_aside
from tailwise.stats.dependence import cluster_peaks, decorrelation_lag
from tailwise.tails.likelihood import Estimate, Likelihood

_LEAST_EVENTS, _EVENTS_FOR_VERDICT = 5, 25
_SIGNS = {"upper": 1, "lower": -1}
_LEAST_COVERAGE = 0.8  # of a calendar year, for its maximum to count


@dataclass(frozen=True, eq=False)
class Tail:
    """The result of `fit_tail`. All levels are in the data's own units and sign, on either side.

    Attributes
    ----------
    model : {"gpd", "gev"}
    events : Series
        What was fitted: the peak of each cluster, or each block's most extreme value.
    threshold : float
        The level that peaks pass. For block maxima, the mildest of them.
    run : int
        This many values in a row short of the threshold end a cluster.
    duration : float
        The length of the record less its gaps, in `period_unit`.
    period_unit : {"years", "observations"}
    side : {"upper", "lower"}
    set_aside : tuple of BadCells
        Fill values, such as -999, that were taken as gaps.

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
    _rarity: float = field(repr=False)  # the share of values beyond where the fitted tail begins
    _best: Estimate = field(repr=False)
    side: str
    set_aside: tuple[BadCells, ...] = field(repr=False)

    @property
    def shape(self) -> float:
        """Positive for a heavy tail, and negative for one with an end."""
        return self._best.shape

    @property
    def scale(self) -> float:
        """The scale, in the data's units."""
        growth = self._best.rate**self.shape if self.model == "gev" else 1
        return abs(self._unit) * self._best.scale * growth

    @property
    def location(self) -> float:
        """The location of the GEV law, or the threshold of the Pareto one."""
        return self.threshold + (self.model == "gev") * self._unit * float(self._best.excess(1.0))

    @property
    def bound(self) -> float:
        """Where the fitted tail ends; infinite unless the shape is negative."""
        reach = -self.scale / self.shape if self.shape < 0 else np.inf
        return self.location + _SIGNS[self.side] * reach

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
        if len(self.events) < _EVENTS_FOR_VERDICT:
            return "too few events"
        low, high = self.shape_interval()
        gaussian = -1 / (3 + special.ndtri(min(self._rarity, 0.5)) ** 2) * (self._rarity < 1)
        return "bounded" if high < gaussian else "unbounded" if low > 0 else "undecided"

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
        return self._likelihood.shape_range(self._best, self._cut(level))

    def return_level(self, period: Any) -> Any:
        """The level that is passed once in `period`, on average.

        Parameters
        ----------
        period : float or array-like
            In years if the series was dated, and otherwise in observations.

        Returns
        -------
        float or ndarray
            One level a period.
        """
        return self.threshold + self._unit * self._best.excess(self._frequency(period))

    def return_level_interval(self, period: Any, level: float = 0.95) -> tuple[Any, Any]:
        """The profile-likelihood interval of `return_level`.

        Parameters
        ----------
        period : float or array-like
            In years if the series was dated, and otherwise in observations.
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        low, high : float or ndarray
        """
        frequencies = self._frequency(period)
        ends = self._likelihood.excess_ranges(self._best, self._cut(level), frequencies.ravel())
        low, high = (self.threshold + self._unit * ends.T).reshape(2, *frequencies.shape)
        return (low, high) if self.side == "upper" else (high, low)

    def summary(self, periods: Any = None) -> pd.DataFrame:
        """Tabulate return levels with their 95% intervals.

        Parameters
        ----------
        periods : array-like, optional
            In `period_unit`. By default from about the record's length onward.

        Returns
        -------
        DataFrame
            One row a period.
        """
        if periods is None:
            periods = np.array([1, 2, 5, 10, 50]) * 10 ** max(np.floor(np.log10(self.duration)), 0)
            periods = periods[periods > self.shortest_period]
        low, high = self.return_level_interval(periods)
        columns = {"level": self.return_level(periods), "low": low, "high": high}
        return pd.DataFrame(columns, pd.Index(periods, name=self.period_unit))

    def _repr_html_(self) -> str:
        return f"<p>Shape {self.shape:.2f}: {self.verdict}</p>{self.summary().to_html()}"

    def observed_periods(self) -> pd.Series:
        """The return period that each event has by its rank alone.

        Returns
        -------
        Series
            In `period_unit`, labelled as `events` is.
        """
        ranks = self.events.rank(method="first", ascending=self.side == "lower")
        return (len(ranks) + 1) / ranks * self.shortest_period

    @property
    def shortest_period(self) -> float:
        """The mean time between events. The fit says nothing of shorter periods."""
        return self.duration / len(self.events)

    @property
    def _unit(self) -> float:
        """The mean excess, which is negative for a lower tail."""
        return float((self.events - self.threshold).mean())

    @property
    def _likelihood(self) -> Likelihood:
        return _likelihood(self.model, self.events, self.threshold, self.duration)

    def _cut(self, level: float) -> float:
        check_between("level", level, 0, 1)
        return self._best.log_likelihood - special.chdtri(1, 1 - level) / 2

    def _frequency(self, period: Any) -> Array:
        period = np.asarray(period, float)
        if np.isinf(period).any():
            raise ValueError("A return period must be finite. The limit is `bound`.")
        if not (period > self.shortest_period).all():
            raise ValueError(
                f"A return period must exceed the mean time between events, "
                f"{self.shortest_period:.3g} {self.period_unit}, but one is {period.min():g}."
            )
        return np.asarray(-np.log1p(-1 / period) if self.model == "gev" else 1 / period)


def fit_tail(
    series: Any,
    model: str = "gpd",
    threshold: float | None = None,
    decluster: Any = "auto",
    *,
    side: str = "upper",
) -> Tail:
    """Fit one tail of a series by maximum likelihood.

    Parameters
    ----------
    series : array, series or DataArray
        Dated values are put in time order. Gaps and fill values do not count as time.
    model : {"gpd", "gev"}, default "gpd"
        "gpd" fits a generalised Pareto law to peaks over a threshold. "gev" fits the generalised
        extreme value law to the maximum of each calendar year with at least 80% of the usual count;
        undated values are taken to be block maxima already.
    threshold : float, optional
        By default the lowest, from the 80th percentile up, that leaves at most 2√n events.
    decluster : "auto", int or False, default "auto"
        How many values in a row below the threshold end a cluster, of which only the peak counts.
        "auto" takes a third of the series' memory, which is none for independent values.
    side : {"upper", "lower"}, default "upper"
        For "lower", read troughs for peaks and minima for maxima. `threshold` and the results keep
        the data's sign.

    Returns
    -------
    Tail

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> tail = tw.fit_tail(np.random.default_rng(0).uniform(0, 10, 5000))
    >>> tail.verdict, round(tail.upper_bound, 1)
    ('bounded', 10.0)
    """
    check_choice("model", model, ("gpd", "gev"))
    check_choice("side", side, _SIGNS)
    if threshold is not None:
        threshold = float(threshold)  # a quantile of a DataArray is a DataArray
        check_between("threshold", threshold, -np.inf)
    record, bad = _read(series)
    sign = _SIGNS[side]
    values = sign * record  # the upper tail of these is fitted
    known = values.notna().to_numpy()
    if model == "gev":
        if threshold is not None:
            raise ValueError('model="gev" fits block maxima, and takes no threshold.')
        events, run = _block_maxima(values[known]), 0
        kind = "block maxima" if sign > 0 else "block minima"
        _require_events(events, record, kind, "Use a longer record, or model='gpd'.")
        threshold, duration = float(events.min()), float(len(events))
        rarity = len(events) / known.sum()
    else:
        run = _run_length(values[known].to_numpy(), decluster)
        duration = float(_spans(values.index)[known].sum())
        threshold = (
            _choose_threshold(values.to_numpy(), run) if threshold is None else sign * threshold
        )
        events = values.iloc[cluster_peaks(values.to_numpy(), threshold, run)]
        beyond, move = ("above", "Lower") if sign > 0 else ("below", "Raise")
        kind = f"events {beyond} {sign * threshold:g}"
        _require_events(events, record, kind, f"{move} the threshold.")
        rarity = (values > threshold).sum() / known.sum()
    unit = "years" if is_dated(values.index) else "observations"
    best = _likelihood(model, events, threshold, duration).maximum()
    events, threshold = sign * events, float(sign * threshold)
    return Tail(
        model, events, threshold, run, duration, unit, float(rarity), best, side, tuple(bad)
    )


def _likelihood(model: str, events: pd.Series, threshold: float, duration: float) -> Likelihood:
    excesses = events.to_numpy() - threshold
    return Likelihood(excesses / excesses.mean(), None if model == "gev" else duration)


def _read(series: Any) -> tuple[pd.Series, list[BadCells]]:
    """The series in time order. Only fill values are set aside: a wild value may be the record."""
    table = flatten(series, vector=True)
    if table.values.shape[1] != 1:
        raise ValueError(f"A tail is fitted to one series, not {table.values.shape[1]}. Pick one.")
    table = table.with_values(gather(table.values, "A tail"))
    require_rows(len(table.values) - int(count_missing(table)[0]), _LEAST_EVENTS, "fit_tail")
    require_dates(table.labels)
    table, bad = set_aside(table.in_time_order(), kinds=["fill"])
    return pd.Series(table.values[:, 0], table.index, float), bad


def _spans(index: pd.Index) -> Array:
    """How much time each row stands for. Rows that are absent for a year or more are a gap."""
    if not is_dated(index):
        return np.ones(len(index))
    steps = np.diff(decimal_years(index))
    if not steps.any():
        raise ValueError("All rows have the same date. Correct the dates, or leave them out.")
    usual = np.median(steps[steps > 0])
    return np.append(np.where(steps > max(1, 1.5 * usual), usual, steps), usual)


def _block_maxima(values: pd.Series) -> pd.Series:
    if not is_dated(values.index):
        return values
    years = pd.Index(values.index.year, name="year")
    # Against the usual year, since some records cover one season only.
    counts = values.groupby(years).size()
    return values.groupby(years).max()[counts >= _LEAST_COVERAGE * counts.median()]


def _run_length(values: Array, decluster: Any) -> int:
    if isinstance(decluster, str) or decluster is True:
        check_choice("decluster", decluster, ("auto", True))
        # Longer runs merge separate events, whose peaks then look bounded.
        return -(-decorrelation_lag(values[:, None] / (np.abs(values).max() or 1)) // 3)
    check_count("decluster", decluster or 0, 0)
    return int(decluster or 0)


def _choose_threshold(values: Array, run: int) -> float:
    """Lower thresholds add bias and higher ones noise; about √n events balance the two."""
    known = values[~np.isnan(values)]
    wanted = 2 * np.sqrt(len(known))
    shares = np.geomspace(0.2, min(wanted / len(known), 0.2), 25)
    levels = np.quantile(known, 1 - shares)
    # Rounded values stand for intervals, so the threshold goes halfway between two of them.
    steps = np.unique(known[known >= np.quantile(known, 0.8, method="lower")])
    places = np.minimum(np.searchsorted(steps, levels, "right"), len(steps) - 1)
    levels = (steps[np.maximum(places - 1, 0)] + steps[places]) / 2
    few = (level for level in levels if len(cluster_peaks(values, level, run)) <= wanted)
    return float(next(few, levels[-1]))


def _require_events(events: pd.Series, values: pd.Series, kind: str, remedy: str) -> None:
    if len(events) < _LEAST_EVENTS or events.nunique() < 3:
        raise ValueError(
            f"There are {len(events)} {kind}, with {events.nunique()} distinct values, and a tail "
            f"needs at least {_LEAST_EVENTS} with 3 distinct values. The data runs from "
            f"{values.min():g} to {values.max():g}. {remedy}"
        )
