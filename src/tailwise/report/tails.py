"""The findings of `tailwise tail`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

import tailwise as tw
from tailwise.report.findings import Findings, Picture, counted, word
from tailwise.tails.climate import YEAR
from tailwise.tails.many import Tails
from tailwise.tails.tail import Tail
from tailwise.tails.trend import CLEAR_TREND

_TAIL_VERDICTS = {
    "bounded": "The tail is bounded",
    "unbounded": "The tail is heavy, and has no bound",
    "undecided": "The data does not show whether the tail is bounded",
    "too few events": "There are too few events to say whether the tail is bounded",
}
_POOR_FIT = 0.01  # the p-value of the test of fit below which the verdict warns


def describe_tail(
    tail: Tail, name: str, periods: Sequence[float] | None, value: float | None = None
) -> Findings:
    """Of a fitted tail, with its return levels at `periods` and the return period of `value`."""
    facts: dict[str, Any] = tail_facts(tail) | {"fit_p": tail.test_fit()}
    levels = tail.summary(None if periods is None else np.array(periods))
    first = {YEAR: tail.years[0]} if tail.years and YEAR in tail.slopes else None
    if first:
        levels[f"level in {first[YEAR]}"] = tail.return_level(levels.index, at=first)
    if tail.failed and tail.verdict != "bounded":
        levels = levels[:0]
    verdict = [_shape_sentence(tail, facts), *_level_sentences(tail, levels)]
    verdict += [] if tail.failed else _trend_sentences(tail)
    if facts["tail"] == "bounded":
        verdict.append(f"It is estimated to end at {word(facts['bound'])}.")
    if facts["fit_p"] < _POOR_FIT:
        verdict.append(f"The law fits the events poorly (p = {facts['fit_p']:.2g}).")
    if value is not None:
        facts["value"] = _value_facts(tail, value, first)
        verdict = _value_sentences(tail, facts["value"]) + verdict
    facts["return_levels"] = levels.rename_axis("period").reset_index()
    tables = {"Return levels": levels.reset_index()}
    return Findings(f"The tail of {name}", verdict, facts, tables, _pictures(tail))


def tail_facts(tail: Tail) -> dict[str, Any]:
    """The figures of a fit, for JSON. A shape at the limit of its search is no estimate."""
    names = "model shape scale location threshold period_unit log_likelihood trend_p slopes failed"
    facts, verdict = {name: getattr(tail, name) for name in names.split()}, tail.verdict
    facts |= {
        "tail": verdict,
        "n_events": len(tail.events),
        "shape_interval": (np.nan, np.nan) if tail.failed else tail.shape_interval(),
        "bound": tail.bound if verdict == "bounded" else np.nan,
    }
    return facts | ({"shape": np.nan, "scale": np.nan} if tail.failed else {})


def _between(low: float, high: float) -> str:
    """An interval, of which either end may be unknown or infinite."""
    if np.isfinite(low) and np.isfinite(high):
        return f" (95% interval {word(low)} to {word(high)})"
    if np.isfinite(low):
        return f" (95% interval from {word(low)} up)"
    return f" (95% interval up to {word(high)})" if np.isfinite(high) else ""


def _passes(tail: Tail) -> str:
    return "passes" if tail.side == "upper" else "falls below"


def _shape_sentence(tail: Tail, facts: dict[str, Any]) -> str:
    events, (low, high) = counted(len(tail.events), "event"), facts["shape_interval"]
    if not tail.failed:
        shape = f"its shape is {tail.shape:.2f} (95% interval {low:.2f} to {high:.2f})"
        return f"{_TAIL_VERDICTS[facts['tail']]}: {shape}, from {events}."
    if facts["tail"] == "bounded":
        return f"The tail is bounded: its {events} stop too abruptly for a shape or an interval."
    return (
        f"The fit to {events} failed: the shape ran to the limit of its search, so no level is "
        "given. Look for fill values or clipping, or use a longer record."
    )


def _level_sentences(tail: Tail, levels: pd.DataFrame) -> list[str]:
    if not len(levels := levels.dropna(subset="level")):
        return []
    period, (level, low, high, *first) = levels.index[0], levels.iloc[0]
    unit = tail.period_unit[: -1 if period == 1 else None]
    found = f"Once in {period:,g} {unit} it {_passes(tail)} {word(level)}{_between(low, high)}"
    if first and tail.years:
        found += f" in the climate of {tail.years[1]}, against {word(first[0])} in {tail.years[0]}"
    sentences = [f"{found}."]
    if levels.index.max() > tail.duration:
        record = f"{word(tail.duration)} {tail.period_unit}"
        change = "no further change" if first else "no change"
        sentences.append(
            f"The record covers {record}: longer periods are extrapolated, and assume {change}."
        )
    return sentences


def _trend_sentences(tail: Tail) -> list[str]:
    sentences, p_value = [], f"p = {tail.trend_p:.2g}"
    for name, slope in tail.slopes.items():
        if name == YEAR:
            sentences.append(f"The tail moves by {10 * slope:+.3g} a decade ({p_value}).")
        else:
            mean = f"levels are for its mean, {tail.climate[name]:.3g}"
            sentences.append(f"The tail moves by {slope:+.3g} for each unit of {name}; {mean}.")
    if YEAR not in tail.slopes and tail.trend_p < CLEAR_TREND:
        sentences.append(f"There is a trend ({p_value}), which was not fitted: see --trend.")
    return sentences


def _value_facts(tail: Tail, value: float, first: dict[str, int] | None) -> dict[str, Any]:
    if tail.failed:
        raise ValueError(
            "The fit failed, and gives no return period. Leave out --value to see why."
        )
    facts = {
        "value": value,
        "return_period": tail.return_period(value),
        "return_period_interval": tail.return_period_interval(value),
    }
    if first:
        facts["first_year_return_period"] = tail.return_period(value, at=first)
        facts["probability_ratio"] = tail.probability_ratio(value)
        facts["probability_ratio_interval"] = tail.probability_ratio_interval(value)
    return facts


def _value_sentences(tail: Tail, facts: dict[str, Any]) -> list[str]:
    period, ratio = facts["return_period"], facts.get("probability_ratio")
    value, interval = word(facts["value"]), _between(*facts["return_period_interval"])
    sentences = [
        f"It {_passes(tail)} {value} once in {word(period)} {tail.period_unit}{interval}."
        if np.isfinite(period)
        else f"{value} lies beyond the fitted tail's end: its return period is infinite{interval}."
    ]
    if tail.years and ratio is not None and not np.isnan(ratio):
        (first, last), interval = tail.years, _between(*facts["probability_ratio_interval"])
        times = f"{word(ratio)} times as likely" if np.isfinite(ratio) else "infinitely likelier"
        link = "as" if np.isfinite(ratio) else "than"
        sentences.append(f"That is {times} in {last} {link} in {first}{interval}.")
    elif ratio is None and np.isfinite(tail.trend_p):
        sentences.append("No trend was fitted. For a ratio to the first year, add --trend.")
    return sentences


def _pictures(tail: Tail) -> list[Picture]:
    def checks(figure: Any) -> None:
        axes = np.ravel(figure.subplots(1, 1 + (tail.model == "gpd")))
        for draw, ax in zip([tw.plot.quantiles, tw.plot.threshold_stability], axes, strict=False):
            draw(tail, ax).spines[["top", "right"]].set_visible(False)

    caption = "Return levels, with 95% intervals."
    levels = Picture(caption, (6.5, 3.6), lambda figure: tw.plot.return_levels(tail, figure))
    return [levels] if tail.failed else [levels, Picture("Checks of the fit.", (6.5, 3), checks)]


def describe_tails(tails: Tails, name: str, periods: Sequence[float]) -> Findings:
    """Of the tails of many series."""

    def count(flags: Any) -> int:
        return int(np.sum(np.asarray(flags)))

    n_fitted, n_failed = count(tails.n_events > 0), count(tails.failed)
    slopes = np.asarray(tails.slopes.get(YEAR, 0))
    facts: dict[str, Any] = {
        "model": tails.model,
        "period_unit": tails.period_unit,
        "n_series": tails.n_events.size,
        "n_fitted": n_fitted,
        "n_failed": n_failed,
        "n_rising": count(slopes > 0),
        "n_falling": count(slopes < 0),
    }
    spread = [np.nanquantile(tails.return_level(period), [0, 0.5, 1]) for period in periods]
    index = pd.Index(periods, name=tails.period_unit)
    levels = pd.DataFrame(spread, index, ["lowest", "median", "highest"])
    facts["return_levels"] = levels.rename_axis("period").reset_index()
    lowest, median, highest = map(word, spread[0])
    verdict = [
        f"Fitted the tails of {n_fitted:,} of {facts['n_series']:,} series. The level passed once "
        f"in {periods[0]:g} {tails.period_unit} runs from {lowest} to {highest}, "
        f"with a median of {median}."
    ]
    if facts["n_rising"] or facts["n_falling"]:
        verdict.append(
            f"A rising trend was fitted to {facts['n_rising']:,} and a falling one to "
            f"{facts['n_falling']:,}. Their levels are for their last year."
        )
    if n_failed:
        verdict.append(f"In {n_failed:,} the shape ran to a limit, and there is no interval.")
    picture = Picture(
        "Return levels.", (7, 4), lambda figure: tw.plot.level_map(tails, figure, period=periods[0])
    )
    tables = {"Return levels": levels.reset_index()}
    return Findings(f"The tails of {name}", verdict, facts, tables, [picture])
