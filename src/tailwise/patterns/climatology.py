"""The cycle, mean and trend that a fit's field lost, for runs too short to show their own."""

from typing import Any, NamedTuple

import numpy as np

from tailwise.data.axes import member_dimension
from tailwise.data.blocks import Array
from tailwise.data.calendar import is_dated
from tailwise.data.layout import Table, flatten
from tailwise.patterns import cycles, seasons
from tailwise.patterns.base import PatternModel, surveyed_without_bad_cells

SHORT_YEARS = 10  # the own cycle of fewer takes over a tenth of each event with it
_SLACK_YEARS = 0.5  # records that differ by less are equally long


class Climatology(NamedTuple):
    """Plain values, which a saved model keeps as a dict."""

    coefficients: Array  # the terms, any trend and the level, by the model's columns
    terms: list[str]
    step: float  # in years, of which annual terms have one
    months: cycles.MonthCount | None
    trend: tuple[float, float] | None  # the mean and deviation of the record's years
    span: float

    @classmethod
    def of(
        cls,
        model: PatternModel,
        field: Any,
        seasonal: bool,
        detrend: bool,
        base: seasons.Base | None,
    ) -> "Climatology":
        """What `anomalies` takes from `field`. For an ensemble, the mean over its members."""
        table, columns, _ = surveyed_without_bad_cells(flatten(field))
        times, years = table.labels, cycles.in_years(table.labels)
        step = cycles.step_in_years(times) if seasonal else 1.0
        count = cycles.month_count(times) if cycles.resolution(step) == "months" else None
        terms = cycles.annual_terms(times, step, count)
        rows = None if base is None else seasons.base_rows(table, base)
        fitted = seasons.fit_cycles(table, columns, [terms.to_numpy(float)], detrend, rows)[1]
        maps = table.layout.restore(fitted, "time", np.arange(len(fitted)))
        if members := member_dimension(field):
            maps = maps.mean(members)
        trend = (float(years.mean()), float(years.std())) if detrend else None
        coefficients = np.asarray(model._match(maps)[0].values)
        return cls(coefficients, list(terms), step, count, trend, float(np.ptp(years)))

    def suits(self, times: Any) -> bool:
        """Whether the rows are a short run, at times of year and steps that the fit had."""
        if not is_short(times) or np.ptp(cycles.in_years(times)) > self.span - _SLACK_YEARS:
            return False
        if (kind := cycles.resolution(self.step)) == "years":
            return True
        if not is_dated(times) or (self.months and not cycles.is_counted(times, self.months)):
            return False
        if times.nunique() > 1 and cycles.resolution(cycles.step_in_years(times)) != kind:
            return False
        return set(self._terms(times)) <= set(self.terms)

    def project(self, model: PatternModel, field: Any) -> Any:
        """The index series of `field` less this climatology."""
        return model._transform(field, self._removed)

    def _terms(self, times: Any) -> Any:
        return cycles.annual_terms(times, self.step, self.months or cycles.month_count(times))

    def _removed(self, table: Table) -> Table:
        parts = [self._terms(table.labels).reindex(columns=self.terms, fill_value=0)]
        if self.trend:
            parts.append((cycles.in_years(table.labels) - self.trend[0]) / self.trend[1])
        design = np.column_stack([*parts, np.ones(len(table.index))]).astype(float)
        return table.with_values(seasons.less_fit(table.values, design, self.coefficients))


def is_timed(times: Any) -> bool:
    """Whether the labels place each row among the years."""
    return is_dated(times) or cycles.is_annual(times)


def is_short(times: Any) -> bool:
    """Whether the rows' own cycle and mean would hold much of their anomalies."""
    return is_timed(times) and np.ptp(cycles.in_years(times)) < SHORT_YEARS - _SLACK_YEARS
