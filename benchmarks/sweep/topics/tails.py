"""Return levels, verdicts on the tail, and trends."""

from dataclasses import replace

import numpy as np

import tailwise as tw
from benchmarks.sweep.analyses import Outcome, analysis
from benchmarks.sweep.scenarios import STRENGTHS
from tailwise.stats.dependence import cluster_peaks
from tests.tails.weather import Weather

_ROUNDED = ("counts", "ties")
_TAILS = {"Gaussian": "light", "skewed": "exponential", "heavy": "heavy"}
_SEASONS = {"none": 0.0, "daily": 1.5, "weekly": 3.0}
_WEATHER = {
    "rows": ["5,000-30,000"],
    "columns": ["1"],
    "noise": list(_TAILS),
    "relation": ["unrelated columns"],
    "gaps": ["none"],
    "units": ["plain"],
    "container": ["dated pandas"],
    "because": "it draws its own daily weather, where a row is a day and any cycle is yearly",
}


def _fit(data):
    """A fit that failed gives no interval, and so is counted with the refusals."""
    if (tail := tw.fit_tail(data)).failed:
        raise ValueError("The fit failed, and gives no interval.")
    return tail


def _missed(low, high, truth, spread, found):
    beyond = np.fmax(low - truth, truth - high) / spread
    return Outcome(beyond > 0, found, beyond, f"off by {beyond:.2g} standard deviations")


@analysis("fit_tail", 0.05, columns=["1"], because="it takes one series")
def return_level(scenario):
    """The 95% interval misses the level that is passed once in a record's length.

    The true level is read off 100 such lengths. If it is rounded, it stands for half a step on
    either side. The planted effect makes the upper half of the values twice as large.
    """
    record, long = scenario.record(scenario.rows), scenario.record(100 * scenario.rows).values[:, 0]
    middle = np.nanmedian(long)
    stretched = replace(record, values=record.values + (record.values - middle).clip(0))
    tail, wilder = _fit(record.data), tw.fit_tail(stretched.data)
    peaks = long[cluster_peaks(long, tail.threshold, tail.run)]
    events = round(np.isfinite(long).sum() / np.isfinite(record.values).sum())
    truth = np.sort(peaks)[-min(events, len(peaks))]
    rounded = scenario.levels["noise"] in _ROUNDED and scenario.levels["cycles"] == "none"
    half_step = rounded * np.diff(np.unique(long[np.isfinite(long)])).min() / 2
    low, high = tail.return_level_interval(tail.duration)
    found = wilder.return_level_interval(wilder.duration)[0] > truth
    return _missed(low - half_step, high + half_step, truth, record.spreads[0], found)


def _weather(scenario):
    phi, share = STRENGTHS.get(scenario.levels.get("strength"), (0, 1))
    season = _SEASONS[scenario.levels["cycles"]]
    return Weather(_TAILS[scenario.levels["noise"]], season, phi, share=share)


def _record(scenario, weather):
    return weather.record(np.random.default_rng(scenario.seed), scenario.rows // 365)


@analysis("fit_tail, weather", 0.05, **_WEATHER)
def weather_level(scenario):
    """The 95% interval misses the last year's 50-year level. Every other record warms, by up to 3.

    The planted effect is a shift of 3, which must lift the interval above the old level.
    """
    warming = scenario.seed % 2 * np.random.default_rng([scenario.seed, 2]).uniform(0, 3)
    weather = _weather(scenario)._replace(warming=warming)
    low, high = _fit(_record(scenario, weather)).return_level_interval(50)
    return _missed(low, high, weather.level(50), 1, low + 3 > weather.level(50))


@analysis("fit_tail, bounded", 0.05, **_WEATHER | {"noise": ["Gaussian"]})
def bounded(scenario):
    """Gaussian weather is called bounded. The planted effect squeezes it below a ceiling."""
    record = _record(scenario, _weather(scenario))
    tail, capped = tw.fit_tail(record), tw.fit_tail(-np.exp(-record))
    return Outcome(tail.verdict == "bounded", capped.verdict == "bounded", -tail.shape, "bounded")


@analysis("fit_tail, trend", 0.025, **_WEATHER)
def trend(scenario):
    """A stationary record is given a trend. The planted effect is a warming of 2."""
    weather = _weather(scenario)
    steady, warming = (tw.fit_tail(_record(scenario, weather._replace(warming=w))) for w in (0, 2))
    detail = f"p = {steady.trend_p:.2g}"
    return Outcome("year" in steady.slopes, "year" in warming.slopes, -steady.trend_p, detail)
