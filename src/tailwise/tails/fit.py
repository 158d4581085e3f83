"""How far a series can go: choosing the law, and fitting it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_choice, require_rows
from tailwise.tails.maxima import LEAST_DISTINCT, LEAST_EVENTS, Maxima
from tailwise.tails.model import Model
from tailwise.tails.peaks import Peaks, Selection
from tailwise.tails.record import Record
from tailwise.tails.tail import SIGNS, Tail
from tailwise.tails.trend import TrendRule


def fit_tail(
    series: Any,
    model: str = "auto",
    threshold: float | None = None,
    decluster: Any = "auto",
    *,
    side: str = "upper",
    trend: bool | str = "auto",
    covariates: Any = None,
    year_start: int | None = None,
) -> Tail:
    """Fit one tail of a series by maximum likelihood.

    Parameters
    ----------
    series : array, series, frame or DataArray
        Dated values are put in time order. Whole numbers under the name "year" count as dates.
        Gaps and fill values do not count as time, unless they are the same season of every year.
        A year with gaps counts for the share of the extremes' season that it saw.
    model : {"auto", "gpd", "gev"}, default "auto"
        "gpd" fits a generalised Pareto law to peaks over a threshold. "gev" fits the generalised
        extreme value law to the maximum of each year that saw 80% of the extremes' season; undated
        values are taken to be block maxima already. "auto" is "gev" for one value a year, unless
        `threshold` or `decluster` is set, and otherwise "gpd".
    threshold : float, optional
        By default the lowest, from the 80th percentile up, that leaves at most 2√n events, where n
        counts the values of the extreme season. That one moves with a trend and with covariates.
    decluster : "auto", int or False, default "auto"
        How many values in a row below the threshold end a cluster, of which only the peak counts.
        "auto" takes a third of the lag at which correlations fade, once cycles are removed.
    side : {"upper", "lower"}, default "upper"
        For "lower", read troughs for peaks and minima for maxima. `threshold` and the results keep
        the data's sign.
    trend : "auto" or bool, default "auto"
        Whether the location is linear in the year. "auto" fits a trend whose p-value is below
        0.025, given ten years or more and no `threshold`.
    covariates : frame, series, dict, array or list of str, optional
        What else the location is linear in, or the names of such columns of `series`. They are
        matched to the values by year, month or label, and without labels by position.
    year_start : int, optional
        The month in which a year begins, such as 10 for water years. A year is named after the
        calendar year in which it ends. By default January, unless the record covers only a season
        that spans New Year.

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
    record = Record.read(series, covariates, year_start)
    return fit_record(record, Plan.of(record, model, threshold, decluster, side, trend))


def fit_record(record: Record, plan: Plan) -> Tail:
    """`fit_tail`, for a record that has been read."""
    if (width := record.table.values.shape[1]) != 1:
        raise ValueError(
            f"A tail is fitted to one series, not {width}. Pick one, or use fit_tails."
        )
    columns, bad = record.columns(slice(None))
    values, known = columns[:, 0], ~np.isnan(columns[:, 0])
    require_rows(int(known.sum()), LEAST_EVENTS, "A tail")
    if plan.kind == "gev":
        maxima = Maxima.of(record, plan.sign * columns)
        events = pd.Series(plan.sign * maxima.values[:, 0], maxima.labels).dropna()
        if not (fits := maxima.fit(plan.trend)):
            raise ValueError(
                f"There are {len(events)} block {'maxima' if plan.sign > 0 else 'minima'}, with "
                f"{events.nunique()} distinct values, and a tail needs at least {LEAST_EVENTS} "
                f"with {LEAST_DISTINCT} distinct values, and one more for each covariate. The data "
                f"runs from {values[known].min():g} to {values[known].max():g}. "
                "Use a longer record, or model='gpd'."
            )
        fitted = replace(fits[0][1], tail_share=plan.tail_share)
        run, duration = 0, float(len(events))
        base, partial = (plan.sign * events).min(), maxima.labels[maxima.partial[:, 0]].tolist()
        years = events.index.to_numpy() if maxima.dated else None
    else:
        peaks, selection, fitted = plan.fit_peaks(record, values)
        events = pd.Series(plan.sign * peaks.values, peaks.labels).iloc[selection.rows]
        base, partial = fitted.threshold(None)[0], []
        run, duration = peaks.run, float(selection.spans.sum())
        years = None if peaks.years is None else peaks.years[~np.isnan(peaks.values)]
    return Tail(
        model=plan.kind,
        events=events,
        threshold=float(plan.sign * base),
        run=run,
        duration=duration,
        period_unit="observations" if years is None else "years",
        _model=fitted,
        side=plan.side,
        set_aside=tuple(bad),
        years=None if years is None else (int(years.min()), int(years.max())),
        partial_years=tuple(partial),
    )


@dataclass(frozen=True)
class Plan:
    """The settings of a fit, checked and with "auto" resolved."""

    kind: str
    threshold: float | None  # of the upper tail of `sign` times the values
    decluster: Any
    side: str
    trend: TrendRule
    tail_share: float

    @classmethod
    def of(
        cls, record: Record, model: str, threshold: Any, decluster: Any, side: str, trend: Any
    ) -> Plan:
        """From the arguments of `fit_tail`."""
        require_rows(len(record.table.index), LEAST_EVENTS, "A tail")
        check_choice("model", model, ("auto", "gpd", "gev"))
        check_choice("side", side, SIGNS)
        if threshold is not None:
            threshold = float(threshold)  # a quantile of a DataArray is a DataArray
            check_between("threshold", threshold, -np.inf)
            if model == "gev":
                raise ValueError('model="gev" fits block maxima, and takes no threshold.')
            threshold *= SIGNS[side]
        share = 1.0
        if model == "auto":
            untouched = threshold is None and decluster == "auto"
            model = "gev" if untouched and record.is_annual else "gpd"
            share = 1 / 3 if model == "gev" else 1.0  # annual values may as well be means
        rule = TrendRule.of(trend, record, fixed_threshold=threshold is not None)
        return cls(model, threshold, decluster, side, rule, share)

    @property
    def sign(self) -> int:
        """The upper tail of the values times this is fitted."""
        return SIGNS[self.side]

    def fit_peaks(self, record: Record, values: Array) -> tuple[Peaks, Selection, Model]:
        """Pick and fit the peaks of one of the record's series."""
        peaks = Peaks.of(record, self.sign * values, self.decluster, self.sign)
        return peaks, *peaks.fit(self.threshold, self.trend)
