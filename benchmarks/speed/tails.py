import numpy as np
import pandas as pd
import xarray as xr

import tailwise as tw
from benchmarks.harness import Race, case, real_data


def race(series, model, threshold=None):
    """A fit, and the 100-year level with its 95% interval."""
    from pyextremes import EVA

    def ours():
        tail = tw.fit_tail(series, model, threshold, decluster=1)
        return tail.return_level(100), *tail.return_level_interval(100)

    def pyextremes():
        analysis = EVA(series)
        if model == "gev":
            analysis.get_extremes("BM", errors="ignore", min_last_block=0.8)
        else:
            analysis.get_extremes("POT", threshold=threshold, r="24h")
        analysis.fit_model(distribution="genextreme" if model == "gev" else "genpareto")
        return analysis.get_return_value(100, alpha=0.95, n_samples=1000)

    def agree(ours, theirs):
        """The levels only: a bootstrap interval is not a profile-likelihood one.

        The peer's blocks are not quite calendar years, so one of the 48 maxima differs.
        """
        return np.isclose(ours[0], theirs[0], rtol=0.05 if model == "gev" else 0.02)

    return Race(ours, {"pyextremes, 1,000 resamples": pyextremes}, agree)


def rain():
    values = pd.read_csv(real_data("textbook/rain.csv"))["dat"].to_numpy()
    return pd.Series(values, pd.date_range("1914", periods=len(values)))


case("Return level, peaks of 48 years of rain")(lambda: race(rain(), "gpd", 30))
case("Return level, annual maxima of the same")(lambda: race(rain(), "gev"))


@case("Return level, automatic threshold, 1,000,000 values")
def long_series():
    values = np.random.default_rng(0).exponential(size=1_000_000)
    return Race(lambda: tw.fit_tail(values).return_level_interval(1e7), {}, None)


@case("GEV fits of 424 stations")
def stations():
    from scipy.stats import genextreme

    table = tw.read_table(real_data("climate/us_summer_maxima.csv"))
    columns = [table[name].dropna().to_numpy() for name in table]

    def scipy():
        return np.array([-genextreme.nnlf(genextreme.fit(each), each) for each in columns])

    def no_worse(ours, theirs):
        return (ours >= theirs - 1e-6).all()

    return Race(
        lambda: tw.fit_tails(table, trend=False).log_likelihood.to_numpy(),
        {"a loop of SciPy's genextreme.fit": scipy},
        no_worse,
    )


def global_maxima():
    """Simulated maxima of 70 years on a grid of one degree. The north warms."""
    grid = {"year": np.arange(1950, 2020), "lat": np.arange(-89.5, 90), "lon": np.arange(360.0)}
    field = xr.DataArray(np.random.default_rng(0).gumbel(size=(70, 180, 360)), grid)
    return field + (field["year"] - 1950) / 70 * field["lat"].clip(0) / 30


@case("GEV fits of 64,800 cells, with trend tests and 100-year levels")
def grid():
    field = global_maxima()
    return Race(lambda: tw.fit_tails(field).return_level(100), {}, None)
